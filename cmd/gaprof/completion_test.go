package main

import (
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	file, db := campaignFile(t, mockApp(t, slowSort).URL, sortCampaign)
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--requests", "150", "--json"))
	gaprof(t, 0, "__complete", "explain", "--db", db, "").has(t, onlyFinding(t, run, "sort").ID+"\tGET /items")
	gaprof(t, 0, "__complete", "report", "--db", db, "").has(t, run.ID)
	gaprof(t, 0, "__complete", "run", "--db", db, "--resume", "").has(t, run.ID)
	gaprof(t, 0, "__complete", "run", "--strategy", "").has(t, "forepost")
	gaprof(t, 0, "__complete", "check", "").has(t, "yaml")
	gaprof(t, 0, "completion", "bash").has(t, "__start_gaprof")
}
