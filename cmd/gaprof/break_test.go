package main

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
)

const endless = "budget: {requests: 50000, time: 2m}\nrequests: [{get: /items, query: {a: 1..1000000, b: 1..1000000}}]\n"

func answerAtOnce(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fine") }

// intact returns the latest run of a database, all of whose generations must open.
func intact(t *testing.T, address, id string) *result.Run {
	t.Helper()
	db, err := store.Open(t.Context(), address, false)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	run, _, err := db.Run(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	stored := 0
	if err := db.Generations(t.Context(), run.ID, func(*store.Generation) error { stored++; return nil }); err != nil || stored != run.Generations || stored == 0 {
		t.Fatalf("%d of %d generations open: %v", stored, run.Generations, err)
	}
	return run
}

// asProcess returns a command line that runs as a process of its own, after some shell commands.
func asProcess(ctx context.Context, before string, args ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, "sh", append([]string{"-c", before + `exec "$0" "$@"`, os.Args[0]}, args...)...)
	process.Env = append(os.Environ(), asCommand+"=1")
	return process
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("needs ulimit")
	}
	file, db := campaignFile(t, mockApp(t, answerAtOnce).URL, endless)
	process := asProcess(t.Context(), "ulimit -f 1500; ", "run", file, "--db", db)
	output, _ := process.CombinedOutput()
	(printed{stdout: string(output)}).has(t, "cannot write to the database", "--resume")
	if process.ProcessState.ExitCode() != exitUnsure {
		t.Fatalf("%v\n%s", process.ProcessState, output)
	}
	stopped := intact(t, db, "")
	gaprof(t, 0, "run", "--resume", stopped.ID, "--db", db, "--requests", strconv.Itoa(stopped.Requests.Sent+300))
	if run := intact(t, db, ""); run.Generations <= stopped.Generations || run.Status != result.Done {
		t.Errorf("got %+v", run.Summary)
	}
}

func TestTwoProcessesShareAFile(t *testing.T) {
	t.Parallel()
	file, db := campaignFile(t, mockApp(t, answerAtOnce).URL, endless)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			if output, err := asProcess(t.Context(), "", "run", file, "--db", db, "--requests", "3000").CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	both.Wait()
	runs := document[map[string][]result.Listed](t, gaprof(t, 0, "runs", "--db", db, "--json"))["runs"]
	if len(runs) != 2 || intact(t, db, runs[0].ID).Status != result.Done || intact(t, db, runs[1].ID).Status != result.Done {
		t.Errorf("got %+v", runs)
	}
}

// relay passes connections on to an address, until ctx ends and cuts them all.
func relay(ctx context.Context, t *testing.T, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			out, err := net.Dial("tcp", to)
			if err != nil {
				in.Close()
				continue
			}
			context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() })
			go io.Copy(in, out) //nolint:errcheck // ends with the connection
			go io.Copy(out, in) //nolint:errcheck // the same
		}
	}()
	return listener.Addr().String()
}

func TestPostgresThatDies(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	through, err := url.Parse(db)
	if err != nil {
		t.Fatal(err)
	}
	alive, kill := context.WithCancel(t.Context())
	defer kill()
	through.Host = relay(alive, t, through.Host)
	var seen atomic.Int32
	file, _ := campaignFile(t, mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		answerAtOnce(w, r)
		if seen.Add(1) == 1000 {
			kill()
		}
	}).URL, endless)
	gaprof(t, 3, "run", file, "--db", through.String()).has(t, "cannot write to the database", "--resume")
	intact(t, db, "")
}

func TestAppThatAnswersGarbage(t *testing.T) {
	t.Parallel()
	var seen atomic.Uint64
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		n := seen.Add(1)
		if n < 400 {
			answerAtOnce(w, r)
			return
		}
		noise := make([]byte, 3000)
		_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(noise)
		starts := []string{"", "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"}
		connection, _, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		_, _ = connection.Write(append([]byte(starts[n%4]), noise...))
	})
	file, db := campaignFile(t, app.URL, "settle: 1s\n"+endless)
	p := gaprof(t, 3, "run", file, "--db", db).has(t, "has been failing", "GET /items")
	if bytes.ContainsFunc([]byte(p.stdout+p.stderr), func(r rune) bool { return r < ' ' && r != '\n' }) || len(p.stderr) > 5000 {
		t.Errorf("the garbage reached the terminal: %q", p.stderr)
	}
	intact(t, db, "")
}

func TestAppThatTurnsIntoAMaintenancePage(t *testing.T) {
	t.Parallel()
	var seen atomic.Uint64
	app := mockApp(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, map[bool]string{true: `{"items": [1]}`, false: "<h1>Back soon</h1>"}[seen.Add(1) < 400])
	})
	file, db := campaignFile(t, app.URL, strings.Replace(endless, "get: /items,", `get: /items, expect: "$.items[0]",`, 1))
	gaprof(t, 3, "run", file, "--db", db).has(t, "used to answer usefully", "--resume")
	intact(t, db, "")
}

func TestAgentThatAnswersGarbage(t *testing.T) {
	shop, _ := apptest.Shop(t)
	side, _ := url.Parse(shop.Env["AGENT"])
	for want, spoil := range map[string]func(body []byte) io.Reader{
		"garbled":     func(body []byte) io.Reader { return bytes.NewReader(body[:len(body)-1]) },
		"larger than": func([]byte) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), 200<<20) },
	} {
		var calls atomic.Int32
		proxy := httputil.NewSingleHostReverseProxy(side)
		proxy.ModifyResponse = func(r *http.Response) error {
			if r.Request.URL.Path != wire.PathCollect || calls.Add(1) < 3 {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Body, r.ContentLength = io.NopCloser(spoil(body)), -1
			r.Header.Del("Content-Length")
			return err
		}
		file, db := campaignFile(t, shop.Env["TARGET"], "budget: {requests: 300}\ntraces: {agent: "+mockApp(t, proxy.ServeHTTP).URL+"}\nrequests: [{get: /categories}]")
		gaprof(t, 0, "run", file, "--db", db).has(t, want, "went on as a black box")
		intact(t, db, "")
	}
}
