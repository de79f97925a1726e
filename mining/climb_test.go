package mining

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// tree makes a request from paths with their own milliseconds, such as "list each*50 query 40 SELECT a FROM b". A node is
// called once unless it says *n, and the words after the time are its statement. Names in upper case are a library's,
// a.1 is a closure in a, and the source shows sleep to be a helper.
func tree(paths ...string) traces.Measurement {
	trace := &traces.Trace{Nodes: []traces.Node{{Method: &traces.Method{Name: "request", Library: true}, Parent: -1, Calls: 1}}}
	m := traces.Measurement{Outcome: traces.Useful, Evidence: traces.Evidence{Trace: trace}}
	for _, path := range paths {
		at, words := int32(0), strings.Fields(path)
		for i, word := range words {
			ms, err := strconv.ParseFloat(word, 64)
			if err != nil {
				at = childOf(trace, at, word)
				continue
			}
			for up := at; up >= 0; up = trace.Nodes[up].Parent {
				trace.Nodes[up].Time += duration(ms)
			}
			if text := strings.Join(words[i+1:], " "); text != "" {
				m.SQL = append(m.SQL, traces.Statement{Text: text, Node: at, Calls: trace.Nodes[at].Calls, Time: duration(ms)})
			}
			break
		}
	}
	m.Time = trace.Nodes[0].Time
	return m
}

func childOf(trace *traces.Trace, parent int32, word string) int32 {
	name, count, _ := strings.Cut(word, "*")
	if i := slices.IndexFunc(trace.Nodes, func(n traces.Node) bool { return n.Parent == parent && n.Method.Name == name }); i >= 0 {
		return int32(i)
	}
	method := &traces.Method{Name: name, Library: name == strings.ToUpper(name), Helper: name == "sleep"}
	if outer, _, isClosure := strings.Cut(name, "."); isClosure {
		method.Within = outer
	}
	calls, _ := strconv.ParseInt(count, 10, 64)
	trace.Nodes = append(trace.Nodes, traces.Node{Method: method, Parent: parent, Calls: max(calls, trace.Nodes[parent].Calls)})
	return int32(len(trace.Nodes) - 1)
}

// callersOfOne has a request for each of so many other endpoints, whose handlers each take one path.
func callersOfOne(handlers int, path string) (requests []string) {
	for i := range handlers {
		requests = append(requests, fmt.Sprintf("other%d %s", i, path))
	}
	return requests
}

