package locate

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func TestSecretsInSourceAreMaskedAndCodeIsNot(t *testing.T) {
	app := App{Redact: strings.NewReplacer("from-the-campaign", "${PASSWORD}").Replace}
	for line, want := range map[string]string{
		`password = "hunter2"`:                             `password = "***"`,
		`password := "hunter2"`:                            `password := "***"`,
		`Client.new(:api_key => 'abc123xyz')`:              `Client.new(:api_key => '***')`,
		`connect({ secret: 'abc123xyz', port: 5 })`:        `connect({ secret: '***', port: 5 })`,
		`db, _ := sql.Open("postgres://app:s3cr3t@db/ab")`: `db, _ := sql.Open("postgres://app:***@db/ab")`,
		`if password == "hunter2" {`:                       `if password == "***" {`,
		`login("from-the-campaign")`:                       `login("${PASSWORD}")`,
		`token = params[:token]`:                           `token = params[:token]`,
		`if user.password == form.password {`:              `if user.password == form.password {`,
		`rows = query("SELECT 1 WHERE token = ?", token)`:  `rows = query("SELECT 1 WHERE token = ?", token)`,
	} {
		if got := app.mask(line); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestWithoutAnAgentTheLineIsWhatTheProofSaw(t *testing.T) {
	method, library := &traces.Method{File: "own.rb", Line: 1}, &traces.Method{Package: "markup"}
	call, sql := &result.Site{File: "call.rb", Line: 2}, []result.Statement{{MS: 10, Site: &result.Site{File: "sql.rb", Line: 3}}}
	slow := result.Side{MedianMS: 100}
	for want, f := range map[string]result.Finding{
		"statement sql.rb": {Kind: result.RepeatedCalls, Slow: slow, Method: method, Hotspot: library, Site: call, SQL: sql},
		"call call.rb":     {Slow: slow, Method: method, Hotspot: library, Site: call, SQL: sql},
		"function own.rb":  {Slow: slow, Method: method},
		"":                 {Slow: slow},
	} {
		got := ""
		if code := (App{}).Code(t.Context(), f); code != nil {
			got = code.Role + " " + code.File
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
