// Package waits finds what a slow request waited for.
package waits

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
