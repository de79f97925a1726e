package python

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
)

func start(t testing.TB, args ...string) live.App {
	python := exec.Command(need.Program(t, "python3"), append([]string{"app.py"}, args...)...)
	python.Dir = "testdata"
	return live.Start(t, python)
}

func dial(t testing.TB, a live.App) source.Sampler {
	need.Program(t, "py-spy")
	s, err := Dial(t.Context(), source.Config{PID: a.PID})
	if err != nil && strings.Contains(err.Error(), "may not attach") {
		need.Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestSampling(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	a := start(t)
	s := dial(t, a)
	if m := a.Expect(t, s, "/spin?n=500", "app.spin", false); m.File != "app.py" || m.Line != 13 {
		t.Errorf("spin is at %s:%d", m.File, m.Line)
	}
	a.Expect(t, s, "/nap?n=500", "app.nap", true)
	a.Expect(t, s, "/nap?n=500", "app.Handler.do_GET", true)
	a.Expect(t, s, "/handoff?n=500", "app.spin", false)

	if err := s.Begin(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	err := s.Close()
	if children, _ := (&process.Process{Pid: int32(os.Getpid())}).Children(); err != nil || len(children) != 1 {
		t.Errorf("beside the app, py-spy outlives Close: %v, %v", children, err)
	}
	a.Kill()
	if s.Begin(t.Context(), 1) == nil {
		t.Error("a dead process was sampled")
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestWorkersAreSampled(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs fork")
	}
	a := start(t, "fork")
	a.Expect(t, dial(t, a), "/nap?n=500", "app.nap", true)
}

func TestRefusals(t *testing.T) {
	for pid, want := range map[int]string{os.Getpid(): "is not a Python process", 1 << 30: "no process"} {
		if _, err := Dial(t.Context(), source.Config{PID: pid}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMissingPySpy(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := findSpy(1, t.TempDir()); err == nil || !strings.Contains(err.Error(), "pip install py-spy") {
		t.Errorf("got %v", err)
	}
}

func TestLibraries(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these paths are not absolute on Windows")
	}
	const site = "/env/lib/python3.12/site-packages/"
	for _, c := range []struct {
		command, file, name string
		library             bool
	}{
		{"python app.py", "/srv/shop/views.py", "shop.views.f", false},
		{"python ../opt/app.py", "/srv/../opt/app.py", "app.f", false},
		{"python app.py", "/env/lib/python3.12/json/__init__.py", "json.f", true},
		{"python app.py", "/srv/.venv/lib/python3.12/site-packages/flask/app.py", "flask.app.f", true},
		{"python app.py", "<frozen importlib._bootstrap>", "<frozen importlib._bootstrap>.f", true},
		{"python /env/bin/wiki serve", site + "wiki/views.py", "wiki.views.f", false},
		{"python env/bin/wiki serve", site + "wiki_search/index.py", "wiki_search.index.f", false},
		{"python /env/bin/wiki serve", site + "wikitext/parse.py", "wikitext.parse.f", true},
		{"python -m wiki.server", site + "wiki/views.py", "wiki.views.f", false},
		{"python /env/bin/gunicorn -b localhost:80 wiki.wsgi:app", site + "wiki/views.py", "wiki.views.f", false},
		{"python /env/bin/gunicorn wiki.wsgi:app", site + "gunicorn/workers/sync.py", "gunicorn.workers.sync.f", true},
		{"python -m flask run", site + "flask_login/utils.py", "flask_login.utils.f", true},
	} {
		if m := newNamer(strings.Fields(c.command), nil, "/srv", source.Frames{}).method(frame{Name: "f", File: c.file, Line: 1}); m.Name != c.name || m.Library != c.library {
			t.Errorf("%+v: got %+v", c, m)
		}
	}
	if newNamer(nil, nil, "/srv", source.Frames{App: []string{"wiki"}}).method(frame{Name: "f", File: site + "wiki/views.py", Line: 1}).Library {
		t.Error("traces.app was not heeded")
	}
}

func TestLayoutAndVersions(t *testing.T) {
	site := filepath.ToSlash(filepath.Join(t.TempDir(), "site-packages"))
	if err := errors.Join(
		os.MkdirAll(site+"/PyYAML-6.0.1.dist-info", 0o700),
		os.WriteFile(site+"/PyYAML-6.0.1.dist-info/RECORD", []byte("yaml/reader.py,sha256=x,1\r\n"), 0o600),
		os.Mkdir(site+"/Markdown-3.4.1-py3.11.egg-info", 0o700),
	); err != nil {
		t.Fatal(err)
	}
	name := Names(source.Layout{Own: []string{"/srv", site + "/wiki"}})
	for file, want := range map[string]traces.Method{
		"yaml/reader.py":   {Name: "yaml.reader.f", Library: true, Package: "PyYAML", Version: "6.0.1"},
		"markdown/core.py": {Name: "markdown.core.f", Library: true, Package: "Markdown", Version: "3.4.1"},
		"wikitext.py":      {Name: "wikitext.f", Library: true, Package: "wikitext"},
		"wiki/views.py":    {Name: "wiki.views.f"},
		"wiki/page.html":   {Name: "wiki/page.html"},
	} {
		want.File, want.Line = file, 1
		if got := name("f", site+"/"+file, 1); *got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestNamesHaveTheirScope(t *testing.T) {
	dir := t.TempDir()
	const text = `class Cart:
    @cached
    def get(
        self,
    ):
        """Says
nothing."""
        if self.full:
            return sorted(self, key=lambda x: x)

class Order:
    async def get(self): pass

if DEBUG:
    def get(): pass
`
	if err := os.WriteFile(filepath.Join(dir, "views.py"), []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	for f, want := range map[frame][2]string{
		{Name: "get", File: "views.py", Line: 2}:      {"views.Cart.get", ""},
		{Name: "<lambda>", File: "views.py", Line: 9}: {"views.Cart.get.<lambda>", "views.Cart.get"},
		{Name: "get", File: "views.py", Line: 12}:     {"views.Order.get", ""},
		{Name: "get", File: "views.py", Line: 15}:     {"views.get", ""},
		{Name: "get", File: "views.py", Line: 99}:     {"views.get", ""},
	} {
		if m := newNamer(nil, nil, dir, source.Frames{}).method(f); m.Name != want[0] || m.Within != want[1] {
			t.Errorf("%v: got %+v", f, m)
		}
	}
}

func TestGarbledProfilesAreErrors(t *testing.T) {
	for _, profile := range []string{"", `{"profiles":[{"samples":[[0]]}]}`, `{"profiles":[{"samples":[[-1]]}]}`} {
		if _, err := parse([]byte(profile), newNamer(nil, nil, "", source.Frames{})); err == nil {
			t.Errorf("%q passed for a profile", profile)
		}
	}
}

func BenchmarkOverhead(b *testing.B) {
	a := start(b)
	a.Overhead(b, dial(b, a), "/spin?n=100")
}
