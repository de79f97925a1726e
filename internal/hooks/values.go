package hooks

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/sqlhook"
	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

const (
	kindHTTP     = "http"
	kindPostgres = "postgres"
)

var (
	// percent matches what Python's drivers replace anywhere in a statement, within quotes too.
	percent = regexp.MustCompile(`%%|%(?:\(([^)]*)\))?[sbt]`)
	// prefixSegment matches a part of a path that comes before the name of a resource, and resourceSegment that name.
	prefixSegment   = regexp.MustCompile(`^(api|rest|v\d[\d.]*)$`)
	resourceSegment = regexp.MustCompile(`^[a-z_][a-z_.-]{0,23}$`)
)

// withoutValues returns the text under which an operation is shown and stored.
func withoutValues(e *event) string {
	if e.Kind == kindHTTP {
		return callText(e.Text)
	}
	text := e.Text
	database, hasPercents := strings.CutSuffix(e.Kind, "%")
	if hasPercents {
		text = replacePercents(text, func(string) string { return "?" })
	}
	return sqlhook.Normalize(text, sqlhook.DialectOf(database))
}

// callText keeps of a URL its host and the first name in its path. What follows, even a plain word, may be a user's name or a key.
func callText(call string) string {
	method, target, _ := strings.Cut(call, " ")
	u, err := url.Parse(target)
	if err != nil {
		return method + " ?"
	}
	text := method + " " + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":80"), ":443")
	isNamed := false
	for segment := range strings.FieldsFuncSeq(u.Path, func(r rune) bool { return r == '/' }) {
		isPrefix := prefixSegment.MatchString(segment)
		if isNamed || (!isPrefix && !resourceSegment.MatchString(segment)) {
			return text + "/?"
		}
		text, isNamed = text+"/"+segment, !isPrefix
	}
	return text
}

// replacePercents gives placeholder the name of each of Python's placeholders, or "".
func replacePercents(text string, placeholder func(name string) string) string {
	return percent.ReplaceAllStringFunc(text, func(match string) string {
		if match == "%%" {
			return "%"
		}
		return placeholder(strings.Trim(match[1:len(match)-1], "()"))
	})
}

// exampleOf returns an execution in the database's own syntax. It is nil if that is too long, or has a value that only the app's driver can write.
func exampleOf(e *event) *traces.Example {
	if len(e.Text)+len(e.Values)+len(e.Example) > wire.MaxExampleBytes {
		return nil
	}
	if e.Example != "" {
		return &traces.Example{Text: e.Example}
	}
	var values any
	decoder := json.NewDecoder(bytes.NewReader(e.Values))
	decoder.UseNumber()
	_ = decoder.Decode(&values) // A statement need not have any.
	listed, _ := values.([]any)
	named, _ := values.(map[string]any)
	example := &traces.Example{Text: e.Text}
	var names []string
	if database, hasPercents := strings.CutSuffix(e.Kind, "%"); hasPercents {
		count := 0
		example.Text = replacePercents(e.Text, func(name string) string {
			if name != "" {
				listed = append(listed, named[name])
			}
			count++
			if database == kindPostgres {
				return "$" + strconv.Itoa(count)
			}
			return "?"
		})
	} else if named != nil {
		names, listed = slices.Sorted(maps.Keys(named)), nil
		for _, name := range names {
			listed = append(listed, named[name])
		}
	}
	for i, value := range listed {
		arg, ok := argument(value)
		if !ok {
			return nil
		}
		if names != nil {
			arg = sql.Named(names[i], arg)
		}
		example.Args = append(example.Args, arg)
	}
	return example
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// argument converts a value of JSON. A list becomes an array of Postgres.
func argument(value any) (arg any, ok bool) {
	switch value := value.(type) {
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return n, true
		}
		n, err := value.Float64()
		return n, err == nil
	case []any:
		elements := make([]string, len(value))
		for i, element := range value {
			switch element.(type) {
			case nil:
				elements[i] = "NULL"
			case []any, map[string]any:
				return nil, false
			default:
				elements[i] = `"` + arrayEscapes.Replace(fmt.Sprint(element)) + `"`
			}
		}
		return "{" + strings.Join(elements, ",") + "}", true
	case map[string]any:
		return nil, false
	}
	return value, true
}
