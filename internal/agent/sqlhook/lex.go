package sqlhook

// lexeme is a word, a quoted identifier, a punctuation mark, or "?" for any value or placeholder.
type lexeme struct {
	text string
	// spaced says that white space or a comment came before it.
	spaced bool
}

// lexer splits a statement under one reading of its quotes.
type lexer struct {
	src     string
	dialect Dialect
	// backslashes makes a backslash escape the next character of any string.
	backslashes bool

	out []lexeme
	// doubt is the length of out after the first string that has a backslash before a quote, or 0.
	doubt int
	// broken says that the statement is not valid under this reading.
	broken bool
}

func (l *lexer) run() {
	l.out = make([]lexeme, 0, min(len(l.src)/3, 256))
	spaced := false
	for i := 0; i < len(l.src); {
		if end := l.skipBlank(i); end > i {
			i, spaced = end, true
			continue
		}
		end, value := l.scan(i)
		text := l.src[i:end]
		if value {
			text = "?"
		}
		l.out = append(l.out, lexeme{text, spaced})
		i, spaced = end, false
	}
}

// at returns the byte at i, or 0 outside the statement.
func (l *lexer) at(i int) byte {
	if i < 0 || i >= len(l.src) {
		return 0
	}
	return l.src[i]
}

// skipBlank returns the end of the white space or comment at i, or i.
func (l *lexer) skipBlank(i int) int {
	switch c := l.src[i]; {
	case c <= ' ':
		return i + 1
	case c == '-' && l.at(i+1) == '-' && (l.dialect != MySQL || l.at(i+2) <= ' '), c == '#' && l.startsComment(i):
		if end := find(l.src, i, "\n"); end >= 0 {
			return end
		}
		return len(l.src)
	case c == '/' && l.at(i+1) == '*':
		return l.skipComment(i)
	}
	return i
}

// startsComment reports whether the # at i does. In an unknown dialect it may also start one of Postgres's operators
// for JSON, which a value follows, or the name of one of SQL Server's temporary tables.
func (l *lexer) startsComment(i int) bool {
	if l.dialect != Unknown {
		return l.dialect != Postgres
	}
	end := l.scanWhile(i+1, func(c byte) bool { return c == '>' || c == '-' })
	operand := l.at(l.scanWhile(end, func(c byte) bool { return c == ' ' }))
	isOperator := end > i+1 && (operand == '\'' || operand == '$' || operand == '?')
	isTable := isWordByte(l.at(i+1)) && isAny(textAt(l.out, len(l.out)-1), "from", "join", "into", "update", "table")
	return !isOperator && !isTable
}

