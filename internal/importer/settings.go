package importer

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// Settings are the keys of a campaign that no source gives. One that is empty is not written.
type Settings struct {
	// Minutes is the time of the budget. Zero means 5.
	Minutes int
	// Agent and Database are written as they are, so each may be a ${VARIABLE}.
	Agent, Database string
	// Insecure accepts any certificate.
	Insecure bool
	Exclude  []string
}

func (s Settings) write(f *file) {
	fmt.Fprintf(f, "budget: {time: %dm, requests: 20000}\n", cmp.Or(s.Minutes, 5))
	if s.Insecure {
		f.WriteString("tls: {insecure: true}\n")
	}
	if s.Database != "" {
		f.section("database", str(s.Database))
	}
	if s.Agent != "" {
		f.section("traces", style(mapping(str("agent"), str(s.Agent))))
		return
	}
	f.WriteString("\n")
	f.comment("Findings name their methods once `traces` has a source: pprof: URL, jvm: PID, node: URL, python: PID or")
	f.comment("otlp: ADDRESS. Best, start the app with GAPROF_AGENT=127.0.0.1:7171 under `gaprof exec`, or for Go after `gaprof build`.")
	f.comment(`traces: {agent: "http://127.0.0.1:7171"}`)
}

func (r *Result) writeExclude(f *file) {
	if len(r.settings.Exclude)+len(r.exports) == 0 {
		return
	}
	f.WriteString("\nexclude:\n")
	item := func(pattern *yaml.Node) { f.indented("  ", dump(sequence(pattern))) }
	for _, pattern := range r.settings.Exclude {
		item(str(pattern))
	}
	if len(r.exports) > 0 {
		f.WriteString("  # Each of these exports all the data of a page, which can take minutes. Delete a line to search it.\n")
	}
	for _, e := range r.exports {
		item(str(title(e)))
	}
}
