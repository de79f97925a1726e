package openapi_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/workload"
)

// imported returns the campaign that a description becomes, as text and loaded.
func imported(t *testing.T, description string) (string, *campaign.Campaign) {
	t.Helper()
	target := &url.URL{Scheme: "http", Host: "127.0.0.1:9"}
	r, err := importer.Import(t.Context(), []string{target.String() + "/openapi.json"}, importer.Options{
		Target: target, Fetch: func(context.Context, string) ([]byte, error) { return []byte(description), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for _, v := range r.Variables() {
		env[v.Name] = "set-by-the-test"
	}
	text := append(r.Campaign("shop"), "allow: ['/**']\n"...)
	c, err := campaign.Parse("shop.yaml", text, campaign.Options{Env: env})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return string(text), c
}

func TestARequestIsSentAsItsDescriptionAsks(t *testing.T) {
	const (
		pair  = `{"type": "array", "minItems": 2, "maxItems": 2, "items": {"type": "integer", "enum": [7]}}`
		point = `{"properties": {"x": {"const": 1}}}`
		form  = "application/x-www-form-urlencoded"
	)
	operation := func(version, path, fields string) string {
		return fmt.Sprintf(`{%s, "paths": {%q: {"post": {%s}}}}`, version, path, fields)
	}
	swagger := func(fields string) string { return operation(`"swagger": "2.0"`, "/a", fields) }
	parameter := func(path, in, schema string) string {
		return operation(`"openapi": "3.1.0"`, path,
			fmt.Sprintf(`"parameters": [{"name": "p", "in": %q, "required": true, "content": {"application/json": {"schema": %s}}}]`, in, schema))
	}
	body := func(mediaType, schema, rule string) string {
		return operation(`"openapi": "3.1.0"`, "/a", fmt.Sprintf(
			`"requestBody": {"content": {%q: {"schema": {"required": ["p"], "properties": {"p": %s}}, "encoding": {"p": {%s}}}}}`, mediaType, schema, rule))
	}
	lines := func(mediaType, media string) string {
		return operation(`"openapi": "3.2.0"`, "/a", fmt.Sprintf(`"requestBody": {"content": {%q: {%s}}}`, mediaType, media))
	}
	for name, c := range map[string][2]string{
		"a header has a collectionFormat": {
			swagger(`"parameters": [{"name": "P", "in": "header", "required": true, "collectionFormat": "pipes", ` + pair[1:] + `]`), "7|7",
		},
		"consumes may have parameters": {
			swagger(`"consumes": ["multipart/form-data; charset=utf-8"], "parameters": [{"name": "p", "in": "formData", "type": "string"}]`), `form-data; name="p"`,
		},
		"an object with content is JSON in a path":  {parameter("/a/{p}", "path", point), "/a/%7B%22x%22:1%7D"},
		"an array with content is JSON in a cookie": {parameter("/a", "cookie", pair), "p=[7,7]"},
		"an object in a form is JSON":               {body(form, point, ""), "\np=%7B%22x%22%3A1%7D"},
		"unless it has a style":                     {body(form, point, `"style": "form"`), "\nx=1"},
		"or allowReserved":                          {body(form, point, `"allowReserved": false`), "\nx=1"},
		"an array in a form repeats its key":        {body(form, pair, ""), "\np=7&p=7"},
		"a file has the type of its encoding": {
			body("multipart/form-data", `{"type": "string", "format": "binary"}`, `"contentType": "image/*, image/png, image/gif"`), "Content-Type: image/png\r\n",
		},
		"a part without a type is a file": {body("multipart/form-data", `{"type": "array", "minItems": 1, "items": {}}`, ""), `name="p"; filename=`},
		"unless it is text":               {body("multipart/form-data", `{}`, `"contentType": "text/plain"`), "name=\"p\"\r\n"},
		"a string is no file":             {body("multipart/form-data", `{"type": "string"}`, ""), "name=\"p\"\r\n"},
		"nor is one in an optional array": {
			body("multipart/form-data", `{"anyOf": [{"type": "array", "minItems": 1, "items": {"type": "string"}}, {"type": "null"}]}`, ""), "name=\"p\"\r\n",
		},
		"contentEncoding makes base64": {body("application/json", `{"type": "string", "contentEncoding": "base64url"}`, ""), `{"p":"dGV4dA=="}`},
		"a const may be an array":      {body("application/json", `{"const": [1, "a", null]}`, ""), `{"p":[1,"a",null]}`},
		"or an object":                 {body("application/json", `{"type": "object", "const": {"x": [{"y": true}]}}`, ""), `{"p":{"x":[{"y":true}]}}`},
		"and so may a member of enum":  {body("application/json", `{"type": "array", "enum": [[3, 4], [5]]}`, ""), `{"p":[3,4]}`},
		"NDJSON has an object on each line": {
			lines("application/x-ndjson", `"schema": {"type": "array", "minItems": 2, "items": `+point+`}`), "\n{\"x\":1}\n{\"x\":1}\n",
		},
		"itemSchema describes one line":    {lines("application/jsonl", `"itemSchema": `+point), "[application/jsonl]]\n{\"x\":1}\n"},
		"and so may schema":                {lines("application/json-seq", `"schema": `+point), "\n\x1e{\"x\":1}\n"},
		"NDJSON as a string is not quoted": {lines("application/x-ndjson", `"schema": {"type": "string"}, "example": "{}\n{}"`), "\n{}\n{}"},
		"a media type may be a $ref": {
			operation(`"openapi": "3.2.0", "components": {"mediaTypes": {"P": {"schema": `+point+`}}}`, "/a",
				`"requestBody": {"content": {"application/json": {"$ref": "#/components/mediaTypes/P"}}}`), `{"x":1}`,
		},
		"dataValue is an example": {
			operation(`"openapi": "3.2.0"`, "/a/{p}", `"parameters": [{"name": "p", "in": "path", "examples": {"e": {"dataValue": "a b"}}}]`), "/a/a%20b",
		},
		"querystring is a form": {
			operation(`"openapi": "3.2.0"`, "/a", `"parameters": [{"name": "all", "in": "querystring", "content": {"`+form+`": {
				"schema": {"required": ["p"], "properties": {"p": `+pair+`}}, "encoding": {"p": {"explode": false}}}}}]`), "/a?p=7%2C7",
		},
		"an inner array has its own collectionFormat": {
			swagger(`"parameters": [{"name": "P", "in": "header", "required": true, "type": "array", "minItems": 2,
				"items": {"collectionFormat": "pipes", ` + pair[1:] + `}]`), "7|7,7|7",
		},
		"$anchor names a schema": {
			operation(`"openapi": "3.1.0", "components": {"schemas": {"P": {"$anchor": "point", `+point[1:]+`}}`, "/a",
				`"requestBody": {"content": {"application/json": {"schema": {"$ref": "#point"}}}}`), `{"x":1}`,
		},
		"$id names one, and is the base of the $refs in it": {
			operation(`"openapi": "3.1.0", "components": {"schemas": {
				"A": {"$id": "https://a.test/s/a", "required": ["a"], "properties": {"a": {"$ref": "b#/$defs/p"}, "n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"const": 2}}},
				"B": {"$id": "https://a.test/s/b", "$defs": {"p": `+point+`}}}}`, "/a",
				`"requestBody": {"content": {"application/json": {"schema": {"$ref": "https://a.test/s/a"}}}}`), `{"a":{"x":1},"n":2}`,
		},
		"prefixItems make a tuple": {
			body("application/json", `{"type": "array", "prefixItems": [{"const": 1}, {"const": "a"}, {"type": "null"}]}`, ""), `{"p":[1,"a",null]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, loaded := imported(t, c[0])
			message, _ := loaded.Workload.Visit(workload.Sequence{{Values: loaded.Workload[0].Least()}}, nil).Message(0)
			if got := fmt.Sprintf("%s %v\n%s", message.URL, message.Header, message.Body); !strings.Contains(got, c[1]) {
				t.Errorf("got %q, want %q in it, from\n%s", got, c[1], text)
			}
		})
	}
}

func TestAnHTTPSchemeStartsTheAuthorizationHeader(t *testing.T) {
	for scheme, want := range map[string]string{"bearer": "Bearer ${", "BASIC": "Basic ${", "Token": "Token ${"} {
		text, _ := imported(t, fmt.Sprintf(`{"openapi": "3.0.3", "security": [{"s": []}], "paths": {"/a": {"get": {}}},
			"components": {"securitySchemes": {"s": {"type": "http", "scheme": %q}}}}`, scheme))
		if !strings.Contains(text, want) {
			t.Errorf("%s: no %q in\n%s", scheme, want, text)
		}
	}
}
