// Package curl reads curl commands, as browsers copy them and as scripts hold them. The shell is parsed, never run:
// a variable has a value only if the file itself assigns one.
package curl

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

var (
	commandStart = regexp.MustCompile(`(?i)^\s*(?:\$ +|\w+="?\$\()?(?:\S*/)?curl(?:\.exe)?\s`)
	prompt       = regexp.MustCompile(`(?m)^\$ +`)
	// Editors leave spaces and blank lines after a backslash, where the shell would end the command.
	continuation = regexp.MustCompile(`\\[ \t]*\n\s*`)
	// Chrome on Windows copies for cmd.exe, which escapes with a caret.
	caretQuoted = regexp.MustCompile(`(?i)^\s*curl(?:\.exe)? .*\^("|\n)`)
	caret       = regexp.MustCompile(`(?s)\^\n|\^.`)
)

// Is reports whether a line starts a curl command.
func Is(line string) bool { return commandStart.MatchString(line) }

// Read passes the request of each curl command to the sink. Other commands are no entries.
func Read(data []byte, sink *draft.Sink) error {
	text := prompt.ReplaceAllString(strings.ReplaceAll(string(data), "\r\n", "\n"), "")
	s := script{sink: sink, vars: map[string]string{}}
	if !strings.Contains(text, "^\"") && !strings.Contains(text, "^\n") && s.parse(text, 1) {
		return s.err
	}
	// One broken command must not take the others with it, so each is parsed alone.
	var command strings.Builder
	first, n := 1, 0
	for line := range strings.Lines(text) {
		n++
		if Is(line) {
			s.parseAlone(command.String(), first)
			command.Reset()
			first = n
		}
		command.WriteString(line)
	}
	s.parseAlone(command.String(), first)
	return s.err
}

// maxFrames is the deepest stack that parsing or walking a script may take. The shell's parser has no limit of its own.
const maxFrames = 5000

var errTooDeep = errors.New("its commands are nested or chained past the limit; keep only the curl commands, one after another")

// shallowReader fails once its caller has recursed too deep. The parser reads a little at a time, as it descends.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

type script struct {
	sink *draft.Sink
	vars map[string]string
	room draft.Room
	// err is set by what ends the import, not just one command.
	err error
}

func (s *script) parseAlone(text string, first int) {
	if caretQuoted.MatchString(text) {
		text = caret.ReplaceAllStringFunc(text, func(escape string) string {
			if escape[1:] == "\n" || escape[1:] == "$" || escape[1:] == "`" {
				return `\` + escape[1:]
			}
			return escape[1:]
		})
	}
	if s.parse(text, first) {
		return
	}
	// Prose or output may follow a sound command, so try it without what comes after its last continued line.
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		if !strings.HasSuffix(strings.TrimSpace(line), `\`) {
			break
		}
	}
	if !s.parse(text[:end], first) && Is(text) {
		s.sink.Skip(draft.Place{Line: first}, "the command is not valid shell; check its quotes")
	}
}

// parse reads the commands in text, which starts on line first, and reports false if it is not valid shell.
func (s *script) parse(text string, first int) bool {
	text = continuation.ReplaceAllStringFunc(text, func(gap string) string {
		return strings.Repeat("\\\n", strings.Count(gap, "\n")) + gap[strings.LastIndexByte(gap, '\n')+1:]
	})
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(text)}, "")
	if errors.Is(err, errTooDeep) || err == nil && tooDeep(file) {
		s.err = fmt.Errorf("from line %d: %w", first, errTooDeep)
		return true
	} else if err != nil {
		return false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch s.room.Renew(); node := node.(type) {
		case *syntax.Assign:
			s.assign(node)
		case *syntax.CallExpr:
			s.call(node, draft.Place{Line: first - 1 + int(node.Pos().Line())})
		}
		return true
	})
	return true
}

// tooDeep finds the long chains, such as a && b && c, that are parsed in a loop but walked by recursion.
func tooDeep(file *syntax.File) (found bool) {
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		depth++
		if node == nil {
			depth -= 2
		}
		found = found || depth > maxFrames
		return !found
	})
	return found
}

func (s *script) assign(a *syntax.Assign) {
	if a.Name != nil && a.Value != nil && !secret.Named(a.Name.Value) {
		if value := s.word(a.Value.Parts, false); s.room.Fault() == "" && !computed(a.Value) {
			s.vars[a.Name.Value] = value
		} else {
			delete(s.vars, a.Name.Value)
		}
	}
}

func computed(w *syntax.Word) (found bool) {
	syntax.Walk(w, func(node syntax.Node) bool {
		_, is := node.(*syntax.CmdSubst)
		found = found || is
		return !found
	})
	return found
}

func (s *script) call(call *syntax.CallExpr, at draft.Place) {
	if len(call.Args) == 0 || strings.TrimSuffix(strings.ToLower(path.Base(call.Args[0].Lit())), ".exe") != "curl" {
		return
	}
	args := make([]string, len(call.Args)-1)
	for i, arg := range call.Args[1:] {
		args[i] = s.word(arg.Parts, false)
	}
	requests, err := parseArguments(args, s.sink)
	if fault := s.room.Fault(); fault != "" {
		err = errors.New(fault)
	} else if err == nil && len(requests) == 0 {
		err = errors.New("the command has no URL")
	}
	if err != nil {
		s.sink.Skip(at, err.Error())
		return
	}
	for _, request := range requests {
		request.Place = at
		s.sink.Request(request)
	}
}

var (
	bareEscape   = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([\"$`\\\\])")
)

// word returns the text of a word, with a mark for whatever only a running shell could know.
func (s *script) word(parts []syntax.WordPart, quoted bool) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			escape := bareEscape
			if quoted {
				escape = quotedEscape
			}
			b.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			text, _ := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}}) // quotes alone cannot fail
			b.WriteString(text)
		case *syntax.DblQuoted:
			b.WriteString(s.word(part.Parts, true))
		case *syntax.ParamExp:
			if value := s.variable(part); s.room.Take(len(value)) {
				b.WriteString(value)
			}
		default:
			b.WriteString(s.sink.Vars.Mark("command_output"))
		}
	}
	return b.String()
}

func (s *script) variable(p *syntax.ParamExp) string {
	if p.Param == nil {
		return s.sink.Vars.Mark("value")
	}
	name := p.Param.Value
	if value, ok := s.vars[name]; ok {
		return value
	}
	if e := p.Exp; e != nil && e.Word != nil && !secret.Named(name) &&
		(e.Op == syntax.DefaultUnset || e.Op == syntax.DefaultUnsetOrNull) {
		return s.word(e.Word.Parts, true)
	}
	return s.sink.Vars.Mark(name)
}
