package influence

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
)

const (
	// majorShare of the slow request's time makes a term worth a sentence or the name of an interaction, if that is floorMS too.
	majorShare = 0.1
	// maxPhrases and maxNames keep the sentence short.
	maxPhrases, maxNames = 3, 5
	// leastFresh points make an error worth stating.
	leastFresh = 2
)

func (s *study) describe(fresh []*observation) *result.Influence {
	in := &result.Influence{
		Measure: result.Latency, Model: s.describeModel(s.model), Parameters: s.effects(), Interactions: [][]string{},
		Error: s.describeError(fresh), Experiments: len(s.seen), Limits: s.describeLimits(fresh),
		SlowMS: result.Round(s.model.at(s.vars, s.row(s.slow))), TwinMS: result.Round(s.model.at(s.vars, s.row(s.twin))),
	}
	if s.tree.isExact {
		in.Measure = result.AppTime
	}
	for _, o := range fresh {
		if o.wasSent() && s.find(o.point) == nil {
			in.Experiments++
		}
	}
	for _, t := range in.Terms {
		isKnown := slices.ContainsFunc(in.Interactions, func(known []string) bool { return slices.Equal(known, t.Parameters) })
		if len(t.Parameters) > 1 && t.MaxMS >= max(floorMS, majorShare*s.baseMS) && !isKnown {
			in.Interactions = append(in.Interactions, t.Parameters)
		}
	}
	in.Sentence = s.sentence(in)
	return in
}

// most is the largest value of a model in any experiment.
func (s *study) most(m ...term) (ms float64) {
	for _, o := range s.usable() {
		ms = max(ms, model(m).at(s.vars, o.row))
	}
	return result.Round(ms)
}

