package main

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestRunNamesTheBusyAndTheAwaitingFunctionOfANodeApp(t *testing.T) {
	app := live.Start(t, exec.Command(need.Program(t, "node"), "--inspect=127.0.0.1:0", "../../internal/source/node/testdata/app.js"))
	file, db := campaignFile(t, app.URL, `requests:
  - {get: /pairs, query: {n: 1..600}, required: [n]}
  - {get: /partner, query: {n: [0, 1, 60]}, required: [n]}
traces: {node: '`+app.Side+"'}")
	gaprof(t, 0, "check", file)
	ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--requests", "600", "--json")
	run := document[result.Run](t, ran)
	if got := blamedMethods(run); !slices.Equal(got, []string{"app.askPartner", "app.countPairs"}) {
		t.Fatalf("got %v in\n%s", got, ran.stdout)
	}
	for _, f := range run.Findings {
		if (f.Kind == result.Wait) != (f.Endpoint == "GET /partner") {
			t.Errorf("%s is of the kind %s", f.Endpoint, f.Kind)
		}
	}
}
