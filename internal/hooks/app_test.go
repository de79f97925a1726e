//go:build unix

package hooks

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	client "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
)

// With this variable, the test binary is `gaprof exec`.
const asExec = "GAPROF_TEST_EXEC"

func TestMain(m *testing.M) {
	if os.Getenv(asExec) != "" {
		os.Exit(Run(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await gives a busy machine minutes.
func await(t testing.TB, what string, log func() string, isDone func() bool) {
	t.Helper()
	for start := time.Now(); !isDone(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("waited in vain for %s\n%s", what, log())
		}
	}
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// logTo sends a command's outputs to a file, since with a pipe, waiting for it would wait for its children too.
func logTo(t testing.TB, command *exec.Cmd) (read func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	command.Stdout, command.Stderr = file, file
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

// execCommand returns `gaprof exec` for a shell's command line, with a side port on any free port.
func execCommand(t testing.TB, line string, environ ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	command := exec.Command(self, "sh", "-c", line)
	command.Env = append(append(os.Environ(), asExec+"=1", "GAPROF_AGENT=127.0.0.1:0", "GAPROF_AGENT_TOKEN=", "HOME=/nonexistent"), environ...)
	return command
}

// subject is a folder of testdata, and the command that serves it on $PORT.
type subject struct {
	dir, line string
	environ   []string
}

func copyOf(t testing.TB, name, to string) string {
	must(t, os.CopyFS(to, os.DirFS(filepath.Join("testdata", name))))
	return to
}

func rails(t testing.TB, options string) subject {
	need.Program(t, "bundle")
	if err := exec.Command("ruby", "-e", "%w[railties activerecord puma pg sqlite3 mysql2].each { gem _1 }").Run(); err != nil {
		need.Missing(t, "needs the gems in testdata/rails/Gemfile")
	}
	line := `DATABASE_URL=$(echo $DATABASE_URL | sed s/^mysql/mysql2/\;s/^sqlite/sqlite3/) bundle exec puma -b tcp://127.0.0.1:$PORT ` + options
	return subject{copyOf(t, "rails", t.TempDir()), line, []string{"RAILS_ENV=production", "BUNDLE_USER_HOME=" + t.TempDir()}}
}

// pythonApp prefers the Python on the PATH, but Debian's packages are for its own.
func pythonApp(t testing.TB, arguments string) subject {
	const modules = "gunicorn uvicorn django rest_framework flask fastapi sqlalchemy psycopg psycopg2 asyncpg pymysql httpx"
	for _, program := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(program, "-c", "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1].split())))", modules).Run() == nil {
			return subject{dir: copyOf(t, "python", t.TempDir()), line: program + " -m " + arguments}
		}
	}
	need.Missing(t, "needs a Python with "+modules)
	return subject{}
}

func django(t testing.TB, options string) subject {
	return pythonApp(t, "gunicorn -b 127.0.0.1:$PORT library.wsgi "+options)
}

func nodeApp(t testing.TB, line string) subject {
	need.Program(t, "npm")
	if _, err := os.Stat("testdata/node/node_modules/better-sqlite3/build"); err != nil {
		need.Missing(t, "needs `npm install` in testdata/node")
	}
	dir, err := filepath.Abs("testdata/node")
	must(t, err)
	return subject{dir, line, []string{"npm_config_cache=" + t.TempDir(), "npm_config_update_notifier=false"}}
}

// app is a subject that is running.
type app struct {
	subject
	database
	url   string
	log   func() string
	agent *client.Client
}

var listening = regexp.MustCompile(`gaprof agent: listening on (\S+)`)

// serve starts a subject under `gaprof exec`. With an empty GAPROF_AGENT in environ, it has no hook and no agent.
func serve(t testing.TB, s subject, d database, environ ...string) *app {
	port := freePort(t)
	command := execCommand(t, s.line, append(append(s.environ, "PORT="+port, "DATABASE_URL="+d.url, "PGSSLMODE=disable", "PGGSSENCMODE=disable"), environ...)...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Setpgid: true}
	a := &app{subject: s, database: d, url: "http://127.0.0.1:" + port, log: logTo(t, command)}
	must(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_, _ = command.Process.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		<-ended
	})
	await(t, "the app to start", a.log, func() bool {
		select {
		case <-ended:
			t.Fatalf("the app has ended\n%s", a.log())
		default:
		}
		_, err := a.get("/header", 0)
		return err == nil
	})
	if match := listening.FindStringSubmatch(a.log()); match != nil {
		var err error
		a.agent, err = client.Dial(t.Context(), match[1:], "")
		must(t, err)
		t.Cleanup(func() { a.agent.Close() })
	}
	return a
}

// get sends a request, which is tagged unless id is 0.
func (a *app) get(path string, id uint64) (string, error) {
	request, err := http.NewRequest(http.MethodGet, a.url+path, nil)
	if err != nil {
		return "", err
	}
	if id != 0 {
		request.Header.Set(a.agent.Tag(id))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s\n%s", path, response.Status, a.log())
	}
	return string(body), err
}

// collect waits until the request has ended.
func (a *app) collect(t testing.TB, id uint64) (seen *traces.Evidence) {
	t.Helper()
	await(t, "the request to end", a.log, func() bool {
		found, err := a.agent.Collect(t.Context(), []uint64{id})
		must(t, err)
		seen = found[0]
		return seen == nil || !seen.Running
	})
	return seen
}

// trace returns the evidence of a request, and its response.
func (a *app) trace(t testing.TB, path string) (*traces.Evidence, string) {
	t.Helper()
	id := rand.Uint64() | 1
	body, err := a.get(path, id)
	must(t, err)
	seen := a.collect(t, id)
	if seen == nil {
		t.Fatalf("%s has no evidence\n%s", path, a.log())
	}
	return seen, body
}

// at sums the statements or calls whose innermost frame is a line that ends in the comment "site: name".
func (a *app) at(t testing.TB, name string, all []traces.Statement) (sum traces.Statement) {
	t.Helper()
	marked := map[string]int{}
	mark := regexp.MustCompile(`site: ` + name + `( |$)`)
	must(t, filepath.WalkDir(a.dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" && entry.IsDir() {
			return fs.SkipDir
		}
		text, _ := os.ReadFile(file)
		for i, line := range strings.Split(string(text), "\n") {
			if mark.MatchString(line) {
				marked[filepath.Base(file)] = i + 1
			}
		}
		return err
	}))
	for _, s := range all {
		isThere := len(s.Callers) > 0 && marked[filepath.Base(s.Callers[0].Method.File)] == s.Callers[0].Line
		if isThere && s.Text != "BEGIN" && !strings.Contains(s.Text, `"books"`) && !strings.Contains(s.Text, "`books`") {
			s.Calls, s.Cached, s.Rows, s.Time = s.Calls+sum.Calls, s.Cached+sum.Cached, s.Rows+sum.Rows, s.Time+sum.Time
			sum = s
		}
	}
	if sum.Text == "" {
		t.Fatalf("nothing ran at %s, which is %v, in\n%s\n%s", name, marked, outline(all), a.log())
	}
	return sum
}

func outline(all []traces.Statement) (text string) {
	for _, s := range all {
		text += fmt.Sprintf("%d x %s:", s.Calls, s.Text)
		for _, f := range s.Callers {
			text += fmt.Sprintf(" %s %s:%d", f.Method.Name, f.Method.File, f.Line)
		}
		text += "\n"
	}
	return text
}
