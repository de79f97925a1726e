package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bed is a mock app with a lab on it.
type bed struct {
	*Lab
	app      *httptest.Server
	mu       sync.Mutex
	paths    []string
	warnings []string
}

func parse(t *testing.T, dir, target, text string) *campaign.Campaign {
	t.Helper()
	c, err := campaign.Parse(filepath.Join(dir, "c.yaml"), []byte("target: "+target+"\n"+text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// newBed answers "fine" where the handler writes no body.
func newBed(t *testing.T, text string, handler http.HandlerFunc) *bed {
	t.Helper()
	b := &bed{}
	b.app = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.paths = append(b.paths, r.URL.Path)
		b.mu.Unlock()
		handler(w, r)
		fmt.Fprint(w, " fine")
	}))
	t.Cleanup(b.app.Close)
	var err error
	if b.Lab, err = New(parse(t, t.TempDir(), b.app.URL, text), func(warning string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.warnings = append(b.warnings, warning)
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func started(t *testing.T, text string, handler http.HandlerFunc) *bed {
	t.Helper()
	b := newBed(t, text, handler)
	if err := b.Start(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	return b
}

// seen counts the requests whose path starts with a prefix.
func (b *bed) seen(prefix string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(b.paths), func(p string) bool { return !strings.HasPrefix(p, prefix) }))
}

func (b *bed) seq(endpoints ...int) (seq workload.Sequence) {
	for _, i := range endpoints {
		seq = append(seq, workload.Request{Endpoint: i, Values: b.campaign.Workload[i].Least()})
	}
	return seq
}

func (b *bed) times(n int, endpoints ...int) []workload.Sequence {
	return slices.Repeat([]workload.Sequence{b.seq(endpoints...)}, n)
}

// outcomes measures sequences, and counts how their steps ended.
func (b *bed) outcomes(t *testing.T, seqs []workload.Sequence) map[traces.Outcome]int {
	t.Helper()
	records, err := b.Measure(t.Context(), seqs)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[traces.Outcome]int{}
	for _, record := range records {
		for _, m := range record.Steps {
			counts[m.Outcome]++
		}
	}
	return counts
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

const twoReads = "requests: [{get: /a}, {get: /b}]\n"

func TestUsersAreInFlightAtOnce(t *testing.T) {
	var arrived, flying atomic.Int32
	full := make(chan struct{})
	b := started(t, "users: 3\n"+twoReads, func(_ http.ResponseWriter, r *http.Request) {
		defer flying.Add(-1)
		if flying.Add(1) > 3 {
			t.Error("more requests than users")
		}
		if arrived.Add(1) == 3 {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
	})
	if got := b.outcomes(t, b.times(12, 0, 1)); got[traces.Useful] != 24 {
		t.Errorf("got %v", got)
	}
}

func TestBudgetIsHard(t *testing.T) {
	for limit := 4; limit < 60; limit += 9 {
		var n atomic.Int32
		b := started(t, fmt.Sprintf("budget: {requests: %d}\nusers: 2\nauth: {login: {post: /login}, canary: {get: /me}}\n", limit)+
			"requests: [{get: /a, follow: true}, {get: /b}]", func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/a":
				http.Redirect(w, r, "/c", http.StatusFound)
			case r.URL.Path == "/b" && n.Add(1)%2 == 0:
				panic(http.ErrAbortHandler)
			}
		})
		if _, err := b.Measure(t.Context(), b.times(50, 0, 1)); !errors.Is(err, ErrSpent) || b.seen("/") > limit || b.Spent().Requests != limit {
			t.Errorf("budget %d: the app saw %d requests, the lab counted %d; %v", limit, b.seen("/"), b.Spent().Requests, err)
		}
	}
}

func TestExcludeHoldsForValuesButNotForTheLogin(t *testing.T) {
	b := started(t, `exclude: ["/admin/**"]
auth: {login: {post: /admin/login}}
values: {area: [admin, shop]}
requests: [{get: "/{area}/list"}]`, func(http.ResponseWriter, *http.Request) {})
	got := b.outcomes(t, []workload.Sequence{{{Values: []int64{0}}, {Values: []int64{1}}}})
	if got[traces.Skipped] != 1 || !slices.Equal(b.paths, []string{"/admin/login", "/shop/list"}) {
		t.Errorf("got %v from %v", got, b.paths)
	}
}

// busySource has every request running while busy is set.
type busySource struct {
	busy  *atomic.Bool
	slow  atomic.Uint64
	asked func()
}

func (*busySource) Tag(id uint64) (string, string) { return "Trace", strconv.FormatUint(id, 10) }
func (*busySource) About() source.About            { return source.About{} }
func (*busySource) Close() error                   { return nil }
func (s *busySource) Collect(_ context.Context, ids []uint64) (found []*traces.Evidence, _ error) {
	for _, id := range ids {
		if id == s.slow.Load() {
			s.asked()
		}
		found = append(found, &traces.Evidence{Trace: &traces.Trace{Nodes: []traces.Node{{Parent: -1}}}, Running: id == s.slow.Load() && s.busy.Load()})
	}
	return found, nil
}

func TestTimeOutStopsOtherUsersAtOnce(t *testing.T) {
	var busy atomic.Bool
	var b *bed
	source := &busySource{busy: &busy}
	b = started(t, "users: 3\ntimeout: 500ms\n"+twoReads, func(_ http.ResponseWriter, r *http.Request) {
		time.Sleep(5 * time.Millisecond)
		if r.URL.Path == "/b" {
			id, _ := strconv.ParseUint(r.Header.Get("Trace"), 10, 64)
			source.slow.Store(id)
			busy.Store(true)
			<-r.Context().Done()
		}
	})
	// The agent of a busy app is slow to say that the request still runs.
	var first, polls int
	source.asked = func() {
		polls++
		if polls == 1 {
			first = b.Spent().Requests
		}
		time.Sleep(50 * time.Millisecond)
		if b.Spent().Requests != first {
			t.Error("a request started while the app was busy")
		}
		busy.Store(polls < 3)
	}
	b.Trace(source)
	if got := b.outcomes(t, append(b.times(1, 1, 0), b.times(30, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)...)); got[traces.TimedOut] != 1 || got[traces.Skipped] != 1 || polls != 3 {
		t.Errorf("got %v after %d looks at the trace", got, polls)
	}
}

func TestBlackBoxIsCheckedUntilQuiet(t *testing.T) {
	var slowChecks atomic.Int32
	b := started(t, "timeout: 700ms\nthreshold: {ms: 60}\nauth: {canary: {get: /me}}\n"+twoReads, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b" {
			slowChecks.Store(2)
			<-r.Context().Done()
		} else if slowChecks.Add(-1) >= 0 {
			time.Sleep(400 * time.Millisecond)
		}
	})
	if got := b.outcomes(t, b.times(1, 1)); got[traces.TimedOut] != 1 || slowChecks.Load() > -2 || b.warnings != nil {
		t.Errorf("got %v and %v, with %d slow health checks to go", got, b.warnings, slowChecks.Load())
	}
}

