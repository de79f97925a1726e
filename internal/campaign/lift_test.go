package campaign

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// typedSecrets has campaigns by what their first request sends. Each secret has 4711 in it.
var typedSecrets = map[string]string{
	`/ {"password":"a4711","pin":4711,"user":"ann"}`:                   `requests: [{post: /, json: {password: a4711, pin: 4711, user: ann}}] # b4711`,
	`/ {"pin":4711,"token":"4711"}`:                                    `auth: {login: {post: /, json: {pin: 4711, token: "4711"}}}` + "\nrequests: [{get: /}]",
	`/ {"password":"a{b}4711"}`:                                        `requests: [{post: /, json: {password: 'a\{b}4711'}}]`,
	`/ {"token":"1..4711"}`:                                            `requests: [{post: /, json: {token: {$const: 1..4711}}}]`,
	`/ {"a":{"token":"{x}4711"}}`:                                      `requests: [{post: /, json: {$const: {a: {token: "{x}4711"}}}}]`,
	`/ {"token":"b4711"}`:                                              `requests: [{post: /, json: {token: {$any: [a4711, b4711]}}}]`,
	`/ {"save":{"password":"a4711"}}`:                                  `requests: [{post: /, json: {save: {password: a4711}}}]`,
	`/ {"password": "a 4711", "n": 5}`:                                 `requests: [{post: /, body: '{"password": "a 4711", "n": ${N}}'}]`,
	`/ {"query":"{a(password:\"4711\")}"}`:                             `requests: [{post: /, graphql: {query: '{a(password:"4711")}'}}]`,
	`/ ["a4711","postgres://u:b4711@db"]`:                              `requests: [{post: /, json: ["${UNSET_PASSWORD:-a4711}", "${UNSET:-postgres://u:b4711@db}"]}]`,
	`/ token=a4711`:                                                    `requests: [{post: /, form: {token: "${UNSET:-a4711}"}}]`,
	`/a?n=1&api_key=a%2B4711%3D&b=2`:                                   `requests: [{get: "/a?n=1&api_key=a%2B4711%3D&b=2"}]`,
	`/?k=b4711`:                                                        `requests: [{get: "/?k={api_key}"}]` + "\nvalues: {api_key: [a4711, b4711]}",
	`/ map[X-Who:[a4711]]`:                                             `requests: [{get: /}]` + "\nauth: {headers: {X-Who: a4711}}\ntraces: {token: b4711}",
	`/ map[Authorization:[Bearer a4711]]`:                              `requests: [{get: /, headers: {Authorization: Bearer a4711}}]`,
	`/ map[Authorization:[Basic YTo0NzEx]]`:                            `requests: [{get: /}]` + "\nauth: {basic: {user: a, password: 4711}}",
	`/ map[Cookie:[sid=a4711; n=5]]`:                                   `requests: [{get: /, headers: {Cookie: "sid=a4711; n=${N}"}}]`,
	`/?key=a4711&sig=b4711&sid=4711`:                                   `requests: [{get: "/?key=a4711&sig=b4711&sid=4711"}]`,
	`/ {"userPw":"a4711","passcode":4711,"n":4111111111471101}`:        `requests: [{post: /, json: {userPw: a4711, passcode: 4711, n: 4111111111471101}}]`,
	`/ map[X-Auth-Key:[a4711] X-Who:[eyJhbGciOi4711.eyJzdWIiOi.c2ln]]`: `requests: [{get: /, headers: {X-Auth-Key: a4711, X-Who: eyJhbGciOi4711.eyJzdWIiOi.c2ln}}]`,
	`/hooks/Lq4711mWvZ9Kp0Aa`:                                          `writes: [{post: /hooks/Lq4711mWvZ9Kp0Aa, expect: {regex: eyJhbGciOi4711.eyJzdWIiOi.c2ln}}]` + "\nallow: [POST /hooks/Lq4711mWvZ9Kp0Aa]",
	`/share/Lq4711mWvZ9Kp0Aa`:                                          `requests: [{get: /share/Lq4711mWvZ9Kp0Aa}]`,
	`/ ["a4711","own"]`:                                                `requests: [{post: /, json: ["{token}", "${GAPROF_TOKEN:-}own"], values: {token: a4711}}]`,
}

