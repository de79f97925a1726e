package jvm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

const app = "com.example.shop.App"

// command compiles testdata/App.java, and returns what starts it.
func command(t testing.TB, options ...string) *exec.Cmd {
	classes := t.TempDir()
	tool(t, "javac", "--release", "8", "-d", classes, "testdata/App.java")
	return exec.Command(need.Program(t, "java"), append(options, "-XX:+UseG1GC", "-cp", classes, app)...)
}

func dial(t testing.TB, c source.Config) source.Sampler {
	t.Helper()
	c.Warn = func(warning string) { t.Log(warning) }
	s, err := Dial(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func refused(t *testing.T, c source.Config, isInput bool, want string) {
	t.Helper()
	if _, err := Dial(t.Context(), c); err == nil || fault.IsInput(err) != isInput || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q with fault.IsInput %v", err, want, isInput)
	}
}

func awaitNoSampler(t *testing.T, a live.App) {
	t.Helper()
	for tries := 0; strings.Contains(a.Get(t, "/threads"), "gaprof-sampler"); tries++ {
		if tries == 1000 {
			t.Fatal("the sampler outlives its client")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAttach(t *testing.T) {
	t.Parallel()
	a := live.Start(t, command(t))
	a.Get(t, "/handoff")
	s := dial(t, source.Config{PID: a.PID})
	if m := a.Expect(t, s, "/spin?n=300", app+".spin", false); m.File != "com/example/shop/App.java" || m.Line == 0 {
		t.Errorf("spin is at %s:%d", m.File, m.Line)
	}
	if m := a.Expect(t, s, "/nap?n=300", app+".nap", true); m.Looped != "abs bitCount sleep" {
		t.Errorf("nap repeats %q", m.Looped)
	}
	a.Expect(t, s, "/handoff?n=300", app+".spin", false)
	if !strings.Contains(a.Get(t, "/threads"), "gaprof-sampler") || s.About().Window != 0 {
		t.Error("no sampler watches each request")
	}
	// A gaprof that is killed closes its connection within a window.
	must(0, s.Begin(t.Context(), 1))
	must(0, s.Close())
	awaitNoSampler(t, a)

	s = dial(t, source.Config{PID: a.PID, Frames: source.Frames{Library: []string{"App.nap"}}})
	if m := a.Expect(t, s, "/nap?n=300", app+".handle", true); m.Library {
		t.Error("traces.library took the caller too")
	}
	a.Kill()
	if s.Begin(t.Context(), 1) == nil || s.End(t.Context(), 1) == nil {
		t.Error("a dead JVM was sampled")
	}
}

func withSidePort(t *testing.T, address, token string) live.App {
	jar := filepath.Join(t.TempDir(), "gaprof.jar")
	must(0, os.WriteFile(jar, Jar, 0o600))
	java := command(t, "-javaagent:"+jar+"="+address)
	java.Env = append(os.Environ(), "GAPROF_AGENT_TOKEN="+token)
	return live.Start(t, java)
}

func TestSidePort(t *testing.T) {
	t.Parallel()
	address := must(testbed.FreeAddress())
	a := withSidePort(t, address, "secret")
	refused(t, source.Config{Address: "http://" + address, Token: "guess"}, false, "wrong or missing token")
	refused(t, source.Config{Address: a.URL}, true, "not gaprof's sampler")
	resp, err := http.Get("http://" + address)
	must(0, err)
	if resp.Body.Close() != nil || resp.StatusCode != http.StatusUpgradeRequired {
		t.Errorf("a plain request got %s", resp.Status)
	}
	c := source.Config{Address: "http://" + address, Token: "secret"}
	first, second := dial(t, c), dial(t, c)
	a.Expect(t, first, "/nap?n=300", app+".nap", true)
	a.Expect(t, second, "/spin?n=300", app+".spin", false)
	_, _ = first.Close(), second.Close()
	awaitNoSampler(t, a)
}

func TestOpenPortNeedsAToken(t *testing.T) {
	t.Parallel()
	address := must(testbed.FreeAddress())
	a := withSidePort(t, strings.TrimPrefix(address, "127.0.0.1"), "")
	a.Get(t, "/nap")
	refused(t, source.Config{Address: "http://" + address}, false, "-javaagent:")
}

func TestOtherProtocolIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Upgrade", "gaprof-jvm/0")
		w.WriteHeader(http.StatusUpgradeRequired)
	}))
	defer server.Close()
	refused(t, source.Config{Address: server.URL}, false, "restart the app")
}

func TestVirtualThreads(t *testing.T) {
	t.Parallel()
	java := command(t)
	java.Path = os.Getenv("GAPROF_TEST_JAVA21")
	if java.Path == "" {
		need.Missing(t, "needs GAPROF_TEST_JAVA21, the path of a java with virtual threads")
	}
	java.Args[0], java.Args = java.Path, append(java.Args, "virtual")
	a := live.Start(t, java)
	s := dial(t, source.Config{PID: a.PID})
	a.Watch(t, s, "/spin?n=50")
	if s.About().Window == 0 {
		t.Error("the first virtual thread went unnoticed")
	}
	a.Expect(t, s, "/spin?n=500", app+".spin", false)
	a.Expect(t, s, "/nap?n=300", app+".nap", true)
	must(0, s.Begin(t.Context(), 1))
	must(0, s.Close())
	awaitNoSampler(t, a)
	if recordings := string(must(exec.Command("jcmd", strconv.Itoa(a.PID), "JFR.check").Output())); !strings.Contains(recordings, "No available recordings") {
		t.Errorf("a recording outlives its client: %s", recordings)
	}
}

func TestWrongProcessGetsNoSignal(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a process has loaded, and which signals it catches")
	}
	refused(t, source.Config{PID: 1 << 30}, true, "no process")
	// A start script, whose child would die of SIGQUIT as it would itself.
	java := command(t, "-Xrs")
	script := live.Start(t, exec.Command("sh", append([]string{"-c", `"$@"; :`, "sh"}, java.Args...)...))
	child := must(must(process.NewProcess(int32(script.PID))).Children())[0]
	defer child.Kill() //nolint:errcheck // the test has failed if it is gone
	refused(t, source.Config{PID: script.PID}, true, "is not a JVM; its child is: write `jvm: "+strconv.Itoa(int(child.Pid)))
	refused(t, source.Config{PID: int(child.Pid)}, false, "-Xrs")
	for thread := range must(child.Threads()) {
		if thread != child.Pid {
			refused(t, source.Config{PID: int(thread)}, true, "is a thread")
		}
	}
	script.Get(t, "/nap")
}

func BenchmarkOverhead(b *testing.B) {
	a := live.Start(b, command(b))
	a.Overhead(b, dial(b, source.Config{PID: a.PID}), "/spin?n=50")
}
