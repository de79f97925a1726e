// Package chain follows a parameter to the hotspot.
package chain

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
