package influence

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxLevels of a choice are tried. They and one more must fit a factor's mask.
	maxLevels = 16
	// maxVariables bounds the time of a fit. The finding's own come on top.
	maxVariables = 48
)

// variable is one thing that experiments change: a parameter, the repeats of an earlier request, or an option.
type variable struct {
	// key is what the user calls it, and name what a formula does. A key can have several variables, such as its presence and its value.
	key, name string
	// A choice has levels. A size has none, and goes from low to high.
	levels     []int64
	low, high  int64
	isPresence bool
	// It is sent only while the variable parent is and has the value when. parent is -1 if it always is.
	parent int
	when   int64
	// isOwn says that the finding names it.
	isOwn bool
	// law is the power law that the finding has measured for this size, or nil.
	law    *result.Growth
	format func(int64) string
	apply  func(*treatment, int64)
}

func (v *variable) isSize() bool { return v.levels == nil }

// states counts a choice's levels, and not being sent.
func (v *variable) states() int {
	if v.parent >= 0 {
		return len(v.levels) + 1
	}
	return len(v.levels)
}

// number is a size as the app receives it, without any unit.
func (v *variable) number(value int64) float64 {
	if x, err := strconv.ParseFloat(strings.TrimRightFunc(v.format(value), unicode.IsLetter), 64); err == nil {
		return x
	}
	return float64(value)
}

// given is the condition that a variable is sent at all.
func (v *variable) given() string { return v.name + " given" }

func (v *variable) show(value int64) string {
	if v.isPresence {
		return v.name + []string{" left out", " given"}[value]
	}
	return v.name + "=" + v.format(value)
}

// point has a value for each variable.
type point []int64

// treatment is what a point sends, and to which setting of the app's options.
type treatment struct {
	seq     workload.Sequence
	setting []int
}

// space is the inputs around a finding.
type space struct {
	vars       []variable
	slow, twin point
	original   treatment
	// held has the keys that stay as the slow request has them.
	held []string
}

func newSpace(c *campaign.Campaign, f result.Finding) *space {
	if f.Recipe.Fast == nil {
		f.Recipe.Fast = f.Recipe.Slow
	}
	slow, twin := f.Recipe.Slow, f.Recipe.Fast
	s := &space{original: treatment{slow, make([]int, len(c.Start.Options))}}
	last := len(slow) - 1
	s.addParameters(c, f, last, twin[len(twin)-1])
	var met []int
	for step, r := range slow[:last] {
		if slices.Contains(met, r.Endpoint) {
			continue
		}
		met = append(met, r.Endpoint)
		other := r
		if i := slices.IndexFunc(twin[:len(twin)-1], func(other workload.Request) bool { return other.Endpoint == r.Endpoint }); i >= 0 {
			other = twin[i]
		}
		s.addParameters(c, f, step, other)
		s.addRepeats(c.Workload, f, r.Endpoint)
	}
	for i, option := range c.Start.Options {
		v := variable{key: option.Name, parent: -1, levels: someLevels(0, int64(len(option.Values)-1)),
			format: func(n int64) string { return c.Redact(option.Values[n]) },
			apply:  func(e *treatment, n int64) { e.setting[i] = int(n) }}
		if slices.ContainsFunc(s.vars, func(other variable) bool { return other.key == v.key }) {
			v.key = "options." + v.key
		}
		v.name = v.key
		if len(v.levels) > 1 {
			s.add(v, 0, 0)
		}
	}
	for i, v := range s.vars {
		if v.isSize() && f.Growth.IsPowerOf(v.key) {
			s.vars[i].law = f.Growth
		}
	}
	return s
}

func (s *space) add(v variable, slow, twin int64) {
	v.isOwn = v.isOwn || slow != twin
	s.vars, s.slow, s.twin = append(s.vars, v), append(s.slow, slow), append(s.twin, twin)
}

// addParameters adds those of one step. Of an earlier request only the finding's own are varied, in all its repeats alike.
func (s *space) addParameters(c *campaign.Campaign, f result.Finding, step int, twin workload.Request) {
	slow, isLast := f.Recipe.Slow[step], step == len(f.Recipe.Slow)-1
	if twin.Endpoint != slow.Endpoint {
		twin = slow
	}
	e, varied := c.Workload[slow.Endpoint], map[int]int{}
	own := slices.Clone(f.Parameters)
	for i, p := range e.Parameters {
		if slow.Values[i] != twin.Values[i] {
			own = append(own, p.Key)
		}
	}
	for i, p := range e.Parameters {
		v := parameterVariable(p, slow.Values[i], twin.Values[i])
		v.isOwn = slices.Contains(own, p.Key)
		// A pattern that grew past its finding could hang the app.
		if f.Text != nil && p.Ordered() && p.Name == f.Text.Parameter && isLast {
			v.high = max(slow.Values[i], twin.Values[i])
		}
		if p.Arbitrary() {
			v.format = pickFormat(f, p.Key, slow.Values[i])
		}
		if parent, ok := varied[p.Parent]; ok && slices.Contains(s.vars[parent].levels, p.When) {
			v.parent, v.when = parent, p.When
		} else if !e.Active(slow.Values, i) {
			continue
		}
		if len(v.levels) == 1 || p.Min == p.Max || (!isLast && !v.isOwn) {
			continue
		}
		// To add or change a compound value, such as a filter, asks the app another question than the finding did, at an unknown price.
		isOtherQuestion := e.IsCompound(p.Key) && (!v.isPresence || slow.Values[i] == p.Min)
		if !v.isOwn && (len(s.vars) >= maxVariables || isOtherQuestion) {
			s.held = append(s.held, p.Key)
			continue
		}
		v.apply = func(x *treatment, value int64) {
			for n, r := range x.seq {
				if r.Endpoint == slow.Endpoint && (n == len(x.seq)-1) == isLast {
					x.seq[n] = r.With(i, value)
				}
			}
		}
		varied[i] = len(s.vars)
		s.add(v, slow.Values[i], twin.Values[i])
	}
}

