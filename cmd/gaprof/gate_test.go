package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// nightly is an app whose times a test changes between gate runs. Its changes are so large that a busy machine cannot
// explain them. The gate's rules are tested on a simulation, in its own package.
type nightly struct {
	*testing.T
	file, db string
	// delays has the milliseconds of a path, or of a path and its mode. A negative one is an error.
	delays sync.Map
}

const nightlyRequests = `threshold: {ms: 100}
budget: {requests: 200}
requests:
  - {get: /list, query: {mode: [plain, sorted, deep]}, required: [mode]}
  - {get: /item, query: {mode: [plain, brief, short, full]}, required: [mode]}
`

func newNightly(t *testing.T) *nightly {
	t.Parallel()
	n := &nightly{T: t}
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		delay := 0
		for _, key := range []string{r.URL.Path, r.URL.RequestURI()} {
			if ms, ok := n.delays.Load(key); ok {
				delay = ms.(int)
			}
		}
		time.Sleep(time.Duration(delay) * time.Millisecond)
		if delay < 0 {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write([]byte("a response"))
	})
	n.file, n.db = campaignFile(t, app.URL, nightlyRequests)
	return n
}

func (n *nightly) gate(code int, args ...string) result.Gate {
	n.Helper()
	return document[result.Gate](n.T, gaprof(n.T, code, append([]string{"gate", n.file, "--db", n.db, "--json"}, args...)...))
}

// want returns the case of GET /item that has a state and a part of a reason.
func (n *nightly) want(g result.Gate, state, reason string) result.Case {
	const endpoint = "GET /item"
	n.Helper()
	i := slices.IndexFunc(g.Cases, func(c result.Case) bool {
		return c.Endpoint == endpoint && c.State == state && strings.Contains(c.Reason, reason)
	})
	if i < 0 {
		n.Fatalf("no case of %s is %s with %q in %+v", endpoint, state, reason, g)
	}
	return g.Cases[i]
}

func (n *nightly) edit(path, old, replacement string) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600)
	}
	if err != nil {
		n.Fatal(err)
	}
}

// calm runs a gate on an app that has not changed. A machine that is busy may leave it inconclusive.
func (n *nightly) calm(args ...string) result.Gate {
	n.Helper()
	var stdout, stderr strings.Builder
	code := execute(n.Context(), append([]string{"gate", n.file, "--db", n.db, "--json"}, args...), &stdout, &stderr)
	var g result.Gate
	if err := json.Unmarshal([]byte(stdout.String()), &g); err != nil || code != map[string]int{result.Pass: 0, result.Inconclusive: 3}[g.Verdict] || g.Reason != "" {
		n.Fatalf("exit %d: %s%s", code, &stdout, &stderr)
	}
	return g
}

func TestGateInTheDatabase(t *testing.T) {
	n := newNightly(t)
	gaprof(t, 2, "gate", n.file, "--db", n.db).has(t, "no baseline", "--pin")
	n.gate(0, "--pin")
	n.edit(n.file, "[plain, sorted, deep]", "[deep, plain, sorted, short]")
	known := n.calm()
	if run := document[result.Run](t, gaprof(t, 0, "report", "--db", n.db, "--json")); run.ID != known.Run || known.Requests > 200 || run.Machine == nil {
		t.Errorf("the gate's run is %+v", run)
	}

	n.delays.Store("/item", 250)
	g := n.gate(1, "--requests", "40")
	id := n.want(g, result.Worse, "times as long").Finding
	gaprof(t, 0, "report", "--db", n.db, "--format", "junit").has(t, `failures="1"`, id)
	gaprof(t, 0, "report", "--db", n.db, "--format", "markdown").has(t, "**regression**", id)
	gaprof(t, 2, "accept", id, "--db", n.db).has(t, "--why")
	gaprof(t, 2, "accept", "abcdef", "--why", "a typo", "--db", n.db).has(t, "abcdef")
	gaprof(t, 0, "accept", id, "--run", g.Run, "--why", "a new check of rights", "--db", n.db).has(t, "as in run "+g.Run)
	n.want(n.calm("--requests", "40"), result.Accepted, "")
	gaprof(t, 0, "accept", id, "--withdraw", "--db", n.db).has(t, "Withdrew")
	gaprof(t, 2, "accept", id, "--withdraw", "--db", n.db).has(t, "no acceptance")

	n.delays.Store("/item", -1)
	n.want(n.gate(3), result.Known, "status 400")
	n.edit(n.file, "target: http://", "target: https://")
	if g := n.gate(3); g.Verdict != result.Inconclusive || !strings.Contains(g.Reason, "cannot reach") {
		t.Errorf("got %+v", g)
	}
	gaprof(t, 0, "report", "--db", n.db, "--format", "junit").has(t, `errors="3"`, "the gate ended before")
}

func TestGateWithABaselineFileAndANewDatabaseEachTime(t *testing.T) {
	n := newNightly(t)
	file := filepath.Join(t.TempDir(), "baseline.json")
	gaprof(t, 2, "gate", n.file, "--db", n.db, "--baseline", file).has(t, "no baseline")
	gaprof(t, 2, "gate", n.file, "--db", n.db, "--baseline", n.file, "--pin").has(t, "no baseline")
	gaprof(t, 0, "gate", n.file, "--db", n.db, "--baseline", file, "--pin").has(t, "pinned 0 findings and 2 endpoints")

	n.db = filepath.Join(t.TempDir(), "second.db")
	n.delays.Store("/item", 250)
	id := n.want(n.gate(1, "--baseline", file, "--requests", "40"), result.Worse, "").Finding
	gaprof(t, 0, "accept", id, "--why", "admins only", "--db", n.db).has(t, "has to change too")
	gaprof(t, 0, "accept", id, "--why", "admins only", "--db", n.db, "--baseline", file).has(t, "Commit")

	n.db = filepath.Join(t.TempDir(), "third.db")
	n.want(n.calm("--baseline", file, "--requests", "40"), result.Accepted, "")
}
