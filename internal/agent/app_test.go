package agent_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent"
	source "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/traces"
)

var scratch string

func TestMain(m *testing.M) {
	agent.RunHook()
	var err error
	if scratch, err = os.MkdirTemp("", "gaprof agent test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// buildApp builds testdata/app once, from a path with spaces. GAPROF_TEST_BUILD_FLAGS
// adds flags such as -race, each of which costs a build of the standard library.
var buildApp = sync.OnceValues(func() (string, error) {
	dir, binary := filepath.Join(scratch, "the app"), filepath.Join(scratch, "app.exe")
	if err := os.CopyFS(dir, os.DirFS("testdata/app")); err != nil {
		return "", err
	}
	var output bytes.Buffer
	args := append(strings.Fields(os.Getenv("GAPROF_TEST_BUILD_FLAGS")), "-o", binary, ".")
	if err := agent.Build(context.Background(), agent.BuildOptions{Dir: dir, Args: args, Stderr: &output}); err != nil {
		return "", fmt.Errorf("%w\n%s", err, &output)
	}
	return binary, nil
})

// app is a running copy of testdata/app.
type app struct {
	t             testing.TB
	url, agentURL string
	// said is what it printed before it listened.
	said   string
	client *source.Client
}

// launch starts the app with the given environment, and fails the test if it later complains.
func launch(t testing.TB, env ...string) *app {
	t.Helper()
	binary, err := buildApp()
	check(t, err)
	return launchProgram(t, binary, env...)
}

func launchProgram(t testing.TB, binary string, env ...string) *app {
	t.Helper()
	cmd := exec.Command(binary)
	cmd.Env = append([]string{"GOCOVERDIR=" + t.TempDir()}, env...)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	output := bufio.NewReader(stderr)
	t.Cleanup(func() {
		stdin.Close()
		rest, _ := io.ReadAll(output)
		if err := cmd.Wait(); err != nil || len(rest) > 0 {
			t.Errorf("the app ended with %v, saying:\n%s", err, rest)
		}
	})
	a := &app{t: t}
	for a.url == "" {
		line, err := output.ReadString('\n')
		check(t, err)
		if url, ok := strings.CutPrefix(strings.TrimSpace(line), "app: listening on "); ok {
			a.url = url
		} else if url, ok := strings.CutPrefix(strings.TrimSpace(line), "gaprof agent: listening on "); ok {
			a.agentURL = url
		} else {
			a.said += line
		}
	}
	return a
}

// start launches the app with its agent, and dials that.
func start(t testing.TB) *app {
	t.Helper()
	a := launch(t, "GAPROF_AGENT=127.0.0.1:0")
	a.client = dial(t, "", a.agentURL)
	return a
}

func dial(t testing.TB, token string, urls ...string) *source.Client {
	t.Helper()
	client, err := source.Dial(t.Context(), urls, token)
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

// send requests target, tagged unless id is 0, and returns the response's body.
func (a *app) send(target string, id uint64) (string, error) {
	req, err := http.NewRequest(http.MethodPost, a.url+target, nil)
	if err != nil {
		return "", err
	}
	if id != 0 {
		req.Header.Set(a.client.Tag(id))
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func (a *app) get(target string, id uint64) string {
	a.t.Helper()
	body, err := a.send(target, id)
	check(a.t, err)
	return body
}

func (a *app) collect(id uint64) *traces.Evidence {
	a.t.Helper()
	found, err := a.client.Collect(a.t.Context(), []uint64{id})
	check(a.t, err)
	return found[0]
}

// finished polls until the request is no longer running.
func (a *app) finished(id uint64) *traces.Evidence {
	a.t.Helper()
	return a.poll(id, func(seen *traces.Evidence) bool { return seen == nil || !seen.Running })
}

func (a *app) poll(id uint64, until func(*traces.Evidence) bool) *traces.Evidence {
	a.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; {
		if seen := a.collect(id); until(seen) {
			return seen
		}
	}
	a.t.Fatal("the trace never reached the expected state")
	return nil
}

func (a *app) trace(target string) *traces.Trace {
	a.t.Helper()
	if seen := a.evidence(target); seen != nil {
		return seen.Trace
	}
	return nil
}

func (a *app) evidence(target string) *traces.Evidence {
	a.t.Helper()
	id := rand.Uint64() | 1
	a.get(target, id)
	return a.finished(id)
}

// outline lists the nodes below the router, indented by depth, with their counts.
func outline(trace *traces.Trace) string {
	var lines []string
	var walk func(parent int32, indent string)
	walk = func(parent int32, indent string) {
		for i, n := range trace.Nodes {
			if n.Parent == parent {
				name := strings.TrimPrefix(n.Method.Name, "main.")
				lines = append(lines, fmt.Sprintf("%s%s %d/%d/%d", indent, name, n.Calls, n.Recursions, n.Loops))
				walk(int32(i), indent+" ")
			}
		}
	}
	walk(1, "")
	return strings.Join(lines, "\n")
}

// nodeOf returns the index of the first node of the named method.
func nodeOf(t testing.TB, trace *traces.Trace, name string) int {
	t.Helper()
	for i, n := range trace.Nodes {
		if n.Method.Name == name {
			return i
		}
	}
	t.Fatalf("no %s in\n%s", name, outline(trace))
	return -1
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}