func (s *study) keys(m ...term) []string {
	keys := []string{}
	for _, i := range model(m).variables() {
		keys = append(keys, s.vars[i].key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *study) describeModel(m model) (described result.Model) {
	for _, t := range m {
		factors, powers := []string{}, map[string]float64{}
		for _, f := range t.factors {
			factors = append(factors, f.text(&s.vars[f.variable]))
			if f.form == power {
				powers[s.vars[f.variable].key] = f.degree
			}
		}
		// Sizes come before conditions.
		slices.SortStableFunc(factors, func(a, b string) int { return cmp.Compare(strings.Count(a[:1], "["), strings.Count(b[:1], "[")) })
		described.Terms = append(described.Terms, result.Term{
			Text: strings.Join(append([]string{short(t.coefficient)}, factors...), "·"), Coefficient: t.coefficient,
			Factors: factors, Powers: powers, Parameters: s.keys(t), MaxMS: s.most(t),
		})
	}
	slices.SortStableFunc(described.Terms[1:], func(a, b result.Term) int { return cmp.Compare(b.MaxMS, a.MaxMS) })
	var texts []string
	for _, t := range described.Terms {
		if t.MaxMS > 0 || len(m) == 1 {
			texts = append(texts, t.Text)
		}
	}
	described.Formula = strings.Join(texts, " + ")
	return described
}

// short writes a number to three digits.
func short(x float64) string {
	if x >= 100 {
		return decimal(math.Round(x))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// describeHotspots leaves a method whose time is constant with the rest.
func (s *study) describeHotspots() (all []result.Hotspot) {
	var rest []hotspot
	describe := func(h hotspot) {
		all = append(all, result.Hotspot{Method: h.method, Model: s.describeModel(h.model), Parameters: s.keys(h.model...), MaxMS: s.most(h.model...)})
	}
	for _, h := range s.hotspots {
		if h.method == nil || len(h.model) == 1 {
			rest = append(rest, h)
		} else {
			describe(h)
		}
	}
	slices.SortStableFunc(all, func(a, b result.Hotspot) int { return cmp.Compare(b.MaxMS, a.MaxMS) })
	describe(hotspot{model: total(rest)})
	return all
}

// effects has an entry for each key that was sent with more than one value.
func (s *study) effects() []result.Effect {
	var keys []string
	values := map[string][]string{}
	for i, v := range s.vars {
		if tried := s.tried(i); tried != "" {
			if values[v.key] == nil {
				keys = append(keys, v.key)
			}
			values[v.key] = append(values[v.key], tried)
		}
	}
	all := []result.Effect{}
	for _, key := range keys {
		terms := slices.DeleteFunc(slices.Clone(s.model), func(t term) bool { return !slices.Contains(s.keys(t), key) })
		all = append(all, result.Effect{Name: key, Values: strings.Join(values[key], "; "), MaxMS: s.most(terms...)})
	}
	slices.SortStableFunc(all, func(a, b result.Effect) int { return cmp.Compare(b.MaxMS, a.MaxMS) })
	return all
}

// tried describes the values of a variable that the model rests on, or is empty if the variable never changed.
func (s *study) tried(i int) string {
	v, seen := &s.vars[i], s.usable()
	var values []int64
	for _, o := range seen {
		if s.isSent(o.point, i) {
			values = append(values, o.point[i])
		}
	}
	slices.Sort(values)
	isAlwaysSent := len(values) == len(seen)
	var texts []string
	for _, value := range slices.Compact(values) {
		texts = append(texts, v.format(value))
	}
	text := strings.Join(texts, ", ")
	switch {
	case len(texts) == 0 || (len(texts) == 1 && (isAlwaysSent || v.isPresence)):
		return ""
	case v.isPresence && s.hasChildren(i):
		return "left out"
	case v.isPresence:
		return "left out; given"
	case v.isSize() && len(texts) > 1:
		text = texts[0] + ".." + texts[len(texts)-1]
	}
	if v.name != v.key {
		return v.name + " " + text
	}
	return text
}

func (s *study) describeError(fresh []*observation) *result.ModelError {
	floored, plain, noise := s.errors(fresh)
	e := &result.ModelError{Percent: result.Round(100 * floored), PlainPercent: result.Round(100 * plain), NoisePercent: result.Round(100 * noise)}
	for _, o := range fresh {
		if o.isValid() {
			e.Points = append(e.Points, result.FreshPoint{
				Values: s.values(o.point), PredictedMS: result.Round(s.model.at(s.vars, o.row)), MeasuredMS: result.Round(o.ms()), Seen: s.find(o.point) != nil,
			})
		}
	}
	if len(e.Points) < leastFresh {
		return nil
	}
	return e
}

func (s *study) describeLimits(fresh []*observation) []string {
	limits := append([]string{}, s.limits...)
	if len(s.untried) > 0 {
		limits = append(limits, "The time did not suffice for "+list(s.untried)+"; raise --time.")
	}
	if held := slices.Compact(s.held); len(held) > 0 {
		limits = append(limits, "No other value was tried for "+list(held)+".")
	}
	useless, overran := 0, 0
	for _, o := range slices.Concat(s.seen, fresh) {
		if o.isUseless {
			useless++
		} else if o.overran && s.allows(o.point) {
			overran++
		}
	}
	if useless > 0 {
		limits = append(limits, fmt.Sprintf("Left out for an error or an empty response: %d of the experiments.", useless))
	}
	if overran > 0 {
		limits = append(limits, fmt.Sprintf("Left out for taking too long: %d of the experiments.", overran))
	}
	return limits
}

// sentence names the terms that make the slow request slow, and the parameters that cost nothing.
func (s *study) sentence(in *result.Influence) string {
	at := s.row(s.base)
	major := slices.DeleteFunc(slices.Clone(s.model[1:]), func(t term) bool { return t.at(s.vars, at) < max(floorMS, majorShare*s.model.at(s.vars, at)) })
	slices.SortStableFunc(major, func(a, b term) int { return cmp.Compare(b.at(s.vars, at), a.at(s.vars, at)) })
	var phrases, idle []string
	for _, t := range major[:min(len(major), maxPhrases)] {
		var words []string
		for _, f := range t.factors {
			words = append(words, s.words(f))
		}
		phrases = append(phrases, fmt.Sprintf("%s, for up to %s ms", strings.Join(words, " together with "), short(s.most(t))))
	}
	for _, effect := range in.Parameters {
		if effect.MaxMS == 0 && !slices.Contains(s.finding.Parameters, effect.Name) {
			idle = append(idle, effect.Name)
		}
	}
	text := "What matters is " + strings.Join(phrases, ", and ")
	switch {
	case s.unmeasured && s.finding.Difference == "":
		return "The slow request takes too long to be modelled."
	case s.unmeasured:
		return "The slow request takes too long to be modelled; it is fast " + s.finding.Difference + "."
	case len(phrases) == 0:
		return "No input that was tried accounts for a tenth of the slow request's time."
	case in.Error == nil:
		text += ", by a model that could not be tested"
	case len(idle) > 0:
		text += "; no cost was seen for " + list(idle)
	}
	return text + "."
}

// words writes a factor for the sentence. Where values went untried, "sort given" would blame them all, so it names the finding's own.
func (s *study) words(f factor) string {
	v, recipe := &s.vars[f.variable], s.finding.Recipe
	words := f.words(v)
	if len(s.untried) > 0 && v.key == recipe.Key && recipe.Choice != "" && words == v.given() {
		return recipe.Key + "=" + recipe.Choice
	}
	return words
}

func list(names []string) string {
	if len(names) > maxNames {
		names = append(slices.Clone(names[:maxNames-1]), fmt.Sprintf("%d more", len(names)-maxNames+1))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
