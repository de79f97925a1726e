package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// trees gives the outline of some requests: calls/recursions/loops for each path.
var trees = map[string]string{
	"/loops?n=1000":     "loops 1/0/1000\n sum 1000/0/3000",
	"/recursion?n=1000": "recursion 1/0/0\n even 1/500/0\n  sum 501/0/501\n  odd 1/499/0",
	"/goroutines?n=200": "goroutines 1/0/200\n goroutines.func1 200/0/0\n  sum 200/0/1000",
	"/panic":            "panics 1/0/0\n survive 1/0/0\n  explode 1/0/0\n  survive.func1 1/0/0\n sum 1/0/1",
	"/iterators?n=7":    "iterators 1/0/7\n count.func1 1/0/7\n  sum 7/0/7",
	"/chain":            "chain 1/0/0\n trigger 1/1/0\n  (*event).next 1/2/0\n   logging 1/0/0\n    handle 1/0/0\n     nap 1/0/0",
	"/goroutines?n=1":   "goroutines 1/0/1\n goroutines.func1 1/0/0\n  sum 1/0/5",
}

func TestCountsAreExact(t *testing.T) {
	a := start(t)
	for target, want := range trees {
		trace := a.trace(target)
		if got := outline(trace); got != want {
			t.Errorf("%s gave\n%s\nwant\n%s", target, got, want)
		}
		if root := trace.Nodes[0]; !root.Method.Library || root.Parent != -1 || root.Calls != 1 {
			t.Errorf("%s has the root %+v", target, root)
		}
	}
}

func TestConcurrentRequestsStayApart(t *testing.T) {
	a := start(t)
	var ids []uint64
	var wants []string
	var clients sync.WaitGroup
	for client := range 16 {
		tags := map[uint64]string{}
		for range 4 {
			for target, want := range trees {
				ids, wants = append(ids, uint64(len(ids)+1)), append(wants, want)
				tags[uint64(len(ids))] = target
			}
		}
		clients.Go(func() {
			for id, target := range tags {
				_, tagged := a.send(target, id)
				_, untagged := a.send(target, 0)
				if tagged != nil || untagged != nil {
					t.Errorf("client %d: %v, %v", client, tagged, untagged)
				}
			}
		})
	}
	clients.Wait()
	found, err := a.client.Collect(t.Context(), ids)
	check(t, err)
	for i, seen := range found {
		if seen == nil || outline(seen.Trace) != wants[i] {
			t.Fatalf("trace %d is %+v, want\n%s", i, seen, wants[i])
		}
	}
	if a.collect(ids[0]) != nil {
		t.Error("a finished trace was delivered twice")
	}
}

func TestAbortedHandlerIsTraced(t *testing.T) {
	a := start(t)
	if _, err := a.send("/panic?n=1", 1); err == nil {
		t.Fatal("the handler did not panic")
	}
	if got := outline(a.finished(1).Trace); got != trees["/panic"] {
		t.Errorf("got\n%s", got)
	}
}

func TestFoldingKeepsTimesConsistent(t *testing.T) {
	a := start(t)
	for _, target := range []string{"/chain", "/recursion?n=1000", "/loops?n=1000"} {
		trace := a.trace(target)
		_, total := trace.Times()
		for i, n := range trace.Nodes {
			if total[i] != n.Time {
				t.Errorf("%s: %s has %v, but its callees %v", target, n.Method.Name, n.Time, total[i])
			}
		}
	}
}

func TestWaitBelongsToTheSleeper(t *testing.T) {
	a := start(t)
	for target, sleeper := range map[string]string{"/chain": "main.nap", "/needle?n=5000": "main.straw"} {
		trace := a.trace(target)
		self, _ := trace.Times()
		i := nodeOf(t, trace, sleeper)
		if wait := trace.Nodes[i].Wait; wait == 0 || self[i] < wait {
			t.Errorf("%s slept, but has a wait of %v in %v", sleeper, wait, self[i])
		}
	}
}

func TestProcessorTime(t *testing.T) {
	if cpu := start(t).evidence("/chain").Counts.CPU; (cpu > 0) != (runtime.GOOS == "linux") {
		t.Errorf("got %v on %s", cpu, runtime.GOOS)
	}
}

