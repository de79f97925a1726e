package gate

import (
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

var deep = when("mode=deep&", 60)

// failing gives another status to the requests whose query holds some text.
func failing(text string, status int) rule {
	return func(_ string, query url.Values, r *reply) {
		if strings.Contains(query.Encode()+"&", text) {
			r.status = status
		}
	}
}

// stalling adds 300 ms to a share of the requests to /b, whatever their values.
func stalling(share float64) rule {
	rng := rand.New(rand.NewPCG(3, 4))
	return func(p string, _ url.Values, r *reply) {
		if p == "/b" && rng.Float64() < share {
			r.ms += 300
		}
	}
}

// random adds a delay of random length to each request to /a.
func random(most float64) rule {
	rng := rand.New(rand.NewPCG(5, 6))
	return func(p string, _ url.Values, r *reply) {
		if p == "/a" {
			r.ms += most * rng.Float64()
		}
	}
}

// cold adds time to the first request for each value of /c.
func cold(ms float64) rule {
	cached := map[string]bool{}
	return func(path string, query url.Values, r *reply) {
		if path == "/c" && !cached[query.Get("n")] {
			cached[query.Get("n")], r.ms = true, r.ms+ms
		}
	}
}

// listing has /a return so many rows, each at a cost.
func listing(n int, ms float64) rule {
	return func(path string, _ url.Values, r *reply) {
		if path == "/a" {
			r.ms, r.body = float64(n)*ms, rows(n)
		}
	}
}

func everything(body string) rule {
	return func(_ string, _ url.Values, r *reply) { *r = reply{1, 200, body} }
}

func TestVerdicts(t *testing.T) {
	const pass, regression, inconclusive = result.Pass, result.Regression, result.Inconclusive
	proportional := func(path string, query url.Values, r *reply) {
		if n, _ := strconv.Atoi(query.Get("n")); path == "/b" && n > 0 {
			r.ms, r.body = 1+float64(n)/2, rows(10*n)
		}
	}
	for name, c := range map[string]struct {
		before, after []rule
		// set changes the machine or the campaign after the pin.
		set                      func(*sim)
		isRemote                 bool
		verdict, endpoint, state string
		reason                   string
	}{
		"nothing":               {before: []rule{deep}, after: []rule{deep}, verdict: pass},
		"a proportional cost":   {before: []rule{proportional}, after: []rule{proportional}, verdict: pass},
		"the same stalls":       {before: []rule{stalling(0.3)}, after: []rule{stalling(0.3)}, verdict: pass},
		"the same random delay": {before: []rule{random(40)}, after: []rule{random(40)}, verdict: pass},
		"a longer random delay": {before: []rule{random(40)}, after: []rule{random(200)}, verdict: regression},
		"the same cold cache":   {before: []rule{cold(80)}, after: []rule{cold(80)}, verdict: pass},
		"the same errors":       {before: []rule{failing("mode=m6&", 500)}, after: []rule{failing("mode=m6&", 500)}, verdict: pass},
		"the same time-out":     {before: []rule{when("mode=m6&", 11000)}, after: []rule{when("mode=m6&", 11000)}, verdict: pass},
		"more data":             {before: []rule{listing(200, 0.05)}, after: []rule{listing(1000, 0.05)}, verdict: pass, endpoint: "GET /a", state: result.Known, reason: "times as large"},
		"slower rows":           {before: []rule{listing(200, 0.05)}, after: []rule{listing(400, 0.2)}, verdict: regression},
		"a little slower":       {before: []rule{deep}, after: []rule{when("mode=deep&", 78)}, verdict: pass, endpoint: "GET /search", state: result.Known, reason: "1.3 times as long, which is within its limit"},
		"a finding doubles":     {before: []rule{deep}, after: []rule{deep, deep}, verdict: regression, endpoint: "GET /search", state: result.Worse, reason: "2.0 times"},
		"a new finding":         {after: []rule{deep}, verdict: regression, endpoint: "GET /search", state: result.New, reason: "a request of the baseline now"},
		"a second slow value":   {before: []rule{deep}, after: []rule{deep, when("mode=m6&", 80)}, verdict: regression},
		"a second, cheaper one": {before: []rule{deep}, after: []rule{deep, when("mode=m5&", 25)}, verdict: regression},
		"every route":           {before: []rule{when("", 9)}, after: []rule{when("", 26)}, verdict: regression, endpoint: "GET /b", state: result.Worse, reason: "2.7 times"},
		"every remote route":    {before: []rule{when("", 9)}, after: []rule{when("", 26)}, isRemote: true, verdict: inconclusive, endpoint: "GET /b", state: result.Known, reason: "so do other endpoints"},
		"one far more than all": {before: []rule{when("/a?", 20)}, after: []rule{when("", 1.5), when("/a?", 200)}, isRemote: true, verdict: regression, endpoint: "GET /a", state: result.Worse},
		"a busy machine":        {before: []rule{deep}, after: []rule{deep}, set: func(s *sim) { s.load = 2.5 }, verdict: inconclusive, endpoint: "GET /search", state: result.Known, reason: "busier"},
		"a third stalls":        {after: []rule{stalling(0.33)}, verdict: regression, endpoint: "GET /b", state: result.Worse, reason: "quick at other times"},
		"a new cold cache":      {after: []rule{cold(80)}, verdict: inconclusive, endpoint: "GET /c", state: result.New},
		"a worse cold cache":    {before: []rule{cold(80)}, after: []rule{cold(400)}, verdict: regression, endpoint: "GET /c", state: result.Worse},
		"a value fails":         {after: []rule{failing("mode=m6&", 500)}, verdict: inconclusive},
		"a value is refused":    {after: []rule{failing("mode=m6&", 404)}, verdict: inconclusive},
		"a value hangs":         {after: []rule{when("mode=m6&", 11000)}, verdict: regression},
		"it hangs, and no time is left": {
			after: []rule{when("mode=m6&", 11000)}, set: func(s *sim) { s.limit = 12 * time.Second }, verdict: inconclusive,
		},
		"a login page":   {before: []rule{deep}, after: []rule{everything("<html>" + rows(20))}, verdict: inconclusive, endpoint: "GET /search", state: result.Known, reason: "html content"},
		"an empty list":  {before: []rule{deep}, after: []rule{everything(`{"items":[]}`)}, verdict: inconclusive, endpoint: "GET /search", state: result.Known, reason: "empty response"},
		"a new route":    {set: addExport, verdict: pass, endpoint: "GET /export", state: result.New, reason: "as quick as"},
		"a slow new one": {after: []rule{when("/export", 300)}, set: addExport, verdict: regression, endpoint: "GET /export", state: result.New},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, c.before...)
			s.isRemote = c.isRemote
			s.pin()
			s.rules = c.after
			if c.set != nil {
				c.set(s)
			}
			g := s.gate(c.verdict)
			if c.endpoint != "" {
				s.want(g, c.endpoint, c.state, c.reason)
			}
			if strings.Contains(outline(g), result.Fixed) {
				t.Errorf("something is called fixed: %s", outline(g))
			}
		})
	}
}

