package port

import (
	"maps"
	"testing"
)

func TestVersionsFollowReplacements(t *testing.T) {
	got := readVersions("path\tapp/cmd\nmod\tapp\tv0.0.1\t\ndep\tx/a\tv1.0.0\th1:a\n" +
		"dep\tx/b\tv1.0.0\n=>\ty/b\tv1.5.0\th1:b\ndep\tx/c\tv1.0.0\n=>\t../c\t(devel)\t\nbuild\t-race=true\n")
	if want := (map[string]string{"app": "", "x/a": "v1.0.0", "x/b": "v1.5.0", "x/c": ""}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestPackageOf(t *testing.T) {
	for name, want := range map[string]string{
		"gopkg.in/yaml%2ev3.(*parser).parse": "gopkg.in/yaml.v3",
		"x/a.Map[go.shape.*y/b.T].func1":     "x/a",
		"indexbytebody":                      "runtime",
	} {
		if got := packageOf(name); got != want {
			t.Errorf("%s is in %s", name, got)
		}
	}
}
