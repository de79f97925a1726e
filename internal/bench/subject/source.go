package subject

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
	"github.com/gaprof/gaprof/traces"
)

//go:embed model/app.go model/description.go model/facts.go
var modelSource embed.FS

//go:embed server.go.txt
var serverSource []byte

// WriteSource writes the subject into dir as a Go module that needs only the
// standard library. The program takes -addr and -latency, and first prints
// "listening on http://HOST:PORT". POST /reset puts its data back.
func (s *Subject) WriteSource(dir string) error {
	description, err := json.Marshal(s.endpoints)
	if err != nil {
		return err
	}
	source, _ := s.methodSource()
	files := map[string][]byte{
		"go.mod":         []byte("module subject\n\ngo 1.24\n"),
		"server.go":      serverSource,
		"methods.go":     source,
		"endpoints.json": description,
	}
	entries, err := modelSource.ReadDir("model")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := "model/" + entry.Name()
		if files[name], err = modelSource.ReadFile(name); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, "model"), 0o755); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// methodSource returns methods.go, and where each method is in it, by unqualified name.
func (s *Subject) methodSource() ([]byte, map[string]*traces.Method) {
	out := bytes.NewBufferString("package main\n\nimport (\n\t\"hash/adler32\"\n\t\"time\"\n\n\t\"subject/model\"\n)\n\n")
	out.WriteString("var handlers = map[string]func(*model.Call){\n")
	for _, e := range s.endpoints {
		fmt.Fprintf(out, "\t%q: %[1]s,\n", e.Handler.Method)
	}
	out.WriteString("}\n")

	methods := map[string]*traces.Method{}
	var visit func(step *model.Step)
	visit = func(step *model.Step) {
		if methods[step.Method] != nil {
			return
		}
		out.WriteString("\n")
		methods[step.Method] = &traces.Method{Name: qualified(step.Method), File: "methods.go", Line: lineAfter(out.Bytes())}
		writeMethod(out, step)
		for _, callee := range step.Callees {
			visit(callee)
		}
	}
	for _, e := range s.endpoints {
		visit(e.Handler)
	}
	return out.Bytes(), methods
}

func lineAfter(source []byte) int { return 1 + bytes.Count(source, []byte("\n")) }

// writeMethod writes the function that carries out a model.Call, as Sim.record accounts for it.
func writeMethod(out *bytes.Buffer, step *model.Step) {
	callees := func(indent string) {
		for i, callee := range step.Callees {
			fmt.Fprintf(out, "%[1]sif c.Callees[%[2]d] != nil {\n%[1]s\t%[3]s(c.Callees[%[2]d])\n%[1]s}\n", indent, i, callee.Method)
		}
	}
	fmt.Fprintf(out, "func %s(c *model.Call) {\n\tfor range c.Loops {\n\t\tadler32.Checksum(ballast)\n", step.Method)
	if step.Repeat {
		callees("\t\t")
	}
	out.WriteString("\t}\n\tif c.Sleep > 0 {\n\t\ttime.Sleep(c.Sleep)\n\t}\n")
	if !step.Repeat {
		callees("\t")
	}
	out.WriteString("}\n")
}
