package report

import (
	"fmt"
	"io"

	"github.com/gaprof/gaprof/internal/result"
)

// Explanation writes the analyses of a finding.
func Explanation(w io.Writer, e *result.Explanation, style Style) error {
	p := &page{Style: style}
	f := e.Finding
	p.wrapped(bold, fmt.Sprintf("[%s] %s: %s  %s", f.ID, Cost(f), Name(f), Kind(f)))
	p.code(f, true)
	p.advice(f.Advice)
	p.gap()
	for _, sentence := range e.Summary {
		p.wrapped(plain, sentence)
	}
	// Each part writes nothing if its analysis is missing, and else starts with a gap.
	for _, part := range []func(*result.Explanation){p.influence, p.chain, p.predicates, p.loops, p.waits, p.allocations} {
		part(e)
	}
	if len(e.Missing) > 0 {
		p.gap()
	}
	for _, m := range e.Missing {
		p.whole(faint, "No "+m.Analysis+": "+m.Reason)
	}
	p.warnings(e.Warnings)
	return p.writeTo(w)
}
