package main

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

// ciJob is a project's checkout in which the commands of a recipe run, with the test's program as gaprof.
type ciJob struct {
	t      *testing.T
	folder string
	env    []string
}

func (j ciJob) write(name, text string) {
	if err := os.WriteFile(filepath.Join(j.folder, name), []byte(text), 0o700); err != nil {
		j.t.Fatal(err)
	}
}

func (j ciJob) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.folder, name)) // a missing file is an empty one
	return string(data)
}

func (j ciJob) run(script string) (code int, output string) {
	command := exec.CommandContext(j.t.Context(), need.Program(j.t, "bash"), "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = j.folder, append(os.Environ(), j.env...)
	said, _ := command.CombinedOutput() // the exit code tells
	return command.ProcessState.ExitCode(), string(said)
}

// newCIJob returns a job whose database is not the default one, and whose copy of gaprof takes the job's token.
func newCIJob(t *testing.T) ciJob {
	j := ciJob{t: t, folder: t.TempDir()}
	backend := &cgi.Handler{Path: need.Program(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + j.folder, "GIT_HTTP_EXPORT_ALL=1"}}
	forge := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "job-token" {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	program, _ := filepath.Abs(os.Args[0])
	j.write("gaprof", "#!/bin/sh\n"+asCommand+"=1 exec '"+program+"' \"$@\"\n")
	j.write("go", "#!/bin/sh\n")
	j.env = []string{
		"PATH=" + j.folder + ":" + os.Getenv("PATH"), "GAPROF_DB=" + filepath.Join(j.folder, "shared.db"), "GITHUB_STEP_SUMMARY=summary.md", "TMPDIR=" + j.folder,
		"GAPROF_REPOSITORY=" + forge.URL + "/private.git", "CI_SERVER_URL=" + forge.URL, "CI_JOB_TOKEN=job-token", "GIT_TERMINAL_PROMPT=0",
	}
	app := mockApp(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("[1]")) })
	j.write("campaign.yaml", "target: "+app.URL+"\nbudget: {requests: 200}\nthreshold: {ms: 5000}\nrequests: [{get: /a, query: {n: 1..3}}]\n")
	if code, said := j.run("git init -q --bare private.git; gaprof gate campaign.yaml --pin --baseline baseline.json"); code != 0 {
		t.Fatal(said)
	}
	return j
}

func TestRecipesPublishOnlyTheirOwnGate(t *testing.T) {
	t.Parallel()
	var gitlab struct{ Gaprof struct{ Script []string } }
	var github struct {
		Jobs struct {
			Gate struct{ Steps []struct{ Run string } }
		}
	}
	for file, into := range map[string]any{"gitlab.yml": &gitlab, "github.yml": &github} {
		if err := yaml.Unmarshal([]byte(deployFile(t, "deploy/ci/"+file)), into); err != nil {
			t.Fatal(err)
		}
	}
	j := newCIJob(t)
	both := func() (gitlabCode int, junit, summary, said string) {
		gitlabCode, said = j.run("rm -rf .gaprof-source summary.md\n" + strings.Join(gitlab.Gaprof.Script, "\n"))
		junit = j.read("gaprof.xml")
		for _, step := range github.Jobs.Gate.Steps {
			_, output := j.run(step.Run)
			said += output
		}
		return gitlabCode, junit, j.read("summary.md"), said
	}

	code, junit, summary, said := both()
	id := strings.TrimSpace(j.read("gaprof.id"))
	if code != 0 || !strings.Contains(junit, `failures="0" errors="0"`) || id == "" || !strings.Contains(summary, id) || j.read("gaprof.html") == "" {
		t.Fatalf("exit %d with\n%s\n%s\n%s", code, junit, summary, said)
	}
	j.write("campaign.yaml", "target: [")
	code, junit, summary, said = both()
	if code != 2 || junit != "" || !strings.Contains(summary, "no verdict") || j.read("gaprof.html") != "" {
		t.Errorf("after a gate that did not start: exit %d with\n%s\n%s\n%s", code, junit, summary, said)
	}
}