func addExport(s *sim) { s.text += "  - {get: /export, query: {n: 1..100}}\n" }

func TestOneLongStallIsNotPutDownToChance(t *testing.T) {
	s, sent := newSim(t), 0
	s.pin()
	s.change(func(path string, _ url.Values, r *reply) {
		if path == "/b" {
			sent++
		}
		if path == "/b" && sent == 40 {
			r.ms = 4000
		}
	})
	s.want(s.gate(result.Inconclusive), "GET /b", result.New, "once")
}

func TestAFixedFindingMustNotComeBack(t *testing.T) {
	for _, file := range []string{"", "baseline.json"} {
		t.Run(file, func(t *testing.T) {
			s := newSim(t, deep)
			if file != "" {
				s.options.File = t.TempDir() + "/" + file
			}
			s.pin()
			s.rules = nil
			s.want(s.gate(result.Pass), "GET /search", result.Fixed, "")
			s.want(s.gate(result.Pass), "GET /search", result.Fixed, "")
			s.change(when("mode=deep&", 30))
			s.acceptAll(s.gate(result.Regression))
			s.want(s.gate(result.Pass), "GET /search", result.Accepted, "planned")
		})
	}
}

func TestAFixedFindingMustNotComeBackOnARunnerWithoutADatabase(t *testing.T) {
	s := newSim(t, deep)
	s.options.File = t.TempDir() + "/baseline.json"
	s.pin()
	committed, err := os.ReadFile(s.options.File)
	s.check(err)
	s.rules = nil
	for range 2 { // no gate run passes while its checkout lacks the fix
		s.check(os.WriteFile(s.options.File, committed, 0o666))
		s.useNewDatabase()
		s.want(s.gate(result.Inconclusive), "GET /search", result.Fixed, "commit it")
	}
	s.useNewDatabase()
	s.want(s.gate(result.Pass), "GET /search", result.Fixed, "")
	s.useNewDatabase()
	s.change(deep)
	s.want(s.gate(result.Regression), "GET /search", result.Worse, "it was fixed, and is back")
}

func TestStallsDoNotPassOnAnOverloadedMachine(t *testing.T) {
	s := newSim(t, when("/b?", 9))
	s.pin()
	// The load shows in the calibration, and spares these short requests.
	s.load = 10
	s.change(stalling(0.33), func(_ string, _ url.Values, r *reply) { r.ms /= s.load })
	s.want(s.gate(result.Inconclusive), "GET /b", result.New, "quick at other times")
}

func TestAnEndpointThatDriftsIsStillJudgedByItsTime(t *testing.T) {
	written := 0
	pile := func(path string, _ url.Values, r *reply) {
		switch path {
		case "/notes":
			written++
		case "/a":
			r.ms += float64(written) / 10
		}
	}
	s := newSim(t, pile)
	s.text += "  - {post: /notes, json: {n: 1..100}}\n"
	s.pin()
	s.want(s.gate(result.Inconclusive), "GET /a", result.Known, "set `reset`")
	written = 0
	s.gate(result.Pass)
	written = 0
	s.change(when("/a?", 12))
	s.want(s.gate(result.Inconclusive), "GET /a", result.Known, "the data or the code")
}

func TestAFindingThatReplayCalledFixedMustNotComeBack(t *testing.T) {
	s := newSim(t, deep)
	id := s.want(s.pin(), "GET /search", result.Known, "pinned").Finding
	s.check(s.options.Store.SaveReplay(t.Context(), result.Replay{Verdict: result.Fixed, Finding: result.Finding{ID: id}}))
	s.want(s.gate(result.Regression), "GET /search", result.Worse, "it was fixed, and is back")
}

func TestAQuieterMachineFixesNothing(t *testing.T) {
	s := newSim(t, when("mode=deep&", 5))
	s.load = 4
	s.pin()
	s.load = 1
	if g := s.gate(result.Pass); strings.Contains(outline(g), result.Fixed) {
		t.Error(outline(g))
	}
}
