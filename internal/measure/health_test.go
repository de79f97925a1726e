package measure

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
)

func TestRateLimiterCostsFewRefusals(t *testing.T) {
	for _, status := range []int{429, 503} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			limiter := rate.NewLimiter(100, 10)
			b := started(t, "users: 3\n"+twoReads, func(w http.ResponseWriter, _ *http.Request) {
				if !limiter.Allow() {
					w.WriteHeader(status)
				}
			})
			if got := b.outcomes(t, b.times(150, 0, 1)); got[traces.Useful] < 295 || b.seen("/") > 350 {
				t.Errorf("got %v from %d requests", got, b.seen("/"))
			}
		})
	}
}

func TestRefusalsThatNoPaceAvoidsDoNotSlowTheRunMoreAndMore(t *testing.T) {
	var p pace
	now := time.Now()
	for i := range 5000 {
		now = now.Add(max(p.spacing, time.Millisecond))
		if i%10 == 9 {
			p.backOff(now, now, 0)
			now = p.notBefore
		} else {
			p.accept(now)
		}
	}
	if p.spacing > firstBackoff/5 {
		t.Errorf("the spacing grew to %v", p.spacing)
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": time.Second / 2, "99999999999999999999": time.Minute, "-1": 0, "NaN": 0, "soon": 0, "": 0,
		time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Minute,
	} {
		var reply loadgen.Reply
		reply.Response.Header = (http.Header{"Retry-After": {header}})
		if retryAfter(reply, time.Minute) != want {
			t.Errorf("%q: got %v", header, retryAfter(reply, time.Minute))
		}
	}
	var until time.Time
	b := started(t, "requests: [{get: /a}]", func(w http.ResponseWriter, _ *http.Request) {
		if until.IsZero() {
			until = time.Now().Add(time.Second)
		}
		if time.Now().Before(until) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if got := b.outcomes(t, b.times(1, 0)); got[traces.Useful] != 1 || b.seen("/") != 2 {
		t.Errorf("got %v from %d requests", got, b.seen("/"))
	}
}

func limitedFor(seconds string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", seconds)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestOneRoutesRateLimitPausesThatRouteOnly(t *testing.T) {
	for _, allowed := range []int32{0, 5} {
		var n atomic.Int32
		// One pause of all requests would spend this budget.
		b := started(t, "budget: {time: 50s}\n"+twoReads, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/b" && n.Add(1) > allowed {
				limitedFor("60")(w, r)
			}
		})
		got := b.outcomes(t, b.times(50, 1, 0))
		record, err := b.Repeat(t.Context(), b.seq(1))
		if got[traces.Useful] != 50+int(allowed) || got[traces.Failed] != 1 || n.Load() != allowed+1 || err != nil || record.Last().Outcome != traces.Skipped {
			t.Errorf("got %v and %v, with %d requests to the limited route", got, err, n.Load())
		}
		if len(b.warnings) != 1 || !strings.HasPrefix(b.warnings[0], "GET /b has a rate limit") {
			t.Errorf("got %q", b.warnings)
		}
	}
}

func TestExperimentWaitsForAShortPause(t *testing.T) {
	var n atomic.Int32
	b := started(t, twoReads, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b" && n.Add(1) == 2 {
			limitedFor("0.4")(w, r)
		}
	})
	if record, err := b.Repeat(t.Context(), b.seq(0, 1, 1)); err != nil || record.Last().Outcome != traces.Useful {
		t.Errorf("got %v, %v", record.Steps, err)
	}
}

func TestLimitOnAllButTheHealthCheckPausesEverything(t *testing.T) {
	b := started(t, "requests: [{get: /health}, {get: /r1}, {get: /r2}, {get: /r3}]", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/health" {
			limitedFor("0.3")(w, r)
		}
	})
	b.outcomes(t, b.times(1, 0, 1, 2, 3))
	if !slices.Contains(b.warnings, sharedLimitWarning) {
		t.Errorf("got %q", b.warnings)
	}
}

func TestSearchWaitsWhenAllThatItSendsIsPaused(t *testing.T) {
	var n atomic.Int32
	b := started(t, twoReads, func(w http.ResponseWriter, r *http.Request) {
		if n.Add(1) == 1 {
			limitedFor("0.5")(w, r)
		}
	})
	if got := b.outcomes(t, b.times(maxIdle+5, 1)); got[traces.Useful] < 4 {
		t.Errorf("got %v", got)
	}
}

func TestEndpointThatAlwaysFailsDoesNotStallTheRun(t *testing.T) {
	for _, method := range []string{"get", "post"} {
		for _, status := range []int{500, 503} {
			t.Run(method+http.StatusText(status), func(t *testing.T) {
				t.Parallel()
				// Waiting as asked for each refusal would spend this budget.
				b := started(t, "budget: {time: 30s}\nrequests: [{get: /a}, {"+method+": /b}]", func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/b" {
						w.Header().Set("Retry-After", "1")
						w.WriteHeader(status)
					}
				})
				if got := b.outcomes(t, b.times(10, 0, 1, 1, 1, 1, 1, 1, 0)); got[traces.Useful] != 20 || got[traces.Failed] != 60 || b.seen("/b") > 61 {
					t.Errorf("got %v from %d requests", got, b.seen("/b"))
				}
			})
		}
	}
}

func TestAppThatStaysUnhealthyStopsTheRun(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"500":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"503":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"drops": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		for _, method := range []string{"get", "post"} {
			t.Run(name+method, func(t *testing.T) {
				t.Parallel()
				var down atomic.Bool
				b := started(t, "settle: 1s\ntimeout: 500ms\nrequests: [{"+method+": /a}, {"+method+": /b, query: {n: 7..9}, required: [n]}]", func(w http.ResponseWriter, r *http.Request) {
					if down.Load() || r.URL.Path == "/b" {
						down.Store(true)
						fail(w, r)
					}
				})
				records, err := b.Measure(t.Context(), append(b.times(3, 0), b.times(100, 1, 0)...))
				wantError(t, err, "has been failing", "/b n=7")
				if records[2].Last().Outcome != traces.Useful || b.seen("/") > 30 {
					t.Errorf("got %v after %d requests", records[2].Steps, b.seen("/"))
				}
			})
		}
	}
}

func TestNothingIsMeasuredBesideARunaway(t *testing.T) {
	// The runaway slows the next health checks, which take longer than `settle` together.
	var busy, beside atomic.Int32
	b := started(t, "settle: 100ms\ntimeout: 1s\nrequests: [{get: /a}, {get: /b}, {get: /c}]", func(_ http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/b":
			busy.Store(6)
			<-r.Context().Done()
		case r.URL.Path == "/c":
			beside.Add(max(0, busy.Load()))
		case busy.Add(-1) >= 0:
			time.Sleep(400 * time.Millisecond)
		}
	})
	got := b.outcomes(t, slices.Concat(b.times(5, 0), b.times(1, 1), b.times(1, 2)))
	if got[traces.TimedOut] != 1 || b.seen("/c") != 1 || beside.Load() > 0 {
		t.Errorf("got %v, and /c was sent with %d health checks to go", got, beside.Load())
	}
}
