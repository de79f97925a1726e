package chart

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func TestALabelIsWholeOrLeftOut(t *testing.T) {
	for ms, want := range map[float64]string{45: ">http.(*ServeMux).ServeHTTP<", 20: ">ServeHTTP<", 12: ""} {
		tree := []result.Frame{
			{Method: &traces.Method{}, Parent: -1, SlowMS: 100}, {Method: &traces.Method{Name: "GET /"}, SlowMS: 100},
			{Method: &traces.Method{Name: "net/http.(*ServeMux).ServeHTTP", File: "server.go"}, Parent: 1, SlowMS: ms},
		}
		got := string(Sunburst(tree, ""))
		if !strings.Contains(got, want) || strings.Contains(got, "<textPath") != (want != "") {
			t.Errorf("at %v%% it is %s", ms, got)
		}
	}
}
