package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Setup is what a run was started with: enough to resume it, or to measure its findings again. It holds no secret.
type Setup struct {
	// Path and Source are the campaign's.
	Path   string   `json:"path"`
	Source string   `json:"source"`
	Only   []string `json:"only,omitempty"`
	// Picked has the values that were read from the app. Of a private one, its JSON holds only what finds it again.
	Picked   map[string][]any `json:"picked,omitempty"`
	Requests int              `json:"requests"`
	Time     time.Duration    `json:"time_ns"`
	// Added has the endpoints and values that the run added to the campaign, in order.
	Added []workload.Addition `json:"added,omitempty"`
	// Confined says that the campaign came through a server's API. The store sets it, from the job's lease.
	Confined bool `json:"confined,omitempty"`
}

var errTaken = errors.New("another is stored under its number")

// Save stores a run's state, and with it a new generation if there is one.
func (s *Store) Save(ctx context.Context, run *result.Run, setup Setup, generation *Generation) error {
	document, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if s.fence != nil {
		setup.Confined = s.fence.Confined
	}
	started, err := json.Marshal(setup)
	if err != nil {
		return err
	}
	var data []byte
	if generation != nil {
		if data, err = generation.encode(); err != nil {
			return err
		}
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO runs (id, campaign, strategy, seed, status, started, sent, useful, setup, result)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (id) DO UPDATE SET status = $5, sent = $7, useful = $8, setup = $9, result = $10`,
			run.ID, column(run.Campaign), run.Strategy, run.Seed, run.Status, run.Started.UnixMilli(),
			run.Requests.Sent, run.Requests.Useful, string(started), string(document))
		if err == nil && generation != nil {
			// The same one comes again if the response to its commit was lost.
			if err = change(ctx, tx, errTaken, `
				INSERT INTO generations (run, number, data) VALUES ($1, $2, $3)
				ON CONFLICT (run, number) DO UPDATE SET number = $2 WHERE generations.data = excluded.data`, run.ID, run.Generations, data); err != nil {
				return fmt.Errorf("generation %d: %w", run.Generations, err)
			}
		}
		if err == nil {
			err = s.noteOwner(ctx, tx, run)
		}
		if err != nil {
			return err
		}
		if err := saveNotes(ctx, tx, run); err != nil {
			return err
		}
		return saveFindings(ctx, tx, run)
	})
}

// noteOwner records who is making a run: a job, or a command. A command's run brings a deleted campaign back.
func (s *Store) noteOwner(ctx context.Context, tx *sql.Tx, run *result.Run) error {
	if err := s.noteStatus(ctx, tx, run.ID, run.Status); err != nil {
		return err
	}
	if s.fence != nil {
		return change(ctx, tx, nil, `UPDATE jobs SET run = $2 WHERE id = $1`, s.fence.Job, run.ID)
	}
	return undelete(ctx, tx, run.Campaign)
}

func saveNotes(ctx context.Context, tx *sql.Tx, run *result.Run) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM notes WHERE run = $1`, run.ID); err != nil {
		return err
	}
	for id, recipe := range run.NoteRecipes() {
		document, err := json.Marshal(recipe)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO notes (run, id, recipe) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, run.ID, id, string(document)); err != nil {
			return err
		}
	}
	return nil
}

