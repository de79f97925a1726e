package main

import (
	"fmt"
	"iter"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.test/app/store"
)

func loops(w http.ResponseWriter, n int) {
	total := 0
	for i := range n {
		total += sum(3) + double(i)
	}
	fmt.Fprint(w, total)
}

func sum(n int) (total int) {
	for i := 0; i < n; i++ {
		total += i
	}
	return total
}

func double(n int) int { return 2 * n }

func recursion(_ http.ResponseWriter, n int) { even(n) }

func even(n int) bool { return sum(1) == n || odd(n-1) }
func odd(n int) bool  { return n != 0 && even(n-1) }

// event runs handlers that each call the next, as middleware does.
type event struct{ handlers []func(*event) }

func (e *event) next() {
	handler := e.handlers[0]
	e.handlers = e.handlers[1:]
	handler(e)
}

func trigger(handlers ...func(*event)) { (&event{handlers}).next() }

func chain(http.ResponseWriter, int) { trigger(logging, handle) }
func logging(e *event)               { e.next() }
func handle(*event)                  { trigger(nap) }
func nap(*event)                     { time.Sleep(time.Millisecond) }

func goroutines(_ http.ResponseWriter, n int) {
	var wg sync.WaitGroup
	for range n {
		wg.Add(1)
		go func() {
			defer wg.Done()
			sum(5)
		}()
	}
	wg.Wait()
}

func panics(_ http.ResponseWriter, n int) {
	survive()
	sum(1)
	if n > 0 {
		panic(http.ErrAbortHandler)
	}
}

func survive() {
	defer func() { recover() }()
	explode()
}

func explode() { panic("boom") }

func count(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func iterators(_ http.ResponseWriter, n int) {
	for range count(n) {
		sum(1)
	}
}

type box[T any] struct{}

func (*box[T]) pointer(w http.ResponseWriter) { store.Where(w) }
func (box[T]) value(w http.ResponseWriter)    { store.Where(w) }

func generic[T any](w http.ResponseWriter) {
	store.Where(w)
	func() { store.Where(w) }()
}

// names answers with the runtime's name and line of each function that it calls.
func names(w http.ResponseWriter, _ int) {
	new(box[int]).pointer(w)
	box[string]{}.value(w)
	generic[int](w)
	func() { store.Where(w) }()
	func() {
		store.Where(w)
		func() { store.Where(w) }()
	}()
	store.Exported(w)
}

// needle makes one slow call among many tiny ones.
func needle(_ http.ResponseWriter, n int) {
	for i := range n {
		straw(i == n-7)
	}
}

func straw(slow bool) {
	if slow {
		time.Sleep(time.Millisecond)
	}
}

var spinning atomic.Bool

// spin keeps starting goroutines and calls until it is released.
func spin(w http.ResponseWriter, n int) {
	spinning.Store(true)
	for spinning.Load() {
		goroutines(w, n)
		even(n)
		runtime.Gosched()
	}
}
