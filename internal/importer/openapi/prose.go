package openapi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/hint"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/words"
)

var sortWords = draft.NewVocabulary("sort order ordering")

// withProse puts before a text's values those that its description names. Made-up text stays, since prose is easily misread.
func withProse(v *draft.Value, s schema, at site) *draft.Value {
	if v == nil || v.Kind == draft.KindFile || s.get("format") != nil || draft.IsID(at.name) {
		return v
	}
	prose := at.prose + "\n" + s.get("description").Str()
	told := hint.Examples(prose)
	// Beside the examples of a filter, a list names the fields that it may use, and no whole values.
	if told == nil || draft.Closed(at.name) || sortWords.In(at.name) {
		told = append(told, hint.Values(prose)...)
	}
	var values []*draft.Value
	for _, text := range told {
		// The app might call an address, and a template such as users/{user} is no value.
		isUsable := !strings.Contains(text, "://") && !placeholder.MatchString(text) && (text == hint.Email || !secret.IsPrivate(at.name, text))
		if pattern := s.get("pattern").Str(); isUsable && (pattern == "" || matches(pattern, text)) {
			values = append(values, draft.Text(text))
		}
	}
	return draft.Choice(append(values, v)...)
}

var (
	// sideWords name a cursor in some APIs, and a time or an id in others.
	sideWords   = draft.NewVocabulary("after before next previous prev")
	cursorProse = regexp.MustCompile(`(?i)\bcursor|\b(next|previous) page|paginat`)
	backWords   = draft.NewVocabulary("before previous prev")
)

// isCursor reports whether a parameter takes a place in a list, which only the app can make.
func (b *builder) isCursor(name, prose string, s schema) bool {
	if s.get("enum") != nil || strings.HasPrefix(s.get("format").Str(), "date") || (s.kind() != "string" && s.kind() != "") {
		return false
	}
	if words.IsCursor(name) || !sideWords.In(name) {
		return words.IsCursor(name)
	}
	if cursorProse.MatchString(name+" "+prose) || slices.Contains(words.Split(name), "cursor") {
		return true
	}
	steps := b.steps
	defer func() { b.steps = steps }()
	return len(words.Split(name)) == 1 && slices.ContainsFunc(b.deepOffersOf(b.op), func(o offer) bool {
		return words.IsNextCursor(o.key) && o.key != "next" && !strings.Contains(o.path, "[*]")
	})
}

// cursor returns the value of an operation's first cursor that goes forward. Any other is left out, and is nil.
func (b *builder) cursor(name string) *draft.Value {
	if b.op.hasCursor || backWords.In(name) {
		return nil
	}
	b.op.hasCursor = true
	return &draft.Value{Kind: draft.KindNext}
}
