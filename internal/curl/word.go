package curl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	reference = regexp.MustCompile(`\$\{(\$|\w+(?:#[*/]+)?)((?:\|json|\|uri)*)\}`)
	plainWord = regexp.MustCompile(`^[\w./:@-]+$`)
	// escapers are the jq filters for the escapes of a reference.
	escapers = strings.NewReplacer("|json", "|tojson[1:-1]", "|uri", "|@uri")
)

// word is text for a shell, in which nothing is expanded but its variables.
type word []piece

// piece is plain text, or else an expansion that belongs within double quotes.
type piece struct{ text, expansion string }

// parse reads a part of a workload.Line's Script.
func parse(script string, variables []string) word {
	if len(variables) == 0 {
		return word{{text: script}}
	}
	return expand(script)
}

// expand reads text in which every ${NAME} is a variable.
func expand(script string) (w word) {
	end := 0
	for _, span := range reference.FindAllStringSubmatchIndex(script, -1) {
		w, end = append(w, piece{text: script[end:span[0]]}), span[1]
		switch name, escapes := script[span[2]:span[3]], script[span[4]:span[5]]; {
		case name == "$":
			w = append(w, piece{text: name})
		case escapes == "":
			w = append(w, piece{expansion: "${" + name + "}"})
		default:
			w = append(w, piece{expansion: fmt.Sprintf(`$(printf %%s "${%s}" | jq -sRr '%s')`, name, escapers.Replace(escapes)[1:])})
		}
	}
	return append(w, piece{text: script[end:]})
}

func literal(text string) string { return word{{text: text}}.quoted() }

// has reports whether the plain text has a character that passes the test.
func (w word) has(test func(rune) bool) bool {
	return slices.ContainsFunc(w, func(p piece) bool { return strings.ContainsFunc(p.text, test) })
}

// unprintable characters would break the line, or not survive a terminal and the clipboard.
func unprintable(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }

// quoted writes the word as one argument. It loses NULs and final newlines, which only printf keeps.
func (w word) quoted() string {
	if w.has(unprintable) {
		return `"$(` + w.printf() + `)"`
	}
	var all, mixed, text strings.Builder
	endText := func() {
		if s := text.String(); plainWord.MatchString(s) {
			mixed.WriteString(s)
		} else if s != "" {
			mixed.WriteString("'" + strings.ReplaceAll(s, "'", `'\''`) + "'")
		}
		text.Reset()
	}
	expands := false
	for _, p := range w {
		all.WriteString(p.text + p.expansion)
		text.WriteString(p.text)
		if p.expansion != "" {
			endText()
			mixed.WriteString(`"` + p.expansion + `"`)
			expands = true
		}
	}
	endText()
	if all.Len() == 0 || (expands && !w.has(func(r rune) bool { return strings.ContainsRune("$`\\\"!", r) })) {
		return `"` + all.String() + `"`
	}
	return mixed.String()
}

// printf returns a command that writes the word byte for byte. Unlike $'...', it works in every POSIX shell.
func (w word) printf() string {
	var format, arguments strings.Builder
	for _, p := range w {
		for rest := p.text; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			switch named := strings.IndexRune("\n\r\t\\%", r); {
			case named >= 0:
				format.WriteString([]string{`\n`, `\r`, `\t`, `\\`, `%%`}[named])
			case unprintable(r) || r == '\'' || r == '!' || (r == '-' && format.Len() == 0):
				for _, b := range []byte(rest[:size]) {
					fmt.Fprintf(&format, `\%03o`, b)
				}
			default:
				format.WriteRune(r)
			}
			rest = rest[size:]
		}
		if p.expansion != "" {
			format.WriteString("%s")
			arguments.WriteString(` "` + p.expansion + `"`)
		}
	}
	return "printf '" + format.String() + "'" + arguments.String()
}
