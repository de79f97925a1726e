package html

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func TestTheFirstScreenAnswersAndEvidenceIsFolded(t *testing.T) {
	run := tracedRun(nil)
	run.Login = `: "${PASSWORD:?must be set}"; TOKEN=$(curl login)`
	f := &run.Findings[0]
	f.Slow.Requests, f.Difference, f.Advice = []result.Request{{Method: "GET", URL: "/posts?c%5B%5D=tags"}}, "without c[]", "Preload them."
	f.Worst = &result.Side{MedianMS: 2500, Requests: []result.Request{{Method: "GET", URL: "/posts?limit=900"}}}
	f.Curl, f.Fast.Curl = `: "${TOKEN:?must be set}"; curl slow`, "curl twin"
	f.Code = &result.Code{
		Role: result.CodeCall, Spot: result.Spot{File: "blog.py", Line: 8},
		Excerpt: []result.SourceLine{{Line: 7, Text: "for post in posts:"}, {Line: 8, Text: "  <b>load(post)"}},
	}
	page := render(t, run, nil)
	for selector, want := range map[string]string{
		".cost b": "2.5 s", ".sides": "GET /posts?c[]=tags", ".excerpt .at": "8 <b>load(post)", ".remedy": "Preload them.",
		".commands": "curl twin", ".reproduce .about": "Set PASSWORD first",
	} {
		if got := text(page.Find(".answers " + selector)); !strings.Contains(got, want) {
			t.Errorf("%s is %q, which lacks %q", selector, got, want)
		}
	}
	if charts := page.Find("#finding-a90b12").Find(".flame, .rows"); charts.Length() == 0 || charts.Length() != charts.Closest("details:not([open])").Length() {
		t.Error("a chart is not folded")
	}
	if first := page.Find("#run > section").AttrOr("id", ""); first != "findings" || page.Find("#search #ranking").Length() != 1 {
		t.Errorf("the run's page starts with %q, or its ranking is not under the search", first)
	}
}

func TestAFixedFindingLeadsWithItsNewTime(t *testing.T) {
	run := tracedRun(nil)
	run.Findings[0].Resolution = &result.Resolution{State: result.Fixed, MS: 3.5}
	page := render(t, run, nil)
	if inPage, inList := text(page.Find(".cost b")), text(page.Find("#findings .pair b")); inPage != "3.5 ms" || inList != inPage {
		t.Errorf("its page has %q, and the list %q", inPage, inList)
	}
	run.Findings[0].Resolution = &result.Resolution{State: result.Accepted, Why: "it is rare"}
	if page := render(t, run, nil); !strings.Contains(text(page.Find(".answers")), "it is rare") || page.Find("#findings .is-accepted").Length() != 1 {
		t.Error("the acceptance is not shown")
	}
}

func TestAStaleExplanationIsNotShown(t *testing.T) {
	for ms, isShown := range map[float64]bool{380: true, 40: false} {
		run := tracedRun(nil)
		then := run.Findings[0]
		then.Slow.MedianMS = ms
		run.Explanations = map[string]*result.Explanation{then.ID: {Run: "earlier", Finding: then, Summary: []string{"An old reason."}}}
		got := text(render(t, run, nil).Find("main"))
		if strings.Contains(got, "An old reason.") != isShown || strings.Contains(got, "the finding has changed") == isShown {
			t.Errorf("explained at %v ms, the page has %s", ms, got)
		}
	}
}
