package importer_test

import (
	"fmt"
	"testing"
)

// TestWhatTheSpecificationAsksOfARequest has the rules that OpenAPI and JSON Schema give, each on one operation.
func TestWhatTheSpecificationAsksOfARequest(t *testing.T) {
	const components = `{"schemas": {
		"Size": {"type": "integer", "minimum": 1, "maximum": 1000},
		"Cat": {"properties": {"kind": {"type": "string"}}}, "Dog": {"properties": {"kind": {"type": "string"}}},
		"Eel": {"properties": {"kind": {"enum": ["eel"]}}}}}`
	query := func(schema string) string {
		return `"parameters": [{"name": "n", "in": "query", "schema": ` + schema + `}]`
	}
	body := func(content string) string { return `"requestBody": {"content": {` + content + `}}` }
	const flag = `{"schema": {"properties": {"on": {"const": true}}}}`
	for name, c := range map[string][2]string{
		"every bound of allOf holds": {
			query(`{"allOf": [{"$ref": "#/components/schemas/Size"}, {"minimum": 3, "maximum": 10, "exclusiveMaximum": true}]}`), "query: {n: 3..9}",
		},
		"an exclusive bound does not hide another": {query(`{"type": "integer", "minimum": 5, "exclusiveMinimum": 0, "maximum": 9}`), "query: {n: 5..9}"},
		"every length of allOf holds": {
			query(`{"type": "string", "minLength": 1, "maxLength": 50, "allOf": [{"minLength": 2, "maxLength": 5}]}`), "query: {n: {$string: 2..5}}",
		},
		"both ends are multiples": {query(`{"type": "number", "minimum": 0.1, "maximum": 0.3, "multipleOf": 0.1}`), "query: {n: [0.1, 0.2, 0.3]}"},
		"a JSON Patch has its own type": {
			body(`"application/json-patch+json": ` + flag), "headers: {Content-Type: application/json-patch+json}, json: {on: true}",
		},
		"plain JSON is preferred": {body(`"application/json-patch+json": {}, "application/json; charset=utf-8": ` + flag), "json: {on: true}"},
		"a media type makes a file": {
			body(`"multipart/form-data": {"schema": {"properties": {"f": {"type": "string", "contentMediaType": "image/png"}}}}`),
			"multipart: {f: {$file: {$string: 1..10000}, $name: upload.txt, $type: image/png}}",
		},
		"a discriminator selects its variant": {
			body(`"application/json": {"schema": {"discriminator": {"propertyName": "kind", "mapping": {"puss": "#/components/schemas/Cat"}}, "oneOf": [
				{"$ref": "#/components/schemas/Cat"}, {"$ref": "#/components/schemas/Dog"}, {"$ref": "#/components/schemas/Eel"}]}}`),
			"json: {$any: [{kind: puss}, {kind: Dog}, {kind: eel}]}",
		},
		"a header with content is JSON": {
			`"parameters": [{"name": "Opts", "in": "header", "required": true, "content": {"application/json": ` + flag + `}}]`, "headers: {Opts: {on: true}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			description := fmt.Sprintf(`{"openapi": "3.1.0", "components": %s, "paths": {"/a": {"post": {%s}}}}`, components, c[0])
			wantEntries(t, importText(t, description), "!post: /a, "+c[1])
		})
	}
}
