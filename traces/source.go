package traces

import "context"

// Source delivers the traces of requests. Its methods may be called concurrently.
type Source interface {
	// Tag returns the header that makes the app trace a request under id.
	// Ids are random and never zero. Requests without the header are not traced.
	Tag(id uint64) (header, value string)

	// Collect returns the trace of each id, in order, with nil where the app
	// has none. A finished trace is delivered once. A Running one can be
	// collected again, which is how a caller waits for the app to go quiet.
	Collect(ctx context.Context, ids []uint64) ([]*Trace, error)

	// Close leaves the app as it was found.
	Close() error
}
