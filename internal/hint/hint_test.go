package hint_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/hint"
)

func TestTheErrorsOfCommonFrameworksGiveValues(t *testing.T) {
	const (
		sorts = "sort: name comment_count"
		days  = "from: 2000-01-01 2024-01-01 2035-12-31"
		times = "from: 2000-01-01T00:00:00Z 2024-01-01T00:00:00Z 2035-12-31T00:00:00Z"
		both  = days + " 2000-01-01T00:00:00Z 2024-01-01T00:00:00Z 2035-12-31T00:00:00Z"
	)
	for body, want := range map[string]string{
		`sort must be one of: name, comment_count`:                                                                                         sorts,
		`{"error": "from must be a date in the format YYYY-MM-DD; sort must be name or comment_count"}`:                                    days + "|" + sorts,
		`{"from": ["Date has wrong format. Use one of these formats instead: YYYY-MM-DD."]}`:                                               days,
		`{"from": ["Use one of these formats instead: YYYY-MM-DDThh:mm[:ss[.uuuuuu]][+HH:MM|-HH:MM|Z]."]}`:                                 times,
		`{"status": ["Must be one of: open, closed."], "name": ["A valid integer is required."]}`:                                          "status: open closed|name: 1 10 100 1000",
		`{"detail": [{"loc": ["query", "sort"], "msg": "Input should be 'name' or 'comment_count'"}]}`:                                     sorts,
		`{"detail": [{"loc": ["query", "sort"], "msg": "not a member; permitted: 'name', 'comment_count'"}]}`:                              sorts,
		`{"detail": [{"loc": ["body", "from"], "msg": "Input should be a valid date or datetime, too short"}]}`:                            both,
		`{"message": "Parameter sort must be within [\"name\", \"comment_count\"]"}`:                                                       sorts,
		`Invalid parameter 'sort' value "xq": Must be one of: <code>name</code>, <code>comment_count</code>.`:                              sorts,
		`{"errors": {"sort": ["must be one of: name, comment_count"]}}`:                                                                    sorts,
		`{"path": "/a", "message": "type Order from String \"xq\": not one of the values accepted for Enum class: [name, comment_count]"}`: sorts,
		`{"detail": "Failed to convert 'java.lang.String' to required type 'java.time.LocalDate' for value [zz]"}`:                         days,
		`{"errors": [{"field": "sort", "defaultMessage": "must match \"name|comment_count\""}]}`:                                           sorts,
		`[{"path": ["sort"], "message": "Invalid enum value. Expected 'name' | 'comment_count', received 'xq'"}]`:                          sorts,
		`{"issues": [{"path": ["sort"], "options": ["name", "comment_count"], "message": "Invalid"}]}`:                                     sorts,
		`{"name": "ZodError", "issues": [{"path": ["from"], "message": "Invalid datetime"}]}`:                                              both,
		`{"message": "\"sort\" must be one of [name, comment_count]"}`:                                                                     sorts,
		`{"message": ["sort must be one of the following values: name, comment_count"]}`:                                                   sorts,
		`{"code": 3, "message": "invalid order_by: unsupported field: x, supported fields are: pinned, name"}`:                             "orderBy: pinned name",
		`{"code": 3, "message": "parsing time \"zz\" as \"2006-01-02T15:04:05.999999999Z07:00\": cannot parse"}`:                           times,
		`{"details": [{"fieldViolations": [{"field": "sort", "description": "value must be in [name comment_count]"}]}]}`:                  sorts,
		`{"errors": [{"source": {"parameter": "from"}, "detail": "does not match the format d/m/Y"}]}`:                                     "from: 01/01/2000 01/01/2024 31/12/2035",
		`time data 'zz' does not match format '%Y%m%d'`:                                                                                    "from: 20000101 20240101 20351231",
		`limit must be one of 10, 20 but got 7`:                                                                                            "limit: 10 20",
		`sort: Expected string, received null`:                                                                                             "",
		`limit must be greater or equal to 1`:                                                                                              "",
		`one of the fields is missing`:                                                                                                     "",
		`sort must be one of '***', '${PASSWORD}'`:                                                                                         "",
	} {
		complaints := hint.Complaints(body)
		sent := map[string]string{"sort": "xq", "from": "zz", "status": "s", "name": "n", "orderBy": "o"}
		var got []string
		for i, subject := range hint.Subjects(complaints, sent, []string{"limit"}) {
			if values := complaints[i].Values; values != nil {
				got = append(got, subject+": "+strings.Join(values, " "))
			}
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s\ngot  %q\nwant %q", body, got, want)
		}
	}
}

func TestADescriptionGivesValuesAndExamples(t *testing.T) {
	for text, want := range map[string][]string{
		"The order. Can be `asc` or `desc`.":                                                                  {"asc", "desc"},
		"Possible values:\n * `open` - not done\n * `closed` - done\nIt is good.":                             {"open", "closed"},
		"One of day (the default), week, or month.":                                                           {"day", "week", "month"},
		`Example: "kind==\"a\"" or "size > 3"`:                                                                {`kind=="a"`, "size > 3"},
		"A filter.\n Fields:\n   by (e.g. \"users/1\")\n Examples:\n   a == 1\n   b.has(\"c\")\n Note: none.": {"a == 1", `b.has("c")`},
		"The text to look for, such as a title.":                                                              nil,
	} {
		if got := append(hint.Values(text), hint.Examples(text)...); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestAMessageLeavesOutTheServersNotes(t *testing.T) {
	body := `{"timestamp": "now", "path": "/a", "trace": "at x", "message": "Bad", "errors": [{"field": "age", "message": "too low", "rejectedValue": "7"}]}`
	if got := hint.Message(hint.Complaints(body)); got != "Bad; age: too low" {
		t.Errorf("got %q", got)
	}
}
