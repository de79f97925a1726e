package importer_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

// checkAny holds for any input: it is refused with a printable message, or gives a campaign that loads.
func checkAny(t failer, text string) {
	t.Helper()
	r, err := tryText(target, text)
	if err != nil {
		if strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Fatalf("the error holds a control character: %q", err)
		}
		return
	}
	load(t, r)
}

// fuzz starts from the samples of a format. Run it with -fuzzminimizetime 1x, or shrinking them takes all the time.
func fuzz(f *testing.F, format string) {
	for name, its := range samples {
		if its == format {
			f.Add(string(sample(f, name)))
		}
	}
	f.Fuzz(func(t *testing.T, text string) { checkAny(t, text) })
}

func FuzzOpenAPI(f *testing.F)   { fuzz(f, "openapi") }
func FuzzHAR(f *testing.F)       { fuzz(f, "har") }
func FuzzPostman(f *testing.F)   { fuzz(f, "postman") }
func FuzzJMX(f *testing.F)       { fuzz(f, "jmx") }
func FuzzVegeta(f *testing.F)    { fuzz(f, "vegeta") }
func FuzzCurl(f *testing.F)      { fuzz(f, "curl") }
func FuzzURLs(f *testing.F)      { fuzz(f, "urls") }
func FuzzAccessLog(f *testing.F) { fuzz(f, "accesslog") }

// check runs a property with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "20240501"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// awkward draws text made of what means something to YAML, to a campaign or to a terminal.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		"${CANARY}", "${CANARY:-x}", "{slot}", "{{v}}", "$", "{", "}", `\`, "CANARY", "1..5", "9..1", "-", "0", "1e999", "0.5", "null", "true", "$const", "$any", "<<",
		"#", ": ", "\n", "\x1b[2J", "\u2028", " ", "/", "?", "&", "=", ",", "%", "'", `"`, "*", "!", "a", "é", "id", "get", "pick",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pieces"), "")
})

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func TestTextFromAFileStaysText(t *testing.T) {
	t.Setenv("CANARY", "the-environment-was-read")
	check(t, func(t *rapid.T) {
		key, value := awkward.Draw(t, "key"), awkward.Draw(t, "value")
		k, v := quoted(key), quoted(value)
		address := quoted("http://a.test/x" + url.PathEscape(value) + "?" + url.Values{key: {value}}.Encode())
		for _, text := range []string{
			fmt.Sprintf(`{"item": [{"name": %s, "request": {"method": "POST", "url": %s, "header": [{"key": "X-A", "value": %[1]s}], "body": {"raw": %[3]s}}},
				{"request": {"method": "POST", "url": "/raw", "body": {"raw": %[1]s}}}]}`, v, address, quoted("{"+k+": ["+v+"]}")),
			fmt.Sprintf(`{"openapi": "3.0.0", "paths": {%s: {"post": {"summary": %s, "parameters": [{"name": %s, "in": "query", "required": true, "example": %[2]s}],
				"requestBody": {"content": {"application/json": {"schema": {"required": [%[3]s], "properties": {%[3]s: {"enum": [%[2]s]}}}}}}}}, "/ok": {"get": {}}}}`, quoted("/x"+key), v, k),
		} {
			r := importText(t, text)
			if got := fmt.Sprintf("%+v", definitions(load(t, r))); strings.Contains(got, "the-environment-was-read") {
				t.Fatalf("the campaign reads the environment:\n%s", r.Campaign("c"))
			}
			if strings.ContainsFunc(string(r.Campaign("c")), func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) }) {
				t.Fatalf("the campaign holds a control character: %q", r.Campaign("c"))
			}
		}
	})
}

func TestNoCredentialIsWritten(t *testing.T) {
	places := []string{
		"-H 'Authorization: Bearer %s'", "-H 'X-Auth-Token: %s'", "-b 'sid=%s'", "-u 'ann:%s'", "--url-query 'access_token=%s'",
		"-d 'user[password]=%s'", `--json '{"a": [{"clientSecret": "%s"}]}'`, `--json '{"apiKey": "%s", broken'`, "-F 'pwd=%s'",
		"--url-query 'next=/a?b=1&token=%s'", "-H 'Content-Type: text/xml' -d '<Password>%s</Password>'",
		`--json '{"query": "mutation { logIn(password: \"%s\") }"}'`,
	}
	check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`Zq[A-Za-z0-9]{6,30}`).Draw(t, "secret")
		r := importText(t, "curl a.test/x "+fmt.Sprintf(rapid.SampledFrom(places).Draw(t, "place"), secret))
		account, _ := json.Marshal(r)
		if got := string(r.Campaign("c")) + string(account); strings.Contains(got, secret) {
			t.Fatalf("the credential was written:\n%s", got)
		}
	})
}

func TestARangeHoldsAllThatWasSeenAndMore(t *testing.T) {
	check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"limit", "id", "offset", "depth", "n"}).Draw(t, "name")
		seen := rapid.SliceOfN(rapid.IntRange(-1000, 1_000_000), 1, 60).Draw(t, "seen")
		var list strings.Builder
		for _, n := range seen {
			fmt.Fprintf(&list, "/a?%s=%d\n", name, n)
		}
		entry := entries(t, importText(t, list.String()))[0]
		var lo, hi int
		if _, err := fmt.Sscanf(strings.Replace(entry, "..", " ", 1), "get: /a, query: {"+name+": %d %d}", &lo, &hi); err != nil {
			t.Fatalf("%s: %v", entry, err)
		}
		for _, n := range seen {
			if n < lo || n >= hi {
				t.Fatalf("%s does not reach past %d", entry, n)
			}
		}
	})
}

// A fuzzer's changes seldom leave a document well-formed, so these replace whole tokens.
func TestDamagedSamplesLoadOrAreRefused(t *testing.T) {
	token := regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|[\w.$-]+`)
	for name := range samples {
		text := string(sample(t, name))
		spans := token.FindAllStringIndex(text, -1)
		t.Run(name, func(t *testing.T) {
			check(t, func(t *rapid.T) {
				at, other := rapid.SampledFrom(spans).Draw(t, "at"), rapid.SampledFrom(spans).Draw(t, "other")
				with := rapid.OneOf(rapid.Just(text[other[0]:other[1]]), awkward, rapid.Map(awkward, quoted),
					rapid.SampledFrom([]string{"[]", "{}", "null", "-1", "1e30", "0.0000001"})).Draw(t, "with")
				checkAny(t, text[:at[0]]+with+text[at[1]:])
			})
		})
	}
}
