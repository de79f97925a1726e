//go:build unix

package hooks

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/ratio"
)

// cpu returns the processor time that the app's one process has used.
func (a *app) cpu(b *testing.B) time.Duration {
	body, err := a.get("/cpu", 0)
	must(b, err)
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(body), 10, 64)
	must(b, err)
	return time.Duration(nanoseconds)
}

// round returns a function that sends so many requests, and returns the app's processor time for them.
func (a *app) round(b *testing.B, requests int, isTagged bool) func() time.Duration {
	return func() time.Duration {
		before, ids := a.cpu(b), make([]uint64, requests)
		for i := range ids {
			if isTagged {
				ids[i] = rand.Uint64() | 1
			}
			_, err := a.get("/loop?n=20", ids[i])
			must(b, err)
		}
		if isTagged && a.collect(b, ids[0]) == nil {
			b.Fatal("a tagged request has no evidence")
		}
		return a.cpu(b) - before
	}
}

// BenchmarkCost compares the app's processor time under the hook with that of the plain start. Its request is the
// hook's worst case: 21 statements through the ORM, and nothing else. Run it with -benchtime 1x.
func BenchmarkCost(b *testing.B) {
	const requests, warmRounds = 10, 15
	for name, app := range map[string]func(testing.TB) subject{
		"rails":   func(b testing.TB) subject { return rails(b, "") },
		"django":  func(b testing.TB) subject { return django(b, "") },
		"express": func(b testing.TB) subject { return nodeApp(b, "node express.cjs") },
	} {
		b.Run(name, func(b *testing.B) {
			d := postgres(b)
			plain, hooked := serve(b, app(b), d, "GAPROF_AGENT="), serve(b, app(b), d)
			for _, isTagged := range []bool{false, true} {
				baseline, candidate := plain.round(b, requests, false), hooked.round(b, requests, isTagged)
				for range warmRounds {
					baseline()
					candidate()
				}
				ratio.Report(b, map[bool]string{false: "others", true: "tagged"}[isTagged], baseline, candidate)
			}
		})
	}
}
