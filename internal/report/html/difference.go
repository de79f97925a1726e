package html

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
)

// Row is one field of a request, in the slow sequence and in the twin. A side that lacks it is nil.
type Row struct {
	Name       string
	Slow, Fast *Marked
}

// Differs reports whether the two sides do.
func (r Row) Differs() bool {
	return r.Slow == nil || r.Fast == nil || r.Slow.Changed+r.Fast.Changed != ""
}

// Marked is a value in three parts, of which the middle one is not on the other side.
type Marked struct {
	Before, Changed, After string
	// Length is that of the whole value if the parts are cut short, and else 0.
	Length int
}

// Steps sets each request of the slow sequence beside the twin's. Earlier requests show only the fields that differ.
func (f Finding) Steps() [][]Row {
	slow, fast := steps(f.Slow.Requests), steps(f.Fast.Requests)
	var all [][]Row
	// The sequences end in the same request, and one of them may have dropped earlier ones.
	for len(slow)+len(fast) > 0 {
		var a, b step
		isPair := len(slow) == len(fast) || (len(slow) > 0 && len(fast) > 0 && slow[len(slow)-1].route == fast[len(fast)-1].route)
		takesSlow := len(slow) > len(fast)
		if isPair || takesSlow {
			a, slow = slow[len(slow)-1], slow[:len(slow)-1]
		}
		if isPair || !takesSlow {
			b, fast = fast[len(fast)-1], fast[:len(fast)-1]
		}
		rows := compare(a.fields(b), b.fields(a))
		if len(all) > 0 {
			// Of a request that only one side sends, the headers are no news.
			rest := slices.DeleteFunc(rows[1:], func(r Row) bool {
				return r.Name != timesSent && (!r.Differs() || (!isPair && strings.HasSuffix(r.Name, ":")))
			})
			rows = rows[:1+len(rest)]
		}
		all = append(all, rows)
	}
	slices.Reverse(all)
	return all
}

// step is requests in a row to one route, of which the last stands for all.
type step struct {
	result.Request
	route string
	times int
}

// ids matches the query, and the segments of a path that may be made anew for each sequence.
var ids = regexp.MustCompile(`\?.*|[^/?]*\d[^/?]*`)

func steps(requests []result.Request) (all []step) {
	for i, r := range requests {
		s := step{Request: r, route: r.Method + " " + ids.ReplaceAllString(r.URL, ""), times: 1}
		if last := len(all) - 1; last >= 0 && all[last].route == s.route && i < len(requests)-1 {
			s.times, all = all[last].times+1, all[:last]
		}
		all = append(all, s)
	}
	return all
}

type field struct{ name, value string }

const timesSent = "times sent"

// fields takes a step apart, starting with its method and path.
func (s step) fields(other step) []field {
	if s.times == 0 {
		return nil
	}
	fields := []field{{s.Method, sent.Path(s.Request)}}
	if max(s.times, other.times) > 1 {
		fields = append(fields, field{timesSent, fmt.Sprint(s.times)})
	}
	for _, f := range sent.Fields(s.Request) {
		fields = append(fields, field{f.Label, f.Value})
	}
	return fields
}

func compare(slow, fast []field) (rows []Row) {
	unmatched := map[string]string{}
	for _, f := range fast {
		unmatched[f.name] = f.value
	}
	for _, f := range slow {
		row := Row{Name: f.name, Slow: mark(f.value, "")}
		if other, ok := unmatched[f.name]; ok {
			row.Slow, row.Fast = mark(f.value, other), mark(other, f.value)
		}
		rows = append(rows, row)
		delete(unmatched, f.name)
	}
	for _, f := range fast {
		if _, ok := unmatched[f.name]; ok {
			rows = append(rows, Row{Name: f.name, Fast: mark(f.value, "")})
		}
	}
	return rows
}

// So many characters of a value are shown: of what differs, and of what is the same on each side of it.
const shownChanged, shownSame = 240, 120

// mark finds the part of a value that the other lacks, in whole words.
func mark(value, other string) *Marked {
	a, b := word.FindAllString(value, -1), word.FindAllString(other, -1)
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	before, changed, after := []rune(strings.Join(a[:start], "")), strings.Join(a[start:len(a)-end], ""), strings.Join(a[len(a)-end:], "")
	if value == other {
		before, after = nil, value
	} else if len(before) > shownSame {
		before = append([]rune("…"), before[len(before)-shownSame:]...)
	}
	m := &Marked{Before: report.Clean(string(before)), Changed: cut(changed, shownChanged), After: cut(after, shownSame)}
	if m.Before+m.Changed+m.After != report.Clean(value) {
		m.Length = len([]rune(value))
	}
	return m
}

// word matches a run of letters and digits, or any other character.
var word = regexp.MustCompile(`(?s)[\pL\pN]+|.`)
