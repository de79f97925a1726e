package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/advice"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/explain/locate"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

type shop struct {
	*engine.App
	campaign *campaign.Campaign
}

func openShop(t *testing.T) shop {
	_, c := apptest.Shop(t)
	c.Requests, c.Time = 100_000, time.Hour
	app := must(engine.Connect(t.Context(), c, engine.Connection{}))
	t.Cleanup(app.Close)
	return shop{app, c}
}

// request has these values, each as key=value, and the least of all others.
func (s shop) request(name string, values ...string) workload.Request {
	endpoint := slices.IndexFunc(s.campaign.Workload, func(e *workload.Endpoint) bool { return e.Name == name })
	r := workload.Request{Endpoint: endpoint, Values: s.campaign.Workload[endpoint].Least()}
	for i, p := range s.campaign.Workload[endpoint].Parameters {
		for value := p.Min; !p.Arbitrary() && value <= min(p.Max, 1000); value++ {
			isGiven := p.Optional() && value == p.Max && slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(v, p.Key+"=") })
			if isGiven || slices.Contains(values, p.Key+"="+p.Format(value)) {
				r = r.With(i, value)
			}
		}
	}
	return r
}

func shopFinding(method string, slow, fast workload.Sequence) result.Finding {
	return result.Finding{
		Kind: result.HiddenWork, Method: &traces.Method{Name: "main.(*Store)." + method}, Recipe: result.Recipe{Slow: slow, Fast: fast, Useful: true},
		Slow: result.Side{MedianMS: 30, N: 5, Status: 200}, Fast: result.Side{MedianMS: 1, N: 5, Status: 200},
	}
}

// fullCart holds one product twenty times, as a shrunk sequence does.
func (s shop) fullCart() result.Finding {
	cart, total := s.request("POST /carts"), s.request("GET /carts/{cart}/total")
	items := slices.Repeat(workload.Sequence{s.request("POST /carts/{cart}/items")}, 20)
	return shopFinding("bestOffer", slices.Concat(workload.Sequence{cart}, items, workload.Sequence{total}), workload.Sequence{cart, total})
}

func (s shop) subject(f result.Finding) *subject.Subject {
	return &subject.Subject{Finding: f, Campaign: s.campaign, Lab: s.Lab, Agent: s.Source.(*agent.Client), Warn: s.Warn}
}

func TestTheLineIsTheInnermostLoopWithItsText(t *testing.T) {
	s := openShop(t)
	app := locate.App{Lab: s.Lab, Agent: s.Source.(*agent.Client), Redact: s.campaign.Redact}
	bundles := shopFinding("bestBundle", workload.Sequence{s.request("GET /bundles", "pool=300")}, workload.Sequence{s.request("GET /bundles")})
	for want, f := range map[string]result.Finding{
		"for _, o := range s.offers {, 4 deep: group them once, in a map": s.fullCart(),
		// Looking for the best needs every item, so no map can help.
		"for k := range j {, 3 deep: ": bundles,
	} {
		f.Code = app.Code(t.Context(), f)
		if f.Code == nil || f.Code.Loop == nil || len(f.Code.Excerpt) != 8 || !strings.HasSuffix(f.Code.Excerpt[3].Text, f.Code.Source) {
			t.Fatalf("%s has the line %+v", f.Method.Name, f.Code)
		}
		_, remedy, _ := strings.Cut(advice.For(f, nil), ": ")
		remedy, _, _ = strings.Cut(remedy, " by ")
		if got := fmt.Sprintf("%s, %d deep: %s", f.Code.Source, f.Code.Loop.Depth, remedy); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheGoAgentReadsOnlyTheAppsSource(t *testing.T) {
	client := openShop(t).Source.(*agent.Client)
	if lines := must(client.SourceLines(t.Context(), "offers.go", 1, 1)); lines[0] != "package main" {
		t.Errorf("got %q", lines)
	}
	for _, file := range []string{"campaign.yaml", "go.mod", "../offers.go", "/offers.go", "net/http/server.go", ""} {
		if lines, err := client.SourceLines(t.Context(), file, 1, 1); err == nil {
			t.Errorf("%q gave %q", file, lines)
		}
	}
}

func TestOurOwnRepeatsAreNoWasteOfTheApp(t *testing.T) {
	s := openShop(t)
	e := must(explain.Run(t.Context(), s.subject(s.fullCart()), explain.Options{Time: 2 * time.Second, Only: []string{"loops"}}))
	var kinds []string
	for _, loop := range e.Loops {
		for _, waste := range loop.Wastes {
			kinds = append(kinds, waste.Kind)
		}
	}
	if !slices.Equal(kinds, []string{result.LongSearch}) {
		t.Errorf("got %q, and missing is %v", kinds, e.Missing)
	}
}

func TestAFindingThatIsGoneIsNotExplained(t *testing.T) {
	s := openShop(t)
	s.campaign.Threshold.Gap = time.Second
	f := shopFinding("bestBundle", workload.Sequence{s.request("GET /bundles", "pool=11")}, workload.Sequence{s.request("GET /bundles")})
	f.Slow.MedianMS = 8000
	if e, err := explain.Run(t.Context(), s.subject(f), explain.Options{Time: time.Minute}); err == nil || !strings.Contains(err.Error(), "nothing to explain") {
		t.Errorf("got %+v, %v", e, err)
	}
}
