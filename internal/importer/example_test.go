package importer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

func TestExamplesOfATextArriveIntact(t *testing.T) {
	for _, example := range []string{
		`{"count": 3}`, "name: build\nsteps:\n  - run: make\n", "a\r\nb\t", "  indented \n\n", "Hello {name}, ${total} \\{x\\} {{ y }}", "1..5", "[1, 2]",
		"bücher 一 🙂 \u2028\u0085\u00a0", "\x1b[1mbold", "19.99", "null", "true", "- a", "# title", `back\slash "q" 'r'`, "<b>x</b> & y",
	} {
		quoted, _ := json.Marshal(example)
		body, _ := json.Marshal(fmt.Sprintf(`{"body": %s}`, quoted))
		for format, source := range map[string]string{
			"OpenAPI": fmt.Sprintf(`{"openapi": "3.0.3", "paths": {"/search": {"post": {"requestBody": {"content": {"application/json": {"schema":
				{"type": "object", "required": ["body"], "properties": {"body": {"type": "string", "maxLength": 999, "example": %s}}}}}}}}}}`, quoted),
			"HAR": fmt.Sprintf(`{"log": {"entries": [{"request": {"method": "POST", "url": %q, "headers": [],
				"postData": {"mimeType": "application/json", "text": %s}}, "response": {"status": 200}}]}}`, target+"/search", body),
		} {
			e := load(t, importText(t, source)).Workload[0]
			if texts := e.Texts(); len(texts) != 1 || !slices.Equal(texts[0].Examples(), []string{example}) {
				t.Errorf("%s: %q became %+v", format, example, e.Body)
			}
		}
	}
}
