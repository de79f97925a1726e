package port

import (
	"slices"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
)

const (
	// Finished traces wait this long to be collected, and the oldest go first when they hold more than keepBytes.
	keepFor   = 5 * time.Minute
	keepBytes = 64 << 20
	// recordBytes is what a trace costs apart from its nodes and statements.
	recordBytes = 1024
	// maxRunning bounds the requests that are traced at once. Further ones are served untraced.
	maxRunning = 1024
	// grace is how long a collection waits for handlers, whose answer can reach the client before they return.
	grace = 50 * time.Millisecond
)

// record is one traced request.
type record struct {
	id    uint64
	trace *tracer.Trace
	// done is closed when the handler has returned.
	done chan struct{}

	// The rest is set when the handler has returned.
	finished     time.Time
	cpu          time.Duration
	size         int
	older, newer *record
}

// store keeps traces until they are collected.
type store struct {
	mu sync.Mutex
	// byID has several records for an id if a client repeats its header, as on a redirect.
	byID map[uint64][]*record
	// oldest and newest are the ends of the list of finished records.
	oldest, newest *record
	size, running  int

	// encoding serialises the tracer's encoder, without holding up requests.
	encoding sync.Mutex
}

// open adds a record and starts its trace. It returns nil if too many are running.
func (s *store) open(id uint64, start func() *tracer.Trace) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running >= maxRunning {
		return nil
	}
	s.running++
	r := &record{id: id, done: make(chan struct{})}
	s.byID[id] = append(s.byID[id], r)
	r.trace = start()
	return r
}

func (s *store) finish(r *record, now time.Time, cpu time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	r.finished, r.cpu, r.size = now, cpu, recordBytes+tracer.Footprint(r.trace)
	if r.older = s.newest; r.older != nil {
		r.older.newer = r
	} else {
		s.oldest = r
	}
	s.newest = r
	s.size += r.size
	close(r.done)
	for s.size > keepBytes {
		s.drop(s.oldest)
	}
}

func (s *store) expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.oldest != nil && now.Sub(s.oldest.finished) > keepFor {
		s.drop(s.oldest)
	}
}

// drop forgets a finished record. The caller holds mu.
func (s *store) drop(r *record) {
	if r.older != nil {
		r.older.newer = r.newer
	} else {
		s.oldest = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		s.newest = r.older
	}
	r.older, r.newer = nil, nil
	s.size -= r.size
	if rest := slices.DeleteFunc(s.byID[r.id], func(other *record) bool { return other == r }); len(rest) > 0 {
		s.byID[r.id] = rest
	} else {
		delete(s.byID, r.id)
	}
}

// await returns when the requests with these ids have finished, or after grace.
func (s *store) await(ids []uint64) {
	var pending []*record
	s.mu.Lock()
	for _, id := range ids {
		for _, r := range s.byID[id] {
			if r.finished.IsZero() {
				pending = append(pending, r)
			}
		}
	}
	s.mu.Unlock()
	if len(pending) == 0 {
		return
	}
	limit := time.NewTimer(grace)
	defer limit.Stop()
	for _, r := range pending {
		select {
		case <-r.done:
		case <-limit.C:
			return
		}
	}
}

// take returns the records of id, and forgets them unless one is still running.
func (s *store) take(id uint64) (records []*record, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records = slices.Clone(s.byID[id])
	if slices.ContainsFunc(records, func(r *record) bool { return r.finished.IsZero() }) {
		return records, true
	}
	for _, r := range records {
		s.drop(r)
	}
	return records, false
}

// collect appends to head the methods after the known ones, and the traces of ids.
func (s *store) collect(head []byte, known int, ids []uint64) []byte {
	s.await(ids)
	s.encoding.Lock()
	defer s.encoding.Unlock()
	body := make([]byte, 0, 4096)
	var counters []byte
	var count int64
	for position, id := range ids {
		records, running := s.take(id)
		for _, r := range records {
			if body = tracer.AppendNumber(body, int64(position)); running {
				body = append(body, 1, 0)
			} else {
				body = tracer.AppendNumber(append(body, 0), int64(r.cpu))
			}
			body = tracer.Encode(body, r.trace)
			counters = tracer.EncodeCounters(counters, r.trace, int64(position))
			count++
		}
	}
	return append(append(tracer.AppendNumber(tracer.EncodeMethods(head, known), count), body...), counters...)
}