func TestBlameInTrees(t *testing.T) {
	const entries = " SELECT * FROM entries"
	for name, c := range map[string]struct {
		// slow and fast are the paths of a request, with semicolons between. others has a request to each other endpoint.
		slow, fast string
		others     []string
		// want is the path down to the blamed method.
		want string
	}{
		"the deepest method":               {"h a b 40", "h a b 1", nil, "h a b"},
		"not what the twin has too":        {"h steady 90; h a 40", "h steady 90", nil, "h a"},
		"not a library":                    {"h a JSON 40", "h a JSON 1", nil, "h a"},
		"not a closure":                    {"h a SORT a.1 40", "h a 1", nil, "h a"},
		"no method of the app":             {"GC 40", "GC 1", nil, "outside-app"},
		"the loop, not what it repeats":    {"h a b*50 40", "h a b 0.8", nil, "h a"},
		"a loop that only slow ones enter": {"h a b*50 40", "h 1", nil, "h a"},
		"the loop, although it is shared":  {"h x a b*50 40", "h x a b 0.8", callersOfOne(1, "a 1"), "h x a"},
		"not the loop of a utility":        {"h x a b*50 40", "h x a b 0.8", callersOfOne(4, "a 1"), "h x"},
		"a call that is slower too":        {"h a b*4 80", "h a b 1", nil, "h a b"},
		"not if it is still quick":         {"h a b*400 40", "h a b 0.02", nil, "h a"},
		"what a handler's loop now calls":  {"h b*50 40", "h 1", nil, "h b"},
		"but not a statement":              {"h b*50 40" + entries, "h 1", nil, "h"},
		"not a shared helper":              {"h a pad 40", "h a pad 1", callersOfOne(1, "pad 1"), "h a"},
		"work that handlers share":         {"h embed 40", "h embed 1", callersOfOne(1, "embed 1"), "h embed"},
		"unless many do":                   {"h embed 40", "h embed 1", callersOfOne(4, "embed 1"), "h"},
		"not a helper by its source":       {"h a sleep 40", "h 1", nil, "h a"},
		"nor just within it":               {"h a sleep nap 40", "h 1", nil, "h a"},
		"not the insides of a helper":      {"h a encode pad 40", "h a encode pad 1", callersOfOne(2, "encode pad 1"), "h a"},
		"unless only slow ones enter them": {"h a encode pad 40", "h a encode 1", callersOfOne(2, "encode pad 1"), "h a encode pad"},
		"a handler of two routes": {
			"mid h JSON 40", "mid h JSON 1", []string{"mid h 1", "mid other 1"}, "h",
		},
		"one slow statement, whoever reaches it": {
			"h a list 40" + entries, "h a list 1" + entries, callersOfOne(5, "list 1"+entries), "h a list",
		},
		"but not a function that runs any statement": {
			"h a query 40" + entries, "h a query 1" + entries, callersOfOne(1, "query 1 SELECT * FROM users"), "h a",
		},
	} {
		slow, fast := tree(strings.Split(c.slow, ";")...), tree(strings.Split(c.fast, ";")...)
		table := NewTable(1+len(c.others), usual)
		for _, m := range append(slices.Repeat([]traces.Measurement{fast}, 5), slow) {
			add(table, 0, m)
		}
		for i, path := range c.others {
			add(table, 1+i, tree(path))
		}
		suspects, _ := varying(table)
		if len(suspects) != 1 {
			t.Errorf("%s: %d suspects", name, len(suspects))
			continue
		}
		cause := table.Blame(suspects[0], slow.Evidence, fast.Evidence)
		got := string(cause.Unnamed)
		for _, m := range cause.Path {
			got += " " + m.Name
		}
		got = strings.TrimSpace(got)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALoopThatOnlySlowRequestsEnterIsRankedAsTheLoop(t *testing.T) {
	if got := names(tableOf(tree("h 1"), tree("h a b*50 40")).Analyse().Ranking); !slices.Equal(got, []string{"a"}) {
		t.Error(got)
	}
}

func TestATimeOutIsACaseOnlyOfWhatTookItsTime(t *testing.T) {
	slow := tree("h a 9000", "h b 40")
	slow.Outcome, slow.Time = traces.TimedOut, 5*time.Second
	if suspects, _ := varying(tableOf(tree("h 1"), slow)); len(suspects) != 1 || suspects[0].Method.Name != "a" {
		t.Errorf("got %d suspects", len(suspects))
	}
}

func TestWhereMostRequestsAreSlowTheBaselineIsAQuickOne(t *testing.T) {
	if suspects, _ := varying(tableOf(tree("h a 40"), tree("h a 1"), tree("h a 1"))); len(suspects) != 1 || suspects[0].Baseline != time.Millisecond {
		t.Errorf("got %d suspects", len(suspects))
	}
}

func TestAWaitOrMoreWorkShowsThatACaseIsNoStall(t *testing.T) {
	stalled, waited, worked := tree("h a 40"), tree("h a 40"), tree("h a 40")
	waited.Trace.Nodes[2].Wait, worked.Trace.Nodes[2].Loops = duration(40), 1000
	suspects, _ := varying(tableOf(tree("h a 0.5"), stalled, waited, worked))
	if cases := suspects[0].Cases; cases[0].Counted || !cases[1].Counted || !cases[2].Counted {
		t.Errorf("got %+v", cases)
	}
}

func TestSamplesNameTheTimeWithinARoutesSpan(t *testing.T) {
	slow, fast := tree("route 400"), tree("route 10")
	table := tableOf(fast, slow)
	suspects, _ := varying(table)
	slow.Profile, fast.Profile = sampled(map[string]int{"R h render MD:SCAN": 380}), sampled(map[string]int{"R h": 5})
	if cause := table.Blame(suspects[0], slow.Evidence, fast.Evidence); cause.Method.Name != "render" || !cause.Sampled || cause.Hotspot.Package != "MD" {
		t.Errorf("got %+v", cause)
	}
}

func TestAHotspotLiesUnderItsOwnMethod(t *testing.T) {
	slow, fast := tree("h encode 300"), tree("h encode 10")
	table := tableOf(fast, slow)
	suspects, _ := varying(table)
	slow.Profile, fast.Profile = sampled(map[string]int{"R h encode JSON:WRITE": 280, "R h expand DB:SCAN": 900}), sampled(map[string]int{"R h": 5})
	if cause := table.Blame(suspects[0], slow.Evidence, fast.Evidence); cause.Method.Name != "encode" || cause.Hotspot.Package != "JSON" {
		t.Errorf("got %+v", cause)
	}
}
