// Package pprof samples a Go app that serves /debug/pprof.
package pprof

import (
	"context"
	"errors"

	"github.com/gaprof/gaprof/internal/source"
)

// Dial opens the source. Its errors name the one line that would enable it.
func Dial(context.Context, source.Config) (source.Sampler, error) {
	return nil, errors.ErrUnsupported
}
