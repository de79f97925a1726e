package baseline

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/workload"
)

const pinnedCampaign = `target: http://127.0.0.1:1
headers: {X-Build: one, Authorization: Bearer hunter22}
requests:
  - {post: /carts, json: {name: {$unique: cart}}, save: {cart: $.id}}
  - get: /carts/{cart}
    query: {limit: 1..100, sort: [name, price], note: {$string: 0..9}, shop: north}
    required: [limit]
`

func workloadOf(t *testing.T, text string) workload.Workload {
	t.Helper()
	c, err := campaign.Parse("app.yaml", []byte(text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c.Workload
}

// largest returns the recipe that has every parameter at its greatest.
func largest(t *testing.T) Recipe {
	w := workloadOf(t, pinnedCampaign)
	last := workload.Request{Endpoint: 1}
	for _, p := range w[1].Parameters {
		last.Values = append(last.Values, p.Max)
	}
	return Write(w, workload.Sequence{{}, last})
}

func TestRecipesMeanTheSameInAnEditedCampaignOrNothing(t *testing.T) {
	recipe := largest(t)
	for _, edit := range []struct{ old, new, want string }{
		{"requests:\n", "requests:\n  - get: /added\n", ""},
		{"1..100", "0..5000", ""},
		{"[name, price]", "[price, age, name]", ""},
		{"{limit:", "{page: 1..3, limit:", ""},
		{"required: [limit]", "required: [sort]", ""},
		{"X-Build: one", "X-Build: two", ""},
		{"1..100", "1..50", "no longer allows limit=100"},
		{"[name, price]", "[name, age]", "no longer allows sort=price"},
		{"1..100", "0.1..10.0", "another request"},
		{"north", "south", "another request"},
		{"0..9}", "0..9, $alphabet: abcdefg()}", "the campaign no"},
		{"sort: [name, price], ", "", "another request"},
		{"/carts/{cart}", "/baskets/{cart}", "no longer sends GET /carts/{cart}"},
	} {
		w := workloadOf(t, strings.Replace(pinnedCampaign, edit.old, edit.new, 1))
		seq, err := NewReader(w).Read(recipe)
		if edit.want != "" {
			if err == nil || !strings.Contains(err.Error(), edit.want) {
				t.Errorf("with %q: got %v, want %q", edit.new, err, edit.want)
			}
		} else if err != nil || !w.Holds(seq) || !strings.Contains(Write(w, seq)[1].Values, "limit=100&") || !strings.Contains(Write(w, seq)[1].Values, "sort.choice=price") {
			t.Errorf("with %q: got %v, %v", edit.new, seq, err)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	probe := Probe{Requests: largest(t), Cost: judging.Cost{N: 3, LowMS: 1, MedianMS: 2}}
	want := &Baseline{Format: 1, Campaign: "app", Run: "r", YardstickMS: 20, Tried: Tried{probe}, Cases: []Case{{ID: "a", Cause: &Cause{}, Probes: []Probe{probe, probe}}}}
	path := filepath.Join(t.TempDir(), "new", "baseline.json")
	if got, err := ReadFile(path); got != nil || err != nil {
		t.Fatalf("without a file, got %v, %v", got, err)
	}
	if err := want.WriteFile(path); err != nil {
		t.Fatal(err)
	}
	clean, _ := os.ReadFile(path)
	if bytes.Contains(clean, []byte("hunter22")) {
		t.Error("the file holds a secret")
	}
	if got, err := Decode(path, append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for damaged, message := range map[string]string{
		strings.Replace(string(clean), `  "run"`, "<<<<<<< HEAD\n  \"run\"", 1):     "baseline.json:4: ",
		strings.Replace(string(clean), `"format": 1`, `"format": 2`, 1):             "upgrade gaprof",
		strings.Replace(string(clean), `"cause": {`, `"cause": {"in_sql":true,`, 1): `case "a"`,
		strings.Replace(string(clean), `"tried": "H4`, `"tried": "AA`, 1):           "tried",
		string(clean[:len(clean)/2]):                                                "damaged",
		`{"format": 1, "findings": []}`:                                             "no baseline",
		"target: http://127.0.0.1:8080":                                             "no baseline",
	} {
		if _, err := Decode(path, []byte(damaged)); !fault.IsInput(err) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
