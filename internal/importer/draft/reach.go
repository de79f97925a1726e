package draft

import (
	"math"

	"github.com/gaprof/gaprof/internal/words"
)

var (
	offsetWords = NewVocabulary("offset skip start from")
	depthWords  = NewVocabulary("depth level levels zoom nesting")
	timeWords   = NewVocabulary("time timestamp ts since until before after from to start end date at")
	// Quantities whose ends are the same in every app.
	naturalRanges = map[string][2]int64{
		"month": {1, 12}, "hour": {0, 23}, "minute": {0, 59}, "rating": {1, 5}, "stars": {1, 5}, "percent": {0, 100},
		"lat": {-90, 90}, "latitude": {-90, 90}, "lon": {-180, 180}, "lng": {-180, 180}, "longitude": {-180, 180},
	}
)

// Reach widens the integers that were seen for a parameter to the range that a search should try. Sizes reach ten
// times further, and at least to 1000. Ids reach a quarter further, so that most of them still exist.
func Reach(name string, lo, hi int64) (int64, int64) {
	const year = 365 * 24 * 60 * 60
	last := ""
	if parts := words.Split(name); len(parts) > 0 {
		last = parts[len(parts)-1]
	}
	natural, isNatural := naturalRanges[last]
	switch {
	case IsID(name):
		margin := max((hi-lo)/4, 5)
		if hi <= 1000 { // a young table, whose first rows are likely still there
			return min(lo, 1), hi + max(hi/4, 5)
		}
		return max(lo-margin, min(lo, 1)), hi + margin
	case isNatural && lo >= natural[0] && hi <= natural[1]:
		return natural[0], natural[1]
	case last == "year" && lo > 1900:
		return lo - 10, hi + 1
	case timeWords.In(name) && lo > 1e12: // milliseconds since 1970
		return lo - year*1000, hi + year*1000
	case timeWords.In(name) && lo > 1e9:
		return lo - year, hi + year
	case depthWords.In(name): // work often doubles with each level
		return min(lo, 1), max(hi*2, 20)
	case offsetWords.In(name):
		return min(lo, 0), roundUp(max(hi*10, 10000))
	case lo < 0:
		return -roundUp(-lo * 10), roundUp(max(hi*10, 1000))
	}
	return min(lo, 1), roundUp(max(hi*10, 1000))
}

// roundUp rounds a positive number up to one significant digit.
func roundUp(n int64) int64 {
	unit := int64(math.Pow10(int(math.Log10(float64(n)))))
	return (n + unit - 1) / unit * unit
}

// Guess returns a range for an integer of which only the name is known.
func Guess(name string) (lo, hi int64) {
	switch parts := words.Split(name); {
	case IsID(name):
		return 1, 100
	case len(parts) > 0 && parts[len(parts)-1] == "year":
		return 2000, 2030
	}
	return Reach(name, 1, 1)
}

// SparseIDs is where ids are taken to be drawn at random or from a clock, so that their neighbours do not exist.
const SparseIDs = 10_000_000
