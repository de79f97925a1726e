package traces

import "testing"

func TestRedirectComparesOnlyWithAnother(t *testing.T) {
	page, moved, hung := Measurement{Outcome: Useful, Status: 200}, Measurement{Outcome: Useful, Status: 302}, Measurement{Outcome: TimedOut}
	if moved.Comparable(page) || !moved.Comparable(moved) || !page.Comparable(moved) || !moved.Comparable(hung) {
		t.Error("a redirect does the job of a redirect, and perhaps of a time-out, but not that of a page")
	}
}
