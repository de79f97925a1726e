package campaign

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/fault"
)

const oneRead = "requests: [{get: /a}]\n"

func TestConfinementRefuses(t *testing.T) {
	t.Setenv("UNOFFERED", "of-the-operator")
	t.Setenv("OFFERED", "http://elsewhere.test")
	o := Options{
		Confine: &Confinement{Env: []string{"OFFERED", "EMPTY"}},
		Fetch: func(*Campaign, string) ([]byte, error) {
			t.Error("a refused campaign sent a request")
			return nil, os.ErrClosed
		},
	}
	for text, want := range map[string]string{
		target + "reset: ./reset.sh":                                 "c.yaml:2: reset: needs a command",
		target + "RESET: ./reset.sh":                                 "RESET: needs a command",
		target + "<<: {reset: ./reset.sh}":                           "reset: needs a command",
		target + "start: ./app":                                      "start: needs a command",
		target + "traces: {python: 1}":                               "traces.python: is not `agent` or `pprof`",
		target + "traces: {JVM: 1}":                                  "traces.JVM: is not",
		target + "traces: {jvm: 'http://127.0.0.1:1'}":               "traces.jvm: is not",
		target + "traces: {node: 'http://127.0.0.1:1'}":              "traces.node: is not",
		target + "traces: {otlp: '127.0.0.1:1'}":                     "traces.otlp: is not",
		target + "tls: {ca: ca.pem}":                                 "tls.ca: is not `insecure`",
		target + "tls: {Cert: c.pem, key: k.pem}":                    "tls.Cert: is not",
		target + "import: ['http://127.0.0.1:8090/a', a.yaml]":       "import: reads a file",
		target + "import: ${EMPTY:-a.yaml}":                          "import: reads a file",
		target + "headers: {A: '${UNOFFERED}'}":                      "c.yaml:2: ${UNOFFERED}: this server does not offer",
		target + "headers: {A: '${UNOFFERED:-x}'}":                   "${UNOFFERED}: this server does not offer",
		target + "headers: {A: '${EMPTY:-${UNOFFERED}}'}":            "${UNOFFERED}: this server does not offer",
		target + "headers: {Authorization: Bearer typed-in}":         "c.yaml:2: secret: one is typed here",
		target + "auth: {basic: {user: a, password: typed-in}}":      "c.yaml:2: secret:",
		target + "# password: typed-in":                              "c.yaml:2: comment:",
		"target: http://ann:typed-in@127.0.0.1":                      "c.yaml:1: secret:",
		"target: http://elsewhere.test":                              "c.yaml:1: target: elsewhere.test is not among",
		"target: ${OFFERED}":                                         "target: elsewhere.test is not among",
		target + "traces: {pprof: 'http://elsewhere.test'}":          "traces.pprof: elsewhere.test is not among",
		target + "traces: {agent: ['http://[::1]:1', '${OFFERED}']}": "traces.agent: elsewhere.test is not among",
	} {
		for name, read := range map[string]func(string, []byte, Options) (*Campaign, error){"Parse": Parse, "Inspect": Inspect, "Restore": Restore} {
			if name == "Restore" && strings.Contains(text, "typed-in") {
				continue // no such campaign is ever stored
			}
			_, err := read("c.yaml", []byte(text+"\n"+oneRead), o)
			if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "typed-in") || strings.Contains(err.Error(), "of-the-operator") {
				t.Errorf("%s of %q: got %v, want %q", name, text, err, want)
			}
		}
	}
}

func TestConfinementAllows(t *testing.T) {
	t.Setenv("PASSWORD", "of-the-operator")
	o := Options{Confine: &Confinement{Env: []string{"PASSWORD"}}}
	c, err := Parse("c.yaml", []byte("\ufeff"+target+oneRead+"tls: {insecure: true}\r\nreset:\ntraces: {agent: 'http://localhost:1'}\n"+
		"auth: {basic: {user: ann, password: '${PASSWORD}'}} # password: ${PASSWORD}\n"), o)
	must(t, err)
	_, err = Restore(c.Path, c.Source, o)
	must(t, err)
	equal(t, "redacted", c.Redact("of-the-operator"), "${PASSWORD}")
}

