package server

import (
	"encoding/json"
	"net/http/httptest"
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

// isAsDescribed checks an answer against the schema that the API gives for its route, status and media type.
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

func TestAnswersMayGainFieldsButRequestsMayNot(t *testing.T) {
	description := serverOn(t, storetest.SQLite(t), Config{}).description(t)
	succeeds(t, description.Validate(t.Context()))
	for name, isClosed := range map[string]bool{"Run": false, "Finding": false, "Method": false, "Job": false, "Launch": true, "Timetable": true} {
		if has := description.Components.Schemas[name].Value.AdditionalProperties.Has; (has != nil && !*has) != isClosed {
			t.Errorf("%s must be closed: %v", name, isClosed)
		}
	}
}
