//go:build unix

package hooks

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/process"
	client "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

// outcome runs a command to its end.
func outcome(t *testing.T, command *exec.Cmd) (stdout, stderr string, code int) {
	t.Helper()
	var out, said bytes.Buffer
	command.Stdout, command.Stderr = &out, &said
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return out.String(), said.String(), command.ProcessState.ExitCode()
}

func TestStreamsAndExitCodesPassThrough(t *testing.T) {
	for _, address := range []string{"", "127.0.0.1:0"} {
		command := execCommand(t, "cat; echo complaint >&2; exit 7", "GAPROF_AGENT="+address)
		command.Stdin = strings.NewReader("input")
		if stdout, stderr, code := outcome(t, command); stdout != "input" || stderr != "complaint\n" || code != 7 {
			t.Errorf("got %q, %q, %d", stdout, stderr, code)
		}
	}
	if _, _, code := outcome(t, execCommand(t, "kill -TERM $$")); code != 143 {
		t.Errorf("a terminated command gave %d", code)
	}
	for program, want := range map[string]int{"no-such-program": 127, "./no-such-file": 127, "./hooks.go": 126} {
		var stderr strings.Builder
		if code := Run([]string{program}, io.Discard, &stderr); code != want || !strings.Contains(stderr.String(), program) {
			t.Errorf("%s gave %d and %q", program, code, stderr.String())
		}
	}
}

func TestWithoutAnAddressTheEnvironmentIsUntouched(t *testing.T) {
	if stdout, _, _ := outcome(t, execCommand(t, `echo "$RUBYOPT$GAPROF_HOOK_SOCKET"`, "GAPROF_AGENT=", "RUBYOPT=-w")); stdout != "-w\n" {
		t.Errorf("got %q", stdout)
	}
}

// launch starts a command that prints "ready" and its process id, and returns that.
func launch(t *testing.T, command *exec.Cmd) (pid int, log func() string) {
	log = logTo(t, command)
	must(t, command.Start())
	t.Cleanup(func() { process.Kill(command) })
	await(t, "the command to start", log, func() bool { return strings.Contains(log(), "ready ") })
	_, rest, _ := strings.Cut(log(), "ready ")
	pid, err := strconv.Atoi(strings.Fields(rest)[0])
	must(t, err)
	return pid, log
}

func TestSignalsPassThrough(t *testing.T) {
	command := execCommand(t, `for s in USR1 USR2 QUIT WINCH; do trap "echo $s" $s; done; trap 'exit 5' TERM; echo ready $$; for i in $(seq 2000); do sleep 0.05; done`)
	_, log := launch(t, command)
	for name, s := range map[string]syscall.Signal{"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2, "QUIT": syscall.SIGQUIT, "WINCH": syscall.SIGWINCH} {
		must(t, command.Process.Signal(s))
		await(t, name, log, func() bool { return strings.Count(log(), name) == 1 })
	}
	must(t, command.Process.Signal(syscall.SIGTERM))
	if err := command.Wait(); command.ProcessState.ExitCode() != 5 {
		t.Errorf("got %v", err)
	}
}

func TestTheCommandEndsWhenExecIsKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a process of its parent's death")
	}
	command := execCommand(t, "echo ready $$; exec sleep 300")
	pid, log := launch(t, command)
	must(t, command.Process.Kill())
	await(t, "the command to end", log, func() bool {
		status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err != nil || strings.Contains(string(status), ") Z ")
	})
}

func TestACommandThatIsNoWebAppIsOnlyRun(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sitecustomize.py"), []byte("print('theirs', end=' ')"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "theirs.rb"), []byte("print 'theirs '"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "theirs.js"), []byte("process.stdout.write('theirs ')"), 0o600))
	for program, arguments := range map[string]string{
		"python3": `-W error -c 'import sqlite3, http.client; print(sqlite3.connect(":memory:").execute("SELECT 1").fetchone()[0])'`,
		"ruby":    `-w -e 'before = $LOADED_FEATURES.grep(/socket|json/); require "net/http"; puts before.size + 1'`,
		"node":    `-e 'console.log(1)'`,
	} {
		need.Program(t, program)
		command := execCommand(t, program+" "+arguments, "GAPROF_AGENT="+taken.Addr().String(), "HOME="+os.Getenv("HOME"),
			"PYTHONPATH="+dir, "RUBYOPT=-r"+dir+"/theirs.rb", "NODE_OPTIONS=--require "+dir+"/theirs.js")
		if stdout, stderr, code := outcome(t, command); stdout != "theirs 1\n" || stderr != "" || code != 0 {
			t.Errorf("%s gave %q, %q, %d", program, stdout, stderr, code)
		}
	}
}

