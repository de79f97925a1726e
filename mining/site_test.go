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

// ran is a statement that was run so often and took so long in all, from frames such as "links:12 page:3", innermost first.
func ran(text string, calls int64, ms float64, frames string) traces.Statement {
	s := traces.Statement{Text: text, Node: -1, Calls: calls, Time: duration(ms)}
	for frame := range strings.FieldsSeq(frames) {
		name, line, _ := strings.Cut(frame, ":")
		number, _ := strconv.Atoi(line)
		s.Callers = append(s.Callers, traces.Frame{Method: &traces.Method{Name: name}, Line: number})
	}
	return s
}

// page is a request without a tree, which loads its user and then runs some statements.
func page(ms float64, statements ...traces.Statement) traces.Measurement {
	all := append([]traces.Statement{ran("SELECT * FROM users", 1, 1, "login:5 index:1")}, statements...)
	return traces.Measurement{Outcome: traces.Useful, Time: duration(ms), Evidence: traces.Evidence{SQL: all}}
}

// tableOf has ten ordinary requests, and then some others.
func tableOf(ordinary traces.Measurement, others ...traces.Measurement) *Table {
	table := NewTable(1, usual)
	for _, m := range append(slices.Repeat([]traces.Measurement{ordinary}, 10), others...) {
		add(table, 0, m)
	}
	return table
}

// varying returns the suspects that only some requests make slow, and their sites.
func varying(table *Table) (suspects []*Suspect, sites string) {
	for _, s := range table.Analyse().Suspects {
		if !s.Constant {
			suspects, sites = append(suspects, s), sites+"["+s.Site+"]"
		}
	}
	return suspects, sites
}

func summary(c Cause) string {
	text := string(c.Unnamed)
	if c.Method != nil {
		text = fmt.Sprintf("%s:%d", c.Method.Name, c.Line.Line)
	}
	for _, s := range c.SQL {
		text += fmt.Sprintf(", %d x %s", s.Calls, s.Table())
	}
	if c.RoundTrips {
		text += ", repeated"
	}
	return text
}

func TestCallSitesAreSuspects(t *testing.T) {
	const sorted = "SELECT * FROM issues ORDER BY "
	list := ran(sorted+"id", 1, 3, "issues:403 index:2")
	report := ran("SELECT * FROM reports", 1, 200, "index:7")
	cached := ran("SELECT * FROM roles", 1, 0.2, "allowed:9 index:3")
	cached.Cached = 400
	call := page(200)
	call.Calls = []traces.Statement{ran("GET rates/latest", 1, 150, "convert:8 index:3")}
	for name, c := range map[string]struct {
		slow, fast   traces.Measurement
		sites, cause string
	}{
		"a hundred cheap statements": {
			page(330, list, ran("SELECT * FROM attachments", 100, 4, "links:940 row.erb:17 index:3")), page(280, list),
			"[links:940]", "links:940, 100 x attachments, repeated",
		},
		"one statement inside a slow page": {
			page(394, ran(sorted+"updated_on", 1, 126, "issues:403 index:2")), page(280, list), "[issues:403]", "issues:403, 1 x issues",
		},
		"a loop in a template": {
			page(330, ran("SELECT * FROM versions", 60, 20, "overview.erb:17 index:3")), page(280, ran("SELECT * FROM versions", 5, 2, "overview.erb:17 index:3")),
			"[overview.erb:17]", "overview.erb:17, 60 x versions, repeated",
		},
		"a loop beside a slower line of its method": {
			page(260, report, ran("SELECT * FROM tags", 50, 9, "index:9")), page(230, report), "[index:9]", "index:9, 50 x tags, repeated",
		},
		"two loops for one input": {
			page(400, ran("SELECT * FROM details", 531, 60, "journal:121 index:3"), ran("SELECT * FROM issues", 155, 20, "journal:139 index:3")), page(280),
			"[journal:121][journal:139]", "journal:121, 531 x details, 155 x issues, repeated",
		},
		"a loop that a cache answers": {page(330, cached), page(280), "[allowed:9]", "allowed:9, 1 x roles, repeated"},
		"no frame of the app":         {page(330, ran("SELECT * FROM tags", 50, 9, "")), page(280), "[tags]", "outside-app, 50 x tags, repeated"},
		"an outgoing call":            {call, page(50), "[convert:8]", "convert:8, 1 x GET rates/latest"},
		"time outside statements":     {page(900, list), page(280, list), "[]", "not-sampled"},
	} {
		table := tableOf(c.fast, c.slow)
		suspects, sites := varying(table)
		if sites != c.sites {
			t.Errorf("%s: the suspects are %s, want %s", name, sites, c.sites)
			continue
		}
		s := suspects[0]
		if slow, fast := table.Cost(s, c.slow), table.Cost(s, c.fast); !usual.Separates(slow, fast) {
			t.Errorf("%s: costs of %v and %v prove nothing", name, slow, fast)
		}
		if got := summary(table.Blame(s, c.slow.Evidence, c.fast.Evidence)); got != c.cause {
			t.Errorf("%s: got %s, want %s", name, got, c.cause)
		}
	}
}

