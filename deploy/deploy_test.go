// The compose file's processes, and the command lines of the other files, are tested in cmd/gaprof.
package deploy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"go.yaml.in/yaml/v4"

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

// composeServices returns the services of docker-compose.yml as Compose reads them, with the given database password.
func composeServices(t *testing.T, password string) map[string]service {
	command := exec.Command(need.Program(t, "docker-compose"), "-f", "../docker-compose.yml", "config", "--format", "json")
	command.Env = append(os.Environ(), "POSTGRES_PASSWORD="+password)
	resolved, err := command.Output()
	must(t, err)
	var project struct{ Services map[string]service }
	must(t, json.Unmarshal(bytes.ReplaceAll(resolved, []byte("$$"), []byte("$")), &project))
	return project.Services
}

type service struct {
	Command     []string
	Environment map[string]string
}

func TestComposeTakesAnyPassword(t *testing.T) {
	pooler, err := url.Parse(storetest.PgBouncer(t))
	must(t, err)
	environment := composeServices(t, storetest.PgBouncerPassword)["worker"].Environment
	t.Setenv("PGPASSWORD", environment["PGPASSWORD"])
	db, err := store.Open(t.Context(), strings.Replace(environment["GAPROF_DB"], "postgres:5432/gaprof", pooler.Host+pooler.Path, 1), true)
	must(t, err)
	db.Close()
}

func TestComposeAppliesAChangedPassword(t *testing.T) {
	const password = `a/b'c "d" \e`
	need.Program(t, "psql")
	config, err := pgx.ParseConfig(storetest.Postgres(t))
	must(t, err)
	db := stdlib.OpenDB(*config)
	defer db.Close()
	role := config.Database
	_, err = db.Exec("CREATE ROLE " + role + " LOGIN PASSWORD 'old'")
	must(t, err)
	defer db.Exec("DROP ROLE " + role) //nolint:errcheck // a role that is left over does no harm

	setter := composeServices(t, password)["password"]
	command := exec.Command(setter.Command[0], setter.Command[1:]...)
	command.Env = append(os.Environ(), "NEW_PASSWORD="+setter.Environment["NEW_PASSWORD"], "PGHOST="+config.Host, fmt.Sprint("PGPORT=", config.Port),
		"PGUSER="+role, "PGPASSWORD=old", "PGOPTIONS=-c password_encryption=md5") // a hash that SQL can make too
	said, err := command.CombinedOutput()
	var isSet bool
	must(t, db.QueryRow(`SELECT rolpassword = 'md5' || md5($1 || rolname) FROM pg_authid WHERE rolname = $2`, password, role).Scan(&isSet))
	if err != nil || !isSet {
		t.Errorf("the password is not set: %v\n%s", err, said)
	}
}

func TestKubernetesStopsOldPodsFirst(t *testing.T) {
	data, err := os.ReadFile("kubernetes/gaprof.yaml")
	must(t, err)
	var strategies []string
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		var object struct {
			Kind string
			Spec struct{ Strategy struct{ Type string } }
		}
		must(t, yaml.Unmarshal([]byte(text), &object))
		if object.Kind == "Deployment" {
			strategies = append(strategies, object.Spec.Strategy.Type)
		}
	}
	if fmt.Sprint(strategies) != "[Recreate Recreate]" {
		t.Errorf("got %q", strategies)
	}
}

func TestGrafanaQueriesFindAGate(t *testing.T) {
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