// skipComment lets comments nest where they may, as in Postgres. That hides too much rather than too little.
func (l *lexer) skipComment(i int) int {
	for depth := 0; i < len(l.src); i++ {
		nests := depth == 0 || l.dialect == Postgres || l.dialect == Unknown
		if nests && l.src[i] == '/' && l.at(i+1) == '*' {
			depth++
			i++
		} else if l.src[i] == '*' && l.at(i+1) == '/' {
			i++
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(l.src)
}

// scan returns the end of the lexeme at i, and whether it is a value.
func (l *lexer) scan(i int) (end int, value bool) {
	c, next := l.src[i], l.at(i+1)
	switch {
	case c == '\'' || c == '"' && l.dialect == MySQL:
		return l.scanString(i, l.backslashes), true
	case c == '"' && l.dialect != Postgres:
		// It may be a string or a name, which hideQuotedStrings decides. One without an end is no name.
		end = l.scanString(i, l.backslashes)
		return end, l.broken && end == len(l.src)
	case c == '"' || c == '`':
		end = find(l.src, i+1, l.src[i:i+1])
		if end < 0 {
			l.broken = true
			return len(l.src), true
		}
		return end + 1, false
	case isDigit(c) || c == '.' && isDigit(next) && !isWordByte(l.at(i-1)):
		return l.scanNumber(i), true
	case (c == '-' || c == '+') && (isDigit(next) || next == '.') && l.expectsOperand():
		return l.scanNumber(i + 1), true
	case c == '?':
		return l.scanWhile(i+1, isDigit), true
	case c == '$' || c == '@' || c == ':' && l.at(i-1) != ':':
		return l.scanParameter(i)
	case isWordByte(c):
		return l.scanWord(i)
	case c == '\\':
		l.broken = true
	}
	return i + 1, false
}

func (l *lexer) scanString(i int, backslashes bool) int {
	quote := l.src[i]
	for i++; i < len(l.src); i++ {
		switch c := l.src[i]; {
		case c == '\\':
			if l.at(i+1) == quote && l.doubt == 0 {
				l.doubt = len(l.out) + 1
			}
			if backslashes {
				i++
			}
		case c == quote && l.at(i+1) == quote:
			i++
		case c == quote:
			return i + 1
		}
	}
	l.broken = true
	return len(l.src)
}

// scanNumber also covers hexadecimal numbers, exponents and digit separators.
func (l *lexer) scanNumber(i int) int {
	for ; ; i++ {
		c := l.at(i)
		exponentSign := (c == '-' || c == '+') && l.at(i-1)|0x20 == 'e' && isDigit(l.at(i+1))
		if !isWordByte(c) && c != '.' && !exponentSign {
			return i
		}
	}
}

// scanParameter reads a dollar-quoted string or a parameter. Numbered
// parameters ($1, :2, @p3) are values, because their numbers shift with the length of a list.
func (l *lexer) scanParameter(i int) (end int, value bool) {
	end = l.scanWhile(i+1, isWordByte)
	if l.src[i] == '$' && l.at(end) == '$' && !isDigit(l.at(i+1)) {
		tag := l.src[i : end+1]
		end = find(l.src, end+1, tag)
		if end < 0 {
			return len(l.src), true
		}
		return end + len(tag), true
	}
	return end, isDigit(l.at(end - 1))
}

// scanWord reads a keyword, an identifier, or a string with a prefix such as E, N, X or Oracle's Q.
func (l *lexer) scanWord(i int) (end int, value bool) {
	end = l.scanWhile(i, func(c byte) bool { return isWordByte(c) || c == '$' })
	word := l.src[i:end]
	switch {
	case l.at(end) != '\'':
		return end, is(word, "true") || is(word, "false")
	case is(word, "q") || is(word, "nq"):
		if stop := find(l.src, end+2, string([]byte{closerOf(l.at(end + 1)), '\''})); stop >= 0 {
			return stop + 2, true
		}
		return len(l.src), true
	case len(word) == 1:
		return l.scanString(end, l.backslashes || is(word, "e")), true
	}
	return end, false
}

func (l *lexer) scanWhile(i int, accept func(byte) bool) int {
	for accept(l.at(i)) {
		i++
	}
	return i
}

// expectsOperand tells the sign of a number from a subtraction.
func (l *lexer) expectsOperand() bool {
	if len(l.out) == 0 {
		return true
	}
	last := l.out[len(l.out)-1].text
	for _, word := range [...]string{"select", "where", "and", "or", "between", "when", "then", "else", "limit", "offset"} {
		if is(last, word) {
			return true
		}
	}
	return find("([,=<>+-*/%", 0, last) >= 0
}

func closerOf(c byte) byte {
	if i := find("([{<", 0, string([]byte{c})); i >= 0 {
		return ")]}>"[i]
	}
	return c
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80
}

// is reports whether word is the given lower-case keyword, in any case.
func is(word, keyword string) bool {
	if len(word) != len(keyword) {
		return false
	}
	for i := range len(word) {
		if word[i]|0x20 != keyword[i] {
			return false
		}
	}
	return true
}

// find returns the first position of part in s from a position on, or -1. database/sql does not import strings.
func find(s string, from int, part string) int {
	for i := from; i+len(part) <= len(s); i++ {
		if s[i] == part[0] && s[i:i+len(part)] == part {
			return i
		}
	}
	return -1
}