func parameterVariable(p workload.Parameter, slow, twin int64) variable {
	v := variable{key: p.Key, parent: -1, low: p.Min, high: p.Max, isPresence: p.Optional()}
	v.name, v.format = p.Term()
	switch {
	case p.Arbitrary():
		v.levels = slices.Compact([]int64{slow, twin})
	case p.MadeUp():
		// Shapes are gaprof's own idea of hard content. Those beside the finding's would only blur its model.
		v.levels = slices.Compact(slices.Sorted(slices.Values([]int64{p.Min, slow, twin})))
	case !p.Ordered():
		v.levels = someLevels(p.FirstAccepted(), p.Max, slow, twin)
	}
	return v
}

// pickFormat writes the two values of a saved or made-up value, the slow request's and its twin's, as they were sent.
func pickFormat(f result.Finding, key string, slow int64) func(int64) string {
	return func(value int64) string {
		own, other, whose := f.Fast.Requests, f.Slow.Requests, "<the twin's>"
		if value == slow {
			own, other, whose = other, own, "<the slow request's>"
		}
		if field, ok := sent.Changed(own, other, key); ok {
			return field.Value
		}
		return whose
	}
}

func whole(n int64) string { return strconv.FormatInt(n, 10) }

// someLevels returns the given levels and the first others, ascending.
func someLevels(low, high int64, given ...int64) []int64 {
	levels := slices.Compact(given)
	for level := low; level <= high && len(levels) < maxLevels; level++ {
		if !slices.Contains(levels, level) {
			levels = append(levels, level)
		}
	}
	slices.Sort(levels)
	return levels
}

// addRepeats adds the number of earlier requests to an endpoint, if it could be smaller.
func (s *space) addRepeats(w workload.Workload, f result.Finding, endpoint int) {
	name, slow := w[endpoint].Name, repeats(f.Recipe.Slow, endpoint)
	v := variable{key: "repeats of " + name, name: "count(" + name + ")", parent: -1, high: slow, format: whole,
		apply: func(e *treatment, n int64) { e.seq = withRepeats(e.seq, endpoint, n) }}
	for v.low < v.high && !w.Valid(withRepeats(f.Recipe.Slow, endpoint, v.low)) {
		v.low++
	}
	if v.low < v.high {
		s.add(v, slow, min(slow, max(v.low, repeats(f.Recipe.Fast, endpoint))))
	}
}

func repeats(seq workload.Sequence, endpoint int) (n int64) {
	for _, r := range seq[:len(seq)-1] {
		if r.Endpoint == endpoint {
			n++
		}
	}
	return n
}

// withRepeats keeps the first n of the earlier requests to an endpoint.
func withRepeats(seq workload.Sequence, endpoint int, n int64) (kept workload.Sequence) {
	for i, r := range seq {
		if r.Endpoint == endpoint && i < len(seq)-1 {
			n--
			if n < 0 {
				continue
			}
		}
		kept = append(kept, r)
	}
	return kept
}

func (s *space) treatment(p point) treatment {
	e := treatment{slices.Clone(s.original.seq), slices.Clone(s.original.setting)}
	for i, value := range p {
		if value != s.slow[i] {
			s.vars[i].apply(&e, value)
		}
	}
	return e
}

func (s *space) hasChildren(i int) bool {
	return slices.ContainsFunc(s.vars, func(other variable) bool { return other.parent == i })
}

func (s *space) isSent(p point, i int) bool {
	v := &s.vars[i]
	return v.parent < 0 || (p[v.parent] == v.when && s.isSent(p, v.parent))
}

// with returns a point that sends another value of one variable.
func (s *space) with(p point, i int, value int64) point {
	p = slices.Clone(p)
	for ; i >= 0; i, value = s.vars[i].parent, s.vars[i].when {
		p[i] = value
	}
	return p
}

func (s *space) row(p point) row {
	r := make(row, len(p))
	for i, value := range p {
		switch v := &s.vars[i]; {
		case !s.isSent(p, i):
			r[i] = math.NaN()
		case v.isSize():
			r[i] = v.number(value)
		default:
			r[i] = float64(slices.Index(v.levels, value))
		}
	}
	return r
}

// identity is the same for points that send the same.
func (s *space) identity(p point) string { return fmt.Sprint(s.row(p)) }

// values says what a point sends.
func (s *space) values(p point) []string {
	all := []string{}
	for i, v := range s.vars {
		if s.isSent(p, i) && (!v.isPresence || !s.hasChildren(i)) {
			all = append(all, v.show(p[i]))
		}
	}
	return all
}
