package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// CSV writes a row for each finding.
func CSV(w io.Writer, run *result.Run) error {
	rows := [][]string{{
		"run", "campaign", "rank", "id", "kind", "endpoint", "method", "file", "line", "parameters", "slow_ms", "fast_ms", "p",
		"slow_request", "fast_request", "requests", "sql", "sql_calls", "worst_ms", "worst_request",
		"code_file", "code_line", "code_source", "advice", "resolution",
	}}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	for _, f := range run.Findings {
		method, line, statement, calls := &traces.Method{}, "", "", ""
		if f.Method != nil {
			method, line = f.Method, strconv.Itoa(f.Method.Line)
		}
		if len(f.SQL) > 0 {
			statement, calls = f.SQL[0].Statement, strconv.FormatInt(f.SQL[0].Calls, 10)
		}
		spot, codeLine, state := result.Spot{}, "", ""
		if f.Code != nil {
			spot, codeLine = f.Code.Spot, strconv.Itoa(f.Code.Line)
		}
		if f.Resolution != nil {
			state = f.Resolution.State
		}
		rows = append(rows, []string{
			run.ID, cell(run.Campaign), strconv.Itoa(f.Rank), f.ID, f.Kind, cell(f.Endpoint), cell(method.Name), cell(method.File), line,
			cell(strings.Join(f.Parameters, " ")), number(f.Slow.MedianMS), number(f.Fast.MedianMS), number(f.P),
			cell(lastRequest(f.Slow)), cell(lastRequest(f.Fast)), strconv.Itoa(len(f.Slow.Requests)), cell(statement), calls,
			number(f.WorstSide().MedianMS), cell(lastRequest(f.WorstSide())),
			cell(spot.File), codeLine, cell(spot.Source), cell(strings.Join(Remedies(f.Advice), " ")), state,
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func lastRequest(side result.Side) string {
	if len(side.Requests) == 0 {
		return ""
	}
	last := side.Requests[len(side.Requests)-1]
	return strings.TrimSpace(last.Method + " " + last.URL + " " + last.Body)
}

// maxCell is under the 32,767 characters that a cell of Excel holds.
const maxCell = 32_000

// cell keeps text on one line, and keeps a spreadsheet from taking it for a formula.
func cell(text string) string {
	text = phrase.Clip(Clean(text), maxCell)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
