package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestInit(t *testing.T) {
	var requests atomic.Int32
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, `{"openapi": "3.0.0", "paths": {"/served": {"get": {}}}}`)
	}))
	defer app.Close()
	dir := t.TempDir()
	list, assets, output := filepath.Join(dir, "urls.txt"), filepath.Join(dir, "assets.txt"), filepath.Join(dir, "app.yaml")
	for name, text := range map[string]string{list: "/posts/17\n/app.css\n", assets: "/app.css\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	step := func(wantCode int, wantText string, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		code := execute(t.Context(), append([]string{"init", "--target", app.URL, "-o", output}, args...), &stdout, &stderr)
		written, _ := os.ReadFile(output)
		if all := stdout.String() + stderr.String() + string(written); code != wantCode || !strings.Contains(all, wantText) {
			t.Fatalf("%v: exit %d, want %d and %q in\n%s", args, code, wantCode, wantText, all)
		}
		return stdout.String()
	}

	step(2, "every entry was skipped", assets)
	step(2, "--target: holds a login", list, "--target", "http://ann:pw@app.test")
	var account struct {
		Sources []struct{ Entries, Imported int }
	}
	if err := json.Unmarshal([]byte(step(0, "get: /posts/{id}", list, "--json")), &account); err != nil {
		t.Fatal(err)
	}
	if s := account.Sources[0]; s.Entries != 2 || s.Imported != 1 {
		t.Errorf("got %+v", s)
	}
	step(2, "replace it with --force", list)
	step(0, "skipped line 2: a static asset", list, "--force")
	if n := requests.Load(); n != 0 {
		t.Errorf("sent %d requests while reading files", n)
	}
	output = filepath.Join(dir, "campaign.yaml")
	step(0, "name: ", list)
	if written, _ := os.ReadFile(output); strings.Contains(string(written), "name: campaign") {
		t.Errorf("every app's campaign would have this name:\n%s", written)
	}
	step(0, "get: /served", app.URL+"/openapi.json", "--force")
	if n := requests.Load(); n != 1 {
		t.Errorf("sent %d requests to fetch one source", n)
	}
}
