package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed"
)

func TestServeRefusesBadFlags(t *testing.T) {
	db := storetest.SQLite(t)
	t.Setenv(tokenVariable, "")
	for line, want := range map[string]string{
		"serve --addr 0.0.0.0:0":                tokenVariable,
		"serve --addr :0":                       tokenVariable,
		"serve --url https://gaprof.test":       tokenVariable,
		"serve --url https://gaprof.test/a":     "no path",
		"serve --addr 8070":                     "write it like",
		"serve --allow-target http://a.test/b":  "--allow-target",
		"serve --allow-env PASSWORD=a":          "only a variable's name",
		"serve --webhook a.test/hook":           "webhook",
		"serve --keep-days -1":                  "--keep-days",
		"serve --addr 127.0.0.1:0 no-such.yaml": "no-such.yaml",
		"worker --workers 0":                    "--workers",
		"worker --lease 1s":                     "--lease",
		"worker":                                "Postgres",
	} {
		gaprof(t, 2, append(strings.Fields(line), "--db", db)...).has(t, want)
	}
	t.Setenv(tokenVariable, "short")
	gaprof(t, 2, "serve", "--db", db).has(t, "16 characters")
}

// daemon starts a program that runs until the test ends, and shows its log if that fails.
func daemon(t *testing.T, program string, env []string, args ...string) *os.Process {
	t.Helper()
	var log strings.Builder
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(append(os.Environ(), asCommand+"=1"), env...), &log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if t.Failed() {
			t.Logf("%v, process %d:\n%s", args, command.Process.Pid, &log)
		}
	})
	return command.Process
}

func loopbackAddress(t *testing.T) string {
	t.Helper()
	address, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func until(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !reached(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// remote is the API of a server in another process.
type remote struct{ addr, token string }

// call tries until the server and its database are up, and decodes the response.
func (r remote) call(t *testing.T, method, path, body string, into any) {
	t.Helper()
	until(t, "the server", func() bool {
		request, _ := http.NewRequest(method, "http://"+r.addr+"/api/v1"+path, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}}
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		data, _ := io.ReadAll(answer.Body)
		if answer.StatusCode < 500 && (answer.StatusCode >= 300 || json.Unmarshal(data, into) != nil) {
			t.Fatalf("%s %s: %s", method, path, data)
		}
		return answer.StatusCode < 500
	})
}

// outcome waits for a job to be done, and returns its run.
func (r remote) outcome(t *testing.T, job *result.Job) (run result.Run) {
	t.Helper()
	until(t, "the job's end", func() bool { r.call(t, "GET", "/jobs/"+job.ID, "", job); return !job.Active() })
	if job.Status != result.Done {
		t.Fatalf("%+v", job)
	}
	r.call(t, "GET", "/runs/"+job.ID, "", &run)
	return run
}

func deployFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// TestComposeNatively starts the services of docker-compose.yml with their own commands and variables, but on loopback.
func TestComposeNatively(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the shop with the agent")
	}
	t.Parallel()
	db, shop, agent, addr := storetest.Postgres(t), loopbackAddress(t), loopbackAddress(t), loopbackAddress(t)
	text := regexp.MustCompile(`\$\{\w+:-([^}]*)\}`).ReplaceAllString(deployFile(t, "docker-compose.yml"), "$1")
	text = strings.NewReplacer(
		"postgres://gaprof@postgres:5432/gaprof", db, "shop:8080", shop, "0.0.0.0:8080", shop, "shop:7171", agent, "0.0.0.0:7171", agent,
		"0.0.0.0:8070", addr, "/campaigns/", "../../",
	).Replace(text)
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	if err := yaml.Unmarshal([]byte(text), &compose); err != nil {
		t.Fatal(err)
	}
	programs := map[string]string{"shop": filepath.Join(t.TempDir(), "shop.exe"), "server": os.Args[0], "worker": os.Args[0]}
	gaprof(t, 0, "build", "-buildvcs=false", "-o", programs["shop"], "../../examples/shop")
	for name, program := range programs {
		var env []string
		for variable, value := range compose.Services[name].Environment {
			env = append(env, variable+"="+value)
		}
		daemon(t, program, env, compose.Services[name].Command...)
	}
	until(t, "the shop", func() bool {
		answer, err := http.Get("http://" + shop)
		return err == nil && answer.Body.Close() == nil
	})
	server := remote{addr, compose.Services["server"].Environment[tokenVariable]}
	var job result.Job
	server.call(t, "POST", "/jobs", `{"campaign": "shop", "requests": 200}`, &job)
	if run := server.outcome(t, &job); run.Status != result.Done || run.Methods == 0 || run.Requests.Useful == 0 {
		t.Errorf("the run reached %d methods: %+v", run.Methods, run.Summary)
	}
}

func TestDeployedCommandLinesParse(t *testing.T) {
	var lines []string
	for _, file := range []string{"deploy/ci/github.yml", "deploy/ci/gitlab.yml"} {
		for _, line := range regexp.MustCompile(`(?m)^\s+(?:- |run: )?gaprof ([^|>\n]+)`).FindAllStringSubmatch(deployFile(t, file), -1) {
			lines = append(lines, line[1])
		}
	}
	for text := range strings.SplitSeq(deployFile(t, "deploy/kubernetes/gaprof.yaml"), "\n---\n") {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		for _, container := range object.Spec.Template.Spec.Containers {
			lines = append(lines, strings.Join(container.Args, " "))
		}
	}
	if len(lines) != 8 {
		t.Errorf("found %q", lines)
	}
	for _, line := range lines {
		args := strings.Fields(line)
		gaprof(t, 0, append(args, "--help")...).has(t, fmt.Sprint("gaprof ", args[0]))
	}
}
