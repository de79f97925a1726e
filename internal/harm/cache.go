package harm

import "strings"

// Limits on a Cache, which keep it within a few megabytes. A full one starts afresh.
const (
	maxCached    = 10_000
	maxCachedKey = 400
)

// Cache judges as Judge does, and faster where many requests differ only in their numbers, as the lines of a log do.
// The zero value is ready. It is not safe for concurrent use.
type Cache struct {
	verdicts map[string]Verdict
	key      []byte
}

// Judge returns the first sign of harm in a request.
func (c *Cache) Judge(r Request) Verdict {
	c.key = append(append(append(c.key[:0], r.Method...), 0), r.Title...)
	for _, segment := range r.Path {
		c.key = append(append(c.key, 1), representative(segment)...)
	}
	for _, p := range r.Parameters {
		c.key = append(append(append(append(c.key, 2), p.Name...), 3), representative(p.Value)...)
	}
	verdict, isKnown := c.verdicts[string(c.key)]
	if !isKnown {
		verdict = judgeAddress(r)
		c.remember(verdict)
	}
	return judgeRest(r, verdict)
}

func (c *Cache) remember(verdict Verdict) {
	if c.verdicts == nil || len(c.verdicts) == maxCached {
		c.verdicts = map[string]Verdict{}
	}
	if len(c.key) <= maxCachedKey {
		c.verdicts[string(c.key)] = Verdict{verdict.Sign, strings.Clone(verdict.Word)}
	}
}

// representative returns one text for all the numbers that are judged alike. 0, 1 and years have meanings of their own.
func representative(text string) string {
	if isDigits(text) && text != "0" && text != "1" && !isYear(text) {
		return "7"
	}
	return text
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
