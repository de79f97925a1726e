package main

import (
	"crypto/sha256"
	"sync"
	"time"
)

var prices sync.Mutex

func price(bool) {
	prices.Lock() // is waiter
	prices.Unlock()
}

// reprice holds the lock for the later part of its time, and releases it through a helper.
func reprice(bool) {
	time.Sleep(15 * time.Millisecond)
	prices.Lock()
	time.Sleep(40 * time.Millisecond) // is holding
	unlockPrices()                    // is holder
}

func unlockPrices() { prices.Unlock() }

// stock waits for a worker, and is woken meanwhile by a ticker and by a goroutine that keeps time.
func stock(slow bool) {
	done := make(chan bool)
	go countStock(slow, done)
	ticker := time.NewTicker(3 * time.Millisecond)
	defer ticker.Stop()
	beats := make(chan bool)
	go func() {
		for range 3 {
			time.Sleep(4 * time.Millisecond)
			select {
			case beats <- true: // is heartbeat
			default:
			}
		}
	}()
	for {
		select { // is ticking
		case <-ticker.C:
		case <-beats:
		case <-done:
			return
		}
	}
}

func countStock(slow bool, done chan bool) {
	if slow {
		time.Sleep(61500 * time.Microsecond) // is counting
	}
	close(done) // is waker
}

var jobs = func() chan chan bool {
	jobs := make(chan chan bool, 64)
	go func() {
		for done := range jobs {
			time.Sleep(20 * time.Millisecond)
			close(done) // is worker
		}
	}()
	return jobs
}()

// job queues for the one worker.
func job(bool) {
	done := make(chan bool)
	jobs <- done
	<-done
}

// lookup has one wait that is always long, and a row of brief ones, of which the slow input stretches one.
func lookup(slow bool) {
	pause(30) // is always-long
	for i := range 4 {
		ms := 1
		if slow && i == 2 {
			ms = 60
		}
		fetch(ms) // is improbable-caller
	}
}

func pause(ms int) { fetch(ms) }

func fetch(ms int) {
	time.Sleep(time.Duration(ms) * time.Millisecond) // is improbable
}

var tally sync.Mutex

// render is slower beside its like only because the CPUs are full. It blocks, on its own goroutines and on a lock that is held briefly.
func render(bool) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			block := make([]byte, 64<<10)
			for range 100 {
				sha256.Sum256(block)
			}
			tally.Lock()
			tally.Unlock()
		})
	}
	group.Wait()
}
