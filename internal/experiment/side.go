package experiment

import (
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Side sums samples up for a report. It needs at least one. method, which may be nil, gets its share of the time and its counts.
func (s Samples) Side(method *traces.Method) result.Side {
	typical := s.Typical(Latency)
	side := result.Side{
		Endpoint: typical.Record.Visit.Endpoint(len(typical.Sequence) - 1).Name, Requests: typical.Requests(),
		N: len(s), MedianMS: result.MS(s.Times(Latency).Median()), Status: typical.Status, Bytes: typical.Bytes,
		CPUMS: result.MS(typical.Counts.CPU), Allocations: typical.Counts.Allocations, Statements: Statements(typical.Measurement),
		TimedOut: typical.Outcome == traces.TimedOut, Content: typical.Content,
	}
	if method != nil {
		side.MethodMS, side.Work = min(side.MedianMS, result.MS(s.Times(Within(method)).Median())), int64(typical.Work(method))
	}
	for _, sample := range s {
		side.SamplesMS = append(side.SamplesMS, result.MS(sample.Time))
	}
	return side
}

// Requests returns the sample's sequence as it was sent, with each secret as ${NAME}.
func (s Sample) Requests() (all []result.Request) {
	for _, line := range s.Record.Visit.Transcript() {
		r := result.Request{Method: line.Shown.Method, URL: line.Shown.URL, Body: string(line.Shown.Body), Headers: map[string]string{}}
		for name, values := range line.Shown.Header {
			r.Headers[name] = values[0]
		}
		all = append(all, r)
	}
	return all
}
