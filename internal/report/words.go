package report

import (
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// MS writes milliseconds as the text does.
func MS(value float64) string { return ms(value) }

// Count writes a number with its noun.
func Count(n int, noun string) string { return count(n, noun) }

// ShortName leaves out the directories of a method's package.
func ShortName(m *traces.Method) string { return shortName(m) }

// Place is a method's file and line.
func Place(m *traces.Method) string { return place(m) }

// Kind is a finding's kind, with its growth.
func Kind(f result.Finding) string { return kind(f) }