const tinyServer = `exec node -e 'require("http").createServer().listen(0, "127.0.0.1", () => setTimeout(() => console.log("ready", process.pid), 200))'`

func TestTheSidePortIsGuarded(t *testing.T) {
	need.Program(t, "node")
	_, log := launch(t, execCommand(t, tinyServer, "GAPROF_AGENT_TOKEN=right"))
	await(t, "the side port", log, func() bool { return listening.MatchString(log()) })
	address := listening.FindStringSubmatch(log())[1]
	if _, err := client.Dial(t.Context(), []string{address}, "wrong"); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("a wrong token gave %v", err)
	}
	for origin, want := range map[string]int{"": http.StatusOK, "http://page.test": http.StatusForbidden} {
		call, err := http.NewRequest(http.MethodPost, address+wire.PathStatus, nil)
		must(t, err)
		call.Header = http.Header{wire.VersionHeader: {wire.Version}, "Authorization": {"Bearer right"}, "Origin": {origin}}
		reply, err := http.DefaultClient.Do(call)
		must(t, err)
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("the origin %q gave %s", origin, reply.Status)
		}
	}
}

func TestTheAppRunsWhenTheSidePortCannotOpen(t *testing.T) {
	need.Program(t, "node")
	_, log := launch(t, execCommand(t, tinyServer, "GAPROF_AGENT=0.0.0.0:0"))
	await(t, "the refusal", log, func() bool { return strings.Contains(log(), "needs GAPROF_AGENT_TOKEN") })
}

func TestTheAppOutlivesAClosedLog(t *testing.T) {
	need.Program(t, "node")
	command := execCommand(t, `node -e 'const server = require("http").createServer().listen(0, "127.0.0.1", () => setTimeout(() => server.close(), 500))'`)
	closed, log, err := os.Pipe()
	must(t, err)
	closed.Close()
	defer log.Close()
	command.Stderr = log
	must(t, command.Run())
}

func TestAMissingSamplerIsExplained(t *testing.T) {
	s := pythonApp(t, "flask --app flask_app run --port $PORT")
	// Only gaprof exec has the short PATH.
	s.line = "PATH=" + strconv.Quote(os.Getenv("PATH")) + " HOME=" + os.Getenv("HOME") + " " + s.line
	tools := t.TempDir()
	must(t, os.Symlink("/bin/sh", filepath.Join(tools, "sh")))
	a := serve(t, s, sqlite(t), "PATH="+tools)
	a.expectLoops(t, "jinja")
	about, err := a.agent.App(t.Context())
	if about.Sampler != "" {
		t.Skip("py-spy is installed beside Python")
	}
	if err != nil || !strings.Contains(about.NoSampler, "pip install py-spy") {
		t.Errorf("got %+v, %v", about, err)
	}
}

func TestHooksAreInstalledOnlyInAFolderOfOurOwn(t *testing.T) {
	parent, err := os.MkdirTemp("/tmp", "")
	must(t, err)
	defer os.RemoveAll(parent)
	t.Setenv("TMPDIR", parent)
	defer syscall.Umask(syscall.Umask(0o077))
	first, err := install()
	must(t, err)
	for _, name := range []string{"", "python/gaprof_hook", "python/gaprof_hook/__init__.py"} {
		if info, err := os.Stat(filepath.Join(first, name)); err != nil || info.Mode()&0o004 == 0 {
			t.Errorf("a worker of another user cannot read %q: %v", name, err)
		}
	}
	if again, err := install(); again != first || err != nil {
		t.Errorf("a second start used %s, %v", again, err)
	}
	must(t, os.Chmod(first, 0o777))
	if second, err := install(); second == first || err != nil {
		t.Errorf("a folder that others can write to gave %s, %v", second, err)
	}
	t.Setenv("TMPDIR", parent+"/with a space")
	must(t, os.Mkdir(parent+"/with a space", 0o700))
	if third, err := install(); strings.Contains(third, " ") || err != nil {
		t.Errorf("got %s, %v", third, err)
	}
}
