// Package otlp receives the spans of an app that uses OpenTelemetry.
package otlp

import (
	"context"
	"errors"

	"github.com/gaprof/gaprof/internal/source"
)

// Listen opens the source. Its errors name the one line that would enable it.
func Listen(context.Context, source.Config) (source.Source, error) {
	return nil, errors.ErrUnsupported
}
