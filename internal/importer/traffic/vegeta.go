package traffic

import (
	"encoding/base64"
	"io"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

var requestLine = regexp.MustCompile(`(?i)^([a-z]+)\s+((?:https?://|/).*?)(?:\s+HTTP/[\d.]+)?$`)

// maxHeaders bounds the memory that one target can take.
const maxHeaders = 200

// IsVegeta reports whether a line starts a target in the HTTP form.
func IsVegeta(line string) bool {
	m := requestLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	_, isMethod := draft.Method(m[1])
	return isMethod && ParseLogLine(line) == nil
}

// IsVegetaJSON reports whether an object is a target in the JSON form, and not a line of a log.
func IsVegetaJSON(object *tree.Node) bool {
	known := draft.NewVocabulary("method url body header")
	for key := range object.Pairs() {
		if !known[strings.ToLower(key)] {
			return object.Get("header").Is(tree.Map) && object.Get("url") != nil
		}
	}
	return object.Get("url") != nil
}

// ReadVegeta passes each target in the HTTP form to the sink. A target ends only where the next one starts or with its
// body, so blank lines and comments may stand anywhere.
//
// vegeta's own parsers are not used: they lose some targets without a word, give no line numbers, and read any file
// that a target names.
func ReadVegeta(r io.Reader, sink *draft.Sink) error {
	t := targets{sink: sink}
	err := sink.Lines(r, t.line)
	t.flush()
	return err
}

type targets struct {
	sink    *draft.Sink
	current *draft.Request
}

func (t *targets) flush() {
	if t.current != nil {
		t.sink.Request(t.current)
	}
	t.current = nil
}

func (t *targets) line(at draft.Place, line string) {
	if line == "" || line[0] == '#' {
		return
	}
	if m := requestLine.FindStringSubmatch(line); m != nil {
		t.flush()
		t.current = &draft.Request{Place: at, Method: m[1], URL: m[2]}
		return
	}
	name, value, isHeader := strings.Cut(line, ":")
	name = strings.TrimSpace(name)
	switch {
	case t.current != nil && line[0] == '@':
		body, err := t.sink.ReadFile(strings.TrimSpace(line[1:]))
		t.current.Body = string(body)
		if err != nil {
			t.sink.Skip(t.current.Place, err.Error())
			t.current = nil
		}
		t.flush()
	case isHeader && strings.HasPrefix(value, "//") && strings.HasPrefix(name, "http") && !strings.Contains(name, " "):
		t.flush()
		t.current = &draft.Request{Place: at, Method: "GET", URL: line}
	case t.current != nil && isHeader && draft.ValidHeader(name) && len(t.current.Headers) < maxHeaders:
		t.current.Headers = append(t.current.Headers, draft.Pair{Name: name, Value: strings.TrimSpace(value)})
	default:
		t.sink.Skip(at, "the line is not a request, nor a header or an @file that follows one")
	}
}

// ReadVegetaJSON passes each target in the JSON form to the sink.
func ReadVegetaJSON(r io.Reader, sink *draft.Sink) error {
	return sink.Lines(r, func(at draft.Place, line string) {
		if line == "" || line[0] == '#' {
			return
		}
		object, err := tree.JSON([]byte(line))
		if err != nil || object.Str("method") == "" || object.Str("url") == "" {
			sink.Skip(at, `the line is not a JSON object with "method" and "url"`)
			return
		}
		body, err := base64.StdEncoding.DecodeString(object.Str("body"))
		if err != nil {
			sink.Skip(at, `"body" is not base64`)
			return
		}
		request := &draft.Request{Place: at, Method: object.Str("method"), URL: object.Str("url"), Body: string(body)}
		for name, values := range object.Get("header").Pairs() {
			for _, value := range values.Each() {
				request.Headers = append(request.Headers, draft.Pair{Name: name, Value: value.Str()})
			}
		}
		sink.Request(request)
	})
}
