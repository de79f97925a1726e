package bench

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/bench/ratio"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/process"
	source "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/testbed"
)

const (
	example   = "../../examples/pocketbase"
	password  = "bench-reader"
	cheapList = "/api/collections/posts/records"
	// sequence is how many requests' traces are fetched together, as in a search.
	sequence = 40
)

func TestMain(m *testing.M) {
	agent.RunHook()
	os.Exit(m.Run())
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func goCommand(b *testing.B, args ...string) {
	command := exec.Command("go", args...)
	command.Dir, command.Env = example, append(os.Environ(), "PB_PASSWORD="+password)
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
}

// blog is a running PocketBase.
type blog struct{ target, agent, token string }

// serve starts a program on its own copy of the data, and logs in.
func serve(b *testing.B, program, data string, withAgent bool) blog {
	dir, address, side := b.TempDir(), must(testbed.FreeAddress())(b), must(testbed.FreeAddress())(b)
	must(0, os.CopyFS(dir, os.DirFS(data)))(b)
	command := exec.Command(program, "serve", "--dev=false", "--http", address, "--dir", dir)
	if withAgent {
		command.Env = append(os.Environ(), "GAPROF_AGENT="+side)
	}
	must(0, command.Start())(b)
	b.Cleanup(func() { process.Kill(command) })
	for range 100 {
		time.Sleep(100 * time.Millisecond)
		response, err := http.Post("http://"+address+"/api/collections/users/auth-with-password", "application/json",
			strings.NewReader(`{"identity": "u0@example.test", "password": "`+password+`"}`))
		if err == nil {
			defer response.Body.Close()
			var login struct{ Token string }
			must(0, json.NewDecoder(response.Body).Decode(&login))(b)
			return blog{"http://" + address, "http://" + side, login.Token}
		}
	}
	b.Fatal("PocketBase did not start")
	return blog{}
}

// list times two sequences of the cheap list. With a client, each request is traced, and the traces are fetched.
func (app blog) list(b *testing.B, client *source.Client) func() time.Duration {
	id := uint64(0)
	return func() time.Duration {
		started := time.Now()
		for range 2 {
			var ids []uint64
			for range sequence {
				request := must(http.NewRequest(http.MethodGet, app.target+cheapList, nil))(b)
				request.Header.Set("Authorization", app.token)
				id++
				if client != nil {
					request.Header.Set(client.Tag(id))
					ids = append(ids, id)
				}
				response, err := http.DefaultClient.Do(request)
				must(0, err)(b)
				if size, _ := io.Copy(io.Discard, response.Body); response.Body.Close() != nil || size < 10_000 {
					b.Fatalf("%s, %d bytes", response.Status, size)
				}
			}
			if client != nil && must(client.Collect(b.Context(), ids))(b)[0] == nil {
				b.Fatal("no trace came")
			}
		}
		return time.Since(started)
	}
}

// run returns the time for each request of a whole stored run on cheap inputs.
func (app blog) run(b *testing.B, traces string) func() time.Duration {
	db := must(store.Open(b.Context(), filepath.Join(b.TempDir(), "runs.db"), true))(b)
	b.Cleanup(db.Close)
	yaml := "target: ${TARGET}\n" + traces + "budget: {requests: 150}\nthreshold: {ms: 100}\nheaders: {Authorization: '${TOKEN}'}\n" +
		"requests: [{get: " + cheapList + ", query: {perPage: 20..40, page: 1..5}, expect: '$.items[0]'}]"
	c := must(campaign.Parse("cheap.yaml", []byte(yaml), campaign.Options{Env: map[string]string{"TARGET": app.target, "AGENT": app.agent, "TOKEN": app.token}}))(b)
	return func() time.Duration {
		started := time.Now()
		run := must(engine.Run(b.Context(), c, engine.Options{Store: db, Seed: 1}))(b)
		return time.Since(started) / time.Duration(run.Requests.Sent)
	}
}

func BenchmarkPocketBase(b *testing.B) {
	dir := b.TempDir()
	plainProgram, agentProgram, data := filepath.Join(dir, "plain"), filepath.Join(dir, "agent"), filepath.Join(dir, "data")
	goCommand(b, "run", "./seed", data)
	goCommand(b, "build", "-o", plainProgram, ".")
	must(0, agent.Build(b.Context(), agent.BuildOptions{Dir: example, Args: []string{"-o", agentProgram, "."}, Stderr: os.Stderr}))(b)
	plain, idle, traced := serve(b, plainProgram, data, false), serve(b, agentProgram, data, false), serve(b, agentProgram, data, true)
	client := must(source.Dial(b.Context(), []string{traced.agent}, ""))(b)
	defer client.Close()

	b.Run("off", func(b *testing.B) { ratio.Report(b, "off", plain.list(b, nil), idle.list(b, nil)) })
	for _, mode := range []source.Mode{source.Counts, source.Times} {
		must(0, client.SetMode(b.Context(), mode))(b)
		b.Run(string(mode), func(b *testing.B) { ratio.Report(b, string(mode), plain.list(b, nil), traced.list(b, client)) })
	}
	b.Run("run", func(b *testing.B) {
		ratio.Report(b, "traced-run", plain.run(b, ""), traced.run(b, "traces: {agent: '${AGENT}'}\n"))
	})
}
