package sqlhook

// SQLite reads "x" as a column if there is one of that name, and otherwise as a string. Without the schema, the place
// in the statement has to tell. A quoted word is kept where it must be a name, or very likely is, and hidden elsewhere.

// clause is what is known about the brackets around a lexeme.
type clause struct {
	// keyword is the last that started a clause within them, and "" in a list or a call.
	keyword string
	// inBetween is set from a BETWEEN to its AND.
	inBetween bool
	// inserts is set in an INSERT, whose SELECT often lists values.
	inserts bool
	// listsColumns is set for the brackets after an INSERT's table, CONFLICT and USING.
	listsColumns bool
	// holdsValues is set for the brackets of IN and VALUES, and for those on the right of an operator.
	holdsValues bool
}

// certainty says what a quoted word is, by its place.
type certainty uint8

const (
	isString certainty = iota
	// maybeName is a name in a statement that also quotes its tables, as an ORM's does.
	maybeName
	isName
	isTable
)

// hideQuotedStrings turns into ? the double-quoted words that may be strings.
func hideQuotedStrings(in []lexeme) {
	if !hasQuotes(in) {
		return
	}
	places := placesOf(in)
	names, quotesTables := map[string]bool{}, false
	for i, place := range places {
		if place >= isName {
			names[in[i].text], quotesTables = true, quotesTables || place == isTable
		}
	}
	for i, l := range in {
		isKept := names[l.text] || (places[i] == maybeName && quotesTables)
		if l.text[0] == '"' && !isKept {
			in[i].text = "?"
		}
	}
}

func hasQuotes(in []lexeme) bool {
	for _, l := range in {
		if l.text[0] == '"' {
			return true
		}
	}
	return false
}

// placesOf judges each double-quoted word by the clause that it is in.
func placesOf(in []lexeme) []certainty {
	places := make([]certainty, len(in))
	open := []clause{{}}
	for i, l := range in {
		c := &open[len(open)-1]
		switch {
		case l.text[0] == '"':
			places[i] = c.judge(in, i)
		case l.text == "(":
			open = append(open, c.inner(in, i))
		case l.text == ")" && len(open) > 1:
			open = open[:len(open)-1]
		default:
			c.advance(in, i)
		}
	}
	return places
}

var clauseKeywords = [...]string{"select", "insert", "update", "delete", "into", "from", "join", "on", "where", "set", "values", "by", "having", "limit", "returning"}

func (c *clause) advance(in []lexeme, i int) {
	word := in[i].text
	// The AND of a BETWEEN stays marked for the one lexeme after it.
	c.inBetween = is(word, "between") || (c.inBetween && !is(textAt(in, i-1), "and"))
	if is(word, "from") && (c.keyword == "" || is(textAt(in, i-1), "distinct")) {
		return // as in TRIM(a FROM b) and IS DISTINCT FROM
	}
	for _, keyword := range clauseKeywords {
		if is(word, keyword) {
			c.keyword, c.holdsValues, c.inserts = keyword, false, c.inserts || keyword == "into"
		}
	}
}

// inner returns the clause of the bracket that opens at i.
func (c *clause) inner(in []lexeme, i int) clause {
	before := textAt(in, i-1)
	return clause{
		listsColumns: c.keyword == "into" || isAny(before, "conflict", "using"),
		holdsValues: c.holdsValues || c.inBetween || c.keyword == "values" && !is(before, "conflict") || is(before, "in") ||
			takesValue(before) || takesValue(textAt(in, i-2)) && !isAny(before, "and", "or"),
	}
}

func (c *clause) judge(in []lexeme, i int) certainty {
	before, after := textAt(in, i-1), textAt(in, i+1)
	inTables := c.keyword == "from" || c.keyword == "join" || c.keyword == "into" || c.keyword == "update"
	wasBetween := c.inBetween
	c.inBetween = c.inBetween && !is(before, "and")
	switch {
	case inTables && !takesValue(before), isAny(before, "table", "exists"):
		return isTable
	case before == "." || after == "." || c.listsColumns || isAny(before, "as", "with", "recursive", "index", "column", "savepoint", "release"):
		return isName
	case !isPlainName(in[i].text) || wasBetween || takesValue(before):
		return isString
	case comparesWithValue(in, i+1) || is(after, "as") && textAt(in, i+2) == "(":
		return isName
	}
	return c.judgeInList(before, after)
}

// judgeInList judges a plain word that is not an operand of a comparison with a value.
func (c *clause) judgeInList(before, after string) certainty {
	startsItem := before == "," || isAny(before, "select", "distinct", "by", "set", "returning")
	switch {
	case c.holdsValues:
		return isString
	case startsItem && (c.keyword == "by" || c.keyword == "set" || c.keyword == "returning"):
		return isName
	case startsItem && c.keyword == "select" && (after == "," || is(after, "from")) && !c.inserts:
		return isName
	case startsItem && c.keyword == "select", isAny(before, "(", "where", "and", "or", "not", "on", "having", "case"):
		return maybeName
	case is(before, "when") && !is(after, "then"):
		return maybeName
	}
	return isString
}

// takesValue reports whether what follows a lexeme is the right side of an operator, or a result.
func takesValue(text string) bool {
	isOperator := len(text) == 1 && find("=<>|+-/%:", 0, text) >= 0
	return isOperator || isAny(text, "like", "ilike", "glob", "match", "regexp", "is", "escape", "then", "else", "against")
}

// comparesWithValue reports whether a comparison with a value starts at i, as in = ?, IN (?) and IS NULL.
func comparesWithValue(in []lexeme, i int) bool {
	start := i
	for isAny(textAt(in, i), "=", "<", ">", "!", "not", "is", "in", "like", "ilike", "glob", "between", "(") {
		i++
	}
	right := textAt(in, i)
	return i > start && (is(right, "null") || right != "" && find(`?:@$"`, 0, right[:1]) >= 0)
}

// isPlainName reports whether a quoted word could be a name without its quotes, and has too few digits to be a token.
func isPlainName(quoted string) bool {
	const maxDigits = 3
	digits := 0
	for i := 1; i < len(quoted)-1; i++ {
		if !isWordByte(quoted[i]) {
			return false
		}
		if isDigit(quoted[i]) {
			digits++
		}
	}
	return len(quoted) > 2 && !isDigit(quoted[1]) && digits <= maxDigits
}

func textAt(in []lexeme, i int) string {
	if i < 0 || i >= len(in) {
		return ""
	}
	return in[i].text
}

// isAny reports whether text is one of some lower-case keywords, in any case, or one of some marks.
func isAny(text string, words ...string) bool {
	for _, word := range words {
		if is(text, word) {
			return true
		}
	}
	return false
}
