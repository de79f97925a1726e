package engine_test

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
)

// searchTracker prepares a search of the tracker, with so much of its time. The run may be nil for a new one.
func searchTracker(t *testing.T, run *result.Run, seed uint64, d time.Duration, isSampled bool, hooks engine.Hooks) (*engine.Search, *result.Run) {
	t.Helper()
	c, err := campaign.Parse("tracker.yaml", []byte(trackerCampaign), campaign.Options{Env: simlab.Env})
	if err != nil {
		t.Fatal(err)
	}
	c.Time = d
	app, run := newTracker(seed), cmp.Or(run, engine.NewRun(c, ga.GA, int64(seed)))
	var lab engine.Lab = simlab.New(c, app)
	if isSampled {
		lab = sampledTracker{simlab.New(c, app), app}
	}
	search, err := engine.NewSearch(run, c, lab, hooks)
	if err != nil {
		t.Fatal(err)
	}
	return search, run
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
	for seed := range uint64(2) {
		isSampled := seed%2 == 0
		want := append(slices.Clone(inSQL), "GET /help "+string(mining.NotSampled))
		if isSampled {
			want = append(slices.Clone(inSQL), "Rouge from highlight.rb:44", "Textile from markup.rb:18")
		}
		search, run := searchTracker(t, nil, seed, 10*time.Minute, isSampled, engine.Hooks{})
		if err := search.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range run.Findings {
			got = append(got, blamed(f))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d found\n%s", seed, strings.Join(got, "\n"))
			for _, n := range slices.Concat(run.Notes, run.Unconfirmed) {
				t.Log(n.Kind, n.Endpoint, n.MS, n.Text)
			}
		}
		if !slices.ContainsFunc(run.Notes, func(n result.Note) bool {
			return n.Kind == result.RepeatedStatement && n.SQL[0].Site.File == "byline.rb"
		}) {
			t.Errorf("seed %d has no note about the loop that no input controls", seed)
		}
	}
}

func TestAResumedRunKeepsTheRanksOfItsFindings(t *testing.T) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	hooks := engine.Hooks{Save: func(run *result.Run, g *store.Generation) error {
		if g == nil && run.Status == result.Running {
			return nil
		}
		return db.Save(t.Context(), run, store.Setup{}, g)
	}}
	search, original := searchTracker(t, nil, 0, 10*time.Minute, true, hooks)
	if err := search.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	stored, _, err := db.Run(t.Context(), original.ID)
	if err != nil {
		t.Fatal(err)
	}
	search, resumed := searchTracker(t, stored, 0, 0, true, engine.Hooks{})
	if err := errors.Join(db.Generations(t.Context(), original.ID, search.Restore), search.Run(t.Context())); err != nil {
		t.Fatal(err)
	}
	// A score moves, since the requests that were sent again to take pauses out of it are not stored.
	score := func(run *result.Run, f result.Finding) float64 {
		if i := slices.IndexFunc(run.Ranking, func(r result.Ranked) bool { return r.Method.Name == f.Method.Name }); i >= 0 {
			return run.Ranking[i].Score
		}
		return 0
	}
	for _, f := range original.Findings {
		if before, after := score(original, f), score(resumed, f); before == 0 || after < before/2 || after > before*2 {
			t.Errorf("%s scored %v, and after resuming %v", f.Method.Name, before, after)
		}
	}
}
