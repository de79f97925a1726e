// Package allocations finds what a slow request allocates, and what of it stays.
package allocations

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
