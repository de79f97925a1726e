package chart

import (
	"fmt"
	"html/template"
	"reflect"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"pgregory.net/rapid"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func parse(t *testing.T, chart template.HTML) *goquery.Document {
	t.Helper()
	page, err := goquery.NewDocumentFromReader(strings.NewReader(string(chart)))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestAScaleCoversItsValuesInAFewTicks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := float64(rapid.IntRange(-1e6, 1e6).Draw(t, "low")) / 100
		high := low + float64(rapid.IntRange(0, 1e9).Draw(t, "span"))/100
		s := linear(low, high, leastMS, number)
		if n := len(s.ticks); n < 2 || n > 7 || s.ticks[0] > low+1e-6 || s.ticks[n-1] < high-1e-6 {
			t.Fatalf("%v to %v has the ticks %v", low, high, s.ticks)
		}
	})
	if s := decades(0.4, 250); fmt.Sprint(s.ticks) != "[0.1 1 10 100 1000]" || s.at(10) != 50 || s.at(0) != 0 {
		t.Errorf("0.4 to 250 has the ticks %v, with 10 at %v and 0 at %v", s.ticks, s.at(10), s.at(0))
	}
}

func TestAFlameShowsWhoSpendsTheExtraTime(t *testing.T) {
	var tree []result.Frame
	add := func(name string, parent int, slow, fast float64) {
		tree = append(tree, result.Frame{Method: &traces.Method{Name: name}, Parent: parent, SlowMS: slow, FastMS: fast})
	}
	for i := range 7 {
		add(fmt.Sprint("router", i), i-1, 100, 25)
	}
	add("same", 6, 25, 25)
	add("loop", 6, 75, 0)
	add("query", 8, 75, 0)
	add("beside", 8, 75, 0) // on another thread
	add("twin's", 6, 0, 5)
	got := parse(t, Flame{Tree: tree, HasTwin: true, Blamed: tree[8].Method}.SVG()).Find(".frame").Map(func(_ int, s *goquery.Selection) string {
		return strings.Join(strings.Fields(s.Find("text").Text()+" "+s.AttrOr("x", "")+" "+s.AttrOr("width", "")+" "+s.AttrOr("class", "")), " ")
	})
	want := []string{
		"router0 › 4 more › router5 100 ms 0.000% 100.000% frame mild",
		"router6 100 ms 0.000% 100.000% frame warm",
		"loop 75 ms 0.000% 75.000% frame mild blamed",
		"query 75 ms 0.000% 37.500% frame hot",
		"beside 75 ms 37.500% 37.500% frame hot",
		"same 25 ms 75.000% 25.000% frame",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the frames are\n%s", strings.Join(got, "\n"))
	}
}

func TestALongSearchKeepsItsSlowestGeneration(t *testing.T) {
	history := make([]result.Generation, 5000)
	for i := range history {
		history[i] = result.Generation{Number: i + 1, MS: result.Box{N: 1, Min: 1, Max: 2}}
	}
	history[1234].MS.Max = 900
	if page := parse(t, Generations(history)); page.Find(".box").Length() > mostBoxes || !strings.Contains(page.Text(), "generation 1235:") {
		t.Errorf("%d boxes: %.200s", page.Find(".box").Length(), page.Text())
	}
}

func TestARunThatHasEndedKeepsItsLastValue(t *testing.T) {
	curve := func(requests, findings int) result.Curve {
		return result.Curve{Points: []result.Step{{}, {Requests: requests, Findings: findings}}}
	}
	low, middle, high := spread([]result.Curve{curve(10, 2), curve(100, 9), curve(60, 3), curve(40, 4)}, 100, func(s result.Step) float64 { return float64(s.Findings) })
	half, end := curveSteps/2, curveSteps
	if got := fmt.Sprint(low[half].y, middle[half].y, high[half].y, low[end].y, middle[end].y, high[end].y); got != "0 1 4 2 3.5 9" {
		t.Errorf("least, median and most, half way and at the end: %s", got)
	}
}
