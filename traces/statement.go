package traces

import (
	"regexp"
	"strings"
	"time"
)

// Statement is one SQL statement or outgoing call, without its values, summed over its executions from one place.
type Statement struct {
	Text string
	// Node is the index in Evidence.Trace of the node that ran it, or -1.
	Node int32
	// Calls counts the executions that reached the database, and Cached those that a cache in the app answered.
	Calls, Cached int64
	// Rows counts the rows that it returned or changed.
	Rows int64
	// Time includes reading the rows. It is part of the node's time.
	Time time.Duration
	// Callers are the app's frames that ran it, innermost first. It may be empty.
	Callers []Frame
	// Example is given only on request. It is never stored or shown.
	Example *Example
}

// Frame is a place in the app's code. A template is a Method too.
type Frame struct {
	Method *Method
	// Line is that of the call, or 0 if it is not known.
	Line int
}

// Example is one execution of a statement, with its values.
type Example struct {
	Text string
	Args []any
}

// HasCaller reports whether a method is among the statement's Callers.
func (s Statement) HasCaller(m *Method) bool {
	for _, frame := range s.Callers {
		if frame.Method.Name == m.Name {
			return true
		}
	}
	return false
}

var unquote = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")

// firstTable is matched only from a keyword on, since an ORM's list of columns before it can be kilobytes long.
var firstTable = regexp.MustCompile("^(?i:from|into|update)\\s+([\\w.\"`\\[\\]]+)")

// Table returns the first table that the statement names, in lower case. It returns the whole text
// if there is none, as for an outgoing call. Statements that differ only in their filters or order have the same one.
func (s Statement) Table() string {
	for i := range len(s.Text) {
		startsWord := i == 0 || s.Text[i-1] <= ' '
		if !startsWord || strings.IndexByte("FfIiUu", s.Text[i]) < 0 {
			continue
		}
		if match := firstTable.FindStringSubmatch(s.Text[i:]); match != nil {
			return strings.ToLower(unquote.Replace(match[1]))
		}
	}
	return s.Text
}
