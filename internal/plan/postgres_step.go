package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/sqlhook"
	"github.com/gaprof/gaprof/internal/phrase"
)

// maxPlanLines and maxConditionWidth keep a plan readable on a page.
const (
	maxPlanLines      = 60
	maxConditionWidth = 160
)

// step is a node of a Postgres plan. Its conditions, keys and outputs hold values. Rows are those of one loop.
type step struct {
	Type        string   `json:"Node Type"`
	Schema      string   `json:"Schema"`
	Table       string   `json:"Relation Name"`
	Alias       string   `json:"Alias"`
	Index       string   `json:"Index Name"`
	Relation    string   `json:"Parent Relationship"`
	Cost        float64  `json:"Total Cost"`
	GuessedRows float64  `json:"Plan Rows"`
	Rows        float64  `json:"Actual Rows"`
	Loops       float64  `json:"Actual Loops"`
	Filtered    float64  `json:"Rows Removed by Filter"`
	Rechecked   float64  `json:"Rows Removed by Index Recheck"`
	Filter      string   `json:"Filter"`
	IndexCond   string   `json:"Index Cond"`
	HashCond    string   `json:"Hash Cond"`
	MergeCond   string   `json:"Merge Cond"`
	JoinFilter  string   `json:"Join Filter"`
	SortKey     []string `json:"Sort Key"`
	GroupKey    []string `json:"Group Key"`
	Steps       []*step  `json:"Plans"`

	// source is the JSON of the whole plan. Only the top step has it.
	source string
	// isGuessed says that the step was not run, and that its rows are estimates.
	isGuessed bool
}

func readSteps(text string) (*step, error) {
	var plans []struct{ Plan *step }
	if json.Unmarshal([]byte(text), &plans) != nil || len(plans) == 0 || plans[0].Plan == nil {
		return nil, errors.New("the server's plan is not in the format of Postgres")
	}
	plans[0].Plan.source = text
	return plans[0].Plan, nil
}

// all yields the step, and then those below it.
func (s *step) all() iter.Seq[*step] {
	return func(yield func(*step) bool) {
		for pending := []*step{s}; len(pending) > 0 && yield(pending[0]); {
			pending = slices.Concat(pending[0].Steps, pending[1:])
		}
	}
}

// input returns the step whose rows this one works on, or nil.
func (s *step) input() *step {
	for _, below := range s.Steps {
		if below.Relation == "Outer" {
			return below
		}
	}
	return nil
}

func (s *step) returned() float64 { return s.Rows * s.Loops }

// read returns the rows that the step itself took from a table.
func (s *step) read() float64 {
	if s.Table == "" || s.Type == "ModifyTable" {
		return 0
	}
	return (s.Rows + s.Filtered + s.Rechecked) * s.Loops
}

// tables returns the steps that read a table, with those that read most first.
func (s *step) tables() (scans []*step) {
	for below := range s.all() {
		if below.Table != "" {
			scans = append(scans, below)
		}
	}
	slices.SortStableFunc(scans, func(a, b *step) int { return cmp.Or(cmp.Compare(b.read(), a.read()), cmp.Compare(b.Cost, a.Cost)) })
	return scans
}

// conditions returns, without values, what the step filters, joins, groups and sorts by.
func (s *step) conditions() (found []string) {
	for _, c := range [][2]string{
		{"by", s.IndexCond}, {"on", s.HashCond}, {"on", s.MergeCond}, {"filter", s.JoinFilter}, {"filter", s.Filter},
		{"by", strings.Join(s.SortKey, ", ")}, {"by", strings.Join(s.GroupKey, ", ")},
	} {
		if c[1] != "" {
			found = append(found, c[0]+" "+withoutValues(c[1]))
		}
	}
	return found
}

var cast = regexp.MustCompile(`::(character varying|double precision|time(stamp)? with(out)? time zone|\w+)(\[\])?`)

func withoutValues(expression string) string {
	return cast.ReplaceAllString(sqlhook.Normalize(expression, sqlhook.Postgres), "")
}

// describe writes a line for each step, indented under the step that uses it.
func (s *step) describe() string {
	var lines []string
	var walk func(*step, string)
	walk = func(s *step, indent string) {
		lines = append(lines, indent+s.line())
		for _, below := range s.Steps {
			walk(below, indent+"  ")
		}
	}
	walk(s, "")
	if len(lines) > maxPlanLines {
		lines = append(lines[:maxPlanLines], "and "+phrase.Count(len(lines)-maxPlanLines, "more step"))
	}
	return strings.Join(lines, "\n")
}

func (s *step) line() string {
	line := s.Type
	if s.Index != "" {
		line += " using " + s.Index
	}
	if s.Table != "" {
		line += " on " + s.Table
	}
	if s.Alias != s.Table && s.Alias != "" {
		line += " " + s.Alias
	}
	switch {
	case s.isGuessed:
		line += " (about " + phrase.Count(int(s.GuessedRows), "row") + ")"
	case s.Loops == 0:
		line += " (never run)"
	case s.read() > s.returned():
		line += phrase.Sprintf(" (%.0f of %.0f rows)", s.returned(), s.read())
	default:
		line += " (" + phrase.Count(int(s.returned()), "row") + ")"
	}
	if s.Loops > 1 {
		line = strings.TrimSuffix(line, ")") + phrase.Sprintf(" in %.0f loops)", s.Loops)
	}
	if conditions := s.conditions(); len(conditions) > 0 {
		line += " " + phrase.Clip(strings.Join(conditions, ", "), maxConditionWidth)
	}
	return line
}

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)`

// reference matches a column, which a verbose plan always gives with the alias of its table.
var reference = regexp.MustCompile(`(?:\b(lower|upper)\(\(?)?(` + identifier + `)\.(` + identifier + `)`)

// columnsIn returns those of this step's table that an expression without values uses, as keys of an index.
func (s *step) columnsIn(expression string) (columns []string) {
	for _, match := range reference.FindAllStringSubmatch(expression, -1) {
		function, alias, column := match[1], match[2], match[3]
		if function != "" {
			column = function + "(" + column + ")"
		}
		if strings.Trim(alias, `"`) == s.Alias && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}
