package traces

import "time"

// Outcome says how a request ended. Its numbers are stored.
type Outcome uint8

// The outcomes of a request.
const (
	// Skipped requests were not sent, because a saved value was missing or their sequence was cut short.
	Skipped Outcome = iota
	// Useful responses have the expected status and content.
	Useful
	// Empty responses succeeded, but lack the expected content.
	Empty
	// Failed requests got an error status, or no response.
	Failed
	// TimedOut requests were given up. They are at least as slow as their Time says.
	TimedOut
)

// Measurement is what one request cost, seen from outside and, where traced, from inside.
type Measurement struct {
	Outcome Outcome
	// Status is the HTTP status, and 0 if none arrived.
	Status int
	// Time runs from sending the request to the last byte of the response.
	Time time.Duration
	// Bytes is the size of the response's body.
	Bytes int64
	// Content is the sort of body. It is not stored.
	Content Content
	Evidence
}
