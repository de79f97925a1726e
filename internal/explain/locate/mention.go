package locate

import (
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
)

// longestFunction is how many lines are read to find the end of one.
const longestFunction = 200

// majorVersion matches what ends the path of a Go module without being part of its package's name, as in yaml.v2 or chi/v5.
var majorVersion = regexp.MustCompile(`[./]v\d+$`)

// mention returns the only line of a finding's method that names a library which the time goes to, or nil. A sampler
// keeps only the innermost calls of a deep recursion, as in a parser of nested text, and so has not seen that line.
func (a App) mention(ctx context.Context, f result.Finding) *result.Code {
	if f.Method == nil || f.Hotspot == nil || f.Hotspot.Package == "" {
		return nil
	}
	lines := a.read(ctx, f.Method.File, f.Method.Line, longestFunction)
	libraries := []string{f.Hotspot.Package}
	for _, frame := range f.Tree {
		if frame.Method.Package != "" && 2*frame.SlowMS > f.Tree[0].SlowMS {
			libraries = append(libraries, frame.Method.Package)
		}
	}
	if offset, ok := onlyMention(lines, libraries); ok {
		return at(result.CodeCall, &result.Site{File: f.Method.File, Line: f.Method.Line + offset})
	}
	return nil
}

// onlyMention returns the index of the one line that calls a function of some libraries, within the function that lines start with.
func onlyMention(lines, libraries []string) (index int, ok bool) {
	var names []string
	for _, library := range libraries {
		names = append(names, regexp.QuoteMeta(path.Base(majorVersion.ReplaceAllString(library, ""))))
	}
	call, found := regexp.MustCompile(`\b(`+strings.Join(names, "|")+`)\.\w+\(`), 0
	for i := 1; i < len(lines) && (lines[i] == "" || source.Indent(lines[i]) > source.Indent(lines[0])); i++ {
		if call.MatchString(lines[i]) {
			index, found = i, found+1
		}
	}
	return index, found == 1
}
