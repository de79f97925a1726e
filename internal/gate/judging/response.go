package judging

import (
	"fmt"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Response is how a request ended. What the first release stored has no Content, and in a baseline no Bytes.
type Response struct {
	Outcome traces.Outcome
	Status  int
	Content traces.Content
	Bytes   int64
}

// ResponseOf returns that of a side of a finding. isUseful is its recipe's.
func ResponseOf(side result.Side, isUseful bool) Response {
	r := Response{traces.Empty, side.Status, side.Content, side.Bytes}
	switch {
	case side.TimedOut:
		r.Outcome = traces.TimedOut
	case isUseful:
		r.Outcome = traces.Useful
	case side.Status >= 400:
		r.Outcome = traces.Failed
	}
	return r
}

// IsServerError reports whether the app broke down on the request, as against refusing it.
func (r Response) IsServerError() bool {
	return r.Outcome == traces.Failed && (r.Status == 0 || r.Status >= 500)
}

// Mismatch is how a response shows that its request no longer does the same job. Its time then says nothing.
type Mismatch int

// The mismatches.
const (
	NoMismatch Mismatch = iota
	NotSent
	Failed
	Emptied
	OtherContent
	Shrunk
)

// Match compares a response with an earlier one to the same request. A time-out matches any: it is slow, not different.
func (l Limits) Match(then, now Response) Mismatch {
	isComparable := traces.Measurement{Outcome: now.Outcome, Status: now.Status}.Comparable(traces.Measurement{Outcome: then.Outcome, Status: then.Status})
	hadRows := then.Content == traces.JSON || (then.Content == "" && float64(then.Bytes-now.Bytes) > l.EnvelopeBytes)
	isJSON := func(r Response) bool { return r.Content == traces.JSON || r.Content == traces.NoRows }
	isKnown := then.Content != "" && now.Content != ""
	switch {
	case now.Outcome == traces.Skipped:
		return NotSent
	case now.Outcome == traces.TimedOut:
		return NoMismatch
	case !isComparable && now.Outcome == traces.Failed:
		return Failed
	case !isComparable:
		return Emptied
	case then.Outcome != traces.Useful:
		return NoMismatch
	case hadRows && now.Content == traces.NoRows:
		return Emptied
	case isKnown && then.Content != now.Content && (!isJSON(then) || !isJSON(now)):
		return OtherContent
	case float64(then.Bytes) > l.ShrunkRatio*float64(now.Bytes)+l.EnvelopeBytes:
		return Shrunk
	}
	return NoMismatch
}

// AfterFix returns the least that a finding's slow request may be expected to get. A fix may
// well cap its size, so it need only hold as much as the twin's did, and more than an envelope.
func (l Limits) AfterFix(slow, twin Response) Response {
	slow.Bytes = min(slow.Bytes, max(twin.Bytes, int64((l.ShrunkRatio+1)*l.EnvelopeBytes)))
	return slow
}

// Describe words a mismatch, to follow "the request".
func (m Mismatch) Describe(then, now Response) string {
	switch {
	case m == NotSent:
		return "could not be sent: an earlier one saved nothing, or the campaign excludes it"
	case m == Failed && now.Status == 0:
		return "got no response"
	case m == Failed && now.Status < 400:
		return fmt.Sprintf("got a login page or an error under status %d", now.Status)
	case m == Failed:
		return fmt.Sprintf("failed with status %d instead of %d", now.Status, then.Status)
	case m == Emptied:
		return "got an empty response; check the app's data"
	case m == OtherContent:
		return fmt.Sprintf("got %s content instead of %s; check the login", now.Content, then.Content)
	}
	return fmt.Sprintf("got only %s of content; check the login and the app's data", phrase.Bytes(now.Bytes))
}
