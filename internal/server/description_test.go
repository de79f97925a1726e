package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gaprof/gaprof/internal/store/storetest"
)

func (s *Server) description(t *testing.T) *openapi3.T {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromData(s.ask("GET "+apiPrefix+"/openapi.json", "").Body.Bytes())
	succeeds(t, err)
	return description
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// isAsDescribed checks a response against the schema that the API gives for its route, status and media type.
func (s *Server) isAsDescribed(t *testing.T, line string, w *httptest.ResponseRecorder) {
	t.Helper()
	method, address, _ := strings.Cut(line, " ")
	path, _, _ := strings.Cut(address, "?")
	for template, item := range s.description(t).Paths.Map() {
		if !regexp.MustCompile("^" + placeholder.ReplaceAllString(template, "[^/]+") + "$").MatchString(path) {
			continue
		}
		responses := item.GetOperation(method).Responses
		response := responses.Status(w.Code)
		if w.Code >= 400 {
			response = responses.Default()
		}
		if response != nil && response.Value.Content == nil && w.Body.Len() == 0 {
			return
		}
		if response == nil || response.Value.Content.Get(w.Header().Get("Content-Type")) == nil {
			break
		}
		var body any
		succeeds(t, json.Unmarshal(w.Body.Bytes(), &body))
		if err := response.Value.Content.Get(w.Header().Get("Content-Type")).Schema.Value.VisitJSON(body); err != nil {
			t.Errorf("%s: %.500v", line, err)
		}
		return
	}
	t.Errorf("%s: status %d with %q is not described", line, w.Code, w.Header().Get("Content-Type"))
}

func TestResponsesMayGainFieldsButRequestsMayNot(t *testing.T) {
	description := serverOn(t, storetest.SQLite(t), Config{}).description(t)
	succeeds(t, description.Validate(t.Context()))
	for name, isClosed := range map[string]bool{"Run": false, "Finding": false, "Method": false, "Job": false, "Launch": true, "Timetable": true} {
		if has := description.Components.Schemas[name].Value.AdditionalProperties.Has; (has != nil && !*has) != isClosed {
			t.Errorf("%s must be closed: %v", name, isClosed)
		}
	}
}

func TestStoredResultsAreAsDescribed(t *testing.T) {
	packed, err := os.ReadFile("../store/testdata/format1/sqlite.db.gz")
	succeeds(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	succeeds(t, err)
	data, err := io.ReadAll(unzipped)
	succeeds(t, err)
	path := storetest.SQLite(t)
	succeeds(t, os.WriteFile(path, data, 0o600))
	s := serverOn(t, path, Config{})
	for list, key := range map[string]string{"runs": "run", "gates": "run", "findings": "id", "comparisons": "comparison", "jobs": "job", "campaigns": "name"} {
		var page map[string]any
		succeeds(t, json.Unmarshal(s.answers(t, "GET /"+list, "", 200, `"`+key+`": "`), &page))
		for _, entry := range page[list].([]any) {
			s.answers(t, fmt.Sprintf("GET /%s/%s", list, entry.(map[string]any)[key]), "", 200, "shop")
		}
	}
}
