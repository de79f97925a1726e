package main

import (
	"fmt"
	"strings"
)

// change is a regression: code that goes at some text in a file of the shop. One build has them all, and its name says which is on.
type change struct{ name, endpoint, file, at, code string }

// slower makes every request to a route five times as slow, with one of the functions in changeHelpers.
func slower(how, endpoint, route string) change {
	return change{"slower " + endpoint + ", " + how, endpoint, "routes.go", serve, "if _, route := mux.Handler(r); route == `" + route + "` { defer " + how + "(mux, r)() }"}
}

// serve starts the shop's outermost handler.
const serve = "\treturn http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {\n"

// changes take turns by kind. Their number is odd, so that each meets the hog on every other turn.
var changes = []change{
	{"slower bestBundle, counted", "GET /bundles", "bundles.go", `return object{"items": s.best`, `s.bestBundle(pool, 100*budget)`},
	{"new method for one choice", "GET /coupons", "coupons.go", `case "loyalty":`, `response["proof"] = sieve(40)`},
	slower("repeating", "GET /categories", "GET /categories"),

	{"slower verifyWithPartner, asleep", "GET /coupons", "coupons.go", "time.Sleep(pause)", "time.Sleep(pause)"},
	{"new sleep for a pair of choices", "GET /products/{product}", "catalogue.go", `if p.Stock < 10 {`, `if currency == "GBP" && units == "imperial" { time.Sleep(30 * time.Millisecond) }`},
	slower("sleeping", "GET /products/{product}", "GET /products/{id}"),

	{"slower replayLedger, not counted", "GET /reports/sales", "reports.go", "func (s *Store) replayLedger() ([]int, error) {", "defer again(1)()"},
	{"new cliff in an old method", "GET /shipping", "shipping.go", "var parcels []int", "if kilos > 90 { for i := range 30_000_000 { sink += i % kilos } }"},
	slower("hashing", "GET /carts/{cart}", "GET /carts/{id}"),

	{"slower attachVotes, in statements", "GET /reviews", "reviews.go", "err = s.attachVotes(r.Context(), reviews)", "_ = s.attachVotes(r.Context(), reviews)"},
	{"new growth with a text's length", "POST /reviews", "reviews.go", "entry := submission{Review: review}", "sieve(len(review.Text) * len(review.Text) / 5000)"},
	slower("sleeping", "GET /rates", "GET /rates"),

	{"slower bestOffer, counted", "GET /carts/{cart}/total", "cart.go", "saving := s.bestOffer(cart.lines)", "s.bestOffer(cart.lines)"},
	{"new method behind a write", "POST /carts/{cart}/checkout", "cart.go", `response["instalments"] = instalments(total)`, `response["score"] = sieve(40)`},
	slower("hashing", "GET /shipping", "GET /shipping"),

	{"slower planFreightRoute, not counted", "GET /shipping", "shipping.go", "func (s *Store) planFreightRoute(depot int) int {", "defer again(1)()"},
	slower("repeating", "GET /recommendations", "GET /recommendations"),
}

// edit returns what takes the place of the change's text.
func (c change) edit(number int) string {
	code := fmt.Sprintf("if chosen == %d { %s }\n", number, c.code)
	switch {
	case strings.Contains(c.at, "func"):
		return c.at + "\n" + code
	case strings.HasPrefix(c.at, "case "):
		return "case \"student\": " + code + c.at
	}
	return code + c.at
}

// changeHelpers is a file that the shop gets with its changes. It reads the thread's CPU time, and so needs Linux.
const changeHelpers = `package main

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

var sink int

// chosen is the number of the change that is on, from 1.
var chosen, _ = strconv.Atoi(filepath.Base(os.Args[0]))

// sieve takes about so many milliseconds.
func sieve(ms int) (sum int) {
	for i := range ms * 500_000 {
		sum += i % (3 + ms)
	}
	return sum
}

func threadTime() time.Duration {
	var t syscall.Timespec
	syscall.Syscall(syscall.SYS_CLOCK_GETTIME, 3, uintptr(unsafe.Pointer(&t)), 0)
	return time.Duration(t.Nano())
}

func hash(rounds int) { pbkdf2.Key(sha256.New, "", nil, max(1, rounds), 32) }

var perMillion = func() time.Duration {
	start := threadTime()
	hash(100_000)
	return 10 * (threadTime() - start)
}()

// again returns a function that spends the CPU time since now so many times more, in code that the agent does not count.
func again(times int) func() {
	runtime.LockOSThread()
	start := threadTime()
	return func() {
		hash(times * int(1_000_000*(threadTime()-start)/perMillion))
		runtime.UnlockOSThread()
	}
}

func hashing(http.Handler, *http.Request) func() { return again(4) }

func sleeping(http.Handler, *http.Request) func() {
	start := time.Now()
	return func() { time.Sleep(4 * time.Since(start)) }
}

func repeating(mux http.Handler, r *http.Request) func() {
	return func() {
		for range 4 {
			anonymize(r.UserAgent())
			mux.ServeHTTP(httptest.NewRecorder(), r)
		}
	}
}
`
