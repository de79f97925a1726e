package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func TestAnalyzePrintsARun(t *testing.T) {
	var log strings.Builder
	for i := range 20 {
		start, took := int64(i)*1e9, int64(1e5+i%2*4e7)
		for _, e := range []struct {
			kind, name string
			at         int64
		}{{"ENT", "show", start}, {"ENT", "getItems", start}, {"RET", "getItems", start + took}, {"RET", "show", start + took}} {
			fmt.Fprintf(&log, "MTD%s_|_exec-7_|_%d_|_shop/Story_|_%s()V_||_\n", e.kind, e.at, e.name)
		}
	}
	file := filepath.Join(t.TempDir(), "shop.log")
	if err := os.WriteFile(file, []byte(log.String()+"MTDENT_|_exec-"), 0o600); err != nil {
		t.Fatal(err)
	}
	gaprof(t, 0, "analyze", file).has(t, "20 traces", "10 slow, 10 fast", "1.  40.1  shop.Story.getItems", "dropped 1 event, the first at line 81")
	run := document[result.Run](t, gaprof(t, 0, "analyze", file, "--json", "--library", "getItems"))
	if run.Status != result.Done || run.Findings == nil || len(run.Ranking) != 1 || run.Ranking[0].Method.Name != "shop.Story.show" {
		t.Errorf("got %+v", run)
	}
	gaprof(t, 2, "analyze").has(t, "at least 1")
	gaprof(t, 2, "analyze", file+".gone").has(t, "cannot read")
	gaprof(t, 2, "analyze", filepath.Dir(file)).has(t, "cannot read")
	gaprof(t, 2, "analyze", "main.go").has(t, "neither OTLP JSON")
}
