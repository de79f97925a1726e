package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/gaprof/gaprof/internal/result"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// commandLine takes gaprof's part of a line of shell.
	commandLine = regexp.MustCompile(`(?m)^\s*(?:\w+=\S+ )*gaprof ([^|&#>\n]+)`)
	address     = regexp.MustCompile(`https?://[^ ]+`)
)

// documented returns the command lines of the manual and of the help, each once.
func documented(t *testing.T) (lines []string) {
	var texts []string
	for _, command := range (&cli{}).root().Commands() {
		texts = append(texts, command.Example)
		if !strings.Contains(command.Example, "gaprof "+command.Name()) {
			t.Errorf("the help of %s has no example", command.Name())
		}
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, shellBlock.FindAllString(string(text), -1)...)
	}
	for _, match := range commandLine.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		lines = append(lines, strings.TrimSpace(match[1]))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// needsMore matches the lines that need a compiler, an agent or a server of their own. Other tests run their like; here only their flags are checked.
var needsMore = regexp.MustCompile(`^(demo|build|exec|serve|worker|selfcheck)\b|--against|--crawl|^run http|postgres://`)

// TestDocumentedCommands runs each line in a copy of a folder that has the files, the run and the finding that it names.
func TestDocumentedCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("runs some forty commands")
	}
	app, home := mockApp(t, slowSort), t.TempDir()
	const log = "MTDENT_|_t_|_1_|_a/B_|_c()V_||_\nMTDRET_|_t_|_9_|_a/B_|_c()V_||_\n"
	for name, text := range map[string]string{
		"campaign.yaml": "target: " + app.URL + "\n" + strings.Replace(sortCampaign, "requests: 400", "requests: 300", 1),
		"openapi.yaml":  `{"openapi": "3.0.0", "paths": {"/items": {"get": {}}}}`,
		"session.har":   `{"log": {"entries": [{"request": {"method": "GET", "url": "` + app.URL + `/items?page=2"}, "response": {"status": 200}}]}}`,
		"shop.postman_collection.json": `{"info": {"name": "shop", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
			"item": [{"name": "items", "request": {"method": "GET", "url": "{{base}}/items"}}]}`,
		"staging.postman_environment.json": `{"name": "staging", "values": [{"key": "base", "value": "` + app.URL + `", "enabled": true}], "_postman_variable_scope": "environment"}`,
		"traces.jsonl":                     log, "monday.log.gz": log,
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, db := filepath.Join(home, "campaign.yaml"), filepath.Join(home, ".gaprof", "gaprof.db")
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json"))
	gaprof(t, 0, "gate", file, "--db", db, "--seed", "1", "--pin")
	gaprof(t, 0, "gate", file, "--db", db, "--seed", "1", "--pin", "--baseline", filepath.Join(home, "baseline.json"))
	id := onlyFinding(t, run, "sort").ID
	names := strings.NewReplacer("a90b12", id, "5ada1b", id, "127.0.0.1-3000.yaml", "campaign.yaml", "/projects/*/search", "/items",
		"FINDING", id, "--resume 3f9a1c07", "--requests 350 --resume "+run.ID, "3f9a1c07", run.ID,
		"--runs 5 --requests 3000", "--runs 1 --requests 100", "--time 20s", "--time 1s", "/posts/**", "/items", "-o campaign.yaml", "-o new.yaml")
	lines := documented(t)
	if len(lines) < 40 {
		t.Fatalf("found only %q", lines)
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			args, err := shell.Fields(address.ReplaceAllString(names.Replace(line), app.URL), nil)
			if err != nil {
				t.Fatal(err)
			}
			if needsMore.MatchString(line) {
				gaprof(t, 0, slices.Insert(args, 1, "--help")...) // exec would pass a later flag on to its command
				return
			}
			t.Parallel()
			process := asProcess(t.Context(), "", args...)
			process.Dir = t.TempDir()
			if err := os.CopyFS(process.Dir, os.DirFS(home)); err != nil {
				t.Fatal(err)
			}
			if slices.Contains(args, "--withdraw") {
				gaprof(t, 0, "accept", id, "--why", "planned", "--db", filepath.Join(process.Dir, ".gaprof", "gaprof.db"))
			}
			// A gate's verdict rests on the machine's mood, and the finding is still slow.
			codes := map[string][]int{"gate": {exitVerdict, exitUnsure}, "replay": {exitVerdict}}[args[0]]
			if output, err := process.CombinedOutput(); err != nil && !slices.Contains(codes, process.ProcessState.ExitCode()) {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