func TestTypedSecretsAreSentButNotStored(t *testing.T) {
	for want, text := range typedSecrets {
		c := load(t, target+text)
		w := slices.Concat(c.Login, c.Workload)
		equal(t, text, sent(w, 0), want)
		if strings.Contains(string(c.Source)+strings.Join(names(w), ""), "4711") {
			t.Errorf("%s is stored as\n%s", text, c.Source)
		}
	}
}

func TestResetKeepsItsSecretsAndItsMeaning(t *testing.T) {
	for command, isStored := range map[string]bool{
		`psql 'postgres://u:a4711@db/x' -f seed.sql`: false, `PGPASSWORD=a4711 psql`: false, `./reset --token a4711`: false,
		`curl -H 'Authorization: Bearer a4711' $URL`: false, `curl -u ann:a4711 $URL`: false, `mysql -pa4711`: false,
		`./reset ${UNSET_TOKEN:-a4711}`: false, `./reset ${UNSET_TOKEN:-}`: true,
		`PGPASSWORD="${PASSWORD}" psql -p 5432`: true, `curl -H "Authorization: Bearer ${PASSWORD}"`: true,
	} {
		c := load(t, target+"requests: [{get: /}]\nreset: |-\n  "+command)
		equal(t, "command", c.Reset, command)
		equal(t, command+" is stored", !strings.Contains(string(c.Source), "GAPROF_RESET"), isStored)
		equal(t, command+" leaks", !isStored && strings.Contains(c.Redact("refused: a4711"), "4711"), false)
	}
}

func TestOrdinaryValuesStayAsTheyAre(t *testing.T) {
	c := load(t, target+`
values: {csrf: {get: /form, pick: {cookie: csrf}}, n: 1..3}
requests:
  - post: /?page_token=1..9
    headers: {Authorization: "Bearer {n}"}
    json: {max_tokens: 50, token: 1..9, secret: true, password: {$string: 2, $alphabet: x}, note: 'token: \{n}'}
  - get: /sorted?key=created_at
    query: {key: [title, PROJ-123], session: morning, sid: 3, range: ">=2.1.0 <3.0.0"}
  - post: /graphql
    graphql: {query: "query($token: String) {a(token: $token)}"}`)
	equal(t, "sent", sent(c.Workload, 0), `/?page_token=9 map[Authorization:[Bearer 3]] {"max_tokens":50,"token":9,"secret":true,"password":"xx","note":"token: {n}"}`)
	equal(t, "something was lifted", strings.Contains(string(c.Source), "GAPROF_"), false)
}

func TestEvenAWordIsASecretUnderKeyInALoginOrAHeader(t *testing.T) {
	c := load(t, target+"auth: {login: {post: /, form: {key: sesame}}}\nrequests: [{get: /, headers: {Maps-Key: swordfish}}]")
	for _, word := range []string{"sesame", "swordfish"} {
		equal(t, word+" is stored", strings.Contains(string(c.Source), word), false)
	}
}

func TestRestoreWithoutTheFile(t *testing.T) {
	c := load(t, target+"requests: [{post: /, form: {password: a4711}}]")
	must(t, os.Remove(c.Path))
	if _, err := Restore(c.Path, c.Source, Options{}); err == nil || !strings.Contains(err.Error(), "GAPROF_PASSWORD is not set") {
		t.Errorf("got %v", err)
	}
	restored, err := Restore(c.Path, c.Source, Options{Env: map[string]string{"GAPROF_PASSWORD": "b"}})
	must(t, err)
	equal(t, "sent", sent(restored.Workload, 0), "/ password=b")
}
