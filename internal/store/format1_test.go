package store_test

// testdata/format1 was written by the first release, on the example shop: a database of each kind with every table filled, a
// run's JSON and a baseline. Only the campaign's folder was renamed. Every release must pass on these files as they are.

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/workload"
)

// ok returns the value of a call that must not fail.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return ok(os.ReadFile(filepath.Join("testdata", "format1", name))) }

func unzip(data []byte) []byte { return ok(io.ReadAll(ok(gzip.NewReader(bytes.NewReader(data))))) }

// parse reads JSON, with a baseline's `tried` unpacked: another release may compress it differently.
func parse(document string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	ok(0, decoder.Decode(&value))
	if object, _ := value.(map[string]any); object["yardstick_ms"] != nil {
		object["tried"] = parse(string(unzip(ok(base64.StdEncoding.DecodeString(object["tried"].(string))))))
	}
	return value
}

// keeps checks that what is read today, written as JSON, has every field of a stored document with its value. It may have more.
func keeps(t *testing.T, what string, stored, read any) {
	t.Helper()
	for _, loss := range losses(what, parse(fmt.Sprint(stored)), parse(string(ok(json.Marshal(read))))) {
		t.Error(loss)
	}
}

func losses(at string, then, now any) (all []string) {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if kept, has := object[key]; has {
				all = append(all, losses(at+"."+key, value, kept)...)
			} else {
				all = append(all, at+"."+key+" is gone")
			}
		}
		return all
	case []any:
		if list, isList := now.([]any); isList && len(list) == len(then) {
			for i := range then {
				all = append(all, losses(fmt.Sprintf("%s[%d]", at, i), then[i], list[i])...)
			}
			return all
		}
	default:
		if then == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.200v, and is %.200v", at, then, now)}
}

func TestFilesOfFormat1(t *testing.T) {
	var run result.Run
	var printed strings.Builder
	ok(0, json.Unmarshal(fixture("run.json"), &run))
	ok(0, report.JSON(&printed, &run))
	keeps(t, "run", string(fixture("run.json")), json.RawMessage(printed.String()))
	base := ok(baseline.Decode("baseline.json", fixture("baseline.json")))
	keeps(t, "baseline", string(fixture("baseline.json")), json.RawMessage(ok(base.Encode())))
}

// release1 is a database of the first release, opened by this one.
type release1 struct {
	*store.Store
	// tables are as they were before it was opened.
	tables map[string][]storetest.Row
	// workload is that of all its runs.
	workload workload.Workload
}

func TestDatabasesOfFormat1(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "never-sent")
	storetest.Each(t, func(t *testing.T, address string) {
		raw, digest := restore(t, address)
		defer raw.Close()
		db, views := &release1{tables: storetest.Contents(t, raw)}, viewsOf(t, raw)
		for table, rows := range db.tables {
			if len(rows) == 0 && !strings.HasPrefix(table, "river_") {
				t.Errorf("the table %s is empty", table)
			}
		}
		db.Store = ok(store.Open(t.Context(), address, false))
		defer db.Close()
		service := ok(jobs.Open(t.Context(), jobs.Config{Store: db.Store, Confine: campaign.Confinement{Env: []string{"SHOP_PASSWORD"}}}))
		keeps(t, "views", string(ok(json.Marshal(views))), viewsOf(t, raw))
		if got := db.checkRuns(t); got != digest {
			t.Errorf("the generations were read as %q, and by the first release as %q", got, digest)
		}
		db.checkGates(t)
		db.checkOthers(t)
		ok(service.Launch(t.Context(), result.Launch{Campaign: "shop"}))
	})
}

// restore puts the fixture at an address. It returns a plain connection, and the digest of the generations.
func restore(t *testing.T, address string) (db *sql.DB, digest string) {
	if !strings.Contains(address, "://") {
		ok(0, os.WriteFile(address, unzip(fixture("sqlite.db.gz")), 0o600))
		return ok(sql.Open("sqlite", address)), "1011 traces, a704c7e1caa3b6cd"
	}
	loader := ok(sql.Open("pgx", address)) // the dump leaves its connection without a search path
	defer loader.Close()
	ok(loader.ExecContext(t.Context(), string(unzip(fixture("postgres.sql.gz")))))
	return ok(sql.Open("pgx", address)), "936 traces, a674b589f5ecbff6"
}

// viewsOf returns the rows of the views that other programs read, by their keys.
func viewsOf(t *testing.T, db *sql.DB) map[string]storetest.Row {
	all := map[string]storetest.Row{}
	for _, view := range []string{"gaprof_runs", "gaprof_sightings", "gaprof_cases", "gaprof_findings"} {
		for _, row := range storetest.Rows(t, db, "SELECT * FROM "+view) {
			all[fmt.Sprintf("%s(%v, %v)", view, row["run"], row["finding"])] = row
		}
	}
	return all
}

