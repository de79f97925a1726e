package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// logEvery keeps a database that is away from filling the log.
const logEvery = 10 * time.Second

// Nameless returns a store whose errors may be shown to anyone: they do not say where the
// database is. What the driver has said, which names files, hosts and users, goes to the log.
func (s *Store) Nameless(log *slog.Logger) *Store {
	nameless, seldom := *s, &rate.Sometimes{Interval: logEvery}
	nameless.name = "the database"
	nameless.confide = func(err error) {
		seldom.Do(func() { log.Warn("cannot use "+s.name, "error", err) })
	}
	return &nameless
}

// withheld is an error whose text is in the log.
type withheld struct{ cause error }

func (withheld) Error() string   { return "the server's log says why" }
func (w withheld) Unwrap() error { return w.cause }

// cannot returns the error of a read or a write.
func (s *Store) cannot(verb string, err error) error {
	if s.confide != nil {
		// A client that hangs up is no failure of the database.
		if !errors.Is(err, context.Canceled) {
			s.confide(err)
		}
		err = withheld{err}
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.name, err)
}
