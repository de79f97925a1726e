package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

// smallRepository has the release scripts and a program that builds in seconds. One dependency is linked everywhere, and one only on Windows.
func smallRepository(t *testing.T) string {
	files := map[string]string{
		"go.mod": "module small\ngo 1.26\nrequire (\nexample.com/lib v1.2.0\nexample.com/win v1.0.0\n)\n" +
			"replace example.com/lib => ../lib\nreplace example.com/win => ../win\n",
		"cmd/gaprof/main.go":         "package main\nimport _ \"example.com/lib\"\nfunc main() {}\n",
		"cmd/gaprof/main_windows.go": "package main\nimport _ \"example.com/win\"\n",
		"../lib/go.mod":              "module example.com/lib\n",
		"../lib/lib.go":              "package lib\n",
		"../win/go.mod":              "module example.com/win\n",
		"../win/win.go":              "package win\n",
	}
	for _, name := range []string{
		"README.md", "CHANGELOG.md", "docs/tutorial.md", "assets/font/LICENSE",
		"../lib/License.txt", "../lib/NOTICE", "../lib/third party/chart.js.LICENSE", "../lib/testdata/LICENSE",
	} {
		files[name] = "text"
	}
	for _, name := range []string{"release.sh", "notices.sh"} {
		script, err := os.ReadFile(name)
		must(t, err)
		files["deploy/"+name] = string(script)
	}
	root := filepath.Join(t.TempDir(), "small")
	for name, text := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o700))
	}
	return root
}

func bash(t *testing.T, folder, script string) (string, error) {
	command := exec.Command(need.Program(t, "bash"), "-ec", script)
	command.Dir = folder
	said, err := command.CombinedOutput()
	return string(said), err
}

func TestArchiveCarriesNotices(t *testing.T) {
	need.Program(t, "shasum")
	said, err := bash(t, smallRepository(t), "PLATFORMS=linux/"+runtime.GOARCH+" deploy/release.sh; tar -tzf dist/*.tar.gz")
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	for name, want := range map[string]bool{
		"gaprof":              true,
		"licenses/README.txt": true,
		"licenses/go/LICENSE": true,
		"licenses/go/vendor/golang.org/x/net/LICENSE":           true,
		"licenses/gaprof/assets/font/LICENSE":                   true,
		"licenses/example.com/lib/License.txt":                  true,
		"licenses/example.com/lib/NOTICE":                       true,
		"licenses/example.com/lib/third party/chart.js.LICENSE": true,
		"licenses/example.com/lib/testdata/LICENSE":             false,
	} {
		if strings.Contains(said, "gaprof_linux_"+runtime.GOARCH+"/"+name+"\n") != want {
			t.Errorf("%s should be there: %t\n%s", name, want, said)
		}
	}
}

func TestAModuleWithoutALicenceStopsItsPlatform(t *testing.T) {
	said, err := bash(t, smallRepository(t), "GOOS=windows deploy/notices.sh ./cmd/gaprof ../out")
	if err == nil || !strings.Contains(said, "example.com/win has no licence file") {
		t.Errorf("%v\n%s", err, said)
	}
}

// TestImagesCarryNotices runs the Dockerfile's lines for notices on this repository, with a folder for the images' root.
func TestImagesCarryNotices(t *testing.T) {
	dockerfile, err := os.ReadFile("Dockerfile")
	must(t, err)
	root := t.TempDir()
	script := "export CGO_ENABLED=0; mkdir -p /usr/share/licenses\n"
	for _, line := range regexp.MustCompile(`(?m)^(?:RUN (deploy/notices.sh .*)|COPY --from=\S+ (/out/licenses/.*))$`).FindAllStringSubmatch(string(dockerfile), -1) {
		script += line[1]
		if line[2] != "" {
			script += "cp -R " + line[2]
		}
		script += "\n"
	}
	if said, err := bash(t, "..", strings.ReplaceAll(script, " /", ` "`+root+`"/`)); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	for name, want := range map[string]string{
		"shop/go/LICENSE":                                              "The Go Authors",
		"gaprof/go/LICENSE":                                            "The Go Authors",
		"gaprof/README.txt":                                            "github.com/riverqueue/river@v",
		"gaprof/github.com/riverqueue/river/LICENSE":                   "Mozilla Public License",
		"gaprof/github.com/prometheus/client_golang/NOTICE":            "Prometheus",
		"gaprof/gonum.org/v1/gonum/THIRD_PARTY_LICENSES/Boost-LICENSE": "Boost",
	} {
		text, err := os.ReadFile(filepath.Join(root, "usr/share/licenses", name))
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
