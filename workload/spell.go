package workload

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
)

// A request's integers mean something else once its campaign is edited. Spelt by names, as a query, it outlives that.
// Baselines store this form, so its suffixes must not change.

var suffixes = map[kind]string{length: ".length", option: ".choice", presence: ".given", pick: ".pick"}

func (p Parameter) label() string { return p.Key + suffixes[p.kind] }

// Spell writes the values that have an effect on a request.
func (e *Endpoint) Spell(values []int64) string {
	spelt := url.Values{}
	for i, p := range e.Parameters {
		switch {
		case !e.Active(values, i), p.Optional() && values[i] == p.Min:
		case p.Listed():
			spelt.Add(p.label(), e.spellOption(values, i))
		default:
			spelt.Add(p.label(), strconv.FormatInt(values[i], 10))
		}
	}
	return spelt.Encode()
}

// Parse reads what Spell wrote, perhaps for an earlier form of the endpoint. It skips names that the endpoint lacks.
func (e *Endpoint) Parse(spelt string) ([]int64, error) {
	written, _ := url.ParseQuery(spelt) // what cannot be read is skipped too
	values := e.Least()
	for i, p := range e.Parameters {
		if !e.Active(values, i) {
			continue
		}
		texts := written[p.label()]
		if len(texts) == 0 {
			// A field that used to be required is given if any of its values is.
			hasValue := func(q Parameter) bool { return q.Parent == i && len(written[q.label()]) > 0 }
			if p.Optional() && slices.ContainsFunc(e.Parameters[i+1:], hasValue) {
				values[i] = p.Max
			}
			continue
		}
		if withPattern, ok := e.parsePattern(values, i, texts[0]); ok {
			values, written[p.label()] = withPattern, texts[1:]
			continue
		}
		value, ok := p.parse(texts[0])
		if !ok {
			return nil, fmt.Errorf("the campaign no longer allows %s=%s in %s", p.Name, texts[0], e.Name)
		}
		values[i], written[p.label()] = value, texts[1:]
	}
	return values, nil
}

func (p Parameter) parse(text string) (int64, bool) {
	if !p.Listed() {
		value, err := strconv.ParseInt(text, 10, 64)
		return value, err == nil && p.Min <= value && value <= p.Max
	}
	for value := range p.Notable() {
		if p.Format(value) == text {
			return value, true
		}
	}
	return 0, false
}

// SpeltDistance says how unlike two spelt requests are in some keys. Each adds 1 for another choice, and up to 1 for another size.
func SpeltDistance(first, second string, keys []string) (distance float64) {
	a, _ := url.ParseQuery(first)
	b, _ := url.ParseQuery(second)
	for _, key := range keys {
		if choice := key + suffixes[option]; !slices.Equal(a[choice], b[choice]) {
			distance++
			continue
		}
		size := func(values url.Values) float64 {
			n, _ := strconv.ParseFloat(cmp.Or(values.Get(key), values.Get(key+suffixes[length])), 64)
			return n
		}
		distance += math.Abs(size(a)-size(b)) / cmp.Or(math.Abs(size(a))+math.Abs(size(b)), 1)
	}
	return distance
}
