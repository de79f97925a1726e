package agent_test

import (
	"strings"
	"testing"
	"time"

	source "github.com/gaprof/gaprof/internal/source/agent"
)

func TestAgentIsOffByDefault(t *testing.T) {
	a := launch(t)
	if got := a.get("/loops?n=2", 0); got != "8" || a.agentURL != "" || a.said != "" {
		t.Errorf("the app answered %q, with the agent at %q, and said %q", got, a.agentURL, a.said)
	}
}

func TestBadAddressLeavesTheAppRunning(t *testing.T) {
	taken := strings.TrimPrefix(launch(t).url, "http://")
	for addr, want := range map[string]string{":0": "needs GAPROF_AGENT_TOKEN", "7171": "such as 127.0.0.1:7171", taken: "not started"} {
		a := launch(t, "GAPROF_AGENT="+addr)
		if a.agentURL != "" || !strings.Contains(a.said, want) || a.get("/loops?n=2", 0) != "8" {
			t.Errorf("with %s the agent is at %q, and the app said %q", addr, a.agentURL, a.said)
		}
	}
}

func TestToken(t *testing.T) {
	a := launch(t, "GAPROF_AGENT=127.0.0.1:0", "GAPROF_AGENT_TOKEN=sesame")
	for _, token := range []string{"", "sesam", "sesame2"} {
		_, err := source.Dial(t.Context(), []string{a.agentURL}, token)
		wantError(t, err, "GAPROF_AGENT_TOKEN")
	}
	a.client = dial(t, "sesame", a.agentURL)
	nodeOf(t, a.trace("/loops?n=1"), "main.sum")
}

func TestModes(t *testing.T) {
	a := start(t)
	check(t, a.client.SetMode(t.Context(), source.Counts))
	counted := a.trace("/chain")
	if outline(counted) != trees["/chain"] || counted.Nodes[0].Time == 0 {
		t.Errorf("counting gave %+v", counted)
	}
	for _, n := range counted.Nodes[1:] {
		if n.Time != 0 || n.Wait != 0 {
			t.Errorf("%s was timed", n.Method.Name)
		}
	}
	check(t, a.client.SetMode(t.Context(), source.Off))
	if a.trace("/chain") != nil {
		t.Error("a request was traced while the agent was off")
	}
	wantError(t, a.client.SetMode(t.Context(), "fast"), "off, counts or times")
	check(t, a.client.Close())
	if timed := a.trace("/chain"); timed == nil || timed.Nodes[1].Time == 0 {
		t.Error("Close did not put the mode back")
	}
}

func TestDelays(t *testing.T) {
	a := start(t)
	const each = 2 * time.Millisecond
	// sum never blocks, so it has a wait only if it was delayed.
	delayed := func(target string) bool {
		trace := a.trace(target)
		self, _ := trace.Times()
		i := nodeOf(t, trace, "main.sum")
		return trace.Nodes[i].Wait > 0 && self[i] >= each
	}
	delay := func(ttl time.Duration, methods ...string) { check(t, a.client.Delay(t.Context(), methods, each, ttl)) }
	for _, ending := range []struct {
		name string
		do   func()
	}{
		{"expiry", func() { delay(time.Nanosecond, "main.sum") }},
		{"replacement", func() { delay(time.Hour, "main.odd") }},
		{"an empty list", func() { delay(0) }},
		{"Close", func() { check(t, a.client.Close()) }},
	} {
		delay(time.Hour, "main.missing", "main.sum")
		if !delayed("/loops?n=3") || !delayed("/goroutines?n=3") {
			t.Errorf("no delay before %s", ending.name)
		}
		ending.do()
		if delayed("/loops?n=3") {
			t.Errorf("the delay outlived %s", ending.name)
		}
	}
	wantError(t, a.client.Delay(t.Context(), []string{"main.sum"}, each, 0), "positive")
}

func TestReplicas(t *testing.T) {
	a, b := launch(t, "GAPROF_AGENT=127.0.0.1:0"), launch(t, "GAPROF_AGENT=127.0.0.1:0")
	a.client = dial(t, "", a.agentURL, b.agentURL)
	b.client = a.client
	b.trace("/chain") // The replicas now number their methods differently.
	first, second := a.trace("/loops?n=1"), b.trace("/loops?n=1")
	for i := range first.Nodes {
		if first.Nodes[i].Method != second.Nodes[i].Method {
			t.Errorf("%+v and %+v are not one pointer", first.Nodes[i].Method, second.Nodes[i].Method)
		}
	}
	a.get("/loops?n=1", 7)
	a.get("/loops?n=2", 7)
	b.get("/loops?n=4", 7)
	b.get("/goroutines", 7)
	if got, want := outline(a.finished(7).Trace), "loops 3/0/7\n sum 7/0/21\ngoroutines 1/0/0"; got != want {
		t.Errorf("four requests with one id gave\n%s\nwant\n%s", got, want)
	}
}

func TestRestart(t *testing.T) {
	var client *source.Client
	var addr string
	var firstSum any
	dialler := t
	t.Run("before", func(t *testing.T) {
		a := launch(t, "GAPROF_AGENT=127.0.0.1:0")
		client, addr = dial(dialler, "", a.agentURL), strings.TrimPrefix(a.agentURL, "http://")
		a.client = client
		trace := a.trace("/recursion?n=3")
		firstSum = trace.Nodes[nodeOf(t, trace, "main.sum")].Method
	})
	a := launch(t, "GAPROF_AGENT="+addr)
	a.client = client
	trace := a.trace("/loops?n=1000")
	if outline(trace) != trees["/loops?n=1000"] || trace.Nodes[nodeOf(t, trace, "main.sum")].Method != firstSum {
		t.Errorf("after the restart:\n%s", outline(trace))
	}
}
