package engine

import (
	"fmt"

	"github.com/gaprof/gaprof/internal/hint"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxWhy is the length of the line that says why an endpoint fails. It has room for a message that lists some values.
const maxWhy = 200

// why returns one line of how a request ended, and of what the app said.
func why(ending string, complaints []hint.Complaint) string {
	if message := hint.Message(complaints); message != "" {
		ending += ": " + message
	}
	return phrase.Clip(phrase.OneLine(ending), maxWhy)
}

// redacter is a Lab that knows the secrets of a run.
type redacter interface {
	Redact(text, shown string, visit *workload.Visit, replies []loadgen.Reply) string
}

// redact takes the secrets out of a text that the app gave in one of a record's responses.
func (l *countingLab) redact(text string, record measure.Record) string {
	if lab, ok := l.underTest().(redacter); ok {
		return lab.Redact(text, "", record.Visit, record.Replies)
	}
	return secret.Mask(text)
}

// unsent says why a step could not be sent, or is "" if its sequence only ended before it.
func unsent(record measure.Record, step int) string {
	e := record.Visit.Endpoint(step)
	for _, name := range e.Needs() {
		for i, m := range record.Steps[:step] {
			supplier := record.Visit.Endpoint(i)
			if m.Outcome != traces.Skipped && supplier.Supplies(e, name) && record.Visit.Saved(name) == nil {
				return fmt.Sprintf("%s gave no {%s}", supplier.Name, name)
			}
		}
	}
	wasMade := record.Replies[step].Message.Method != ""
	if wasMade && len(e.Needs()) == 0 {
		return "its values make a path that is excluded, or that has an empty segment"
	}
	return ""
}
