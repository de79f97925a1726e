package python

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/source"
)

// install writes an environment in which the app is a distribution of two packages, and returns its folder.
func install(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"site-packages/paper_web-2.0.dist-info/RECORD":      "paper/wsgi.py,sha256=a,1\r\ndocuments/views.py,sha256=b,2\r\n../../bin/serve-papers,,\r\n",
		"site-packages/PyYAML-6.0.1.egg-info/top_level.txt": "_yaml\nyaml\n",
		"site-packages/documents/views.py":                  "def show(text):\n    check(text)\n    return yaml.safe_load(text)\n",
		"bin/serve-papers":                                  "#!/usr/bin/python\nimport sys\nfrom paper.cli import main\nsys.exit(main())\n",
		"manage.py":                                         "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'paper.settings')\n",
		"script.py":                                         "from yaml import load\nfrom documents import views\n",
	} {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAnInstalledAppIsToldFromItsLibraries(t *testing.T) {
	dir := install(t)
	for _, c := range []struct {
		command, variable string
		isApps            bool
	}{
		{"python bin/serve-papers", "", true},
		{"python manage.py runserver", "", true},
		{"python /bin/gunicorn paper.wsgi", "", true},
		{"gunicorn: master [paper.wsgi:application]", "", true},
		{"python -m flask --app paper run", "", true},
		{"uwsgi --module=paper.web", "", true},
		{"python /bin/django-admin runserver", "DJANGO_SETTINGS_MODULE=paper.conf", true},
		{"python script.py", "HOME=paper", false},
	} {
		n := newNamer(strings.Fields(c.command), []string{c.variable}, dir, source.Frames{})
		view := n.method(frame{Name: "show", File: "site-packages/documents/views.py", Line: 1})
		library := n.method(frame{Name: "safe_load", File: "site-packages/yaml/__init__.py", Line: 1})
		if view.Library == c.isApps || (view.Package == "") != c.isApps {
			t.Errorf("%s: the view is %+v", c.command, view)
		}
		if got := fmt.Sprintf("%t %s %s at %d", library.Library, library.Package, library.Version, n.callLine(view, library)); got != "true PyYAML 6.0.1 at 3" {
			t.Errorf("%s: the library is %s", c.command, got)
		}
	}
}
