package text_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/text"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	step    = 5 * time.Nanosecond
	timeout = 10 * time.Second
)

// parse is what a toy parser did with a text. It counts its steps and does not take them, so that a test takes no time.
type parse struct {
	steps float64
	// status is 200 if it is zero, and function is where the steps were taken.
	status   int
	bytes    int64
	function string
}

type parser func(text string) parse

// lab is an app with one parser behind each route, on a clock of its own.
type lab struct {
	campaign *campaign.Campaign
	parser   parser
	// usual is the time of a request without its parser, and stalls the share of requests that take 20 ms more.
	usual  time.Duration
	stalls float64
	// isSampled says that it gives profiles, and tracedFactor how many times slower a traced parser is, if it is traced.
	isSampled    bool
	tracedFactor float64

	rng      *rand.Rand
	requests int
	left     time.Duration
	texts    []string
	slowest  time.Duration
}

// newLab has one route whose JSON body has a value under `text`, and any further entries.
func newLab(t *testing.T, value string, p parser, entries ...string) *lab {
	t.Helper()
	source := "target: http://127.0.0.1:1\nrequests:\n  - {post: /parse, json: {text: " + value + "}}\n"
	for _, entry := range entries {
		source += "  - " + entry + "\n"
	}
	c, err := campaign.Parse("c.yaml", []byte(source), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &lab{campaign: c, parser: p, usual: time.Millisecond, isSampled: true, requests: 800, left: 5 * time.Minute}
}

func withExample(example string) string {
	return fmt.Sprintf("{$any: [{$const: %q}, {$string: 1..16384}]}", example)
}

func (l *lab) Reset(context.Context) error { return nil }

func (l *lab) Left() (int, time.Duration) { return l.requests, l.left }

func (l *lab) Repeat(_ context.Context, seq workload.Sequence) (measure.Record, error) {
	record, _, err := l.send(seq, l.tracedFactor > 0)
	return record, err
}

type untraced struct{ *lab }

func (u untraced) Repeat(_ context.Context, seq workload.Sequence) (measure.Record, error) {
	record, _, err := u.send(seq, false)
	return record, err
}

func (l *lab) send(seq workload.Sequence, isTraced bool) (record measure.Record, last parse, err error) {
	record.Visit = l.campaign.Workload.Visit(seq, nil)
	for i := range seq {
		if l.requests <= 0 || l.left <= 0 {
			return record, last, measure.ErrSpent
		}
		message, _ := record.Visit.Message(i)
		var body struct{ Text string }
		_ = json.Unmarshal(message.Body, &body) // other routes have none
		last, l.texts = l.parser(body.Text), append(l.texts, body.Text)
		m := l.measurement(last, isTraced)
		l.requests, l.left, l.slowest = l.requests-1, l.left-m.Time, max(l.slowest, m.Time)
		record.Steps = append(record.Steps, m)
	}
	return record, last, nil
}

func (l *lab) measurement(p parse, isTraced bool) traces.Measurement {
	work := p.steps * float64(step) * (1 + 0.1*l.rng.Float64())
	if isTraced {
		work *= l.tracedFactor
	}
	m := traces.Measurement{Outcome: traces.Useful, Status: 200, Bytes: p.bytes}
	m.Time = time.Duration(min(float64(timeout), work+float64(l.usual)*(1+0.1*l.rng.Float64())))
	if l.rng.Float64() < l.stalls {
		m.Time += 20 * time.Millisecond
	}
	switch {
	case m.Time >= timeout:
		m.Outcome, m.Status = traces.TimedOut, 0
	case p.status != 0:
		m.Outcome, m.Status = traces.Failed, p.status
	}
	if isTraced {
		m.Trace = stack(p, m.Time)
		m.Trace.Nodes[2].Loops = int64(min(p.steps, 1e15))
	}
	return m
}

func stack(p parse, d time.Duration) *traces.Trace {
	var sum traces.Stacks
	inner := &traces.Method{Name: "toy." + p.function, Library: true, Package: "toy", Version: "1.0"}
	sum.AddFrames([]traces.Frame{{Method: &traces.Method{Name: "handle", File: "app.go"}, Line: 7}, {Method: inner}}, d, false)
	return sum.Trace()
}

func (l *lab) profile(_ context.Context, seq workload.Sequence, _ int) (*traces.Trace, error) {
	record, last, err := l.send(seq, false)
	if err != nil {
		return nil, err
	}
	return stack(last, record.Last().Time), nil
}

func (l *lab) prover(seed int64) *confirm.Prover {
	l.rng = rand.New(rand.NewPCG(uint64(seed), 3))
	c := l.campaign
	config := confirm.Config{Campaign: c.Name, Workload: c.Workload, Threshold: c.Threshold, Lab: l, Proved: func(*result.Finding) {}}
	if l.isSampled {
		config.Sampling = &confirm.Sampling{Profile: l.profile}
	}
	if l.tracedFactor > 0 {
		config.Untraced = untraced{l}
	}
	return confirm.New(mining.NewTable(len(c.Workload), c.Threshold), config)
}

// search makes one turn, and returns its findings.
func (l *lab) search(t *testing.T, seed int64) []result.Finding {
	t.Helper()
	prover := l.prover(seed)
	if err := text.New(l, seed).Turn(t.Context(), prover); err != nil && !errors.Is(err, measure.ErrSpent) {
		t.Fatal(err)
	}
	return prover.Findings
}

// only returns the one finding of a search.
func (l *lab) only(t *testing.T, seed int64) result.Finding {
	t.Helper()
	findings := l.search(t, seed)
	if len(findings) != 1 {
		t.Fatalf("seed %d: got %q, want one finding", seed, patterns(findings))
	}
	return findings[0]
}

func patterns(findings []result.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Text.Pattern)
	}
	return all
}
