package hint

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var word = regexp.MustCompile(`[\pL\d_-]+`)

// leaf returns the last part of a name such as filter.sort, filter[sort] or /filter/sort, in one spelling.
func leaf(name string) string {
	parts := word.FindAllString(name, -1)
	if len(parts) == 0 {
		return ""
	}
	return squeeze(parts[len(parts)-1])
}

// Subjects returns, for each complaint, the name of the request's value that it is about, or "" if it names none.
// sent has the texts that the request sent by their names, and others the names of the rest of its values.
func Subjects(all []Complaint, sent map[string]string, others []string) []string {
	names := slices.Concat(slices.Sorted(maps.Keys(sent)), others)
	subjects := make([]string, len(all))
	for i, c := range all {
		subjects[i] = c.subject(names, sent)
		// A clause that names nothing goes on from the one before.
		if subjects[i] == "" && i > 0 && all[i-1].Field == c.Field {
			subjects[i] = subjects[i-1]
		}
	}
	return subjects
}

func (c Complaint) subject(names []string, sent map[string]string) string {
	named := func(text string) string {
		if i := slices.Index(names, text); i >= 0 {
			return text
		}
		if i := slices.IndexFunc(names, func(name string) bool { return leaf(name) == leaf(text) }); i >= 0 && leaf(text) != "" {
			return names[i]
		}
		return ""
	}
	if name := named(c.Field); name != "" {
		return name
	}
	quoted := slices.DeleteFunc(slices.Collect(maps.Keys(sent)), func(name string) bool { return !c.quotes(sent[name]) || slices.Contains(c.Values, sent[name]) })
	if len(quoted) == 1 {
		return quoted[0]
	}
	// A name in quotes is surer than one that may be a word of the sentence, such as "from".
	mentions := slices.DeleteFunc(word.FindAllString(c.Text, -1), func(w string) bool { return named(w) == "" || slices.Contains(c.Values, w) })
	if len(mentions) == 0 {
		return ""
	}
	return named(mentions[max(0, slices.IndexFunc(mentions, c.quotes))])
}

func (c Complaint) quotes(text string) bool {
	return slices.ContainsFunc([]string{`""`, "''", "``", "[]"}, func(marks string) bool { return strings.Contains(c.Text, marks[:1]+text+marks[1:]) })
}