func TestAPauseInOneStatementOfALongPageIsNoSuspect(t *testing.T) {
	list := func(ms float64) traces.Statement { return ran("SELECT * FROM issues", 1, ms, "issues:403 index:2") }
	if _, sites := varying(tableOf(page(600, list(3)), page(640, list(40)))); sites != "" {
		t.Errorf("got %s", sites)
	}
}

func TestPausesThatFallIntoManyStatementsAreNoSuspects(t *testing.T) {
	// with is a page of twelve statements, of which one takes so long.
	with := func(slow int, ms float64, text string) traces.Measurement {
		var all []traces.Statement
		for i := range 12 {
			all = append(all, ran("SELECT * FROM a", 1, 1, fmt.Sprint("layout:", i)))
		}
		all[slow].Time, all[slow].Text = duration(ms), all[slow].Text+text
		return page(100+ms, all...)
	}
	table := tableOf(with(0, 1, ""))
	for i := range pausingSites - 1 {
		add(table, 0, with(i, 40, ""))
	}
	if suspects, sites := varying(table); len(suspects) != pausingSites-1 {
		t.Errorf("a few slow statements gave %s", sites)
	}
	for _, m := range []traces.Measurement{with(8, 200, ""), with(9, 40, " ORDER BY b"), with(10, 40, ""), with(10, 40, ""), with(10, 40, "")} {
		add(table, 0, m)
	}
	if _, sites := varying(table); sites != "[layout:8][layout:9][layout:10]" {
		t.Errorf("got %s, want the long one, the new statement, and the one that recurs", sites)
	}
}

func TestAStatementThatIsAlwaysSlowOutlastsItsPauses(t *testing.T) {
	with := func(paused int, ms float64) traces.Measurement {
		all := []traces.Statement{ran("SELECT * FROM comments", 1, 30, "show:5")}
		for i := range pausingSites {
			all = append(all, ran("SELECT * FROM a", 1, 1, fmt.Sprint("layout:", i)))
		}
		all[paused].Time += duration(ms)
		return page(100, all...)
	}
	table := tableOf(with(0, 0), with(0, 40))
	for i := range pausingSites {
		add(table, 0, with(i+1, 40))
	}
	suspects := slices.DeleteFunc(table.Analyse().Suspects, func(s *Suspect) bool { return s.Site == "" })
	if len(suspects) != 1 || suspects[0].Site != "show:5" || !suspects[0].Constant {
		t.Errorf("got %d suspects, want only show:5, as a constant one", len(suspects))
	}
}

func TestASiteCostsNoMoreThanItsRequest(t *testing.T) {
	if _, sites := varying(tableOf(page(2), page(4, ran("SELECT * FROM tags", 100, 1, "index:9")))); sites != "" {
		t.Errorf("got %s", sites)
	}
}

func TestBlamePassesAnAppsOwnQueryHelper(t *testing.T) {
	for _, helper := range []string{"query:4", "retry:2 query:4"} {
		list := ran("SELECT * FROM orders", 1, 1, helper+" list:10 route:1")
		slow, fast := page(90, list, ran("SELECT * FROM items", 80, 30, helper+" items:22 list:12 route:1")), page(9, list)
		table := tableOf(fast, slow)
		suspects, sites := varying(table)
		if got := summary(table.Blame(suspects[0], slow.Evidence, fast.Evidence)); got != "items:22, 80 x items, repeated" {
			t.Errorf("through %s: got %s of %s", helper, got, sites)
		}
	}
}

func TestBlameStaysBelowAFunctionThatOnlyDispatches(t *testing.T) {
	group := ran("SELECT * FROM users", 1, 1, "author:3 column:7 group:5 route:1")
	slow, fast := page(90, group, ran("SELECT * FROM issues", 80, 30, "related:139 column:7 cell:236 route:1")), page(9, group)
	table := tableOf(fast, slow)
	suspects, sites := varying(table)
	if got := summary(table.Blame(suspects[0], slow.Evidence, fast.Evidence)); got != "related:139, 80 x issues, repeated" {
		t.Errorf("got %s of %s", got, sites)
	}
}

