package html

import (
	"fmt"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func render(t *testing.T, run *result.Run, gate *result.Gate) *goquery.Document {
	t.Helper()
	var file strings.Builder
	if err := Report(&file, run, gate); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(file.String(), "NaN") || strings.Contains(file.String(), "Inf%") {
		t.Error("a figure is not a number")
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader(file.String()))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func text(s *goquery.Selection) string { return strings.Join(strings.Fields(s.Text()), " ") }

func tracedRun(source *result.Source) *result.Run {
	root, slow := &traces.Method{Name: "request"}, &traces.Method{Name: "expand", File: "blog.py"}
	return &result.Run{
		Traced: true, Source: source, Ranking: []result.Ranked{{Rank: 1, Score: 390, Method: slow}},
		Findings: []result.Finding{{
			ID: "a90b12", Method: slow, Slow: result.Side{MedianMS: 403, MethodMS: 398}, Fast: result.Side{MedianMS: 4},
			Tree: []result.Frame{{Method: root, Parent: -1, SlowMS: 400, FastMS: 3}, {Method: slow, SlowMS: 398, FastMS: 1}},
		}},
	}
}

func TestEstimatesAreMarkedAndMeasurementsAreNot(t *testing.T) {
	sampled := render(t, tracedRun(&result.Source{Name: "python", Sampled: true}), nil)
	for selector, want := range map[string]string{
		"#run .notice": "Not given by python: call counts, waits, lines, SQL.", "#finding-a90b12 .notice": "estimates",
		"#ranking": "~390 ms", ".cost b": "403 ms", ".fold": "The method takes ~398 ms", ".frame.blamed text": "~398 ms",
	} {
		if got := text(sampled.Find(selector)); !strings.Contains(got, want) {
			t.Errorf("%s is %q, which lacks %q", selector, got, want)
		}
	}
	exact := text(render(t, tracedRun(&result.Source{Name: "agent", Counts: true, Waits: true, Lines: true, SQL: true}), nil).Find("main"))
	if strings.Contains(exact, "~") || strings.Contains(exact, "Traces from") {
		t.Errorf("exact times are called estimates: %s", exact)
	}
}

func TestOnlyAFinishedSearchSaysThatNothingIsSlow(t *testing.T) {
	for status, want := range map[string]string{
		result.Done: "In 9 requests with a useful response, no input costs 8.0 ms more than its twin", result.Running: "Nothing is confirmed yet",
		result.Interrupted: "Nothing was confirmed", result.Inconclusive: "Nothing was confirmed",
	} {
		run := &result.Run{Summary: result.Summary{Status: status, Requests: result.Requests{Useful: 9}}, Target: "http://app", Threshold: result.Threshold{MS: 8}}
		if got := text(render(t, run, nil).Find("#findings .empty")); !strings.HasPrefix(got, want) {
			t.Errorf("a run that is %s says %q", status, got)
		}
	}
}

func TestChartsOfNothingAreDrawn(t *testing.T) {
	run := tracedRun(nil)
	run.History, run.Clusters.Endpoints = []result.Generation{{}}, []result.Split{{Endpoint: "GET /"}}
	run.Profile, run.Lag = &result.Profile{}, &result.Lag{Landmarks: []result.Landmark{{}}}
	run.Findings[0].Growth = &result.Growth{Law: result.Cliff, Points: []result.Point{{}}}
	if charts := render(t, run, &result.Gate{}).Find(".plot, .rows").Length(); charts != 5 {
		t.Errorf("%d charts, want 5", charts)
	}
}

func TestAGateShowsItsNewsFirst(t *testing.T) {
	page := render(t, tracedRun(nil), &result.Gate{Verdict: result.Regression, Cases: []result.Case{
		{Finding: "a90b12", Endpoint: "worse", Verdict: result.Regression, State: result.Worse},
		{Endpoint: "same", Verdict: result.Pass, State: result.Known},
		{Endpoint: "fixed", Verdict: result.Pass, State: result.Fixed},
	}})
	news, rest := text(page.Find("#gate > ul .name")), text(page.Find("#gate details .name"))
	if link := page.Find("#gate a").AttrOr("href", ""); news != "worsefixed" || rest != "same" || page.Find(link).Length() != 1 {
		t.Errorf("news %q, rest %q, link %q", news, rest, link)
	}
}

func TestTheDifferenceIsMarked(t *testing.T) {
	get := func(url string) []result.Request { return []result.Request{{Method: "GET", URL: url}} }
	post := func(url, body string) []result.Request {
		return []result.Request{{Method: "POST", URL: url, Body: body}}
	}
	cart := func(id, items int) []result.Request {
		requests := post("/carts", "")
		for range items {
			requests = append(requests, post(fmt.Sprintf("/carts/%d/items", id), "")...)
		}
		return append(requests, get("/total")...)
	}
	long := strings.Repeat("1,", 500)
	for _, c := range []struct {
		slow, fast []result.Request
		want       string
	}{
		{get("/posts?limit=900&sort=a"), get("/posts?limit=9&sort=a"), "?limit: 900 | 9"},
		{get("/posts?a=1&expand=tags"), get("/posts?a=1"), "?expand: tags | none"},
		{get("/posts"), get("/posts?skipTotal=1"), "?skipTotal: none | 1"},
		{get("/posts?f=title~%22%C3%A9%22"), get("/posts?f=title%3D%22%C3%A9%22"), "?f: ~ | ="},
		{get("/posts?id=1&id=2"), get("/posts?id=1"), "?id:  & 2 | "},
		{get("/posts?q=a%00b%zz"), get("/posts?q=%00"), `?q: a%00b%zz | \x00`},
		{post("/", `{"n":{"deep":true},"m":1}`), post("/", `{"n":{"deep":false},"m":1}`), `"n": true | false`},
		{post("/", "["+long+"7]"), post("/", "["+long+"8]"), "body: 7 | 8"},
		{cart(7, 20), cart(8, 0), "POST: /carts/7/items | none; times sent: 20 | none"},
		{cart(7, 20), cart(7, 2), "times sent: 20 | 2"},
	} {
		var got []string
		for _, rows := range (Finding{Finding: result.Finding{Slow: result.Side{Requests: c.slow}, Fast: result.Side{Requests: c.fast}}}).Steps() {
			for _, row := range rows {
				if row.Differs() {
					got = append(got, row.Name+": "+changed(t, row.Slow)+" | "+changed(t, row.Fast))
				}
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("marked %q, want %q", got, c.want)
		}
	}
}

func changed(t *testing.T, m *Marked) string {
	if m == nil {
		return "none"
	}
	if shown := len([]rune(m.Before + m.After)); shown > 2*(shownSame+1) {
		t.Errorf("%d characters that are the same are shown", shown)
	}
	return m.Changed
}
