package traces

import "context"

// Source delivers the evidence of requests. Its methods may be called concurrently.
type Source interface {
	// Tag returns the header that makes the app trace a request under id.
	// Ids are random and never zero. Requests without the header are not traced.
	Tag(id uint64) (header, value string)

	// Collect returns the evidence of each id, in order, with nil where the app
	// has none. That of a finished request is delivered once. That of a Running one can be
	// collected again, which is how a caller waits for the app to go quiet.
	Collect(ctx context.Context, ids []uint64) ([]*Evidence, error)

	// Close leaves the app as it was found.
	Close() error
}
