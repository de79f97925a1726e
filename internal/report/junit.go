package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

type junitSuite struct {
	XMLName   xml.Name    `xml:"testsuite"`
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Seconds   float64     `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test for each case of a gate: a regression fails, and what is inconclusive
// is an error. If gate is nil, each finding fails, or is skipped once it is accepted or fixed, and each endpoint without one passes.
func JUnit(w io.Writer, run *result.Run, gate *result.Gate) error {
	suite := &junitSuite{Name: "gaprof " + run.Campaign, Seconds: run.Seconds, Output: slowestText(run), Timestamp: run.Started.UTC().Format("2006-01-02T15:04:05")}
	whole := junitCase{Name: "the run is complete"}
	if run.Status != result.Done {
		whole.Error = &junitProblem{Message: "the run is " + run.Status, Type: run.Status, Text: run.Reason}
	}
	if gate == nil {
		suite.addRun(run)
	} else {
		suite.addGate(run, gate)
	}
	if gate != nil && gate.Reason != "" {
		whole.Error = &junitProblem{Message: gate.Reason, Type: result.Inconclusive}
	}
	suite.add(run, whole, 0)
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   *junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}

func (s *junitSuite) add(run *result.Run, c junitCase, ms float64) {
	// GitLab shows a problem's text, and never its message.
	if p := cmp.Or(c.Failure, c.Error, c.Skipped); p != nil {
		p.Text = strings.TrimSpace(p.Message + "\n" + p.Text)
	}
	c.Class, c.Seconds = run.Campaign, fmt.Sprintf("%.6f", ms/1000)
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

// testName has no line or time in it, so that a CI server can follow the test from night to night.
func testName(c result.Case) string { return fmt.Sprintf("%s [%s]", caseTitle(c), c.Finding) }

func (s *junitSuite) addGate(run *result.Run, gate *result.Gate) {
	for _, c := range gate.Cases {
		test, problem := junitCase{Name: testName(c)}, &junitProblem{Message: c.Reason, Type: c.Verdict, Text: caseFigures(c)}
		if i := slices.IndexFunc(run.Findings, func(f result.Finding) bool { return f.ID == c.Finding }); i >= 0 {
			problem.Text += "\n" + findingText(run.Findings[i])
		}
		switch c.Verdict {
		case result.Regression:
			test.Failure = problem
		case result.Inconclusive:
			test.Error = problem
		}
		s.add(run, test, c.After)
	}
}

func (s *junitSuite) addRun(run *result.Run) {
	for _, f := range run.Findings {
		message := fmt.Sprintf("%s, and %s %s", phrase.MS(f.Slow.MedianMS), phrase.MS(f.Fast.MedianMS), f.Difference)
		name := testName(result.Case{Finding: f.ID, Endpoint: f.Endpoint, Method: f.Method})
		test := junitCase{Name: name, Failure: &junitProblem{Message: message, Type: f.Kind, Text: findingText(f)}}
		if f.Resolution != nil {
			test.Failure, test.Skipped = nil, &junitProblem{Message: Resolved(f), Type: f.Resolution.State}
		}
		s.add(run, test, f.Slow.MedianMS)
	}
	for _, c := range run.Coverage {
		test := junitCase{Name: c.Endpoint}
		if gap := CoverageGap(c); gap != "" {
			test.Skipped = &junitProblem{Message: gap, Text: Clean(c.Why)}
		} else if slices.ContainsFunc(run.Unconfirmed, func(n result.Note) bool { return n.Endpoint == c.Endpoint }) {
			test.Skipped = &junitProblem{Message: "the budget did not suffice to examine a slow request"}
		}
		if !slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.Endpoint == c.Endpoint }) {
			s.add(run, test, c.SlowestMS)
		}
	}
}

func findingText(f result.Finding) string {
	p := &page{}
	p.finding(f, true)
	return strings.TrimSpace(p.String())
}
