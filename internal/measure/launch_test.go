//go:build unix

package measure

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/workload"
)

// TestServeAsApp is no test: the others start it as their app. It answers with its setting, and ends at /quit.
func TestServeAsApp(t *testing.T) {
	if flag.NArg() != 2 {
		t.Skip("runs only as another test's app")
	}
	t.Fatal(http.ListenAndServe(flag.Arg(0), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/quit" {
			fmt.Println("quitting")
			os.Exit(4)
		}
		fmt.Fprint(w, flag.Arg(1))
	})))
}

// startable returns a lab whose campaign has the text, with APP for a command that serves as a child of the shell.
func startable(t *testing.T, text string) (l *Lab, warnings *[]string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	app, _ := filepath.Abs(os.Args[0])
	text = strings.ReplaceAll(text, "APP", fmt.Sprintf("true && '%s' -test.run=TestServeAsApp %s", app, listener.Addr()))
	warnings = new([]string)
	c := parse(t, t.TempDir(), "http://"+listener.Addr().String(), "requests: [{get: /}, {get: /quit}]\n"+text)
	if l, err = New(c, func(warning string) { *warnings = append(*warnings, warning) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l, warnings
}

func wantResponse(t *testing.T, l *Lab, after error, want string) {
	t.Helper()
	if after != nil {
		t.Fatal(after)
	}
	if _, replies, err := l.Inspect(t.Context(), workload.Sequence{{}}); err != nil || string(replies[0].Response.Body) != want {
		t.Fatalf("got %q, %v; want %q", replies[0].Response.Body, err, want)
	}
}

func TestStartsRestartsAndStops(t *testing.T) {
	l, warnings := startable(t, "start: APP {mode}; true\noptions: {mode: [first, 'a; b']}")
	wantResponse(t, l, l.Start(t.Context(), true), "first")
	wantResponse(t, l, l.Configure(t.Context(), []int{1}), "a; b")
	l.Close()
	if l.reach(t.Context()) == nil || len(*warnings) > 0 {
		t.Errorf("the shell's child outlived the lab, or it warned: %q", *warnings)
	}
}

func TestAnAppThatDiedGivesItsOutputAndAResetStartsIt(t *testing.T) {
	l, warnings := startable(t, "start: APP x\nreset: 'true'")
	wantResponse(t, l, l.Start(t.Context(), false), "x")
	quit := func() {
		_, _ = l.Repeat(t.Context(), workload.Sequence{{Endpoint: 1}})
		for i := 0; i < 3000 && !l.hasDied(); i++ {
			time.Sleep(launchPoll)
		}
	}
	quit()
	wantResponse(t, l, l.Reset(t.Context()), "x")
	quit()
	l.Close()
	if !strings.HasSuffix(strings.Join(*warnings, ""), "Its last output:\nquitting") {
		t.Errorf("warnings: %q", *warnings)
	}
}

func TestAFailedStartGivesTheLastOutput(t *testing.T) {
	t.Setenv("DB_PASSWORD", "hunter22")
	l, _ := startable(t, "start: seq 5000; echo wrong ${DB_PASSWORD} >&2; exit 7")
	err := l.Start(t.Context(), false)
	if text := fmt.Sprint(err); !strings.Contains(text, "exit status 7") || !strings.HasSuffix(text, "5000\nwrong ${DB_PASSWORD}") || strings.Contains(text, "\n4000\n") {
		t.Errorf("got %v", err)
	}
}

func TestATakenPortIsRefused(t *testing.T) {
	b := newBed(t, "start: touch started\nrequests: [{get: /}]", func(http.ResponseWriter, *http.Request) {})
	if err := b.Start(t.Context(), false); !strings.Contains(fmt.Sprint(err), "before gaprof has started the app") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsAStartingApp(t *testing.T) {
	l, _ := startable(t, "start: sleep 600 & wait")
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	// The check for leaked goroutines sees it if the sleeper keeps the output open.
	if err := l.Start(ctx, false); err == nil || l.app.process != nil {
		t.Errorf("got %v, and process %v", err, l.app.process)
	}
}
