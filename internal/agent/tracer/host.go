package tracer

import (
	"fmt"
	"hash/crc64"
	"sync"
)

// Outside an app there is no runtime to join. This file simulates one, with a
// clock that moves only when told to and goroutines that take turns, so that the
// package can be type-checked and tested exactly. An app gets the _graft.go files instead.

var (
	simulatedNow       int64 = 1
	simulatedGoroutine       = new(binding)
	simulatedStack     []uintptr
)

type hostLock struct{ m sync.Mutex }

func (l *hostLock) acquire() { l.m.Lock() }
func (l *hostLock) release() { l.m.Unlock() }

func hostBinding() *binding           { return simulatedGoroutine }
func hostNow() int64                  { return simulatedNow }
func hostCallers(stack []uintptr) int { return copy(stack, simulatedStack) }

func hostFingerprint(value any, _ bool) uint64 {
	return crc64.Checksum(fmt.Append(nil, value), crc64.MakeTable(crc64.ISO))
}

func hostSleep(ns int64) {
	th := simulatedGoroutine.thread
	th.park()
	simulatedNow += ns
	th.unpark()
}