func TestReset(t *testing.T) {
	var refuse atomic.Bool
	b := started(t, "reset: echo x >> resets\nauth: {login: {post: /login}}\n"+twoReads, func(w http.ResponseWriter, _ *http.Request) {
		if refuse.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	refuse.Store(true)
	wantError(t, b.Reset(t.Context()), "the login failed")
	if resets, _ := os.ReadFile(filepath.Join(filepath.Dir(b.campaign.Path), "resets")); string(resets) != "x\nx\n" || b.seen("/login") != 2 {
		t.Errorf("got %q and %d logins", resets, b.seen("/login"))
	}
	b.campaign.Reset = "echo no such table; exit 4"
	wantError(t, b.Reset(t.Context()), "exit status 4", "no such table")
}

func TestStrain(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	strain := WatchStrain()
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			for range 100 {
				for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
					runtime.KeepAlive(start)
				}
				runtime.Gosched()
			}
		})
	}
	group.Wait()
	if low, high := strain.Warning(time.Millisecond), strain.Warning(time.Hour); !strings.Contains(low, "short of CPU") || high != "" {
		t.Errorf("got %q for a small gap, and %q for a large one", low, high)
	}
}

func TestFetchTakesALargeDocumentOutsideTheBasePath(t *testing.T) {
	document := strings.Repeat("x", 20<<20)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("sid"); r.URL.Path == "/api/login" {
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "1", Path: "/"})
		} else if err != nil {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/spec" {
			fmt.Fprint(w, document)
		}
	}))
	defer app.Close()
	got, err := Fetch(t.Context(), parse(t, ".", app.URL+"/api", "exclude: [/spec]\nauth: {login: {post: /login}}\n"+twoReads), app.URL+"/spec")
	if err != nil || string(got) != document {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err = Fetch(t.Context(), parse(t, ".", app.URL, twoReads), app.URL+"/spec")
	wantError(t, err, "asks for a login")
}
