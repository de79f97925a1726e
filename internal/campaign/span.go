package campaign

import (
	"math/big"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

const (
	bound = `([-+]?\d+(?:\.\d+)?|(?:\d+(?:\.\d+)?(?:ns|us|µs|ms|s|m|h))+)`
	// maxBound is the largest integer that every JSON reader keeps exact.
	maxBound = 1 << 53
	// maxRangeText keeps the arithmetic on the ends cheap.
	maxRangeText = 80
)

var (
	rangePattern = regexp.MustCompile(`^\s*` + bound + `\s*(\.\.\.?)\s*` + bound + `\s*$`)
	unitPattern  = regexp.MustCompile(`[a-zµ]+`)
)

// span reads text that matches rangePattern.
func (r *reader) span(n *yaml.Node, key, text string) workload.Range {
	parts := rangePattern.FindStringSubmatch(text)
	low, high := parts[1], parts[3]
	read := numberSpan
	if unitPattern.MatchString(text) {
		read = durationSpan
	}
	span, ok := workload.Range{}, false
	if len(low)+len(high) <= maxRangeText {
		span, ok = read(low, high)
	}
	switch {
	case parts[2] != "..":
		r.fail(n, key, "a range has two dots: write %s..%s", low, high)
	case !ok:
		r.fail(n, key, "%s is no range; both ends must be numbers of at most 15 digits, or both durations", text)
	case span.Min > span.Max:
		r.fail(n, key, "the range %s runs backwards; write %s..%s", text, high, low)
	default:
		return span
	}
	return workload.Range{}
}

// numberSpan steps through decimals one digit more finely than they were typed.
func numberSpan(low, high string) (span workload.Range, ok bool) {
	for _, end := range []string{low, high} {
		if _, decimals, found := strings.Cut(end, "."); found {
			span.Decimals = max(span.Decimals, len(decimals)+1)
		}
	}
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(span.Decimals)), nil))
	ok = true
	for dest, end := range map[*int64]string{&span.Min: low, &span.Max: high} {
		value, _ := new(big.Rat).SetString(end)
		steps := value.Mul(value, scale).Num()
		*dest, ok = steps.Int64(), ok && steps.CmpAbs(big.NewInt(maxBound)) <= 0
	}
	return span, ok
}

// durationSpan steps in the finest unit that was typed, or a finer one if the ends need it.
func durationSpan(low, high string) (workload.Range, bool) {
	from, errLow := time.ParseDuration(low)
	to, errHigh := time.ParseDuration(high)
	finest := time.Hour
	for _, name := range unitPattern.FindAllString(low+high, -1) {
		unit, _ := time.ParseDuration("1" + name)
		finest = min(finest, unit)
	}
	for _, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if unit <= finest && from%unit == 0 && to%unit == 0 {
			return workload.Range{Min: int64(from / unit), Max: int64(to / unit), Unit: unit}, errLow == nil && errHigh == nil && to/unit <= maxBound
		}
	}
	return workload.Range{}, false
}

// length reads the size of a string or an array: one number, or a range.
func (r *reader) length(n *yaml.Node, key string) (low, high int64) {
	text := r.text(n, key)
	if !strings.Contains(text, "..") {
		text += ".." + text
	}
	if rangePattern.MatchString(text) {
		if span := r.span(n, key, text); span.Min >= 0 && span.Max <= maxLength && span.Decimals == 0 && span.Unit == 0 {
			return span.Min, span.Max
		}
	}
	r.fail(n, key, "must be a length or a range of lengths within 0..%d, such as 0..200", maxLength)
	return 0, 0
}
