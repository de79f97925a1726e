package advice

import (
	"fmt"
	"net/http"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// longScan is a length from which a look-up in a map clearly beats a scan.
	longScan = 64
	// rareHits is the share of a scan's iterations below which the time goes to finding the items, and not to working on them.
	rareHits = 0.05
)

// keepResult is right for any function that only computes, whatever its arguments were in the finding's request.
const keepResult = "keep its result, by its arguments, until the data that it reads changes"

// forLookup is for a loop that compares every item of a list to find a few.
func forLookup(f result.Finding) string {
	if f.Code == nil || f.Code.Loop == nil || !f.Code.Loop.IsLookup {
		return ""
	}
	loop := f.Code.Loop
	length := loop.Iterations / max(1, loop.Starts)
	if length < longScan || float64(loop.Hits) > rareHits*float64(loop.Iterations) {
		return ""
	}
	times := ""
	if loop.Starts > 1 {
		times = phrase.Sprintf(", %d times over,", loop.Starts)
	}
	return phrase.Sprintf("The loop%s scans %d items%s for those that pass its test: group them once, in a map by the values that it compares, and look them up.",
		atCode(f.Code), length, times)
}

func forWait(code *result.Code) string {
	where := "the call" + atCode(code)
	if code.Loop != nil {
		where = fmt.Sprintf("the %s of the loop%s", phrase.Count(int(code.Loop.Iterations), "round"), atCode(code))
	}
	return fmt.Sprintf("The request is blocked, not busy, in %s: find out what it waits for, and wait less or wait outside the request.", where)
}

// isExtraStep reports whether a request that only reads calls the finding's method once, to compute, and its twin never does.
func isExtraStep(f result.Finding) bool {
	if f.Method == nil || len(f.SQL) > 0 || len(f.Slow.Requests) != 1 || f.Slow.Requests[0].Method != http.MethodGet {
		return false
	}
	var inSlow, inTwin int64
	for _, frame := range f.Tree {
		if frame.Method.Name == f.Method.Name {
			inSlow, inTwin = inSlow+frame.SlowCalls, inTwin+frame.FastCalls
		}
	}
	return inSlow == 1 && inTwin == 0
}

func loopAt(code *result.Code) string {
	if code.Loop.Depth > 1 {
		return fmt.Sprintf("the %d nested loops%s", code.Loop.Depth, atCode(code))
	}
	return "the loop" + atCode(code)
}

func atCode(code *result.Code) string { return at(&result.Site{File: code.File, Line: code.Line}) }
