package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
)

// runTracker searches the tracker for a quarter of an hour of its time.
func runTracker(t *testing.T, seed uint64, isSampled bool) *result.Run {
	t.Helper()
	c, err := campaign.Parse("tracker.yaml", []byte(trackerCampaign), campaign.Options{Env: simlab.Env})
	if err != nil {
		t.Fatal(err)
	}
	c.Time = 15 * time.Minute
	app, run := newTracker(seed), engine.NewRun(c, ga.GA, int64(seed))
	var lab engine.Lab = simlab.New(c, app)
	if isSampled {
		lab = sampledTracker{simlab.New(c, app), app}
	}
	search, err := engine.NewSearch(run, c, lab, engine.Hooks{})
	if err == nil {
		err = search.Run(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// blamed says where a finding puts the blame: the files of its statements, its hot spot in a library, or why it has neither.
func blamed(f result.Finding) string {
	if f.Recipe.InSQL {
		var files []string
		for _, s := range f.SQL {
			files = append(files, s.Site.File)
		}
		slices.Sort(files)
		return f.Kind + " at " + strings.Join(slices.Compact(files), " ")
	}
	if f.Method == nil {
		return f.Endpoint + " " + f.Unnamed
	}
	return fmt.Sprintf("%s from %s:%d", f.Hotspot.Package, f.Site.File, f.Site.Line)
}

func TestStatementsAndSamplesNameTheirLines(t *testing.T) {
	inSQL := []string{
		"hidden-work at list.rb", "hidden-work at searchable.rb", "repeated-calls at attachments.rb", "repeated-calls at format.rb group.rb",
		"repeated-calls at links.rb", "repeated-calls at relation.rb", "repeated-calls at version.rb",
	}
	for seed := range uint64(4) {
		isSampled := seed%2 == 0
		want := append(slices.Clone(inSQL), "GET /help "+string(mining.NotSampled))
		if isSampled {
			want = append(slices.Clone(inSQL), "Rouge from highlight.rb:44", "Textile from markup.rb:18")
		}
		run := runTracker(t, seed, isSampled)
		var got []string
		for _, f := range run.Findings {
			got = append(got, blamed(f))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d found\n%s", seed, strings.Join(got, "\n"))
		}
		if !slices.ContainsFunc(run.Notes, func(n result.Note) bool { return n.Kind == result.RepeatedStatement && n.SQL[0].Site.File == "byline.rb" }) {
			t.Errorf("seed %d has no note about the loop that no input controls", seed)
		}
	}
}
