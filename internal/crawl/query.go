package crawl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

// The search tries every choice once, at about a request a second, so lists are kept short.
const (
	// maxChoices is for words, each of which may run other code, as a column does.
	maxChoices = 40
	// maxRecordChoices is for ids and other data, all of which run the same code.
	maxRecordChoices = 3
	maxParameters    = 40
	// longestText is the most characters that a search box is sent.
	longestText = 200
)

var (
	pageNames  = draft.NewVocabulary("page paged pg p offset start skip")
	sizeNames  = draft.NewVocabulary("perpage pagesize limit size count rows per")
	orderNames = draft.NewVocabulary("sort order orderby ordering sortby o dir direction")
)

// onlyArranges reports whether a parameter pages or sorts a list, and so leads to no new kind of link.
func onlyArranges(name string) bool {
	return pageNames.Ends(name) || sizeNames.In(name) || orderNames.In(name)
}

// parameter is all that the links and forms of a route say about one key of its query.
type parameter struct {
	name string
	// values are distinct. Those that forms offer come first, in their order.
	values []string
	// links counts the links that have it. Those that forms make are not counted.
	links  int
	bounds *draft.Value
	// isHidden is set if a form always sends it unseen, and isOffered if a form lets its visitor set it.
	isHidden, isOffered           bool
	isMultiple, isBox, isRequired bool
}

type parameters []*parameter

func (all *parameters) named(name string) *parameter {
	if i := slices.IndexFunc(*all, func(p *parameter) bool { return p.name == name }); i >= 0 {
		return (*all)[i]
	}
	p := &parameter{name: name, isMultiple: strings.HasSuffix(name, "[]")}
	if len(*all) < maxParameters && draft.Usable(name) {
		*all = append(*all, p)
	}
	return p
}

func (p *parameter) add(values ...string) {
	for _, value := range values {
		if len(p.values) < maxOptions && !slices.Contains(p.values, value) && (value == "" || !secret.IsPrivate(p.name, value)) {
			p.values = append(p.values, value)
		}
	}
}

func (all *parameters) addForm(f *form) {
	for _, d := range f.fields {
		p := all.named(d.name)
		p.isHidden, p.isOffered = p.isHidden || d.isHidden, p.isOffered || !d.isHidden
		p.isMultiple, p.isBox, p.isRequired = p.isMultiple || d.isMultiple, p.isBox || d.isBox, p.isRequired || d.isRequired
		p.bounds = draft.Choice(p.bounds, d.bounds)
		p.add(d.sent...)
		p.add(d.options...)
	}
}

// addLink takes the parameters of a link, or with onlyKnown set, those that arrange a list or are known to work alone.
func (all *parameters) addLink(l *link, onlyKnown bool) {
	seen := map[string]bool{}
	for _, option := range l.options {
		if draft.IsID(option.Name) && !importer.IsIdentifier(option.Value) && slices.Contains(l.path, option.Value) {
			continue // it repeats the path
		}
		isKnown := slices.ContainsFunc(*all, func(p *parameter) bool { return p.name == option.Name && (p.isOffered || p.links > 0) })
		if onlyKnown && !isKnown && !onlyArranges(option.Name) {
			continue
		}
		p := all.named(option.Name)
		p.add(option.Value)
		if seen[p.name] {
			p.isMultiple = true
		} else {
			p.links++
		}
		seen[p.name] = true
	}
}

// isCrowded reports whether a link spells out a whole view, such as a filter with its fields, operators and values.
// Its parameters work only together, and the search would send each alone.
func (l *link) isCrowded() bool {
	const mostKeys = 5 // a link that filters, searches and picks a period has that many
	keys := map[string]bool{}
	for _, p := range l.options {
		if !onlyArranges(p.Name) {
			keys[p.Name] = true
		}
	}
	return len(keys) > mostKeys
}

// parameters returns what the route's forms and links offer, and the number of those links.
func (r *route) parameters() (all parameters, links int) {
	var forms, plain, crowded []*link
	for _, l := range r.usable {
		switch {
		case l.form != nil:
			forms = append(forms, l)
		case l.isCrowded():
			crowded = append(crowded, l)
		default:
			plain = append(plain, l)
		}
	}
	slices.SortStableFunc(forms, func(a, b *link) int { return cmp.Compare(r.weight(b), r.weight(a)) })
	for _, l := range forms {
		all.addForm(l.form)
		if l.isLinked {
			plain = append(plain, l)
		}
	}
	for _, l := range plain {
		all.addLink(l, false)
	}
	for _, l := range crowded {
		all.addLink(l, len(forms)+len(plain) > 0)
	}
	return all, len(plain) + len(crowded)
}

// query gives an endpoint the parameters of its route. searches are texts for its search boxes.
func (r *route) query(e *draft.Endpoint, searches []string) {
	all, links := r.parameters()
	for _, p := range all {
		v := p.value(searches)
		if v == nil || draft.Find(e.Query, p.name) != nil || !p.isOffered && r.isIdle(p) {
			continue
		}
		e.Query = append(e.Query, draft.Field{Name: p.name, Value: v})
		if r.requires(p, v, links) {
			e.Required = append(e.Required, p.name)
		}
	}
}

