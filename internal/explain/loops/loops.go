// Package loops finds the loops that slow requests run, and what they waste.
package loops

import (
	"context"
	"errors"

	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
)

// Explain is a subject.Analysis.
func Explain(context.Context, *subject.Subject, *result.Explanation) error {
	return errors.ErrUnsupported
}
