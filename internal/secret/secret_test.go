package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	random = "Sh93mWvZq7Kp0Aa1Bb2Cc3Dd"
	anUUID = "3f2b8c1e-9d4a-4e7b-a1c5-0f6e2d8b7a90"
)

// The keys are built from parts, so that no scanner takes this file for a leak.
var (
	jwt       = strings.Join([]string{"eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiJib2IifQ", "c2lnbmVkLWJ5LW5vYm9keQ"}, ".")
	githubKey = "ghp" + "_" + strings.Repeat("x7Rt2Lm9Q", 4)
)

func TestNames(t *testing.T) {
	for name := range strings.FieldsSeq(`password Passwd user[password] password_confirmation new_password2 NEWPASSWORD pw PW dbpw pwd userPwd
		passcode pass_phrase pass DB_PASS pin pinCode otp cvv token accessToken X-AUTHTOKEN _token client_secret SECRET_KEY_BASE
		secretAccessKey X-Auth-Key xauthkey api-key APIKey Ocp-Apim-Subscription-Key X-Functions-Key sig X-Amz-Signature hmac sid
		connect.sid JSESSIONID sesskey session_id _app_session auth Authorization Cookie csrfmiddlewaretoken card_number cardNo`) {
		if !Named(name) {
			t.Errorf("%s is not taken for a secret", name)
		}
	}
	for name := range strings.FieldsSeq(`author passenger pass_rate compass bypass pinned pin_color max_tokens tokenizer token_type pageToken
		next_page_token secretary session_count cookie_consent auth_method password_policy signal design side keyword keys key
		sort_key monkey code state api_keywords`) {
		if Named(name) {
			t.Errorf("%s is taken for a secret", name)
		}
	}
}

func TestAmbiguousNamesAreJudgedByTheirValues(t *testing.T) {
	for pair, want := range map[string]bool{
		"key=title": false, "key=created_at": false, "key=-lastModified": false, "key=PROJ-123": false, "key=user:42": false,
		"key=col1": false, "key=2024-01-15": false, "key=name,asc": false, "session=morning": false, "sid=3": false,
		"auth=basic": false, "password=": false, "secret=true": false, "code=SUMMER24": false, "state=open": false,
		"sort_key=" + random: false, "Idempotency-Key=" + anUUID: false,
		"key=" + random: true, "key=" + anUUID: true, "key=hunter2": true, "key=openSESAME": true, "key=userID": false, "key=topsecret": true, "key=p@ss!": true,
		"MAPS_KEY=zxkqwvbn": true, "key=8412093765": true, "session=a81f3c": true, "pw=hello": true, "code=" + random: true,
	} {
		if name, value, _ := strings.Cut(pair, "="); Is(name, value) != want {
			t.Errorf("Is(%s) is %v", pair, !want)
		}
	}
}

// marked returns text with each span between « and ».
func marked(text string, spans []Span) string {
	return Replace(text, spans, func(s Span) string { return "«" + text[s.Start:s.End] + "»" })
}

