// The compose file's processes, and the command lines of the other files, are tested in cmd/gaprof.
package deploy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLintersPass(t *testing.T) {
	for program, args := range map[string][]string{
		"docker-compose": {"-f", "../docker-compose.yml", "config", "--quiet"},
		"actionlint":     {"ci/github.yml"},
	} {
		t.Run(program, func(t *testing.T) {
			if said, err := exec.Command(need.Program(t, program), args...).CombinedOutput(); err != nil || len(said) > 0 {
				t.Errorf("%v\n%s", err, said)
			}
		})
	}
}

func TestGrafanaQueriesFindANight(t *testing.T) {
	db, err := store.Open(t.Context(), storetest.Postgres(t), true)
	must(t, err)
	defer db.Close()
	started := time.UnixMilli(1_800_000_000_000)
	must(t, db.Save(t.Context(), &result.Run{
		Summary:  result.Summary{ID: "r1", Campaign: "shop", Status: result.Done, Started: started},
		Findings: []result.Finding{{ID: "f1", Endpoint: "GET /a"}},
	}, store.Setup{}, nil))
	must(t, db.SaveGate(t.Context(), &result.Gate{
		Run: "r1", Campaign: "shop", Started: started, Verdict: result.Regression,
		Cases: []result.Case{{Finding: "f1", Verdict: result.Regression, State: result.Worse, After: 40}},
	}))

	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ RawSQL string } }
	}
	data, err := os.ReadFile("grafana/dashboard.json")
	must(t, err)
	must(t, json.Unmarshal(data, &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, variable.Query)
		}
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets[0].RawSQL)
	}
	if len(queries) < 2 {
		t.Fatalf("found %d queries", len(queries))
	}
	pool, _ := db.Pool()
	asGrafana := strings.NewReplacer("${campaign:sqlstring}", "'shop'", "${__from}", "1799999999000", "${__to}", "1800000001000")
	for _, query := range queries {
		var rows int
		if err := pool.QueryRow("SELECT count(*) FROM (" + asGrafana.Replace(query) + ") panel").Scan(&rows); err != nil || rows != 1 {
			t.Errorf("%s: %d rows, %v", query, rows, err)
		}
	}
}
