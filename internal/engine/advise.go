package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/advice"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/plan"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/sqltext"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// At most maxPlanned statements of a finding are planned. Each must take leastPlannedMS, and
	// plannedShare of the time of the finding's slowest statement: mending a quicker one would not show.
	maxPlanned     = 3
	leastPlannedMS = 1
	plannedShare   = 0.1
	// The database gets planningShare of a run's time, and at least leastPlanningTime.
	planningShare     = 0.2
	leastPlanningTime = 30 * time.Second
	// warningWidth is enough of a statement to recognise it.
	warningWidth = 80
)

// advisor gives findings and notes their lines, the plans of their statements, and advice.
type advisor struct {
	// app is nil in a simulation.
	app      *App
	database plan.Database
	// left is the time that the database may still be asked for.
	left       time.Duration
	frameworks []string
	// plans has, by the id of each finding or note that has been examined, those of its statements by their text.
	plans map[string]map[string]result.Planned
	lines *locator
}

func newAdvisor(lab Lab, c *campaign.Campaign) *advisor {
	a := &advisor{plans: map[string]map[string]result.Planned{}}
	if pair, ok := lab.(*pairLab); ok {
		lab = pair.later
	}
	a.app, _ = lab.(*App)
	a.lines = newLocator(a.app, c)
	if a.app != nil && a.app.hasDatabase {
		a.database, a.left = plan.Database(c.Database), max(leastPlanningTime, time.Duration(planningShare*float64(c.Time)))
	}
	return a
}

// checkDatabase warns at once of a database that is out of reach, and the run goes on without it.
func (app *App) checkDatabase(ctx context.Context, c *campaign.Campaign) {
	if c.Database == (campaign.Database{}) || !app.About().SQL {
		return
	}
	err := plan.Database(c.Database).Check(ctx)
	app.hasDatabase = err == nil
	if err != nil && ctx.Err() == nil {
		app.Warn(c.Redact(withoutPlans(err)))
	}
}

func withoutPlans(err error) string {
	return fmt.Sprintf("statements get no plans: %v; check `database`", err)
}

// examine finds out what complete needs to know of a finding, or of a note in its stead.
func (a *advisor) examine(ctx context.Context, f result.Finding) {
	a.lines.examine(ctx, f)
	a.planStatements(ctx, f.ID, f.Recipe.Slow, f.SQL)
}

// planStatements plans those slow statements that it has not planned yet. It sends the sequence once more, for their values.
func (a *advisor) planStatements(ctx context.Context, id string, seq workload.Sequence, statements []result.Statement) {
	if a.plans[id] == nil {
		a.plans[id] = map[string]result.Planned{}
	}
	if a.app == nil || len(statements) == 0 || ctx.Err() != nil {
		return
	}
	if client, ok := a.app.Source.(*agent.Client); ok && len(a.frameworks) == 0 {
		about, _ := client.App(ctx) // Without it, the advice is in the terms of SQL.
		a.frameworks = about.Frameworks
	}
	slow := slices.DeleteFunc(worthPlanning(statements), func(s result.Statement) bool {
		_, isPlanned := a.plans[id][s.Statement]
		return isPlanned || s.Plan != ""
	})
	if len(slow) == 0 || a.left <= 0 {
		return
	}
	executions := a.resend(ctx, seq)
	for _, s := range slow {
		a.plans[id][s.Statement] = a.plan(ctx, queryOf(s, executions))
	}
}

// examineNotes is examine for each note that has a request.
func (a *advisor) examineNotes(ctx context.Context, notes []result.Note) {
	for _, n := range notes {
		if n.ID != "" && n.Slow != nil {
			a.examine(ctx, n.Finding())
		}
	}
}

func worthPlanning(statements []result.Statement) (slow []result.Statement) {
	least := float64(leastPlannedMS)
	for _, s := range statements {
		least = max(least, plannedShare*s.MS)
	}
	for _, s := range statements {
		if verb := sqltext.Split(s.Statement).Verb(); s.MS >= least && verb != "" && verb != "INSERT" && len(slow) < maxPlanned {
			slow = append(slow, s)
		}
	}
	return slow
}

// resend returns the statements of a sequence's last request, with examples. Only an agent has those, and only while the budget lasts.
func (a *advisor) resend(ctx context.Context, seq workload.Sequence) []traces.Statement {
	client, ok := a.app.Source.(*agent.Client)
	if !ok || len(seq) == 0 {
		return nil
	}
	client.WantExamples(true)
	defer client.WantExamples(false)
	record, err := a.app.Repeat(ctx, seq)
	if err != nil {
		return nil // The run's next request meets the same error.
	}
	return record.Last().SQL
}

// queryOf takes the example of the slowest execution that has the statement's text.
func queryOf(s result.Statement, executions []traces.Statement) plan.Query {
	calls := max(1, s.Calls)
	q := plan.Query{Text: s.Statement, Rows: s.Rows / calls, Time: time.Duration(s.MS*float64(time.Millisecond)) / time.Duration(calls)}
	var slowest time.Duration
	for _, e := range executions {
		if e.Text == s.Statement && e.Example != nil && e.Time >= slowest {
			slowest, q.Example, q.Rows = e.Time, e.Example, e.Rows/max(1, e.Calls)
		}
	}
	return q
}

func (a *advisor) plan(ctx context.Context, q plan.Query) result.Planned {
	if a.left <= 0 {
		return result.Planned{}
	}
	start := time.Now()
	planned, err := a.database.Explain(ctx, q)
	a.left -= time.Since(start)
	switch {
	case ctx.Err() != nil || errors.Is(err, plan.ErrNoPlan):
	case errors.Is(err, plan.ErrUnreachable):
		a.left = 0
		a.app.Warn(withoutPlans(err))
	case err != nil:
		a.app.Warn(fmt.Sprintf("no plan for `%s`: %v", sqltext.Brief(q.Text, warningWidth), err))
	case a.left <= 0:
		a.app.Warn("later statements get no plans, since the database has had its share of the run's time")
	}
	return planned
}

// complete fills in the line, the plans and the advice of a finding that has been examined. One from an earlier run keeps its own.
func (a *advisor) complete(f *result.Finding) {
	f.Difference = sent.Difference(*f)
	plans, ok := a.plans[f.ID]
	if !ok {
		return
	}
	f.SQL = slices.Clone(f.SQL)
	for i, s := range f.SQL {
		if s.Plan == "" {
			f.SQL[i].Planned = plans[s.Statement]
		}
	}
	a.lines.complete(f)
	f.Advice = advice.For(*f, a.frameworks)
}

// completeRun is complete for all that a run reports.
func (a *advisor) completeRun(run *result.Run) {
	for i := range run.Findings {
		a.complete(&run.Findings[i])
	}
	for i, n := range run.Notes {
		f := result.Finding{ID: n.ID, Kind: n.Kind, SQL: n.SQL, Code: n.Code, Advice: n.Advice}
		a.complete(&f)
		run.Notes[i].SQL, run.Notes[i].Code, run.Notes[i].Advice = f.SQL, f.Code, f.Advice
	}
}
