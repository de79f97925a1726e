// Package simlab runs the engine on a simulated subject, with no sockets and no
// real time. It is for tests and tuning; reported figures come from real HTTP.
package simlab

import (
	"bytes"
	"context"
	"net/http"
	"net/http/cookiejar"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// App is a simulated app.
type App interface {
	// Serve answers a request at once, and says what it would have cost.
	Serve(*http.Request) (status int, header http.Header, body []byte, m traces.Measurement)
	Reset()
}

// Env gives a campaign its TARGET and AGENT. Nothing is sent to them.
var Env = map[string]string{"TARGET": "http://simulated.invalid", "AGENT": "http://simulated.invalid"}

// TraceHeader marks the requests that a simulated app is asked to trace.
const TraceHeader = "Simulated-Trace"

// Lab is an engine.Lab on a simulated app. It has no login.
type Lab struct {
	campaign *campaign.Campaign
	app      App
	spent    measure.Spent
}

// New returns a lab with the campaign's budget.
func New(c *campaign.Campaign, app App) *Lab { return &Lab{campaign: c, app: app} }

// Run makes a whole run.
func Run(c *campaign.Campaign, app App, strategy ga.Strategy, seed int64) (*result.Run, error) {
	run := engine.NewRun(c, strategy, seed)
	search, err := engine.NewSearch(run, c, New(c, app), engine.Hooks{})
	if err != nil {
		return nil, err
	}
	return run, search.Run(context.Background())
}

// Spent returns what has been used of the budget.
func (l *Lab) Spent() measure.Spent { return l.spent }

// Left returns what remains of the budget.
func (l *Lab) Left() (int, time.Duration) {
	return l.campaign.Requests - l.spent.Requests, l.campaign.Time - l.spent.Time
}

// Reset resets the app if the campaign has a command for that.
func (l *Lab) Reset(context.Context) error {
	if l.campaign.Reset != "" {
		l.app.Reset()
	}
	return nil
}

// Measure sends sequences, one after the other.
func (l *Lab) Measure(ctx context.Context, seqs []workload.Sequence) (records []measure.Record, err error) {
	records = make([]measure.Record, len(seqs))
	for i := 0; i < len(seqs) && err == nil; i++ {
		records[i], err = l.Repeat(ctx, seqs[i])
	}
	return records, err
}

// Repeat sends one sequence.
func (l *Lab) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	return l.send(ctx, seq, l.IsTracing())
}

// RepeatUntraced sends one sequence without the TraceHeader.
func (l *Lab) RepeatUntraced(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	return l.send(ctx, seq, false)
}

// IsTracing reports whether the campaign names a source of traces.
func (l *Lab) IsTracing() bool { return l.campaign.Traces.Kind != "" }

func (l *Lab) send(ctx context.Context, seq workload.Sequence, isTraced bool) (measure.Record, error) {
	record := measure.Record{Steps: make([]traces.Measurement, len(seq)), Visit: l.campaign.Workload.Visit(seq, nil)}
	jar, _ := cookiejar.New(nil) // fails on no input
	for i := range seq {
		if ctx.Err() != nil {
			return measure.Record{}, ctx.Err()
		}
		if requests, left := l.Left(); requests <= 0 || left <= 0 {
			return record, measure.ErrSpent
		}
		message, ok := record.Visit.Message(i)
		if !ok {
			continue
		}
		request, err := http.NewRequest(message.Method, l.campaign.Target.String()+message.URL, bytes.NewReader(message.Body))
		if err != nil {
			return record, err
		}
		request.Header = message.Header
		for _, cookie := range jar.Cookies(request.URL) {
			request.AddCookie(cookie)
		}
		if isTraced {
			request.Header = request.Header.Clone()
			request.Header.Set(TraceHeader, "1")
		}
		status, header, body, m := l.app.Serve(request)
		if !isTraced {
			m.Evidence = traces.Evidence{}
		}
		jar.SetCookies(request.URL, (&http.Response{Header: header}).Cookies())
		record.Steps[i] = l.judge(m, record.Visit.Response(i, workload.Response{Status: status, Header: header, Body: body}))
		if record.Steps[i].Outcome == traces.TimedOut {
			break
		}
	}
	return record, nil
}

func (l *Lab) judge(m traces.Measurement, outcome traces.Outcome) traces.Measurement {
	l.spent.Requests++
	l.spent.Time += m.Time
	if m.Time > l.campaign.Timeout {
		return traces.Measurement{Outcome: traces.TimedOut, Time: l.campaign.Timeout, Evidence: m.Evidence}
	}
	m.Outcome = outcome
	if outcome == traces.Useful {
		l.spent.Useful++
	}
	return m
}
