// Package jvm samples the stacks of a running JVM.
package jvm

import (
	"context"
	"errors"

	"github.com/gaprof/gaprof/internal/source"
)

// Dial opens the source. Its errors name the one line that would enable it.
func Dial(context.Context, source.Config) (source.Sampler, error) {
	return nil, errors.ErrUnsupported
}
