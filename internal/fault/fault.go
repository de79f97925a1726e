// Package fault marks the errors that are the user's to fix. The command line
// turns the mark into an exit code; every other error means that gaprof could not tell.
package fault

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Input returns an error that blames a flag, a campaign or an imported file.
func Input(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// IsInput reports whether err comes from Input.
func IsInput(err error) bool { return errors.As(err, &inputError{}) }
