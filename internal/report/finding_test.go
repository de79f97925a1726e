package report

import (
	"io"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func everyFormat(run *result.Run) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{
		"text":     func(w io.Writer) error { return Run(w, run, Style{Width: 100}, false) },
		"markdown": func(w io.Writer) error { return Markdown(w, run, nil) },
		"junit":    func(w io.Writer) error { return JUnit(w, run, nil) },
		"csv":      func(w io.Writer) error { return CSV(w, run) },
	}
}

func TestEveryFormatHasTheLineAndTheResolution(t *testing.T) {
	run := sampleRun()
	for _, c := range []struct {
		resolution *result.Resolution
		want       []string
	}{
		{nil, []string{"core/expand.go", "for _, post := range posts {", "Preload them."}},
		{&result.Resolution{State: result.Accepted, Why: "rare"}, []string{"accepted"}},
		{&result.Resolution{State: result.Fixed, MS: 3.5}, []string{"fixed"}},
	} {
		run.Findings[0].Resolution = c.resolution
		for format, write := range everyFormat(run) {
			text := exported(t, write).String()
			for _, want := range c.want {
				if !strings.Contains(text, want) {
					t.Errorf("%s has no %q in\n%s", format, want, text)
				}
			}
		}
	}
	if text := exported(t, everyFormat(run)["text"]).String(); !strings.Contains(text, " 1. [a90b12] fixed, now 3.5 ms") {
		t.Errorf("a fixed finding does not lead with its new time:\n%s", text)
	}
}
