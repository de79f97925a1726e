package jobs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func TestAnUploadReachesNothingButItself(t *testing.T) {
	const private = "marmalade"
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer app.Close()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("GAPROF_TEST_PRIVATE", private)
	for name, text := range map[string]string{
		"body.json": `{"word": "` + private + `"}`, "part.yaml": "get: {parameters: [{name: " + private + ", in: query, schema: {type: integer}}]}",
		"urls.txt": app.URL + "/" + private, "bruno.json": `{"name": "` + private + `", "version": "1", "type": "collection"}`,
	} {
		ok(0, os.WriteFile(name, []byte(text), 0o600))
	}
	s, body := opened(t, storetest.SQLite(t), Config{}), filepath.Join(dir, "body.json")
	for name, text := range map[string]string{
		"urls.txt":           "/a",
		".":                  "/a",
		app.URL + "/api.yml": "openapi: 3.0.0\npaths: {/a: {get: {}}, /b: {$ref: part.yaml}}",
		"api.yaml":           fmt.Sprintf("openapi: 3.0.0\npaths: {/a: {get: {}}, /b: {$ref: part.yaml}, /c: {$ref: '%s/part.yaml'}, /d: {$ref: '%s/part.yaml'}}", dir, app.URL),
		"curl.sh":            fmt.Sprintf("curl %s/a\ncurl %[1]s/b --json @body.json\ncurl %[1]s/c --json @%s\ncurl \"%[1]s/d?q=$GAPROF_TEST_PRIVATE\"", app.URL, body),
		"vegeta.txt":         fmt.Sprintf("GET %s/a\n\nPOST %[1]s/b\n@body.json", app.URL),
		"requests.http":      fmt.Sprintf("GET %s/a?q={{$processEnv GAPROF_TEST_PRIVATE}}\n\n###\nPOST %[1]s/b\nContent-Type: application/json\n\n< body.json", app.URL),
	} {
		draft, err := s.DraftFromFiles(t.Context(), "", app.URL, map[string][]byte{name: []byte(text)})
		if err != nil || !strings.Contains(draft.Source, "/a") || strings.Contains(draft.Source+draft.Summary, private) {
			t.Errorf("%s: got %v\n%s\n%s", name, err, draft.Summary, draft.Source)
		}
		if strings.Contains(draft.Source, "${GAPROF_TEST_PRIVATE") && s.Validate(draft.Source) == nil {
			t.Errorf("%s: this could be saved:\n%s", name, draft.Source)
		}
	}
}

func TestADraftKeepsToTheAllowedTargets(t *testing.T) {
	s, urls := opened(t, storetest.SQLite(t), Config{}), map[string][]byte{"urls.txt": []byte("/a")}
	for target, want := range map[string]string{"http://app.test": "--allow-target", "": "give the app's address", "localhost": "write it like"} {
		if _, err := s.DraftFromFiles(t.Context(), "", target, urls); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", target, err)
		}
	}
	const campaign = "target: http://app.test\r\nrequests: [{get: /a}]\r\n"
	draft := ok(s.DraftFromFiles(t.Context(), "", "", map[string][]byte{"campaign.yaml": []byte("\ufeff" + campaign)}))
	if err := s.Validate(draft.Source); draft.Source != campaign || err == nil || !strings.Contains(err.Error(), "--allow-target") {
		t.Errorf("an uploaded campaign became %q, with the error %v", draft.Source, err)
	}
}
