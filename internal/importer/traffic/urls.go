package traffic

import (
	"io"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

var (
	assignment    = regexp.MustCompile(`^(\w+)\s*=\s*(.*)$`)
	siegeVariable = regexp.MustCompile(`\$\(\w+\)|\$\{\w+\}`)
	urlStart      = regexp.MustCompile(`^(?i:https?://|/|\$[({]|localhost[:/]|[\w-]+(\.[\w-]+)+(:\d+)?(/|$)|[\w-]+:\d+/)`)
	withBody      = regexp.MustCompile(`^(\S+)\s+(POST|PUT|PATCH|DELETE)(?:\s+(.*))?$`)
)

// IsURL reports whether a line looks like one of a list of URLs.
func IsURL(line string) bool { return urlStart.MatchString(line) }

// ReadURLs passes each URL of a list to the sink. The list may have the variables and POST lines of Siege.
func ReadURLs(r io.Reader, sink *draft.Sink) error {
	l := urlList{sink: sink, vars: map[string]string{}}
	return sink.Lines(r, l.line)
}

// maxVariables bounds the memory that a list of assignments can take.
const maxVariables = 100

type urlList struct {
	sink *draft.Sink
	vars map[string]string
}

func (l *urlList) line(at draft.Place, line string) {
	if line == "" || line[0] == '#' {
		return
	}
	if m := assignment.FindStringSubmatch(line); m != nil && len(l.vars) < maxVariables {
		if !secret.Named(m[1]) {
			l.vars[m[1]] = l.expand(m[2])
		}
		return
	}
	if len(line) > 2 && line[0] == '"' && line[len(line)-1] == '"' { // as a spreadsheet saves it
		line = strings.ReplaceAll(line[1:len(line)-1], `""`, `"`)
	}
	if !IsURL(line) {
		l.sink.Skip(at, "the line is not a URL or a path")
		return
	}
	request := &draft.Request{Place: at, Method: "GET", URL: l.expand(line)}
	if m := withBody.FindStringSubmatch(request.URL); m != nil {
		request.URL, request.Method, request.Body = m[1], m[2], m[3]
	}
	if name, ok := strings.CutPrefix(request.Body, "<"); ok && !strings.Contains(name, ">") {
		body, err := l.sink.ReadFile(strings.TrimSpace(name))
		if err != nil {
			l.sink.Skip(at, err.Error())
			return
		}
		request.Body = string(body)
	}
	request.URL, _, _ = strings.Cut(request.URL, " #")
	request.URL, request.Root = l.sink.Vars.Rooted(request.URL)
	request.URL = draft.Absolute(request.URL)
	l.sink.Request(request)
}

func (l *urlList) expand(text string) string {
	room := draft.MaxExpanded
	return siegeVariable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		if value, ok := l.vars[name]; ok && len(value) <= room {
			room -= len(value)
			return value
		}
		return l.sink.Vars.Mark(name)
	})
}
