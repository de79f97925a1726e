package agent

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"path"

	"github.com/gaprof/gaprof/internal/agent/rewrite"
)

// embedded holds all that decides what the compiler is given: the code that goes
// into the app, and the code that puts it there. Tests and the tracer's simulated
// host are left out, which is why the files are named one by one.
//
//go:embed tracer/call.go tracer/counters.go tracer/encode.go tracer/*_graft.go
//go:embed tracer/statement.go tracer/trace.go tracer/tree.go tracer/values.go
//go:embed port/*_graft.go port/frames.go port/guard.go port/port.go port/probes.go
//go:embed port/runtime.go port/sample.go port/serve.go port/source.go port/store.go
//go:embed wire/example.go wire/limit.go wire/runtime.go wire/sample.go wire/source.go wire/wire.go
//go:embed sqlhook/example.go sqlhook/lex.go sqlhook/normalize.go sqlhook/quotes.go sqlhook/sqlhook.go
//go:embed rewrite/callgraph.go rewrite/edit.go rewrite/guest.go rewrite/hosts.go
//go:embed rewrite/instrument.go rewrite/libraries.go rewrite/names.go rewrite/patch.go
//go:embed rewrite/calls.go rewrite/effects.go rewrite/inner.go rewrite/probes.go rewrite/support.go rewrite/variables.go sites/sites.go
var embedded embed.FS

// embeddedFiles returns the embedded files in order of their paths.
func embeddedFiles() ([]rewrite.File, error) {
	names, err := fs.Glob(embedded, "*/*.go")
	if err != nil {
		return nil, err
	}
	files := make([]rewrite.File, len(names))
	for i, name := range names {
		files[i].Path = name
		if files[i].Text, err = embedded.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// graft takes the agent into the files of a host.
func graft(host rewrite.Host, files []rewrite.File) (rewrite.Result, error) {
	own, err := embeddedFiles()
	if err != nil {
		return rewrite.Result{}, err
	}
	packages := map[string][]rewrite.File{}
	for _, file := range own {
		name := path.Dir(file.Path)
		file.Path = "gaprof/" + file.Path
		packages[name] = append(packages[name], file)
	}
	return host.Graft(files, packages)
}

// fingerprint identifies the embedded files together with the given lines.
func fingerprint(lines []string) (string, error) {
	files, err := embeddedFiles()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%s %d\n%s", file.Path, len(file.Text), file.Text)
	}
	fmt.Fprintf(hash, "%q", lines)
	return fmt.Sprintf("%x", hash.Sum(nil)[:12]), nil
}