func TestMethodsAreSpeltAsTheRuntimeDoes(t *testing.T) {
	a := start(t)
	answer := a.get("/names", 1)
	trace := a.finished(1).Trace
	for line := range strings.Lines(answer) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		method := trace.Nodes[nodeOf(t, trace, fields[0])].Method
		text, err := os.ReadFile(filepath.Join("testdata/app", method.File))
		check(t, err)
		lines := strings.Split(string(text), "\n")
		call, err := strconv.Atoi(fields[2])
		check(t, err)
		if !strings.HasSuffix(fields[1], "app/"+method.File) || !strings.Contains(lines[call-1], "Where(w)") {
			t.Errorf("the runtime places a call in %s at %s:%d", method.Name, fields[1], call)
		}
		if !strings.Contains(lines[method.Line-1], "func") || call-method.Line > 1 || call < method.Line {
			t.Errorf("%+v has its first call on line %d", method, call)
		}
	}
	for name, within := range map[string]string{"main.names.func2.1": "main.names", "main.names": ""} {
		if got := trace.Nodes[nodeOf(t, trace, name)].Method.Within; got != within {
			t.Errorf("%s is within %q, want %q", name, got, within)
		}
	}
}

func TestStatements(t *testing.T) {
	seen := start(t).evidence("/sql?n=2000")
	var got []string
	for _, s := range seen.SQL {
		node := seen.Trace.Nodes[s.Node]
		got = append(got, fmt.Sprintf("%s: %d %s", node.Method.Name, s.Calls, s.Text))
		if s.Time <= 0 || s.Time > node.Time {
			t.Errorf("%q has %v of its node's %v", s.Text, s.Time, node.Time)
		}
		if reading := 2 * time.Millisecond; s.Text == "SELECT slowly" && s.Time < reading {
			t.Errorf("the statement's %v leave out its rows", s.Time)
		}
	}
	slices.Sort(got)
	want := []string{
		"main.lookup: 2000 SELECT n FROM t WHERE id = ? AND key = ?",
		"main.queries: 1 DELETE FROM log",
		"main.queries: 1 INSERT INTO log VALUES (?, ?)",
		"main.queries: 1 INSERT INTO log VALUES (?, ?)",
		"main.queries: 1 SELECT slowly",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// inBackground sends a request, and returns a function that waits for its response.
func (a *app) inBackground(target string, id uint64) (wait func()) {
	done := make(chan error, 1)
	go func() {
		_, err := a.send(target, id)
		done <- err
	}()
	return func() { check(a.t, <-done) }
}

func TestRunningRequest(t *testing.T) {
	a := start(t)
	wait := a.inBackground("/stuck", 1)
	const blocked = "example.test/app/store.(*statement).Exec"
	first := a.poll(1, func(seen *traces.Evidence) bool {
		return seen != nil && slices.ContainsFunc(seen.Trace.Nodes, func(n traces.Node) bool { return n.Method.Name == blocked && n.Wait > 0 })
	})
	second := a.collect(1)
	i := nodeOf(t, second.Trace, blocked)
	if !first.Running || !second.Running || second.Trace.Nodes[nodeOf(t, second.Trace, "main.sum")].Loops != 4 {
		t.Errorf("got %+v", second)
	}
	if second.Trace.Nodes[i].Time <= first.Trace.Nodes[i].Time || second.Trace.Nodes[i].Wait <= first.Trace.Nodes[i].Wait {
		t.Errorf("the open call went from %+v to %+v", first.Trace.Nodes[i], second.Trace.Nodes[i])
	}
	if len(second.SQL) != 1 || second.SQL[0].Text != "LOCK t" || second.SQL[0].Time <= first.SQL[0].Time {
		t.Errorf("the open statement went from %+v to %+v", first.SQL, second.SQL)
	}
	a.get("/release", 0)
	wait()
	if last := a.finished(1); last == nil || last.Trace.Nodes[i].Time < second.Trace.Nodes[i].Time {
		t.Errorf("the finished trace is %+v", last)
	}
}

func TestSnapshotsOfABusyRequest(t *testing.T) {
	a := start(t)
	wait := a.inBackground("/spin?n=20", 1)
	var rounds int64
	for range 5 {
		seen := a.poll(1, func(seen *traces.Evidence) bool { return seen != nil && len(seen.Trace.Nodes) == 9 })
		loops := seen.Trace.Nodes[nodeOf(t, seen.Trace, "main.spin")].Loops
		if !seen.Running || loops < max(rounds, 1) {
			t.Errorf("after %d rounds: running %t with %d", rounds, seen.Running, loops)
		}
		rounds = loops
	}
	a.get("/release?n=1", 0)
	wait()
	trace := a.finished(1).Trace
	rounds = trace.Nodes[nodeOf(t, trace, "main.spin")].Loops
	if calls := trace.Nodes[nodeOf(t, trace, "main.goroutines.func1")].Calls; calls != 20*rounds {
		t.Errorf("%d rounds started %d goroutines", rounds, calls)
	}
}
