package mining

import (
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// sampled makes a trace of stacks and their milliseconds. Methods in upper case are a library's, which is named before a colon,
// a.1 is a closure in a, and loop repeats find.
func sampled(stacks map[string]int) *traces.Trace {
	var sum traces.Stacks
	for stack, ms := range stacks {
		var methods []*traces.Method
		for name := range strings.FieldsSeq(stack) {
			m := &traces.Method{Name: name, Library: name == strings.ToUpper(name)}
			if dot := strings.LastIndex(name, "."); dot >= 0 {
				m.Within = name[:dot]
			}
			if library, _, ok := strings.Cut(name, ":"); ok {
				m.Package = library
			}
			if name == "loop" {
				m.Looped = "find"
			}
			methods = append(methods, m)
		}
		sum.Add(methods, time.Duration(ms)*time.Millisecond, strings.HasSuffix(stack, "SLEEP"))
	}
	return sum.Trace()
}

func blameProfiles(slow, twin map[string]int) Cause {
	return NewTable(1, usual).Blame(&Suspect{}, traces.Evidence{Profile: sampled(slow)}, traces.Evidence{Profile: sampled(twin)})
}

func TestBlameFromSamples(t *testing.T) {
	for name, c := range map[string]struct {
		slow, twin map[string]int
		want       string
	}{
		"not the allocator":              {map[string]int{"R h work MALLOC": 80, "R h work": 5}, nil, "work"},
		"one method by two library ways": {map[string]int{"R h A work": 30, "R h B work": 30, "R h other": 35}, nil, "work"},
		"what the twin has too":          {map[string]int{"R h steady": 90, "R h work": 40}, map[string]int{"R h steady": 88}, "work"},
		"a closure":                      {map[string]int{"R h work SORT work.1": 80}, nil, "work"},
		"a closure in a closure":         {map[string]int{"R h work work.1 work.1.2": 80}, nil, "work"},
		"an inlined closure":             {map[string]int{"R h work SORT h.work.1": 80}, nil, "work"},
		"a wrapper of a closure":         {map[string]int{"R h work retry work.1 SLEEP": 80}, nil, "work waits"},
		"a wait in a loop":               {map[string]int{"R h loop find query SLEEP": 80}, nil, "loop waits"},
		"a wait beside a loop":           {map[string]int{"R h loop fetch SLEEP": 80}, nil, "fetch waits"},
		"work in a loop":                 {map[string]int{"R h loop find": 80}, nil, "find"},
		"a shared helper":                {map[string]int{"R h work pause SLEEP": 80, "R h other pause SLEEP": 2}, nil, "work waits"},
		"work that two handlers share":   {map[string]int{"R m A list embed": 80, "R m A show embed": 2}, nil, "embed"},
		"spread over callees":            {map[string]int{"R h work a": 30, "R h work b": 30, "R h work c": 30}, nil, "work"},
		"a small part of the whole":      {map[string]int{"R h": 45, "R h work": 24, "R h work part": 31}, nil, "work"},
		"outside the app":                {map[string]int{"GC": 80, "R h work": 3}, nil, "none"},
	} {
		got := "none"
		if cause := blameProfiles(c.slow, c.twin); cause.Waiting {
			got = cause.Method.Name + " waits"
		} else if cause.Method != nil {
			got = cause.Method.Name
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFlatChargesNoHelper(t *testing.T) {
	callers, trace := sampledCallers{}, sampled(map[string]int{"R h work pause SLEEP": 80, "R h loop find pause SLEEP": 40})
	callers.learn(trace)
	got := map[string]time.Duration{}
	for _, node := range callers.flat(trace, nil).Nodes[1:] {
		got[node.Method.Name] = node.Time
	}
	if len(got) != 2 || got["work"] != 80*time.Millisecond || got["loop"] != 40*time.Millisecond {
		t.Errorf("got %v", got)
	}
}

func TestHotspot(t *testing.T) {
	for name, c := range map[string]struct {
		slow, twin map[string]int
		want       string
	}{
		"the app's own":                {map[string]int{"R h work": 80}, nil, "work, from work"},
		"deep in a library":            {map[string]int{"R h work MD:RENDER MD:INLINE MALLOC": 80}, nil, "MD:INLINE, from work"},
		"reached by two ways":          {map[string]int{"R h work MD:RENDER MD:A MD:SCAN": 40, "R h work MD:RENDER MD:B MD:SCAN": 40}, nil, "MD:SCAN, from work"},
		"spread in a library":          {map[string]int{"R h work MD:RENDER MD:A": 40, "R h work MD:RENDER MD:B": 40}, nil, "MD:RENDER, from work"},
		"the standard library's entry": {map[string]int{"R h work REGEXP STEP MALLOC": 80}, nil, "REGEXP, from work"},
		"not what the twin has too": {
			map[string]int{"R h work MD:RENDER MD:A": 200, "R h work MD:RENDER MD:B": 80}, map[string]int{"R h work MD:RENDER MD:A": 195}, "MD:B, from work",
		},
	} {
		cause := blameProfiles(c.slow, c.twin)
		if got := cause.Hotspot.Name + ", from " + cause.Line.Method.Name; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestHotspotHasTheLineThatCallsIt(t *testing.T) {
	var sum traces.Stacks
	render, scan := &traces.Method{Name: "render", Library: true, Package: "md"}, &traces.Method{Name: "scan", Library: true, Package: "md"}
	sum.AddFrames([]traces.Frame{{Method: &traces.Method{Name: "show"}, Line: 12}, {Method: render, Line: 70}, {Method: scan, Line: 5}}, time.Second, false)
	cause := NewTable(1, usual).Blame(&Suspect{}, traces.Evidence{Profile: sum.Trace()}, traces.Evidence{})
	if cause.Hotspot != scan || cause.Line.Method.Name != "show" || cause.Line.Line != 12 {
		t.Errorf("got %+v", cause)
	}
}

func TestSamplesMustCoverAFairPartOfTheGap(t *testing.T) {
	cause := blameProfiles(map[string]int{"R h work": 20}, nil)
	if near, far := cause.Covering(100*time.Millisecond), cause.Covering(time.Second); near.Method == nil || far.Method != nil || far.Unnamed != NotInSamples {
		t.Errorf("got %+v and %+v", near, far)
	}
}

func TestAnEndpointThatIsAddedLaterHasItsProfilesRanked(t *testing.T) {
	table := NewTable(1, usual)
	profiled := func(ms int) traces.Measurement {
		profile := sampled(map[string]int{"R h work": ms})
		return traces.Measurement{Outcome: traces.Useful, Time: profile.Nodes[0].Time, Evidence: traces.Evidence{Profile: profile}}
	}
	add(table, 0, profiled(1))
	table.Grow(2)
	add(table, 1, profiled(1))
	add(table, 1, profiled(90))
	if r := table.Analyse().Ranking; len(r) != 1 || r[0].Method.Name != "work" {
		t.Errorf("got %+v", r)
	}
}

func TestHotspotIsTheDependencyAndNotGoBelowIt(t *testing.T) {
	show, parse := &traces.Method{Name: "show"}, &traces.Method{Name: "parse", Library: true, Package: "example.com/md", Version: "v1.2.0"}
	match := &traces.Method{Name: "regexp.Match", Library: true, Package: "regexp", Version: "go1.26.0"}
	allocate := &traces.Method{Name: "runtime.mallocgc", Library: true, Package: "runtime", Version: "go1.26.0"}
	for want, stack := range map[*traces.Method][]*traces.Method{parse: {show, parse, match, allocate}, match: {show, match, allocate}} {
		var sum traces.Stacks
		sum.Add(stack, time.Second, false)
		if cause := NewTable(1, usual).Blame(&Suspect{}, traces.Evidence{Profile: sum.Trace()}, traces.Evidence{}); cause.Hotspot != want {
			t.Errorf("got %+v, want %s", cause.Hotspot, want.Name)
		}
	}
}
