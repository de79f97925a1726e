package judging

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// CalmShare is the share of the samples whose cores bound the low time from above. It is twice
// the low time's own tenth, since a neighbour can come and go between two readings.
const CalmShare = 0.2

// sharingBeside bounds the sharing behind the low time and the median of some readings. If a tenth of the samples ran on
// cores that calm, the time that a tenth stayed under was slowed by no more.
// Both are unknown unless half of the readings have their own.
func sharingBeside(readings []Reading) (low, median result.Sharing) {
	known := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return !r.Sharing.IsKnown() })
	if 2*len(known) < len(readings) {
		return low, median
	}
	bounds := func(leastShare, mostShare float64) result.Sharing {
		return result.Sharing{
			Least: quantile(known, leastShare, func(r Reading) float64 { return r.Sharing.Least }),
			Most:  quantile(known, mostShare, func(r Reading) float64 { return r.Sharing.Most }),
		}
	}
	return bounds(0.1, CalmShare), bounds(0.5, 0.5)
}

// sharingAround bounds the sharing of any one sample in a period, from the calibrations of that period.
func sharingAround(m *result.Machine) result.Sharing {
	if m == nil {
		return result.Sharing{}
	}
	return m.Sharing
}

// Calmest is the best that the cores were in a period, or 0 if that is not known.
func Calmest(period *result.Machine) float64 { return sharingAround(period).Least }

// AtSharing returns a cost as if all of its samples had met one sharing. At the calmest, it is taken at face value.
func (c Cost) AtSharing(sharing float64) Cost {
	c.Sharing = result.Sharing{Least: sharing, Most: sharing}
	c.MedianSharing = c.Sharing
	return c
}

// neighbours returns how many times as long as before the same work takes because of who shares the cores.
// It always includes 1, since some code, such as a hash, hardly feels a neighbour.
func (j Judge) neighbours(before, after Cost) span {
	then, now := before.Sharing, after.Sharing
	if !then.IsKnown() { // an older baseline is taken at face value
		then = before.AtSharing(j.Calm).Sharing
	}
	if !then.IsKnown() || !now.IsKnown() {
		return span{1, 1}
	}
	return span{min(1, j.SharingSlack*now.Least/then.Most), max(1, now.Most/then.Least/j.SharingSlack)}
}
