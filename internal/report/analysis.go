package report

import (
	"io"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// shownAnalysed is how many methods an analysis shows. It has no findings to leave room for.
const shownAnalysed = 10

// Analysis writes what recorded traces say.
func Analysis(w io.Writer, a *result.Analysis, style Style) error {
	p := &page{Style: style}
	p.line(bold, "%s: %s of %s, from %s", a.Campaign, phrase.Count(a.Input.Traces, "trace"), phrase.Count(len(a.Coverage), "endpoint"), phrase.Count(a.Input.Events, "event"))
	if len(a.Ranking) == 0 {
		p.line(plain, "No method takes over 1 ms longer, and twice as long, in some traces of an endpoint than in others.")
	} else {
		p.line(plain, "Clusters: %s slow, %s fast", phrase.Number(a.Clusters.Slow), phrase.Number(a.Clusters.Fast))
		p.ranking(&a.Run, min(len(a.Ranking), shownAnalysed))
		p.line(faint, "These are suspects: a pause of the process looks the same. `gaprof run` proves a cause.")
	}
	p.notes("Always slow", a.Notes, false)
	p.warnings(a.Warnings)
	return p.writeTo(w)
}
