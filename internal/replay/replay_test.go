package replay

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// app takes 2 ms, and for a limit past 100 that many times perRow more. Its load stretches the calibration too.
type app struct {
	perRow, load float64
	status       int
	body         string
}

func (app) Reset() {}

func (a app) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	ms := 2.0
	if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 100 {
		ms += a.perRow * float64(limit)
	}
	body := []byte(a.body)
	return a.status, http.Header{}, body, traces.Measurement{
		Status: a.status, Time: time.Duration(ms * a.load * float64(time.Millisecond)), Bytes: int64(len(body)), Content: traces.ContentOf(body),
	}
}

func (a app) calibrator() *experiment.Calibrator {
	const idle = 25 * time.Millisecond
	return experiment.CalibratorOf(func() experiment.Calibration {
		return experiment.Calibration{Wall: time.Duration(a.load * float64(idle)), Idle: idle}
	}, nil)
}

func TestVerdicts(t *testing.T) {
	const items = `{"items": [1, 2]}`
	c, err := campaign.Parse("app.yaml", []byte("target: ${TARGET}\nbudget: {requests: 600, time: 1h}\nrequests: [{get: /list, query: {limit: 1..1000}}]"), campaign.Options{Env: simlab.Env})
	if err != nil {
		t.Fatal(err)
	}
	then := app{0.25, 4, 200, items}
	run, err := simlab.Run(c, then, ga.GA, 1)
	if err != nil || len(run.Findings) != 1 || run.Findings[0].Worst == nil || len(run.Slowest) != 1 {
		t.Fatalf("got %+v, %v", run, err)
	}
	finding, slowest := run.Findings[0], run.Slowest[0].Finding()
	for name, test := range map[string]struct {
		finding       result.Finding
		now           app
		verdict, text string
	}{
		"unchanged":           {finding, then, result.StillSlow, "Still slow"},
		"a quieter machine":   {finding, app{0.25, 1, 200, items}, result.StillSlow, "4.0 times as fast"},
		"improved":            {finding, app{0.05, 4, 200, items}, result.Improved, "improved, from 1.0"},
		"fixed":               {finding, app{0, 4, 200, items}, result.Fixed, "at worst"},
		"fixed, while busier": {finding, app{0, 9, 200, items}, result.Fixed, "Fixed"},
		"an error":            {finding, app{0, 4, 500, items}, "", "status 500"},
		"an empty list":       {finding, app{0, 4, 200, `{"items": []}`}, "", "empty response"},
		"a login page":        {finding, app{0, 4, 200, "<html>Sign in"}, "", "html content"},
		"no twin, unchanged":  {slowest, then, result.StillSlow, "Median of"},
		"no twin, improved":   {slowest, app{0.05, 4, 200, items}, result.Improved, "not fixed yet"},
	} {
		test.finding.Machine = then.calibrator().Between(0, 0)
		r, err := trial{finding: test.finding, workload: c.Workload, threshold: c.Threshold, lab: simlab.New(c, test.now), calibrator: test.now.calibrator()}.run(t.Context())
		var text strings.Builder
		if err == nil {
			err = report.Replay(&text, r, report.Style{})
		}
		if err != nil {
			text.WriteString(err.Error())
		}
		if r.Verdict != test.verdict || !strings.Contains(text.String(), test.text) {
			t.Errorf("%s: got %q, want %q with %q in:\n%s", name, r.Verdict, test.verdict, test.text, &text)
		}
	}
}
