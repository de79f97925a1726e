package node

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
)

func command(t testing.TB, inspector string) *exec.Cmd {
	return exec.Command(need.Program(t, "node"), "--inspect="+inspector, "testdata/app.js")
}

func startApp(t testing.TB) (target, inspector string) {
	app := live.Start(t, command(t, "127.0.0.1:0"))
	return app.URL, app.Side
}

func dial(t testing.TB, inspector string) *sampler {
	t.Helper()
	s, err := Dial(t.Context(), source.Config{Address: inspector})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s.(*sampler)
}

func get(t testing.TB, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// traced sends requests as one sequence.
func traced(t testing.TB, s source.Sampler, target string, paths ...string) []*traces.Trace {
	t.Helper()
	var ids []uint64
	for i, path := range paths {
		ids = append(ids, uint64(i+1))
		if err := s.Begin(t.Context(), ids[i]); err != nil {
			t.Fatal(err)
		}
		get(t, target+path)
		if err := s.End(t.Context(), ids[i]); err != nil {
			t.Fatal(err)
		}
	}
	found, err := s.Collect(t.Context(), ids)
	if err != nil {
		t.Fatal(err)
	}
	profiles := make([]*traces.Trace, len(found))
	for i, seen := range found {
		if seen != nil {
			profiles[i] = seen.Profile
		}
	}
	return profiles
}

// slowest returns the app's frames on the path to its node of most own time, and says whether that time was awaited.
func slowest(trace *traces.Trace) string {
	self, _ := trace.Times()
	for i, node := range trace.Nodes {
		if node.Method.Library {
			self[i] = 0
		}
	}
	at := slices.Index(self, slices.Max(self))
	path := ""
	if 2*trace.Nodes[at].Wait > self[at] {
		path = " waits"
	}
	for ; at > 0; at = int(trace.Nodes[at].Parent) {
		path = " " + trace.Nodes[at].Method.Name + path
	}
	return strings.TrimSpace(path)
}

func TestEachRequestOfASequenceGetsItsOwnTime(t *testing.T) {
	target, inspector := startApp(t)
	s := dial(t, inspector)
	for range 2 { // the second recording begins at a cut
		found := traced(t, s, target, "/pairs?n=900", "/partner?n=150", "/retry?n=150", "/render?n=1200")
		for i, want := range []string{
			"app.createServer app.get(/pairs) app.countPairs",
			"app.createServer app.get(/partner) app.askPartner app.sleep app.sleep.Promise waits",
			"app.createServer app.get(/retry) app.retryLater waits",
			"app.createServer app.get(/render) app.renderAfterLoading",
		} {
			if got := strings.TrimSuffix(slowest(found[i]), " app.countPairs.forEach"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	if again, err := s.Collect(t.Context(), []uint64{1}); err != nil || again[0] != nil {
		t.Errorf("a second time, got %v, %v", again, err)
	}
}

func TestCodeFromEvalWaitsUnderItsSourceURL(t *testing.T) {
	target, inspector := startApp(t)
	if got := slowest(traced(t, dial(t, inspector), target, "/bundled?n=150")[0]); !strings.HasSuffix(got, " src/bundled.retryBundled waits") {
		t.Errorf("got %q", got)
	}
}

func TestTheAppIsLeftAsItWasFound(t *testing.T) {
	target, inspector := startApp(t)
	isHooked := func() bool { return strings.Contains(get(t, target+"/hooked"), "true") }
	s := dial(t, inspector)
	if !isHooked() {
		t.Fatal("the app cannot see the hooks")
	}
	_ = s.Close()
	for ticks := 0; isHooked(); ticks++ { // Node removes its own hook some ticks later
		if ticks == 30 {
			t.Fatal("the hooks outlived Close")
		}
	}
	dial(t, inspector).session.inspector.close() // as if gaprof had been killed
	for deadline := time.Now().Add(time.Minute); isHooked(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the hooks outlived their lease")
		}
	}
}

func TestAnAppMayExitAndComeBack(t *testing.T) {
	node := command(t, "127.0.0.1:0")
	app := live.Start(t, node)
	s := dial(t, app.Side)
	if response, err := http.Get(app.URL + "/exit"); err == nil {
		response.Body.Close()
	}
	if err := node.Wait(); err != nil {
		t.Fatal(err)
	}
	if err := s.Begin(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "--inspect") {
		t.Errorf("with the app gone, got %v", err)
	}
	app = live.Start(t, command(t, strings.TrimPrefix(app.Side, "http://")))
	if got := slowest(traced(t, s, app.URL, "/retry?n=150")[0]); !strings.HasSuffix(got, "app.retryLater waits") {
		t.Errorf("after a restart, got %q", got)
	}
}

func TestDialSaysHowToEnableTheInspector(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	for _, want := range []string{"no Node inspector", "refused"} {
		_, err := Dial(t.Context(), source.Config{Address: other.URL})
		if line := "node --inspect=" + other.Listener.Addr().String(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), line) {
			t.Errorf("got %v, want %q and %q", err, want, line)
		}
		other.Close()
	}
}

// BenchmarkOverhead reports the latency of a sampled app over that of a plain one, and what a Collect costs.
func BenchmarkOverhead(b *testing.B) {
	for _, path := range []string{"/pairs?n=300", "/partner?n=10", "/churn?n=20000", "/"} {
		b.Run(strings.ReplaceAll(path, "/", "_"), func(b *testing.B) {
			plain, _ := startApp(b)
			sampled, inspector := startApp(b)
			s := dial(b, inspector)
			var times [3][]time.Duration
			for b.Loop() {
				for i, step := range []func(){func() { get(b, plain+path) }, func() { get(b, sampled+path) }, func() { traced(b, s, sampled, "/") }} {
					start := time.Now()
					step()
					times[i] = append(times[i], time.Since(start))
				}
			}
			median := func(i int) float64 { return stats.Median(times[i]).Seconds() }
			b.ReportMetric(median(1)/median(0), "x-plain")
			b.ReportMetric(1000*median(0), "plain-ms")
			b.ReportMetric(1000*median(2), "collect-ms")
		})
	}
}

const orders = `const express = require('express');
class Cart {
  async total(items) {
    if (items) {
      return items.filter(Boolean).map(§(item) => item.price);
    }
  }
  §size() {
  }
}
app.use(§(req, res, next) => next());
app.use(function §(req, res, next) {
});
app.get('/größe/:id', auth(), wrap(async §(req, res) => {
  rows.forEach(§row => {
  });
}));
router.post(
  '/orders',
  async §(req, res) => {
  },
);
exports.list = async function (req) {
  await new Promise(§(resolve) => setTimeout(resolve));
};
const §x = 1;`

func TestNamesSurviveMovedLines(t *testing.T) {
	want := []string{
		"Cart.total.map in Cart.total", "Cart.size", "use", "use#2", "get(/größe/:id)", "get(/größe/:id).forEach in get(/größe/:id)",
		"post(/orders)", "list.Promise in list",
	}
	for _, text := range []string{orders, "// moved\r\n\r\n" + strings.ReplaceAll(orders, "\n", "\r\n")} {
		n := newNames("/srv/shop", source.Frames{})
		var got []string
		for line, code := range strings.Split(text, "\n") {
			if column := slices.Index([]rune(code), '§'); column >= 0 {
				f := frame{URL: "file:///srv/shop/routes/orders.js", LineNumber: line, ColumnNumber: column}
				if strings.Contains(code, "size") {
					f.FunctionName = "size"
				}
				m := n.method(f, func(string) string { return strings.ReplaceAll(text, "§", "") })
				got = append(got, strings.ReplaceAll(strings.TrimSuffix(m.Name+" in "+m.Within, " in "), "routes/orders.", ""))
			}
		}
		if !slices.Equal(got[:len(want)], want) || !strings.HasPrefix(got[len(want)], "(anonymous at ") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheAppIsToldFromItsLibraries(t *testing.T) {
	for _, c := range []struct {
		home, url string
		frames    source.Frames
		want      string
	}{
		{"/srv/a b", "file:///srv/a%20b/lib/x.mjs", source.Frames{}, "lib/x.f lib/x.mjs false"},
		{`C:\srv`, "file:///C:/srv/x.js", source.Frames{}, "x.f x.js false"},
		{`C:\`, "file:///C:/x.js", source.Frames{}, "x.f x.js false"},
		{`\\nas\srv`, "file://nas/srv/x.mjs", source.Frames{}, "x.f x.mjs false"},
		{"/", "file:///x.mjs?v=1", source.Frames{}, "x.f x.mjs false"},
		{"/srv", "/srv/node_modules/@acme/db/x.js", source.Frames{}, "@acme/db/x.f node_modules/@acme/db/x.js true"},
		{"/srv", "/srv/node_modules/@acme/db/x.js", source.Frames{App: []string{"@acme/"}}, "@acme/db/x.f node_modules/@acme/db/x.js false"},
		{"/srv", "/srv/vendor/x.js", source.Frames{Library: []string{"vendor/"}}, "vendor/x.f vendor/x.js true"},
		{"/srv/node_modules/tool", "/srv/node_modules/@tool/db/x.js", source.Frames{}, "@tool/db/x.f node_modules/@tool/db/x.js false"},
		{"/srv/node_modules/tool", "/srv/node_modules/tool/x.js", source.Frames{}, "tool/x.f node_modules/tool/x.js false"},
		{"/srv/node_modules/tool", "/srv/node_modules/tool/node_modules/dep/x.js", source.Frames{}, "dep/x.f node_modules/dep/x.js true"},
		{"/srv", "node:internal/timers", source.Frames{}, "node:internal/timers.f node:internal/timers true"},
		{"/srv", "", source.Frames{}, "f  true"},
		{"/srv", "wasm://wasm/02f8", source.Frames{}, "wasm://wasm/02f8.f wasm://wasm/02f8 true"},
	} {
		m := newNames(c.home, c.frames).method(frame{FunctionName: "exports.f", URL: c.url}, func(string) string { return "" })
		if got := fmt.Sprint(m.Name, " ", m.File, " ", m.Library); got != c.want {
			t.Errorf("%s: got %q, want %q", c.url, got, c.want)
		}
	}
}
