// Package memory has the planted allocations.
package memory

import (
	"strings"
	"sync"
	"time"
)

var (
	mu      sync.Mutex
	sink    []byte
	text    string
	tracked *entry
	recent  [6000][]byte
	history [60][]byte
	turn    int
)

type entry struct {
	next *entry
	data [1000]byte
}

func init() {
	for i := range recent {
		recent[i] = make([]byte, 4<<10)
	}
}

var startBackground = sync.OnceFunc(func() {
	go func() {
		for range time.Tick(2 * time.Millisecond) {
			mu.Lock()
			sink = make([]byte, 100<<10) // is background
			mu.Unlock()
		}
	}()
})

// Report makes garbage: the same for every request, and through a library more for a slow one.
func Report(slow bool) {
	startBackground()
	mu.Lock()
	defer mu.Unlock()
	sink = make([]byte, 1<<20) // is constant
	if slow {
		for range 100 {
			text = strings.Repeat("row ", 4096) // is garbage
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Track leaks, beside a cache.
func Track(slow bool) {
	Recent(slow)
	mu.Lock()
	defer mu.Unlock()
	if slow {
		tracked = &entry{next: tracked} // is leak
	}
}

// Recent replaces an entry of a cache that is full from the start.
func Recent(bool) {
	mu.Lock()
	defer mu.Unlock()
	turn++
	recent[turn%len(recent)] = make([]byte, 4<<10) // is full-cache
}

// History fills a cache that starts empty.
func History(slow bool) {
	if slow {
		time.Sleep(10 * time.Millisecond)
	}
	mu.Lock()
	defer mu.Unlock()
	turn++
	history[turn%len(history)] = make([]byte, 16<<10) // is filling-cache
}