func TestALineThatSeveralCallersShareKeepsItsOwnStatement(t *testing.T) {
	export := page(50, ran("SELECT * FROM issues", 1, 2, "issues:403 export:2"), ran("SELECT * FROM projects", 1, 1, "issues:403 export:2"))
	slow := page(200, ran("SELECT * FROM issues ORDER BY a", 1, 150, "issues:403 index:2"))
	if _, sites := varying(tableOf(export, slow)); sites != "[issues:403]" {
		t.Errorf("got %s", sites)
	}
}

func TestTimeOutsideStatementsIsNamedByProfilesOrByALoop(t *testing.T) {
	loop := ran("SELECT * FROM users", 100, 40, "find:7 row:3 index:1")
	for name, c := range map[string]struct {
		statements []traces.Statement
		profile    map[string]int
		want       string
	}{
		"a loop":                     {[]traces.Statement{loop}, nil, "find:7, 100 x users, repeated"},
		"a loop, and the work in it": {[]traces.Statement{loop}, map[string]int{"index row ORM": 900}, "find:7, 100 x users, repeated"},
		"a loop, and work elsewhere": {[]traces.Statement{loop}, map[string]int{"index markup": 900}, "markup:0"},
		"a short loop of two lines": {
			[]traces.Statement{ran("SELECT * FROM users", 12, 7, "row:3 index:1"), ran("SELECT * FROM tags", 12, 2, "row:4 index:1")},
			map[string]int{"index row ORM": 900}, "row:3, 12 x users, 12 x tags, repeated",
		},
		"only work":              {nil, map[string]int{"index markup": 900}, "markup:0"},
		"no frame of the app":    {nil, map[string]int{"GC": 900}, "outside-app"},
		"nothing in the samples": {nil, map[string]int{"index": 1}, "not-in-samples"},
	} {
		slow, fast := page(1200, c.statements...), page(280)
		table := tableOf(fast, slow)
		suspects, _ := varying(table)
		if c.profile != nil {
			slow.Profile, fast.Profile = sampled(c.profile), sampled(map[string]int{"index": 1})
		}
		if got := summary(table.Blame(suspects[len(suspects)-1], slow.Evidence, fast.Evidence)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWorkOnAnotherLineThanALoopIsAnotherCause(t *testing.T) {
	for line, want := range map[int]string{20: "links:7, 100 x issues, repeated", 18: "markup:18"} {
		slow, fast := page(1200, ran("SELECT * FROM issues", 100, 40, "links:7 markup:20")), page(280)
		var sum traces.Stacks
		sum.AddFrames([]traces.Frame{{Method: &traces.Method{Name: "markup"}, Line: line}, {Method: &traces.Method{Name: "html", Library: true}}}, time.Second, false)
		slow.Profile = sum.Trace()
		if got := summary(tableOf(fast, slow).Blame(&Suspect{}, slow.Evidence, fast.Evidence)); got != want {
			t.Errorf("on line %d: got %s, want %s", line, got, want)
		}
	}
}

func TestWhatIsAlwaysSlow(t *testing.T) {
	report, authors := ran("SELECT * FROM reports", 1, 40, "index:7"), ran("SELECT * FROM authors", 25, 5, "row:3")
	table := NewTable(1, usual)
	add(table, 0, page(2100, report, authors, ran("SELECT * FROM texts", 1, 2000, "search:9")))
	for range 10 {
		add(table, 0, page(100, report, authors))
	}
	var got []string
	for _, s := range table.Analyse().Suspects {
		if s.Constant {
			got = append(got, fmt.Sprintf("[%s] in %v", s.Site, s.Cases[0].Time))
		}
	}
	if want := []string{"[] in 100ms", "[index:7] in 100ms"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLoopsOfOrdinaryRequests(t *testing.T) {
	authors := func(calls int64) traces.Statement { return ran("SELECT * FROM authors", calls, 5, "row:3 index:1") }
	few := ran("SELECT * FROM settings", leastLoop-1, 1, "setting:3 index:1")
	table := tableOf(page(50, authors(25), few), page(90, authors(100), ran("SELECT * FROM tags", 50, 9, "index:9")))
	loops := table.Loops(0)
	if len(loops) != 1 || loops[0].Calls != 25 || loops[0].Callers[0].Line != 3 || loops[0].Row.Time != 50*time.Millisecond {
		t.Errorf("got %+v", loops)
	}
}
