package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/result"
)

// nightly is an app whose times a test changes between nights. Its changes are tenfold, so that a busy machine cannot explain them.
type nightly struct {
	*testing.T
	file, db string
	// delays has the milliseconds of a path, or of a path and its mode. A negative one is an error.
	delays sync.Map
}

const nightlyRequests = `threshold: {ms: 25}
budget: {requests: 300}
requests:
  - {get: /list, query: {mode: [plain, sorted, deep]}, required: [mode]}
  - {get: /item, query: {mode: [plain, brief, short, full]}, required: [mode]}
`

func newNightly(t *testing.T) *nightly {
	t.Parallel()
	n := &nightly{T: t}
	n.delays.Store("/list?mode=deep", 60)
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		delay := 2
		for _, key := range []string{r.URL.Path, r.URL.RequestURI()} {
			if ms, ok := n.delays.Load(key); ok {
				delay = ms.(int)
			}
		}
		if time.Sleep(time.Duration(delay) * time.Millisecond); delay < 0 {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write([]byte("an answer"))
	})
	n.file, n.db = campaignFile(t, app.URL, nightlyRequests)
	return n
}

func (n *nightly) gate(code int, args ...string) result.Gate {
	n.Helper()
	return document[result.Gate](n.T, gaprof(n.T, code, append([]string{"gate", n.file, "--db", n.db, "--json"}, args...)...))
}

// want returns the case that has a state and a part of a reason.
func (n *nightly) want(g result.Gate, endpoint, state, reason string) result.Case {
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

func TestGateFollowsAFindingFromPinnedToFixed(t *testing.T) {
	n := newNightly(t)
	gaprof(t, 2, "gate", n.file, "--db", n.db).has(t, "no baseline", "--pin")
	n.gate(0, "--pin")
	n.edit(n.file, "[plain, sorted, deep]", "[deep, plain, sorted, short]")
	known := n.gate(0)
	id := known.Cases[0].Finding
	if run := document[result.Run](t, gaprof(t, 0, "report", "--db", n.db, "--json")); run.ID != known.Run || run.Findings[0].ID != id || run.Requests.Sent > 300 {
		t.Errorf("the night's run is %+v", run)
	}

	n.delays.Store("/list?mode=deep", 600)
	if c := n.want(n.gate(1, "--requests", "100"), "GET /list", result.Worse, "times as long"); c.Finding != id || c.After < 5*c.Before {
		t.Errorf("got %+v", c)
	}
	gaprof(t, 0, "report", "--db", n.db, "--format", "junit").has(t, `failures="1"`, id)
	gaprof(t, 0, "report", "--db", n.db, "--format", "markdown").has(t, "**regression**", id)
	gaprof(t, 2, "accept", id, "--db", n.db).has(t, "--why")
	gaprof(t, 2, "accept", "abcdef", "--why", "a typo", "--db", n.db).has(t, "abcdef")

	n.delays.Store("/list?mode=deep", -1)
	n.want(n.gate(3), "GET /list", result.Known, "status 400")
	n.delays.Store("/list?mode=deep", 2)
	n.want(n.gate(0), "GET /list", result.Fixed, "")
	n.edit(n.file, "[deep, ", "[")
	n.want(n.gate(3), "GET /list", result.Known, "no longer allows mode=deep")
}

func TestAcceptInAFileSilencesANewFindingUntilItGetsWorse(t *testing.T) {
	n := newNightly(t)
	n.delays.Delete("/list?mode=deep")
	file := filepath.Join(t.TempDir(), "baseline.json")
	gaprof(t, 2, "gate", n.file, "--db", n.db, "--baseline", file).has(t, "no baseline")
	gaprof(t, 2, "gate", n.file, "--db", n.db, "--baseline", n.file, "--pin").has(t, "no baseline")
	gaprof(t, 0, "gate", n.file, "--db", n.db, "--baseline", file, "--pin").has(t, "pinned 0 findings and 2 endpoints")

	n.db = filepath.Join(t.TempDir(), "second.db")
	n.delays.Store("/item?mode=full", 100)
	id := n.want(n.gate(1, "--baseline", file), "GET /item", result.New, "a request of the baseline now").Finding
	gaprof(t, 0, "accept", id, "--why", "admins only", "--db", n.db, "--baseline", file).has(t, "Commit")

	n.db = filepath.Join(t.TempDir(), "third.db")
	n.want(n.gate(0, "--baseline", file), "GET /item", result.Accepted, "admins only")
	n.delays.Store("/item?mode=full", 1000)
	if c := n.want(n.gate(1, "--baseline", file, "--requests", "80"), "GET /item", result.Worse, ""); c.Finding != id {
		t.Errorf("got %+v", c)
	}
}

func TestACauseThatPinningMissedIsNoRegression(t *testing.T) {
	n := newNightly(t)
	file := filepath.Join(t.TempDir(), "baseline.json")
	n.gate(0, "--pin", "--baseline", file)
	base, err := baseline.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	forget := func() {
		if err := base.WriteFile(file); err != nil {
			t.Fatal(err)
		}
	}
	base.Cases = slices.DeleteFunc(base.Cases, func(c baseline.Case) bool { return c.Cause != nil })
	forget()
	n.want(n.gate(0, "--baseline", file), "GET /list", result.Known, "already took")
	base.Tried = slices.DeleteFunc(base.Tried, func(p baseline.Probe) bool { return strings.Contains(p.Requests[0].Values, "deep") })
	forget()
	n.want(n.gate(3, "--baseline", file), "GET /list", result.New, "no request that shows")
}

func TestGateCatchesAnEndpointThatIsSlowerForEveryInput(t *testing.T) {
	n := newNightly(t)
	n.gate(0, "--pin")
	n.delays.Store("/item", 120)
	c := n.want(n.gate(1, "--requests", "150"), "GET /item", result.Worse, "times as long")
	gaprof(t, 0, "accept", c.Finding, "--why", "a new check of rights", "--db", n.db)
	n.want(n.gate(0, "--requests", "100"), "GET /item", result.Accepted, "rights")

	if g := n.gate(3, "--requests", "8"); !strings.Contains(g.Reason+g.Cases[0].Reason, "budget") {
		t.Errorf("got %+v", g)
	}
	n.edit(n.file, "target: http://", "target: https://")
	if g := n.gate(3); g.Verdict != result.Inconclusive || !strings.Contains(g.Reason, "cannot reach") {
		t.Errorf("got %+v", g)
	}
	gaprof(t, 0, "report", "--db", n.db, "--format", "junit").has(t, `errors="4"`, "the night ended before")
}

func TestAFindingOfAPlainRunCanBeAccepted(t *testing.T) {
	n := newNightly(t)
	n.gate(0, "--pin")
	n.delays.Store("/item?mode=full", 250)
	run := document[result.Run](t, gaprof(t, 0, "run", n.file, "--db", n.db, "--json", "--only", "/item", "--requests", "80"))
	if len(run.Findings) != 1 {
		t.Fatalf("got %+v", run)
	}
	gaprof(t, 0, "accept", run.Findings[0].ID, "--why", "planned", "--db", n.db)
	n.want(n.gate(0, "--requests", "100"), "GET /item", result.Accepted, "planned")
}
