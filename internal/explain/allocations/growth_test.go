package allocations

import (
	"math/rand/v2"
	"testing"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
)

// keeper says how many objects a line holds after so many sendings: those that were sampled, and all that it has gained.
type keeper func(n int) (sampled, gained int)

func leaking(n int) (int, int)   { return n, n }
func replacing(n int) (int, int) { return n, 0 }
func garbage(n int) (int, int)   { return min(n, 1), 0 }

func filling(capacity int) keeper {
	return func(n int) (int, int) { return min(n, capacity), min(n, capacity) }
}

// simulate makes the series of sendings from first to last. One heap in five has floating garbage.
func simulate(keepers map[string]keeper, sizes map[string]int64, first, last int, rng *rand.Rand) (s series) {
	for n := first; ; n = min(last, n+1+(n-first)/4) {
		m := moment{replays: n - first, heap: 1e6 + 2000*rng.Float64(), allocated: ledger{}, live: ledger{}}
		if len(s)%5 == 4 {
			m.heap += 1e5
		}
		for line, keep := range keepers {
			sampled, gained := keep(n)
			m.heap += float64(int64(gained) * sizes[line])
			m.allocated.add(line, "", goruntime.Estimate(int64(n), sizes[line], 1))
			m.live.add(line, "", goruntime.Estimate(int64(sampled), sizes[line], 1))
		}
		s = append(s, m)
		if n == last {
			return s
		}
	}
}

func TestFates(t *testing.T) {
	type line struct {
		keep keeper
		size int64
		fate string
	}
	for name, c := range map[string]struct {
		replays int
		lines   map[string]line
	}{
		"a leak and garbage":                {200, map[string]line{"a": {leaking, 4096, result.Leaked}, "b": {garbage, 1 << 20, result.Collected}}},
		"two leaks":                         {200, map[string]line{"a": {leaking, 4096, result.Leaked}, "b": {leaking, 50000, result.Leaked}}},
		"too few replays":                   {20, map[string]line{"a": {leaking, 50000, result.Growing}}},
		"few replays, but a huge leak":      {14, map[string]line{"a": {leaking, 20 << 20, result.Leaked}}},
		"a cache that fills":                {200, map[string]line{"a": {filling(120), 4096, result.Bounded}}},
		"a cache that only the twins fill":  {200, map[string]line{"a": {filling(1000), 4096, result.Bounded}}},
		"a full cache":                      {200, map[string]line{"a": {replacing, 4096, result.Bounded}}},
		"a small leak and a large cache":    {200, map[string]line{"a": {leaking, 4096, result.Leaked}, "b": {replacing, 50000, result.Bounded}}},
		"a large leak and a small cache":    {200, map[string]line{"a": {leaking, 50000, result.Leaked}, "b": {replacing, 1000, result.Growing}}},
		"a leak and a cache of equal sizes": {200, map[string]line{"a": {leaking, 4096, result.Growing}, "b": {replacing, 4096, result.Growing}}},
	} {
		keepers, sizes, rng := map[string]keeper{}, map[string]int64{}, rand.New(rand.NewPCG(1, 2))
		for name, line := range c.lines {
			keepers[name], sizes[name] = line.keep, line.size
		}
		got := fates(simulate(keepers, sizes, 0, c.replays, rng), simulate(keepers, sizes, c.replays, c.replays+maxReplays, rng))
		for key, line := range c.lines {
			if got[key] != line.fate {
				t.Errorf("%s: line %s is %s, want %s", name, key, got[key], line.fate)
			}
		}
	}
}
