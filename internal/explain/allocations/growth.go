package allocations

import (
	"maps"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

const (
	// leastReplays are needed to call growth a leak, or to stop looking for one.
	leastReplays = 32
	// heapNoise is the bytes by which idle connections and the runtime's own lists vary.
	heapNoise = 8 << 10
	// maxSwelling ends the replays, which must not run the app out of memory.
	maxSwelling = 256 << 20
	// leastGrowth is the bytes for each replay from which a line is followed.
	leastGrowth = 32
)

// series is the heap over the replays of a sequence, from before the first.
type series []moment

func (s series) replays() int { return s[len(s)-1].replays }

// at returns the latest moment by which no more than a share of the replays had been made.
func (s series) at(share float64) moment {
	i := slices.IndexFunc(s, func(m moment) bool { return float64(m.replays) > share*float64(s.replays()) })
	if i < 0 {
		return s[len(s)-1]
	}
	return s[i-1]
}

// gain returns what a line's live objects gained between two shares of the replays, for each replay.
func (s series) gain(line string, from, to float64) goruntime.Amount {
	first, last := s.at(from), s.at(to)
	return goruntime.Amount{}.Plus(1/float64(max(1, last.replays-first.replays)), last.live.since(first.live, line))
}

// grows reports whether a line gains in each of the last three quarters, and not much less in the last than before. What fills up slows down.
func (s series) grows(line string) bool {
	whole := s.gain(line, 0.25, 1)
	if whole.Bytes < max(leastGrowth, 2*math.Sqrt(whole.Variance)) {
		return false
	}
	// A slice or a map grows in steps, so the quarters need not be even.
	last := s.gain(line, 0.75, 1)
	return 5*min(s.gain(line, 0.25, 0.5).Bytes, s.gain(line, 0.5, 0.75).Bytes) >= whole.Bytes &&
		last.Bytes > 0 && last.Bytes+math.Sqrt(last.Variance) >= 0.7*whole.Bytes
}

func (s series) growing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s[len(s)-1].live)), func(line string) bool { return !s.grows(line) })
}

// swelling is how much the whole heap has grown.
func (s series) swelling() float64 { return s.at(1).heap - s[0].heap }

// heapGain returns the gain of the whole heap for each of the later half of the replays, and how far off that may be.
// What the app allocates during a collection counts as live, so it takes the median of all slopes (Theil and Sen).
func (s series) heapGain() (gain, doubt float64) {
	late := s[slices.IndexFunc(s, func(m moment) bool { return m.replays == s.at(0.5).replays }):]
	var slopes []float64
	for i, a := range late {
		for _, b := range late[i+1:] {
			slopes = append(slopes, (b.heap-a.heap)/float64(b.replays-a.replays))
		}
	}
	gain = stats.Median(slopes)
	for i := range slopes {
		slopes[i] = math.Abs(slopes[i] - gain)
	}
	return gain, max(stats.Median(slopes), heapNoise/float64(max(1, s.replays()-late[0].replays)))
}

// fates says what becomes of each line's objects. twins is nil if no line grows.
//
// Only objects that were allocated since sampling began are seen. A full cache that replaces
// older entries thus seems to grow, and only the size of the whole heap tells it from a leak.
func fates(replays, twins series) map[string]string {
	heap, doubt := replays.heapGain()
	fates, gains := map[string]string{}, map[string]goruntime.Amount{}
	var sum goruntime.Amount
	for line := range replays.at(1).live {
		switch gain := replays.gain(line, 0.5, 1); {
		case !replays.grows(line):
			fates[line] = replays.settled(line)
		case gain.Bytes-sigmas*math.Sqrt(gain.Variance) > 1.5*max(heap, 0)+2*doubt, levelsOff(line, replays, twins):
			fates[line] = result.Bounded
		default:
			fates[line], gains[line], sum = result.Growing, gain, sum.Plus(1, gain)
		}
	}
	isEnough := replays.replays() >= leastReplays || (replays.swelling() >= maxSwelling && replays.replays() >= leastReplays/4)
	for line, gain := range gains {
		// The heap's gain must need this line, even if all others that grow are leaks.
		unexplained := heap - (sum.Bytes - gain.Bytes)
		if isEnough && unexplained >= 0.6*gain.Bytes && gain.Bytes >= sigmas*max(doubt, math.Sqrt(sum.Variance)) {
			fates[line] = result.Leaked
		}
	}
	return fates
}

// settled is the fate of a line that does not grow. A value that the next request replaces counts as garbage.
func (s series) settled(line string) string {
	kept := s.at(1).live.since(s[0].live, line).Bytes
	half := s.at(0.5)
	if each := s.at(1).allocated.since(half.allocated, line).Bytes / float64(max(1, s.replays()-half.replays)); kept > 2*each {
		return result.Bounded
	}
	return result.Collected
}

// levelsOff reports whether the twins showed a bound: they freed what the replays had kept, or grew the line themselves and then no more.
func levelsOff(line string, replays, twins series) bool {
	kept := replays.at(1).live.since(replays[0].live, line).Bytes
	added := twins.at(1).live.since(twins[0].live, line)
	isAdded := added.Bytes > max(heapNoise, sigmas*math.Sqrt(added.Variance))
	return added.Bytes < -kept/4 || (isAdded && 2*twins.gain(line, 0.75, 1).Bytes < added.Bytes/float64(twins.replays()))
}