// requires reports whether the search must not leave a parameter out. links is the number of the route's links.
func (r *route) requires(p *parameter, v *draft.Value, links int) bool {
	isFixed := v.Kind == draft.KindText || v.Kind == draft.KindScalar
	switch {
	case onlyArranges(p.name):
		return false
	case p.isRequired, p.isHidden && !p.isOffered && isFixed:
		return true
	case p.isBox && searchNames.In(p.name): // a search page does nothing without its text, while a list only goes unfiltered
		return links == 0 || searchNames.In(r.last().word)
	}
	return links > 0 && p.links == links && !p.isOffered
}

// value returns what the search may send for a parameter, or nil if it was only ever empty.
func (p *parameter) value(searches []string) *draft.Value {
	filled := slices.DeleteFunc(slices.Clone(p.values), func(value string) bool { return value == "" })
	all := func(is func(string) bool) bool {
		return len(filled) > 0 && !slices.ContainsFunc(filled, func(value string) bool { return !is(value) })
	}
	switch {
	case p.bounds != nil:
		return p.bounds
	case p.isBox && !all(importer.IsIdentifier) && !draft.Closed(p.name):
		return draft.Choice(append(literals(p.texts(filled, searches)), draft.String(1, longestText))...)
	case len(filled) == 0, p.isHidden && !p.isOffered && len(filled) == 1 && orderNames.In(p.name): // it only repeats the default
		return nil
	case p.isMultiple:
		return draft.Some(literals(p.shortList(filled)), "")
	case p.isOffered && !p.isBox && len(filled) == 1:
		// Beside a checkbox, a hidden field holds the value for when it is not ticked.
		return draft.Choice(literals(p.values)...)
	case p.isOffered && !p.isBox, draft.IsID(p.name), p.isHidden && len(filled) == 1 && !onlyArranges(p.name):
	case all(isInteger):
		return p.numbers(filled)
	case all(importer.IsDate):
		return importer.Widen(p.name, filled[:min(len(filled), 2)], false)
	}
	return draft.Choice(literals(p.shortList(filled))...)
}

// texts returns what to type into a box. One that is no search wants what links have put in it, such as a user's name.
func (p *parameter) texts(seen, searches []string) []string {
	switch {
	case searchNames.In(p.name):
		return searches
	case len(seen) > 0:
		return seen[:min(len(seen), maxRecordChoices)]
	}
	return searches[:min(len(searches), 1)]
}

func isInteger(text string) bool { return draft.Observed(text).Kind == draft.KindScalar }

// numbers returns the values of a parameter for which links have only given integers.
func (p *parameter) numbers(seen []string) *draft.Value {
	numbers := make([]int64, len(seen))
	for i, text := range seen {
		numbers[i], _ = strconv.ParseInt(text, 10, 64) // isInteger has read it
	}
	lo, hi := slices.Min(numbers), slices.Max(numbers)
	// A pager that links further than its next few pages links to its last.
	const nearPages = 3
	switch {
	case sizeNames.In(p.name) && len(seen) > 1: // an app that offers some sizes often ignores all others
		return draft.Choice(literals(seen[:min(len(seen), maxChoices)])...)
	case pageNames.Ends(p.name) && hi > nearPages && len(seen) > 1:
		return draft.Integers(min(lo, 1), hi)
	case pageNames.Ends(p.name), sizeNames.In(p.name), p.isBox:
	case orderNames.In(p.name):
		return draft.Choice(literals(seen[:min(len(seen), maxChoices)])...)
	default:
		if from, to := draft.Reach(p.name, lo, hi); lo == hi || to >= 1000 && p.name != "year" || from == to {
			// Nothing says that it is a quantity, so it may be a switch or an id.
			return draft.Choice(literals(p.shortList(seen))...)
		}
	}
	return importer.Widen(p.name, seen, false)
}

// shortList returns the values that are worth a request each. Of ids and other data, those are the first few and the last.
func (p *parameter) shortList(values []string) (kept []string) {
	var data []string
	leads := map[string]bool{}
	for _, value := range values {
		// An order by two columns is slow or not by its first.
		lead, _, _ := strings.Cut(value, ",")
		switch {
		case orderNames.In(p.name) && leads[lead]:
		case !onlyArranges(p.name) && (importer.IsIdentifier(value) || strings.Contains(value, " ")):
			data = append(data, value)
		default:
			kept, leads[lead] = append(kept, value), true
		}
	}
	if len(data) > maxRecordChoices {
		data = append(data[:maxRecordChoices-1], data[len(data)-1])
	}
	kept = kept[:min(len(kept), maxChoices)]
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !slices.Contains(kept, value) && !slices.Contains(data, value) })
}

func literals(texts []string) []*draft.Value {
	values := make([]*draft.Value, len(texts))
	for i, text := range texts {
		values[i] = draft.Observed(text)
	}
	return values
}