func TestConfinedImportReadsNoVariable(t *testing.T) {
	_, err := Parse("c.yaml", []byte(target+"import: http://127.0.0.1:8090/api.json"), Options{
		Confine: &Confinement{},
		Fetch: func(*Campaign, string) ([]byte, error) {
			return []byte(`{"openapi": "3.0.0", "info": {"title": "a", "version": "1"}, "security": [{"key": []}],
				"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
				"paths": {"/a": {"get": {"responses": {"200": {"description": "ok"}}}}}}`), nil
		},
	})
	if err == nil || !strings.Contains(err.Error(), "c.yaml:2: ${") || !strings.Contains(err.Error(), "does not offer") {
		t.Errorf("got %v", err)
	}
}

func TestConfinedRestoreLeavesItsPathUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	must(t, os.WriteFile(path, []byte(target+oneRead+"headers: {Authorization: of-the-operator}"), 0o600))
	c, err := Load(path, Options{})
	must(t, err)
	_, err = Restore(path, c.Source, Options{Confine: &Confinement{Env: []string{"GAPROF_AUTHORIZATION"}}})
	if err == nil || !strings.Contains(err.Error(), "GAPROF_AUTHORIZATION is not set") {
		t.Errorf("got %v", err)
	}
}

func TestAllowances(t *testing.T) {
	for allowed, c := range map[string]struct{ in, out string }{
		"":                   {"http://localhost:1 https://127.0.0.9 http://[::1]:2 http://LOCALHOST.", "http://0.0.0.0 http://localhost.a.test http://127.0.0.1.a.test http://192.0.2.1 http://2130706433"},
		"App.test":           {"http://app.test https://APP.test.:8443", "http://xapp.test http://a.app.test http://localhost"},
		"app.test:80":        {"http://app.test http://app.test:080", "https://app.test http://app.test:81"},
		"https://app.test/":  {"https://app.test:443/base", "http://app.test:443 https://app.test:444"},
		"*.app.test":         {"http://a.app.test http://a.b.app.test:1", "http://app.test http://aapp.test http://[2001:db8::1%25.app.test]"},
		"192.0.2.0/24":       {"http://192.0.2.7:1 http://[::ffff:192.0.2.7]", "http://192.0.3.7 http://192.0.2.7.a.test"},
		"2001:db8::1":        {"http://[2001:DB8:0::1]:1", "http://[2001:db8::2]"},
		"http://127.0.0.1:1": {"http://localhost:1", "http://127.0.0.2:1 http://127.0.0.1:2"},
	} {
		var confinement Confinement
		if allowed != "" {
			allowance, err := ParseAllowance(allowed)
			must(t, err)
			confinement.Targets = []Allowance{allowance}
		}
		for want, addresses := range map[bool]string{true: c.in, false: c.out} {
			for address := range strings.FieldsSeq(addresses) {
				u, err := url.Parse(address)
				must(t, err)
				equal(t, allowed+" allows "+address, confinement.allows(u), want)
			}
		}
	}
	for _, text := range []string{"", "*", "a*.test", "ftp://a.test", "http://a.test/base", "ann@a.test", "a.test:port", "192.0.2.0/40"} {
		if _, err := ParseAllowance(text); !fault.IsInput(err) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestOriginIgnoresSpelling(t *testing.T) {
	for want, targets := range map[string]string{
		"app.test":       "http://app.test https://APP.test./shop http://app.test:80",
		"app.test:8080":  "http://app.test:8080 https://app.test:08080/a",
		"localhost:8080": "http://localhost:8080 http://127.0.0.1:8080 http://[::1]:8080 http://0.0.0.0:8080",
	} {
		for address := range strings.FieldsSeq(targets) {
			equal(t, address, load(t, "target: "+address+"\n"+oneRead).Origin(), want)
		}
	}
}
