// Package sent takes a request apart as it was sent, so that a report can show real values.
// The workload knows only that a value is "another one" or "random".
package sent

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Field is one part of a request, decoded.
type Field struct {
	// Key is a query key, a body field or a header. Label also says which of these it is.
	Key, Label string
	Value      string
}

// Fields returns all that a request has beside its method and path.
func Fields(r result.Request) []Field {
	_, query, _ := strings.Cut(r.URL, "?")
	fields := pairs("?", query)
	var object map[string]json.RawMessage
	switch {
	case json.Unmarshal([]byte(r.Body), &object) == nil && len(object) > 0:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			fields = append(fields, Field{key, `"` + key + `"`, string(object[key])})
		}
	case strings.HasPrefix(r.Headers["Content-Type"], "application/x-www-form-urlencoded"):
		fields = append(fields, pairs("form ", r.Body)...)
	case r.Body != "":
		fields = append(fields, Field{"body", "body", r.Body})
	}
	for _, header := range slices.Sorted(maps.Keys(r.Headers)) {
		fields = append(fields, Field{header, header + ":", r.Headers[header]})
	}
	return fields
}

// pairs decodes a query or a form. The values of a repeated key are one field.
func pairs(prefix, encoded string) (fields []Field) {
	var keys []string
	values := map[string][]string{}
	for pair := range strings.FieldsFuncSeq(encoded, func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(pair, "=")
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], Unescape(value))
	}
	for _, key := range keys {
		fields = append(fields, Field{Unescape(key), prefix + Unescape(key), strings.Join(values[key], " & ")})
	}
	return fields
}

// Unescape decodes a part of a URL, or leaves it as it is if it is malformed.
func Unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// Path is a request's URL without its query.
func Path(r result.Request) string {
	path, _, _ := strings.Cut(r.URL, "?")
	return path
}

// shownValue is how many characters of a value fit a sentence.
const shownValue = 40

// Changed returns the field in which some requests differ from others, as the former sent it, with a long value cut short.
// It is the one of this key if there is one, and else a part of a path, which gets that key, or any other field.
func Changed(own, other []result.Request, key string) (Field, bool) {
	var fields, paths []Field
	for back := 1; back <= min(len(own), len(other)); back++ {
		a, b := own[len(own)-back], other[len(other)-back]
		same := Fields(b)
		fields = append(fields, slices.DeleteFunc(Fields(a), func(f Field) bool { return slices.Contains(same, f) })...)
		if segment := changedSegment(Path(a), Path(b)); segment != "" {
			paths = append(paths, Field{Key: key, Value: segment})
		}
	}
	// A key of a nested body starts with the name of the field that holds it.
	named := slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return !strings.HasPrefix(strings.ToLower(key), strings.ToLower(f.Key)) })
	all := slices.Concat(named, paths, fields)
	if len(all) == 0 {
		return Field{}, false
	}
	found := all[0]
	if length := len([]rune(found.Value)); length > shownValue {
		found.Value = fmt.Sprintf("%s (%s)", phrase.Clip(found.Value, shownValue), phrase.Count(length, "character"))
	}
	return found, true
}

// changedSegment returns the last segment of a path that another has not in the same place.
func changedSegment(path, other string) string {
	theirs := strings.Split(other, "/")
	for i, segment := range slices.Backward(strings.Split(path, "/")) {
		if i >= len(theirs) || segment != theirs[i] {
			return Unescape(segment)
		}
	}
	return ""
}

// placeholder matches a value that workload.Parameter.Format could only describe.
var placeholder = regexp.MustCompile(`[^\s=]+=<[a-z][a-z 0-9]*>`)

// Difference returns that of a finding, with the values that its twin sent in the place of descriptions.
func Difference(f result.Finding) string {
	return placeholder.ReplaceAllStringFunc(f.Difference, func(described string) string {
		key, _, _ := strings.Cut(described, "=")
		if field, ok := Changed(f.Fast.Requests, f.Slow.Requests, key); ok {
			return field.Key + "=" + field.Value
		}
		return described
	})
}
