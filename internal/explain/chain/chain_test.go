package chain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain/chain"
	"github.com/gaprof/gaprof/internal/explain/influence"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	client "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func TestMain(m *testing.M) {
	agent.RunHook()
	os.Exit(m.Run())
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

const requests = `
options: {cache: [off, on]}
requests:
  - {get: /list, query: {limit: 1..40, width: 1..2}, required: [limit, width]}
  - {get: /report, query: {format: [csv, full]}, required: [format]}
  - {post: /batch, json: {copies: 1..40}}
  - {get: /hidden, query: {delay: 1..40}, required: [delay]}
  - {get: /nap, query: {deep: [no, yes]}, required: [deep]}
`

// planted is the app in testdata, built in dir and started by its campaign.
type planted struct {
	*engine.App
	c   *campaign.Campaign
	dir string
}

func start(t *testing.T) planted {
	need.Program(t, "sh")
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/app")))(t)
	program := filepath.Base(must(testbed.Build(t.Context(), dir))(t))
	text := fmt.Sprintf("target: http://%s\ntraces: {agent: 'http://%s'}\nstart: ./%s -addr %[1]s -cache {cache}",
		must(testbed.FreeAddress())(t), must(testbed.FreeAddress())(t), program)
	c := must(campaign.Parse(filepath.Join(dir, "c.yaml"), []byte(text+requests), campaign.Options{}))(t)
	app := must(engine.Connect(t.Context(), c, engine.Connection{}))(t)
	t.Cleanup(app.Close)
	return planted{app, c, dir}
}

// subject has a finding in which an endpoint's first parameter is at its largest, and in the twin at its least.
func (p planted) subject(t *testing.T, endpoint int, method string) *subject.Subject {
	e := p.c.Workload[endpoint]
	twin := workload.Request{Endpoint: endpoint, Values: e.Least()}
	key := e.Parameters[0].Key
	f := result.Finding{Parameters: []string{key}, Recipe: result.Recipe{Slow: workload.Sequence{twin.With(0, e.Parameters[0].Max)}, Fast: workload.Sequence{twin}, Key: key}}
	quickest := func(seq workload.Sequence) (least *traces.Trace) {
		for range 3 {
			if trace := must(p.Repeat(t.Context(), seq))(t).Last().Trace; least == nil || trace.Nodes[0].Time < least.Nodes[0].Time {
				least = trace
			}
		}
		return least
	}
	f.Tree = profile.Tree(quickest(f.Recipe.Slow), quickest(f.Recipe.Fast))
	f.Method = f.Tree[slices.IndexFunc(f.Tree, func(frame result.Frame) bool { return frame.Method.Name == method })].Method
	return &subject.Subject{Finding: f, Campaign: p.c, Lab: p.Lab, Source: &result.Source{}, Agent: p.Source.(*client.Client), Until: time.Now().Add(time.Minute)}
}

func explain(t *testing.T, s *subject.Subject, analysis subject.Analysis) *result.Explanation {
	t.Helper()
	e := &result.Explanation{Finding: s.Finding}
	must(0, analysis(t.Context(), s, e))(t)
	var screen strings.Builder
	must(0, report.Explanation(&screen, e, report.Style{}))(t)
	t.Log(screen.String())
	return e
}

func checkLines(t *testing.T, trail result.Trail) {
	t.Helper()
	for i, line := range strings.Split(string(must(os.ReadFile("testdata/app/main.go"))(t)), "\n") {
		isNamed := slices.ContainsFunc(trail.Steps, func(step result.TrailStep) bool {
			return step.File == "main.go" && step.Line == i+1 && step.Text == strings.TrimSpace(line)
		})
		if (isNamed && strings.HasSuffix(line, "// -"+trail.Parameter)) || (!isNamed && strings.HasSuffix(line, "// +"+trail.Parameter)) {
			t.Errorf("line %d is in the trail: %v: %s", i+1, isNamed, line)
		}
	}
}

func TestPlanted(t *testing.T) {
	p := start(t)
	for endpoint, want := range []struct{ method, role, sentence string }{
		{"main.table.render", result.StepLoop, "and bounds the loop at main.go:"},
		{"main.rebuild", result.StepCall, "that leads to main.rebuild"},
		{"main.emit", result.StepLoop, "The value of copies is read at main.go:"},
		{"main.pause", result.StepLibrary, "The extra time goes to main.pause, by way of main.hidden."},
	} {
		t.Run(want.method, func(t *testing.T) {
			e := explain(t, p.subject(t, endpoint, want.method), chain.Explain)
			if len(e.Chain.Trails) != 1 {
				t.Fatal(e.Missing)
			}
			trail := e.Chain.Trails[0]
			checkLines(t, trail)
			if n := len(trail.Steps); n == 0 || trail.Steps[n-1].Role != want.role || (trail.Lost != "") != (want.role == result.StepLibrary) {
				t.Errorf("the trail should end in a %s", want.role)
			}
			i := slices.IndexFunc(e.Chain.Paths, func(path result.CallPath) bool { return path.Methods[len(path.Methods)-1].Name == want.method })
			if i < 0 || (e.Chain.Paths[i].Fork == 1) != (want.role == result.StepCall) || !strings.Contains(e.Chain.Sentence, want.sentence) {
				t.Errorf("got the paths %+v and the sentence %q", e.Chain.Paths, e.Chain.Sentence)
			}
		})
	}
	t.Run("an option interacts with a parameter", func(t *testing.T) {
		s := p.subject(t, 4, "main.rebuild")
		e := explain(t, s, influence.Explain)
		if got := fmt.Sprint(e.Influence.Interactions, e.Hotspots[0].Method.Name); got != "[[cache deep]]main.rebuild" {
			t.Errorf("got %s", got)
		}
		p.subject(t, 4, "main.rebuild") // it is reached only with the first options
	})
	t.Run("a source that has changed is not read", func(t *testing.T) {
		s := p.subject(t, 1, "main.rebuild")
		file := filepath.Join(p.dir, "main.go")
		must(0, os.WriteFile(file, append([]byte("\n\n"), must(os.ReadFile(file))(t)...), 0o600))(t)
		for _, s.Dir = range []string{"", filepath.Join(p.dir, "none"), t.TempDir()} {
			if e := explain(t, s, chain.Explain); len(e.Chain.Paths) == 0 || len(e.Chain.Trails) > 0 || !strings.Contains(fmt.Sprint(e.Missing), "--source") {
				t.Errorf("in %q: got %+v, %v", s.Dir, e.Chain, e.Missing)
			}
		}
	})
}
