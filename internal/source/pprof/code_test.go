package pprof

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const framework = "/home/ci/go/pkg/mod/example.com/frame@v1.2.0/"

func started() *code {
	idle := &profile.Sample{Location: []*profile.Location{{Line: []profile.Line{
		{Function: &profile.Function{Name: "example.com/frame.Start", Filename: framework + "start.go"}},
		{Function: &profile.Function{Name: "main.main", Filename: "/src/blog/cmd/blog/main.go"}},
	}}}}
	return newCode(&profile.Profile{Sample: []*profile.Sample{idle}}, source.Frames{})
}

func TestMethods(t *testing.T) {
	for file, want := range map[string]traces.Method{
		"/src/blog/store/posts.go":      {Name: "blog/store.(*Posts).List", File: "store/posts.go"},
		"/src/blog/cmd/blog/routes.go":  {Name: "main.routes.func1.2", File: "routes.go", Within: "main.routes"},
		"/src/blog/text/wrap.go":        {Name: "go.example.com/blog/text.Wrap", File: "text/wrap.go"},
		"/src/blog/vendor/x.org/y/y.go": {Name: "x.org/y.Do", File: "vendor/x.org/y/y.go", Library: true},
		framework + "route.go":          {Name: "example.com/frame.Route", File: "example.com/frame@v1.2.0/route.go", Library: true, Package: "example.com/frame", Version: "v1.2.0"},
		"/go/src/slices/sort.go":        {Name: "slices.SortFunc[go.shape.[]blog/store.Post]", File: "/go/src/slices/sort.go", Library: true},
		"/go/src/uuid/uuid.go":          {Name: "uuid.New", File: "/go/src/uuid/uuid.go", Library: true},
		"/go/src/net/http/server.go":    {Name: "net/http.HandlerFunc.ServeHTTP", File: "/go/src/net/http/server.go", Library: true},
	} {
		if got := started().method(&profile.Function{Name: want.Name, Filename: file}); *got != want {
			t.Errorf("got %+v, want %+v", *got, want)
		}
	}
}

func TestTheWholeStandardLibraryIsKnown(t *testing.T) {
	packages, err := exec.Command("go", "list", "std").Output()
	if err != nil || len(packages) == 0 {
		t.Fatalf("got %q, %v", packages, err)
	}
	for name := range strings.FieldsSeq(string(packages)) {
		if !standard.MatchString(name + ".F") {
			t.Errorf("%s is taken for the app's", name)
		}
	}
}

func TestAThinMainAdoptsItsFramework(t *testing.T) {
	route := &profile.Function{Name: "example.com/frame.Route", Filename: framework + "route.go"}
	serve := &profile.Function{Name: "net/http.serverHandler.ServeHTTP"}
	own := &profile.Function{Name: "main.list", Filename: "/src/blog/cmd/blog/list.go"}
	for isThin, stack := range map[bool][]*profile.Function{true: {route, serve}, false: {own, route, serve}} {
		c := started()
		c.sum([]sample{{stack: stack, time: time.Second}})
		if c.method(route).Library == isThin {
			t.Errorf("thin: %v, yet the framework is %+v", isThin, c.method(route))
		}
	}
}

func TestACallHasTheLineThatSpentMost(t *testing.T) {
	route, list := &profile.Function{Name: "example.com/frame.Route", Filename: framework + "route.go"}, &profile.Function{Name: "main.list"}
	w := &window{lines: map[call]map[int]int64{}}
	for line, nanos := range map[int64]int64{7: 1, 9: 5, 12: 2} {
		w.noteLines(&profile.Sample{Location: []*profile.Location{{Line: []profile.Line{{Function: route, Line: 1}, {Function: list, Line: line}}}}}, nanos)
	}
	tree := source.LocateCalls(started().sum([]sample{{stack: []*profile.Function{route, list}, time: time.Millisecond}}), w.callLine)
	if last := tree.Nodes[len(tree.Nodes)-1]; last.Line != 9 {
		t.Errorf("got %+v", last)
	}
}
