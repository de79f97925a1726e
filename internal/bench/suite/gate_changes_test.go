package main

// change is a regression: one replacement in a file of the shop.
type change struct{ name, endpoint, file, old, new string }

// slower makes every request to a route five times as dear, with one of the functions in changeHelpers.
func slower(how, endpoint, route string) change {
	const serve = "\treturn http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {\n"
	return change{"slower " + endpoint + ", " + how, endpoint, "routes.go", serve,
		serve + "if _, route := mux.Handler(r); route == `" + route + "` { defer " + how + "(mux, r)() }\n"}
}

// changes take turns by kind. Their number is odd, so that each meets the hog on every other turn.
var changes = []change{
	{"dearer bestBundle, counted", "GET /bundles", "bundles.go", `return object{"items": s.best`, `s.bestBundle(pool, 100*budget); return object{"items": s.best`},
	{"new method for one choice", "GET /coupons", "coupons.go", `case "loyalty":`, `case "student": answer["proof"] = sieve(40); case "loyalty":`},
	slower("repeating", "GET /categories", "GET /categories"),

	{"dearer verifyWithPartner, asleep", "GET /coupons", "coupons.go", "time.Sleep(pause)", "time.Sleep(2 * pause)"},
	{"new sleep for a pair of choices", "GET /products/{product}", "catalogue.go", `if p.Stock < 10 {`, `if currency == "GBP" && units == "imperial" { time.Sleep(30 * time.Millisecond) }; if p.Stock < 10 {`},
	slower("sleeping", "GET /products/{product}", "GET /products/{id}"),

	{"dearer replayLedger, not counted", "GET /reports/sales", "reports.go", "func (s *Store) replayLedger() ([]int, error) {", "func (s *Store) replayLedger() ([]int, error) { defer again(1)()"},
	{"new cliff in an old method", "GET /shipping", "shipping.go", "var parcels []int", "var parcels []int; if kilos > 90 { for i := range 30_000_000 { sink += i % kilos } }"},
	slower("hashing", "GET /carts/{cart}", "GET /carts/{id}"),

	{"dearer attachVotes, in statements", "GET /reviews", "reviews.go", "err = s.attachVotes(r.Context(), reviews)", "_ = s.attachVotes(r.Context(), reviews); err = s.attachVotes(r.Context(), reviews)"},
	{"new growth with a text's length", "POST /reviews", "reviews.go", "entry := submission{Review: review}", "entry := submission{Review: review}; sieve(len(review.Text) * len(review.Text) / 5000)"},
	slower("sleeping", "GET /rates", "GET /rates"),

	{"dearer bestOffer, counted", "GET /carts/{cart}/total", "cart.go", "saving := s.bestOffer(cart.lines)", "saving := max(s.bestOffer(cart.lines), s.bestOffer(cart.lines))"},
	{"new method behind a write", "POST /carts/{cart}/checkout", "cart.go", `answer["instalments"] = instalments(total)`, `answer["instalments"], answer["score"] = instalments(total), sieve(40)`},
	slower("hashing", "GET /shipping", "GET /shipping"),

	{"dearer planFreightRoute, not counted", "GET /shipping", "shipping.go", "planFreightRoute(depot int) int {", "planFreightRoute(depot int) int { defer again(1)()"},
	slower("repeating", "GET /recommendations", "GET /recommendations"),
}

// changeHelpers is a file that every changed shop has. It reads the thread's CPU time, and so needs Linux.
const changeHelpers = `package main

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

var sink int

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
