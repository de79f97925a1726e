package probing_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain/loops"
	"github.com/gaprof/gaprof/internal/explain/predicates"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	source "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func TestMain(m *testing.M) { apptest.Main(m) }

var (
	branchCases = strings.Fields("branch caller path sizeOnly")
	loopCases   = strings.Fields(`pairs search shortSearch rare frequent rareButSlow maximum sameArguments sameKeys samePattern
		newArguments stateful overwritten readBetween ownRows sameResult sameIndex newResult`)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, c *campaign.Campaign) subject.Subject {
	c.Requests, c.Time = 1_000_000, time.Hour
	app, err := engine.Connect(t.Context(), c, engine.Connection{})
	check(t, err)
	t.Cleanup(app.Close)
	return subject.Subject{Campaign: c, Lab: app.Lab, Agent: app.Source.(*source.Client)}
}

func startPlanted(t *testing.T) subject.Subject {
	running := apptest.Start(t, apptest.Build(t, "testdata/app"))
	text := "target: ${TARGET}\ntraces: {agent: \"${AGENT}\"}\ntimeout: 1m\nrequests:\n"
	for _, name := range slices.Concat(branchCases, loopCases) {
		text += fmt.Sprintf("  - get: /%s?n={n}&mode={mode}&style={style}\n", name)
	}
	text += "values: {n: 1..100, mode: [quick, deep], style: [plain, bold]}\n"
	c, err := campaign.Parse("campaign.yaml", []byte(text), campaign.Options{Env: running.Env})
	check(t, err)
	c.Threshold.Gap = time.Millisecond
	return connect(t, c)
}

// explain analyses a route, whose slow request has every parameter at its most, and whose twin has each at its least.
func explain(t *testing.T, s subject.Subject, analysis subject.Analysis, route string) *result.Explanation {
	endpoint := slices.Index(slices.Concat(branchCases, loopCases), route)
	fast := workload.Request{Endpoint: endpoint, Values: s.Campaign.Workload[endpoint].Least()}
	slow := fast
	for i, p := range s.Campaign.Workload[endpoint].Parameters {
		slow = slow.With(i, p.Max)
	}
	s.Finding = result.Finding{Method: &traces.Method{Name: "main." + route}, Recipe: result.Recipe{Slow: workload.Sequence{slow}, Fast: workload.Sequence{fast}}}
	if route == "caller" {
		s.Finding.Method.Name = "main.callee"
	}
	s.Until = time.Now().Add(10 * time.Minute) // The analyses stop at a number of runs.
	e := new(result.Explanation)
	check(t, analysis(t.Context(), &s, e))
	return e
}

// wanted lists the marks of a route, each as its place and the rest of its comment.
func wanted(t *testing.T, route string) (marks []string) {
	for _, file := range []string{"main.go", "loops.go"} {
		text, err := os.ReadFile("testdata/app/" + file)
		check(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			if _, rest, ok := strings.Cut(line+" ", "// want "+route+" "); ok {
				marks = append(marks, strings.TrimSpace(fmt.Sprintf("%s:%d %s", file, i+1, rest)))
			}
		}
	}
	return marks
}

func place(s result.Spot) string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

func TestPlantedCasesAreNamedAndLookAlikesAreNot(t *testing.T) {
	s := startPlanted(t)
	for _, route := range branchCases {
		t.Run(route, func(t *testing.T) {
			found := explain(t, s, predicates.Explain, route).Predicates
			var got []string
			for _, p := range found {
				got = append(got, place(p.Spot))
			}
			if want := wanted(t, route); !slices.Equal(got, want) {
				t.Fatalf("got %+v, want %v", found, want)
			}
			if route == "path" && (len(found[0].After) != 1 || found[0].After[0].Source != `if in.mode == "deep"`) {
				t.Errorf("the path is %+v", found[0])
			}
		})
	}
	for _, route := range loopCases {
		t.Run(route, func(t *testing.T) {
			found := explain(t, s, loops.Explain, route).Loops
			if len(found) == 0 {
				t.Fatal("no loop is named")
			}
			var got []string
			for _, loop := range found {
				for _, waste := range loop.Wastes {
					got = append(got, place(waste.Spot)+" "+waste.Kind)
				}
			}
			if route == "pairs" {
				checkPairs(t, found)
				got = append(got, place(found[0].Spot))
			}
			if want := wanted(t, route); !slices.Equal(got, want) || len(want) > 0 && route != "pairs" && len(found[0].Wastes) == 0 {
				t.Errorf("got %v, want %v first, in %+v", got, want, found)
			}
		})
	}
}

func checkPairs(t *testing.T, found []result.Loop) {
	first := found[0]
	if first.SlowIterations != 1_000_000 || first.FastIterations != 100 || first.Growth == nil || first.Growth.Parameter != "n" || first.Growth.Law != "quadratic" {
		t.Errorf("the first loop is %+v, growing as %+v", first, first.Growth)
	}
	for _, loop := range found {
		if !strings.Contains(loop.Source, "10 * in.n") {
			t.Errorf("the innocent %+v is named", loop)
		}
	}
}

func TestOtherSourcesSayWhyNot(t *testing.T) {
	for _, analysis := range []subject.Analysis{predicates.Explain, loops.Explain} {
		e := new(result.Explanation)
		if err := analysis(t.Context(), new(subject.Subject), e); err == nil || !strings.Contains(err.Error(), "only the Go agent") || e.Loops != nil || e.Predicates != nil {
			t.Errorf("got %+v, %v", e, err)
		}
	}
}
