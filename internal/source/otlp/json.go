package otlp

import (
	"bytes"
	"regexp"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// nullMember matches a member whose value is null. It cannot match within a string, where every quote is escaped.
var nullMember = regexp.MustCompile(`([{,]\s*)"\w+"\s*:\s*null`)

// UnmarshalJSON reads an export in OTLP's JSON. There, null stands for a field's default, as in the parent of a
// root span. pdata refuses it for ids and numbers, so such members get a name that it does not know, and skips.
func UnmarshalJSON(export []byte) (ptrace.Traces, error) {
	if bytes.Contains(export, []byte("null")) {
		export = nullMember.ReplaceAll(export, []byte(`$1"_":null`))
	}
	return new(ptrace.JSONUnmarshaler).UnmarshalTraces(export)
}
