package traces

import (
	"testing"
	"time"
)

func TestTable(t *testing.T) {
	for text, want := range map[string]string{
		`SELECT "issues"."id", from_date FROM "Issues" WHERE id IN (SELECT id FROM b)`: "issues",
		"SELECT count(*)\nfrom (SELECT ? FROM `shop`.`orders`) x":                      "shop.orders",
		"INSERT INTO log(a) VALUES (?)":                                                "log",
		"update [users] SET a = ?":                                                     "users",
		"GET rates/from":                                                               "GET rates/from",
	} {
		if got := (Statement{Text: text}).Table(); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestWithoutATreeAMethodCostsWhatItsStatementsDo(t *testing.T) {
	list, row := &Method{Name: "list"}, &Method{Name: "row"}
	e := Evidence{
		SQL:   []Statement{{Node: -1, Calls: 2, Cached: 3, Time: 5, Callers: []Frame{{row, 1}, {list, 2}}}, {Node: -1, Calls: 1, Time: 70, Callers: []Frame{{list, 3}}}},
		Calls: []Statement{{Node: -1, Calls: 1, Time: 100, Callers: []Frame{{row, 2}, {list, 2}}}},
	}
	if d, ok := e.Within(row); d != time.Duration(105) || !ok || e.Work(row) != 6 || e.Work(list) != 7 {
		t.Errorf("got %v, %v, and work of %v and %v", d, ok, e.Work(row), e.Work(list))
	}
	if _, ok := (Evidence{Profile: &Trace{}}).Within(row); ok {
		t.Error("samples passed for exact")
	}
}
