package curl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/gaprof/gaprof/workload"
)

// runs returns the assignments that build the long texts of a line, so that the line itself stays short.
func runs(line workload.Line) (assignments string) {
	for _, name := range slices.Sorted(maps.Keys(line.Runs)) {
		run := line.Runs[name]
		program := fmt.Sprintf("%s * %d", jqString(run.Unit), run.Repeats)
		if strings.ContainsAny(run.Unit, workload.Counter+workload.Letter) {
			program = fmt.Sprintf("range(%d) | %s", run.Repeats, jqString(run.Unit))
		}
		if strings.HasSuffix(run.Unit, "\n") { // a shell drops final newlines, but not those before a full stop
			assignments += fmt.Sprintf("%s=$(jq -jn %s; echo .); %[1]s=${%[1]s%%.}; ", name, literal(program))
		} else {
			assignments += fmt.Sprintf("%s=$(jq -jn %s); ", name, literal(program))
		}
	}
	return assignments
}

// jqString writes a unit as a string of jq, in which . is the number of the repeat.
func jqString(unit string) string {
	var out strings.Builder
	for _, r := range unit {
		switch named := strings.IndexRune("\n\r\t\\\"", r); {
		case string(r) == workload.Counter:
			out.WriteString(`\(.)`)
		case string(r) == workload.Letter:
			fmt.Fprintf(&out, `\([%d + . %% %d] | implode)`, workload.FirstLetter, workload.Letters)
		case named >= 0:
			out.WriteString(`\` + `nrt\"`[named:named+1])
		case unprintable(r):
			for _, half := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, half)
			}
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
