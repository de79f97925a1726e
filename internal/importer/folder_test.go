package importer_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/importer"
)

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func importFiles(t *testing.T, dir string, sources ...string) *importer.Result {
	t.Helper()
	r, err := importer.Import(t.Context(), sources, options(target, dir))
	if err != nil {
		t.Fatal(err)
	}
	load(t, r)
	return r
}

var splitDescription = map[string]string{
	"api/main.yaml": `{openapi: 3.0.0, components: {schemas: {$ref: models/all.yaml}}, paths: {
		/orders: {$ref: paths/orders.yaml}, "/orders/{id}": {get: {$ref: "./paths/one order.json"}}}}`,
	"api/paths/orders.yaml": "\uFEFF" + `get: {parameters: [{$ref: "../shared.yml#/size"}], responses: {200: {$ref: "../shared.yml#/list"}}}
post: {requestBody: {content: {application/json: {schema: {$ref: "../main.yaml#/components/schemas/New"}}}}}`,
	"api/paths/one order.json": `{"parameters": [{"name": "id", "in": "path"}]}`,
	"api/shared.yml": `{size: {name: size, in: query, schema: {$ref: "#/max"}}, max: {maximum: 200},
		list: {content: {application/json: {schema: {items: {$ref: models/order.yaml}}}}}}`,
	"api/models/all.yaml":   `New: {properties: {count: {enum: [3]}}}`,
	"api/models/order.yaml": `properties: {id: {type: integer}, parent: {$ref: order.yaml}}`,
}

var splitEntries = []string{
	"get: /orders, query: {size: 1..200}, save: {order: $[*].id}", "!post: /orders, json: {count: 3}", "get: /orders/{order}",
}

func TestADescriptionMayHaveSeveralFiles(t *testing.T) {
	r := importFiles(t, writeFiles(t, splitDescription), "api/main.yaml")
	wantEntries(t, r, splitEntries...)
	if len(r.Sources[0].Warnings) > 0 {
		t.Errorf("got the warnings %q", r.Sources[0].Warnings)
	}
}

func TestTheTargetMayServeThoseFiles(t *testing.T) {
	o := options(target, "")
	o.Fetch = func(_ context.Context, address string) ([]byte, error) {
		return []byte(splitDescription[strings.ReplaceAll(strings.TrimPrefix(address, target+"/"), "%20", " ")]), nil
	}
	r, err := importer.Import(t.Context(), []string{target + "/api/main.yaml"}, o)
	if err != nil {
		t.Fatal(err)
	}
	wantEntries(t, r, splitEntries...)
}

func TestARefReachesNothingOutsideItsFolder(t *testing.T) {
	const private = `{get: {summary: PRIVATE}}`
	dir := writeFiles(t, map[string]string{"out.yaml": private, "api/.hidden.yaml": private, "api/bad.yaml": "\n[", "api/local.yaml": private})
	if err := os.Symlink("../out.yaml", filepath.Join(dir, "api/link.yaml")); err != nil {
		t.Fatal(err)
	}
	refs := []string{
		"../out.yaml", "x/../../out.yaml", "%2e%2e/out.yaml", ".hidden.yaml", "link.yaml", filepath.Join(dir, "out.yaml"),
		"file://" + filepath.Join(dir, "out.yaml"), "https://ann:PRIVATE@a.test/out.yaml?k=PRIVATE", "logout", "bad.yaml",
	}
	text := `{"openapi": "3.1.0", "paths": {"/ok": {"get": {}}`
	for i, ref := range refs {
		text += fmt.Sprintf(`, "/%d": {"$ref": %q}`, i, ref)
	}
	if err := os.WriteFile(filepath.Join(dir, "api/main.json"), []byte(text+"}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := importFiles(t, dir, "api/main.json")
	if said := r.Summary() + string(r.Campaign("x")); len(r.Sources[0].Skipped) != len(refs) || strings.Contains(said, "PRIVATE") ||
		!strings.Contains(said, "bad.yaml: line ") {
		t.Errorf("got\n%s", said)
	}

	// A description that the target serves reads no file, and has only the documents beside it fetched.
	var fetched []string
	o := options(target, filepath.Join(dir, "api"))
	o.Fetch = func(_ context.Context, address string) ([]byte, error) {
		fetched = append(fetched, strings.TrimPrefix(address, target))
		if len(fetched) > 1 {
			return nil, os.ErrNotExist
		}
		return []byte(text + `, "/local": {"$ref": "local.yaml"}}}`), nil
	}
	r, err := importer.Import(t.Context(), []string{target + "/api/main.json"}, o)
	if want := []string{"/api/main.json", "/api/link.yaml", "/api/bad.yaml", "/api/local.yaml"}; err != nil || r.Sources[0].Imported != 1 || !slices.Equal(fetched, want) {
		t.Errorf("got %v, and fetched %v", err, fetched)
	}
}
