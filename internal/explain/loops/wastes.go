package loops

import (
	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

const (
	// longSearch is a length from which a look-up in a map clearly beats a scan.
	longSearch = 64
	// rareWork is the share of iterations below which conditional work is rare. The agent times work up to one in 16.
	rareWork = 0.05
	// mostly is the share of a loop's runs, or of a site's calls, that must repeat an earlier one.
	mostly = 0.75
	// leastRepeats keeps a repetition from being chance.
	leastRepeats = 3
)

// waste is a kind of result.Waste at a site.
type waste struct {
	kind     string
	site     int
	evidence string
}

// remedies must be right for inputs that were not tried too. So none moves work out of a loop on the word of one request.
var remedies = map[string]struct{ fault, fix string }{
	result.LongSearch:    {"it is a long search with at most one hit", "Look the item up in a map or a sorted list, built once."},
	result.RareWork:      {"it rarely does its conditional work", "Keep the items that qualify in a list or an index of their own, and loop over those."},
	result.SameArguments: {"it repeats a call with the same arguments", "Keep the call's results by their arguments."},
	result.Overwritten:   {"each run overwrites what the last one wrote", "Where it always stores into the same places, run it only for the last iteration of the outer loop."},
	result.SameResult:    {"each run computes the same result again", "Keep its result, and compute it again only when what it reads has changed."},
}

// wastesOf checks a loop, given a run in which its values were compared. Where whole runs of it are needless, its calls are not named as well.
func wastesOf(l *loop, watched probing.Run) []waste {
	wastes := repeatedRuns(l, watched.Count(l.sheet.Method, l.site))
	if wastes == nil {
		wastes = repeatedCalls(l, watched)
	}
	return append(wastes, idleIterations(l)...)
}

func repeatedRuns(l *loop, c agent.Count) []waste {
	switch traits := l.sheet.Sites[l.site].Traits; {
	case traits&sites.Unread != 0 && isMost(c.SamePlaces, c.Compared):
		return []waste{{result.Overwritten, l.site, phrase.Sprintf(
			"%d of %d runs that were compared stored into the same places as the run before, and the outer loop does not name those to read them.", c.SamePlaces, c.Compared)}}
	case traits&sites.Observed != 0 && isMost(c.SameResult, c.Compared):
		return []waste{{result.SameResult, l.site, phrase.Sprintf(
			"%d of %d runs that were compared had the same inputs and the same result as the run before.", c.SameResult, c.Compared)}}
	}
	return nil
}

// repeatedCalls leaves out a call that has ever given another result for the same arguments, and one that is as cheap as a look-up.
func repeatedCalls(l *loop, watched probing.Run) (wastes []waste) {
	for i, site := range l.sheet.Sites {
		c := watched.Count(l.sheet.Method, i)
		if site.Kind != sites.Call || site.Region != l.site || c.Varied > 0 || !isMost(c.Expensive, c.Watched) {
			continue
		}
		if all := float64(c.Time) * float64(c.Count) / float64(c.Watched); all >= leastShare*float64(watched.Trace.Nodes[0].Time) {
			wastes = append(wastes, waste{result.SameArguments, i, phrase.Sprintf(
				"%d of %d calls that were compared had the arguments and the result of an earlier one.", c.Repeats, c.Watched)})
		}
	}
	return wastes
}

// idleIterations leaves out a loop whose time goes to its rare work, and not to finding it.
func idleIterations(l *loop) []waste {
	switch c := l.slow; {
	case l.sheet.Sites[l.site].Traits&sites.Conditional == 0 || l.idle < l.extra/2:
	case c.MostHits <= 1 && c.Count >= longSearch*c.Starts:
		return []waste{{result.LongSearch, l.site, phrase.Sprintf(
			"A run takes %d iterations on average, and none had more than one hit.", c.Count/max(1, c.Starts))}}
	case c.MostHits > 1 && float64(c.Hits) <= rareWork*float64(c.Count):
		return []waste{{result.RareWork, l.site, phrase.Sprintf("Only %d of %d iterations did more than test.", c.Hits, c.Count)}}
	}
	return nil
}

func isMost(part, all int64) bool {
	return part >= leastRepeats && float64(part) >= mostly*float64(all)
}
