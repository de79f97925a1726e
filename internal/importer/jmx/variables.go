package jmx

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

// maxRows is how many rows of a CSV data set become choices.
const maxRows = 20

// define gathers the variables of the whole plan. JMeter's are global, wherever they stand.
func (p *plan) define(hashTree *element) {
	for e, subtree := range hashTree.members() {
		if e.off {
			continue
		}
		p.room.Renew()
		for _, a := range slices.Concat(e.list("TestPlan.user_defined_variables", "Arguments.arguments"), e.list("Arguments.arguments")) {
			p.vars[a.value("Argument.name")] = a.value("Argument.value")
		}
		for _, save := range extractors(e) {
			p.dynamic[save.Name] = true
			p.sink.Vars.Mark(save.Name)
		}
		switch e.tag {
		case "CounterConfig":
			p.defineRange(e.value("CounterConfig.name"), e.value("CounterConfig.start"), e.value("CounterConfig.end"))
		case "RandomVariableConfig":
			p.defineRange(e.value("variableName"), e.value("minimumValue"), e.value("maximumValue"))
		case "CSVDataSet":
			p.defineRows(e)
		case "UserParameters":
			p.defineParameters(e)
		}
		p.define(subtree)
	}
}

func (p *plan) defineRange(name, from, to string) {
	p.dynamic[name] = true
	p.sink.Vars.Define(name, integers(p.expand(from), p.expand(to)))
}

func integers(from, to string) *draft.Value {
	lo, err := strconv.ParseInt(strings.TrimSpace(from), 10, 54)
	if err != nil {
		lo = 1
	}
	hi, err := strconv.ParseInt(strings.TrimSpace(to), 10, 54)
	if err != nil {
		hi = lo + 99
	}
	return draft.Integers(lo, hi)
}

// defineParameters takes the values of the first user.
func (p *plan) defineParameters(e *element) {
	users := e.list("UserParameters.thread_values")
	for i, name := range e.list("UserParameters.names") {
		if len(users) > 0 && i < len(users[0].children) {
			p.vars[string(name.text)] = string(users[0].children[i].text)
		}
	}
}

func (p *plan) defineRows(e *element) {
	data, err := p.sink.ReadFile(p.expand(e.value("filename")))
	if err != nil {
		p.sink.Warn(fmt.Sprintf("line %d: CSV data set: %v", e.line, err))
		return
	}
	reader := csv.NewReader(strings.NewReader(string(data)))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	reader.Comma = []rune(strings.ReplaceAll(cmp.Or(e.value("delimiter"), ","), `\t`, "\t"))[0]
	names := strings.Split(e.value("variableNames"), ",")
	if e.value("variableNames") == "" {
		names, _ = reader.Read() // a file without rows defines nothing
	} else if e.is("ignoreFirstLine") {
		_, _ = reader.Read()
	}
	columns := make([][]*draft.Value, len(names))
	for range maxRows {
		row, err := reader.Read()
		if err != nil {
			break
		}
		for i, cell := range row[:min(len(row), len(names))] {
			columns[i] = append(columns[i], draft.Observed(cell))
		}
	}
	for i, name := range names {
		name = strings.TrimSpace(name)
		p.dynamic[name] = true
		p.sink.Vars.Define(name, draft.Choice(columns[i]...))
	}
}

// expand replaces each ${name} and ${__function(…)} by its value, or by a mark where the plan gives it no fixed one.
func (p *plan) expand(text string, within ...string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		end := closingBrace(rest)
		if !p.room.Take(len(before)+1) || !found || end < 0 {
			return b.String() + text
		}
		b.WriteString(before)
		b.WriteString(p.reference(rest[:end], within))
		text = rest[end+1:]
	}
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

func (p *plan) reference(name string, within []string) string {
	if len(within) >= draft.MaxVarDepth {
		return p.sink.Vars.Mark("too_deep")
	}
	if call, ok := strings.CutPrefix(name, "__"); ok {
		function, arguments, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
		return p.function(function, strings.Split(p.expand(arguments, append(within, "")...)+",,", ","), within)
	}
	value, defined := p.vars[name]
	if !defined || p.dynamic[name] || secret.Named(name) || slices.Contains(within, name) {
		return p.sink.Vars.Mark(name)
	}
	return p.expand(value, append(within, name)...)
}

// function translates a call. args has at least three members.
func (p *plan) function(name string, args, within []string) string {
	vars := p.sink.Vars
	switch name {
	case "P", "property":
		fallback := args[1]
		if name == "property" {
			fallback = args[2]
		}
		if fallback == "" || secret.Named(args[0]) {
			return vars.Mark(args[0])
		}
		return fallback
	case "V", "eval", "urlencode":
		if _, defined := p.vars[args[0]]; defined && name == "V" {
			return p.reference(args[0], append(within, ""))
		}
		return args[0]
	case "Random":
		return vars.Generate("random", integers(args[0], args[1]))
	case "RandomString":
		length, _ := strconv.Atoi(args[0]) // 0 is raised to 1 below
		return vars.Generate("text", draft.String(1, min(max(length, 1), 10000)))
	case "threadNum", "counter":
		return vars.Generate(name, draft.Integers(1, 100))
	case "UUID":
		return vars.Generate("uuid", draft.Formatted("uuid"))
	case "time":
		return vars.Generate("time", draft.Integers(1_600_000_000_000, 1_900_000_000_000))
	}
	return vars.Mark(name)
}