// checkRuns returns a digest of all generations.
func (db *release1) checkRuns(t *testing.T) string {
	runs, sum, traced := map[any]*result.Run{}, sha256.New(), 0
	for _, row := range db.tables["runs"] {
		run, setup, err := db.Run(t.Context(), row["id"].(string))
		runs[row["id"]] = ok(run, err)
		keeps(t, "run", row["result"], run)
		keeps(t, "setup", row["setup"], setup)
		c := ok(engine.Restore(setup, nil))
		ok(0, c.Bind(setup.Picked))
		db.workload = c.Workload
	}
	for _, row := range db.tables["findings"] {
		run := runs[row["run"]]
		f := run.Findings[slices.IndexFunc(run.Findings, func(f result.Finding) bool { return f.ID == row["id"] })]
		keeps(t, "recipe", row["recipe"], f.Recipe)
		if slow, fast := db.url(f.Recipe.Slow), db.url(f.Recipe.Fast); slow != f.Slow.Requests[0].URL || fast != f.Fast.Requests[0].URL {
			t.Errorf("%s would be replayed as %s and %s", f.Curl, slow, fast)
		}
	}
	for _, run := range slices.SortedFunc(maps.Values(runs), func(a, b *result.Run) int { return a.Started.Compare(b.Started) }) {
		ok(0, db.Generations(t.Context(), run.ID, func(g *store.Generation) error {
			traced += db.describe(sum, g)
			return nil
		}))
	}
	return fmt.Sprintf("%d traces, %.8x", traced, sum.Sum(nil))
}

// url is what the values of a sequence's first request mean today.
func (db *release1) url(seq workload.Sequence) string {
	message, _ := db.workload.Visit(seq, map[string]any{"token": "none"}).Message(0)
	return message.URL
}

// describe writes all that format 1 has of a generation, and returns how many traces that is.
func (db *release1) describe(w io.Writer, g *store.Generation) (traced int) {
	for i, seq := range g.Sequences {
		for j, m := range g.Steps[i] {
			fmt.Fprintf(w, "%s %d %d %d %d\n", db.url(seq[j:]), m.Outcome, m.Status, m.Time, m.Bytes)
			if m.Trace == nil {
				continue
			}
			traced++
			for _, n := range m.Trace.Nodes {
				fmt.Fprintln(w, n.Method.Name, n.Method.File, n.Method.Line, n.Method.Within, n.Method.Library, n.Method.Helper)
				fmt.Fprintln(w, m.Running, n.Parent, n.Calls, n.Recursions, n.Loops, int64(n.Time), int64(n.Wait))
			}
			for _, s := range m.SQL {
				fmt.Fprintln(w, s.Text, s.Node, s.Calls, int64(s.Time))
			}
		}
	}
	return traced
}

func (db *release1) checkGates(t *testing.T) {
	ctx := t.Context()
	for _, row := range db.tables["gates"] {
		keeps(t, "gate", row["result"], ok(db.Gate(ctx, row["run"].(string))))
	}
	base := ok(baseline.Decode("the database", ok(db.Baseline(ctx, "shop"))))
	keeps(t, "baseline", db.tables["baselines"][0]["document"], base)
	for _, c := range slices.Concat(base.Cases, ok(baseline.Decode("baseline.json", fixture("baseline.json"))).Cases) {
		for _, probe := range c.Probes {
			if _, err := baseline.NewReader(db.workload).Read(probe.Requests); err != nil {
				t.Errorf("the case %s no longer fits its campaign: %v", c.ID, err)
			}
		}
	}
	asCase := func(level []byte) *baseline.Case {
		c := &baseline.Case{}
		return ok(c, json.Unmarshal(level, c))
	}
	for _, row := range db.tables["verdicts"] {
		keeps(t, "level", row["level"], asCase([]byte(row["level"].(string))))
	}
	row, accepted := db.tables["acceptances"][0], ok(db.Acceptances(ctx, "shop"))[0]
	keeps(t, "accepted level", row["level"], asCase(accepted.Level))
	if accepted.Finding != row["finding"] || accepted.Why != row["why"] || accepted.Accepted.UnixMilli() != row["accepted"] {
		t.Errorf("the acceptance is %+v", accepted)
	}
}

func (db *release1) checkOthers(t *testing.T) {
	ctx := t.Context()
	row := db.tables["comparisons"][0]
	keeps(t, "comparison", row["result"], ok(db.Comparison(ctx, row["id"].(string))))

	row = db.tables["explanations"][0]
	finding := row["finding"].(string)
	run := &result.Run{Summary: result.Summary{ID: ok(db.RunOfFinding(ctx, finding))}}
	ok(0, db.AddExplanations(ctx, run))
	keeps(t, "explanation", row["result"], run.Explanations[finding])

	row = db.tables["campaigns"][0]
	if c := ok(db.Campaign(ctx, "shop")); c.Source != row["source"] || c.Target != row["target"] || c.Updated.UnixMilli() != row["updated"] {
		t.Errorf("the campaign is %+v", c)
	}
	row = db.tables["schedules"][0]
	schedules, _, err := db.Schedules(ctx, store.Filter{})
	keeps(t, "timetable", row["timetable"], ok(schedules, err)[0].Timetable)
	if schedules[0].Next.UnixMilli() != row["due"] {
		t.Errorf("the schedule is %+v", schedules[0])
	}
	for _, row := range db.tables["jobs"] {
		job := ok(db.Job(ctx, row["id"].(string)))
		keeps(t, "launch", row["launch"], job.Launch)
		keeps(t, "progress", row["progress"], job.Progress)
		if job.Status != row["status"] || job.Finished.UnixMilli() != row["finished"] || job.Run+job.Comparison != job.ID {
			t.Errorf("the job is %+v", job)
		}
	}
}