func saveFindings(ctx context.Context, tx *sql.Tx, run *result.Run) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM findings WHERE run = $1`, run.ID); err != nil {
		return err
	}
	for _, f := range run.Findings {
		recipe, err := json.Marshal(f.Recipe)
		if err != nil {
			return err
		}
		var method, request string
		if n := len(f.Slow.Requests); n > 0 {
			request = fmt.Sprintf("%s %.200s", f.Slow.Requests[n-1].Method, f.Slow.Requests[n-1].URL)
		}
		if f.Method != nil {
			method = f.Method.Name
		}
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO findings (run, id, kind, endpoint, method, slow_ms, fast_ms, recipe, request) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			run.ID, f.ID, f.Kind, column(f.Endpoint), column(method), f.Slow.MedianMS, f.Fast.MedianMS, string(recipe), column(request)); err != nil {
			return err
		}
	}
	return nil
}

// each calls scan for every row of a query.
func (s *Store) each(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	var rows *sql.Rows
	err := s.persist(ctx, func() (err error) {
		rows, err = s.reads.QueryContext(ctx, query, args...) //nolint:rowserrcheck // below
		return err
	})
	if err == nil {
		defer rows.Close()
		for err == nil && rows.Next() {
			err = scan(rows)
		}
		err = errors.Join(err, rows.Err())
	}
	if err != nil {
		return s.cannot("read", err)
	}
	return nil
}

// Runs lists all runs, newest first.
func (s *Store) Runs(ctx context.Context) ([]result.Listed, error) {
	runs, _, err := s.ListRuns(ctx, Filter{})
	return runs, err
}

// ListRuns returns a page of runs, newest first, and how many match.
func (s *Store) ListRuns(ctx context.Context, f Filter) ([]result.Listed, int, error) {
	return list(ctx, s, f, listing{
		columns: `id, campaign, strategy, seed, status, started, sent, useful, (SELECT count(*) FROM findings WHERE run = runs.id)`,
		from:    `runs`, state: `status`, order: `started DESC, id`,
	}, func(rows *sql.Rows, r *result.Listed) error {
		return rows.Scan(&r.ID, &r.Campaign, &r.Strategy, &r.Seed, &r.Status, millis{&r.Started}, &r.Requests.Sent, &r.Requests.Useful, &r.Findings)
	})
}

// RunCampaigns returns the name of each campaign that has a run.
func (s *Store) RunCampaigns(ctx context.Context) ([]string, error) {
	return collect(ctx, s, scanText, `SELECT DISTINCT campaign FROM runs`)
}

// Run returns the run whose id starts with prefix. The empty prefix means the latest.
func (s *Store) Run(ctx context.Context, prefix string) (*result.Run, Setup, error) {
	var found []*result.Run
	var setup Setup
	limit := 2
	if prefix == "" {
		limit = 1
	}
	err := s.each(ctx, func(rows *sql.Rows) error {
		var started, document string
		run := &result.Run{Slowest: []result.Slowest{}} // runs of the first release lack the list
		if err := rows.Scan(&started, &document); err != nil {
			return err
		}
		found = append(found, run)
		if err := cmp.Or(decode(started, &setup), decode(document, run)); err != nil {
			return fmt.Errorf("the run is damaged: %w", err)
		}
		return nil
	}, `SELECT setup, result FROM runs WHERE id IN (SELECT id FROM runs WHERE substr(id, 1, $1) = $2 ORDER BY started DESC, id LIMIT $3)`, len(prefix), column(prefix), limit)
	switch {
	case err != nil:
		return nil, setup, err
	case len(found) == 0 && prefix == "":
		return nil, setup, Refuse(ErrNotFound, "%s has no runs; start one with `gaprof run CAMPAIGN`, or name another with --db", s.name)
	case len(found) == 0:
		return nil, setup, Refuse(ErrNotFound, "%s has no run %q; `gaprof runs` lists them", s.name, prefix)
	case len(found) > 1:
		return nil, setup, fault.Input("several runs start with %q; type more of the id", prefix)
	}
	return found[0], setup, s.addRecipes(ctx, found[0])
}

// decode keeps all the digits of the numbers that were read from the app.
func decode(document string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (s *Store) addRecipes(ctx context.Context, run *result.Run) error {
	recipes := maps.Collect(run.NoteRecipes())
	for i, f := range run.Findings {
		recipes[f.ID] = &run.Findings[i].Recipe
	}
	return s.each(ctx, func(rows *sql.Rows) error {
		var id, recipe string
		if err := rows.Scan(&id, &recipe); err != nil || recipes[id] == nil {
			return err
		}
		return decode(recipe, recipes[id])
	}, `SELECT id, recipe FROM findings WHERE run = $1 UNION ALL SELECT id, recipe FROM notes WHERE run = $1`, run.ID)
}

// RunOfFinding returns the id of the latest run that has a finding, a note or a slowest request with this id.
func (s *Store) RunOfFinding(ctx context.Context, finding string) (run string, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&run) }, `
		SELECT id FROM runs WHERE id IN (SELECT run FROM findings WHERE id = $1 UNION SELECT run FROM notes WHERE id = $1)
		ORDER BY started DESC LIMIT 1`, column(finding))
	if err == nil && run == "" {
		err = Refuse(ErrNotFound, "%s has no finding %q; `gaprof report` shows each one's id", s.name, finding)
	}
	return run, err
}

// Generations calls visit for each generation of a run, in order, until that returns an error. visit must not use the store.
func (s *Store) Generations(ctx context.Context, run string, visit func(*Generation) error) error {
	var pruned bool
	err := s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&pruned) }, `SELECT pruned FROM runs WHERE id = $1`, column(run))
	if err != nil {
		return err
	} else if pruned {
		return fault.Input("the traces of run %s have been pruned by `gaprof serve`; start a new run", run)
	}
	methods := map[packedMethod]*traces.Method{}
	var stopped error
	err = s.each(ctx, func(rows *sql.Rows) error {
		var number int
		var data []byte
		if err := rows.Scan(&number, &data); err != nil {
			return err
		}
		generation, err := decodeGeneration(data, methods)
		if err != nil {
			return fmt.Errorf("generation %d of run %s is damaged: %w", number, run, err)
		}
		stopped = visit(generation)
		return stopped
	}, `SELECT number, data FROM generations WHERE run = $1 ORDER BY number`, column(run))
	return cmp.Or(stopped, err)
}

// Prune deletes the generations of the runs that started before a time, and returns how many runs lost theirs.
// It spares the latest run of each campaign, and those of jobs that have yet to end.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	old, err := collect(ctx, s, scanText, `
		SELECT id FROM runs WHERE started < $1 AND id IN (SELECT run FROM generations)
			AND started < (SELECT max(started) FROM runs later WHERE later.campaign = runs.campaign)
			AND id NOT IN (SELECT id FROM jobs WHERE `+isActive+`)`, before.UnixMilli())
	for i, id := range old {
		if err := s.write(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, `UPDATE runs SET pruned = TRUE WHERE id = $1`, id); err != nil {
				return err
			}
			return change(ctx, tx, nil, `DELETE FROM generations WHERE run = $1`, id)
		}); err != nil {
			return i, err
		}
	}
	return len(old), err
}
