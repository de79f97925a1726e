package campaign

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Each setting of the options that `explain` measures costs a restart, so there can be few.
const (
	maxOptions      = 32
	maxOptionValues = 16
)

// Start is the command that starts the app, and its settings.
type Start struct {
	// Command is for sh, and empty if the user starts the app. It reads the options from the variables of Environ.
	Command string
	Options []Option
}

// Option is a setting of the app. Its first value is the one that runs use.
type Option struct {
	Name   string
	Values []string
}

// Environ returns the variables for a setting, which has the index of each option's value.
func (s Start) Environ(setting []int) (environ []string) {
	for i, option := range s.Options {
		environ = append(environ, optionVariable(i)+"="+option.Values[setting[i]])
	}
	return environ
}

func optionVariable(i int) string { return "GAPROF_OPTION_" + strconv.Itoa(i+1) }

// command reads a shell command, and checks that its variables are set. The shell expands them, so that a value stays text.
func (r *reader) command(n *yaml.Node, key string) string {
	text := r.text(n, key)
	if strings.TrimSpace(text) == "" {
		return ""
	}
	r.c.env.hideInherited()
	if isLifted(n) {
		r.text(&yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: n.Line}, key)
		return text
	}
	return n.Value
}

func (r *reader) start(command, options *yaml.Node) {
	before := len(r.problems)
	keys := r.options(options)
	text := r.command(command, "start")
	if text == "" {
		if options != nil && len(r.problems) == before {
			r.fail(options, "options", "needs a command to put them in, such as `start: ./app --cache={cache}`")
		}
		return
	}
	start, unused := &r.c.Start, maps.Clone(keys)
	start.Command = fillSlots(text, func(name string) string {
		if keys[name] == nil {
			r.fail(command, "start", `{%s} is no key of options; %s. Write \{ for a brace`, name, suggest(name, slices.Sorted(maps.Keys(keys))))
		}
		delete(unused, name)
		return optionVariable(slices.IndexFunc(start.Options, func(o Option) bool { return o.Name == name }))
	})
	for name, key := range unused {
		r.fail(key, "options."+name, "has no effect; put {%s} into `start`", name)
	}
}

// options reads the options, and returns their keys by name.
func (r *reader) options(n *yaml.Node) map[string]*yaml.Node {
	keys := map[string]*yaml.Node{}
	if n != nil && (n.Kind != yaml.MappingNode || len(n.Content) > 2*maxOptions) {
		r.fail(n, "options", "must map at most %d names to their values, such as {cache: [on, off]}", maxOptions)
		return keys
	}
	for key, list := range pairs(n) {
		option, where := Option{Name: key.Value}, "options."+key.Value
		values := listOf(list)
		switch slot := "{" + key.Value + "}"; {
		case slotPattern.FindString(slot) != slot:
			r.fail(key, where, "cannot be a slot; use letters, digits and _")
		case keys[key.Value] != nil:
			r.fail(key, where, "is also on line %d; keep one of them", keys[key.Value].Line)
		case len(values) == 0 || len(values) > maxOptionValues || rangePattern.MatchString(list.Value):
			r.fail(key, where, "must list 1 to %d values, such as [1, 4, 16]", maxOptionValues)
			keys[key.Value] = key
		default:
			for _, value := range values {
				if text := r.text(value, where); !slices.Contains(option.Values, text) {
					option.Values = append(option.Values, text)
				}
			}
			keys[key.Value], r.c.Start.Options = key, append(r.c.Start.Options, option)
		}
	}
	return keys
}

// fillSlots replaces each slot of a shell command by a variable, quoted to suit its place. A
// shell does not parse what a variable holds, so a value stays one word, whatever is in it.
func fillSlots(command string, variable func(name string) string) string {
	var out strings.Builder
	quote, end := byte(0), 0
	for _, span := range templatePattern.FindAllStringIndex(command, -1) {
		quote = quoteAfter(command[end:span[0]], quote)
		out.WriteString(command[end:span[0]])
		token := command[span[0]:span[1]]
		end = span[1]
		switch {
		case token[0] == '\\' && quote != 0:
			token = token[1:]
		case token[0] == '{':
			token = "${" + variable(token[1:len(token)-1]) + "}"
			token = map[byte]string{0: `"` + token + `"`, '"': token, '\'': `'"` + token + `"'`}[quote]
		}
		out.WriteString(token)
	}
	return out.String() + command[end:]
}

// quoteAfter returns the quote that is open after some text, given the one that was open before it, or 0.
func quoteAfter(text string, quote byte) byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == '#' && quote == 0 && (i == 0 || strings.IndexByte(" \t\n", text[i-1]) >= 0):
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	return quote
}
