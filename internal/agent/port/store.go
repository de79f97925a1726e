package port

import (
	"slices"
	"sync"
	"time"
)

const (
	// Finished traces wait this long to be collected, and the oldest go first when they hold more than keepBytes.
	keepFor   = 5 * time.Minute
	keepBytes = 64 << 20
	// recordBytes is what a trace costs apart from its nodes and statements.
	recordBytes = 1024
	// maxRunning bounds the requests that are traced at once. Further ones are served untraced.
	maxRunning = 1024
	// grace is how long a collection waits for handlers, whose response can reach the client before they return.
	grace = 50 * time.Millisecond
)

// Record is the place of one traced request among the Records.
type Record[T any] struct {
	id      uint64
	payload T
	// done is closed when the handler has returned.
	done chan struct{}

	// The rest is set when the handler has returned.
	finished     time.Time
	size         int
	older, newer *Record[T]
}

// Records keeps what is known of tagged requests until they are collected.
// The zero value is empty. It is safe for concurrent use, but does not guard the insides of a T.
type Records[T any] struct {
	mu sync.Mutex
	// byID has several records for an id if a client repeats its header, as on a redirect.
	byID map[uint64][]*Record[T]
	// oldest and newest are the ends of the list of finished records.
	oldest, newest *Record[T]
	size, running  int
}

// Open adds a running request, for which it calls start. It returns nil if too many are running.
func (s *Records[T]) Open(id uint64, start func() T) *Record[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running >= maxRunning {
		return nil
	}
	if s.byID == nil {
		s.byID = map[uint64][]*Record[T]{}
	}
	s.running++
	r := &Record[T]{id: id, payload: start(), done: make(chan struct{})}
	s.byID[id] = append(s.byID[id], r)
	return r
}

// Finish must be called once for each record. final takes the place of what start returned, and holds about size bytes.
func (s *Records[T]) Finish(r *Record[T], final T, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	r.payload, r.finished, r.size = final, time.Now(), recordBytes+size
	r.older = s.newest
	if r.older != nil {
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

// Expire forgets the records that nobody has collected in time. Call it about once a minute.
func (s *Records[T]) Expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.oldest != nil && now.Sub(s.oldest.finished) > keepFor {
		s.drop(s.oldest)
	}
}

// drop forgets a finished record. The caller holds mu.
func (s *Records[T]) drop(r *Record[T]) {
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
	if rest := slices.DeleteFunc(s.byID[r.id], func(other *Record[T]) bool { return other == r }); len(rest) > 0 {
		s.byID[r.id] = rest
	} else {
		delete(s.byID, r.id)
	}
}

// Await returns when the requests with these ids have finished, or after grace.
func (s *Records[T]) Await(ids []uint64) {
	var pending []*Record[T]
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

// Take returns the requests that carried id, and forgets them unless one is still running.
func (s *Records[T]) Take(id uint64) (requests []T, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := slices.Clone(s.byID[id])
	running = slices.ContainsFunc(kept, func(r *Record[T]) bool { return r.finished.IsZero() })
	for _, r := range kept {
		requests = append(requests, r.payload)
		if !running {
			s.drop(r)
		}
	}
	return requests, running
}
