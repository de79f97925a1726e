// Package predicates finds the branches that predict slowness.
package predicates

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