func checkMarks(t *testing.T, find func(string) []Span, texts ...string) {
	t.Helper()
	for _, want := range texts {
		text := strings.NewReplacer("«", "", "»", "").Replace(want)
		if got := marked(text, find(text)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFind(t *testing.T) {
	checkMarks(t, Find,
		"/a?n=1&sig=«a%2Bb=»&key=title", "user[password]=«abc»&user[name]=ann",
		"next=%2Fa%3Ftoken%3D«abc»", `{"pin": «4711», "a": {"password":"«a \" b»"}, "otp":«123456»}`, `"{\"pw\":\"«abc»\"}"`,
		`{:password => "«abc»"}`, `<a:Password type="text">«a b»</a:Password>`, `<token><![CDATA[«a<b»]]></token>`, `{"token":"«cut off»`,
		"user: ann\npassword: «hunter»\n", `curl -H 'X-Api-Key: «word»' -u ann:«abc» --token «abc»`, `PGPASSWORD=«abc» psql`,
		`mysql -u root -p«abc» shop`, `redis-cli -a «abc» flushall`, "postgres://app:«p@ss»@db/app", "app:«abc»@tcp(db:3306)/shop",
		"https://«"+random+"»@git.test/a", "as «"+jwt+"», or «"+githubKey+"».", "Authorization: Bearer «abc.def-123»",
		"a «-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----» b", "pay «4111 1111 1111 1111» or «378282246310005»",
		"/invite/«"+anUUID+"»/accept", "/s/«"+random+"»", `{login(password: "«abc»") {id}}`,
	)
}

func TestFindTokens(t *testing.T) {
	checkMarks(t, FindTokens,
		"/d/«"+random+"»?t=«"+random+"»", "link «"+random+"» has expired", `{"id":"`+random+`","link":"«`+random+`»"}`,
		"/memos/"+random[:22], "/feeds/«"+random+"»", "/posts/"+anUUID, "/post/"+anUUID, "/shares/«"+anUUID+"»", "?cursor="+random, "memos%2F"+random[:22],
		"/commit/9fceb02d0ae598e95dc970b74767f19372d61af8", "customer cus_9s6XKzkNRiz8i3 not found",
	)
}

func TestOrdinaryTextIsNotMasked(t *testing.T) {
	for _, text := range []string{
		">=2.1.0 <3.0.0", `{"kind": "click", "count": 3, "tags": ["a", "b"]}`, "a = b", "=x", "invalid token: expired",
		"Basic authentication is required", "sk-learn-tutorial-for-beginners", "query($token: String!) {a(token: $token)}",
		"iphone-15-pro-max-256gb-2023", "2024-01-15T10:00:00.123456Z", "20240115T103000Z", "ActiveRecord::RecordNotFound", "getUserByIdAndName",
		"NoMethodError in Api::V2::IssuesController#index", "react@18.2.0 logo@2x.png", "0.4111111111111111", "4111111111111112",
		"1700000000000", "mkdir -pv a; find . -print", "git@host:a/b", "http://host:8080/a@b",
		`PGPASSWORD="$PASSWORD" psql ${DB_TOKEN:-}`, `{"password": ["is too short"], "token": null}`, "key=title&max_tokens=50",
		"index_issues_on_project_id_and_created_on", "XMLHttpRequest", "MyHTTPServletImpl", "Donaudampfschifffahrt", "duplicate key: value exists",
	} {
		if got := Mask(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestPrivateValues(t *testing.T) {
	for pair, want := range map[string]bool{
		"who=ann@example.org": true, "id=ann@example.org": true, "=Ann <ann+x@mail.example.co.uk>": true, "link=" + random: true,
		"url=https://app.test/share/" + anUUID: true, "share_id=" + anUUID: true, "id=" + jwt: true, "number=4111111111111111": true,
		"id=" + random: false, "name=memos/" + random: false, "post=" + anUUID: false, "slug=ten-tips-for-2024": false, "=42": false,
		"category=k3j4h5g6f7d8s9a": false, "id=4111111111111112": false, "href=/posts/" + anUUID: false, "nextPageToken=" + random: false,
		"title=Reset your password": false, "key=PROJ-123": false,
	} {
		if name, value, _ := strings.Cut(pair, "="); IsPrivate(name, value) != want {
			t.Errorf("IsPrivate(%s) is %v", pair, !want)
		}
	}
}

func TestRandomTextIsOpaque(t *testing.T) {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	rng := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{digits + "abcdef", digits + lower, digits + upper, lower + upper, digits + lower + upper, digits + lower + upper + "-_"} {
		for length, tolerated := range map[int]int{20: 30, 32: 5} {
			var missed []string
			for range 1000 {
				token := make([]byte, length)
				for i := range token {
					token[i] = alphabet[rng.IntN(len(alphabet))]
				}
				if !Opaque(string(token)) {
					missed = append(missed, string(token))
				}
			}
			if len(missed) > tolerated {
				t.Errorf("%d of 1000 are missed, such as %s", len(missed), missed[:5])
			}
		}
	}
}

func TestKnownValuesAreReplacedInEveryEncoding(t *testing.T) {
	var known Known
	known.Add("DB", "postgres://app:p%40ss1@db/app")
	known.Add("KEY", `a/b "c"&1`)
	known.Add("PASSWORD", "admin")
	known.Add("SHORT", "abc")
	for text, want := range map[string]string{
		"no postgres://app:p%40ss1@db/app: p@ss1 is wrong":          "no ${DB}: *** is wrong",
		`a%2Fb+%22c%22%261 a\/b \"c\"\u00261 a/b &#34;c&#34;&amp;1`: "${KEY} ${KEY} ${KEY}",
		"admin is no administrator, abc":                            "${PASSWORD} is no administrator, abc",
	} {
		if got := known.Replace(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add(`{"token":"a\`)
	f.Add("<pw>\xff key=%3D--pw ://:@")
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, s := range FindTokens(text) {
			if s.Start < done || s.End <= s.Start || s.End > len(text) {
				t.Fatalf("span %v after %d in %q", s, done, text)
			}
			done = s.End
		}
	})
}
