package result

import (
	"math"

	"github.com/gaprof/gaprof/traces"
)

// Lag is how latency is spread over an app's landmarks, in the requests of a search. Those
// are chosen to be unusual, so how often something happens says nothing of real traffic.
type Lag struct {
	// Requests counts those with a trace.
	Requests int `json:"requests"`
	// Landmarks are in the order of their exclusive time, summed.
	Landmarks []Landmark `json:"landmarks"`
	// Tree sums the app's frames over all requests, under one frame for each endpoint. SlowMS is the total.
	Tree []Frame `json:"tree"`
	// Similar has the pairs of findings whose extra time goes to the same methods, most alike first.
	Similar []Likeness `json:"similar"`
}

// The kinds of landmark.
const (
	// HandlerLandmark is all that serves an endpoint.
	HandlerLandmark = "handler"
	// QueryLandmark is a statement, or an outgoing call that the source names.
	QueryLandmark = "query"
	// WaitLandmark is the time for which a method is blocked, as on an outgoing call.
	WaitLandmark = "wait"
	// PackageLandmark is a method as called from another package.
	PackageLandmark = "package"
	// NamedLandmark is a method in `traces.landmarks`.
	NamedLandmark = "named"
)

// Landmark is a place whose latency is followed. Each distribution has one value for each request that reached it.
type Landmark struct {
	Kind string `json:"kind"`
	// Name is an endpoint, a statement, or Method's.
	Name   string         `json:"name"`
	Method *traces.Method `json:"method,omitempty"`
	// Calls is 0 where the source does not count them.
	Calls     int64        `json:"calls"`
	Inclusive Distribution `json:"inclusive"`
	// Exclusive leaves out the landmarks within it.
	Exclusive Distribution `json:"exclusive"`
	// Whole is the time of those requests, and Without what is left of it when the landmark is pruned from their trees: an estimate.
	Whole   Distribution `json:"whole"`
	Without Distribution `json:"without_estimate"`
}

// Distribution is a histogram of times, which can be added to those of other runs.
type Distribution struct {
	N       int     `json:"n"`
	TotalMS float64 `json:"total_ms"`
	MaxMS   float64 `json:"max_ms"`
	// Buckets[i] counts the times up to BucketMS(i) that no earlier bucket has.
	Buckets []int `json:"buckets"`
}

// BucketMS is the upper end of a bucket: an eighth of a millisecond, doubled every two buckets.
func BucketMS(i int) float64 { return math.Exp2(float64(i)/2 - 3) }

// Add counts one time.
func (d *Distribution) Add(ms float64) {
	bucket := int(math.Ceil(2 * (math.Log2(max(ms, BucketMS(0))) + 3)))
	d.grow(bucket + 1)
	d.Buckets[bucket]++
	d.N, d.TotalMS, d.MaxMS = d.N+1, d.TotalMS+ms, max(d.MaxMS, ms)
}

// Merge counts the times of another distribution.
func (d *Distribution) Merge(other Distribution) {
	d.grow(len(other.Buckets))
	for i, count := range other.Buckets {
		d.Buckets[i] += count
	}
	d.N, d.TotalMS, d.MaxMS = d.N+other.N, d.TotalMS+other.TotalMS, max(d.MaxMS, other.MaxMS)
}

func (d *Distribution) grow(buckets int) {
	d.Buckets = append(d.Buckets, make([]int, max(0, buckets-len(d.Buckets)))...)
}

// Mean is 0 for no times.
func (d Distribution) Mean() float64 { return d.TotalMS / float64(max(1, d.N)) }

// Quantile returns a time that this share of the times does not exceed. It is at most one bucket too high.
func (d Distribution) Quantile(share float64) float64 {
	seen := 0
	for i, count := range d.Buckets {
		seen += count
		if float64(seen) >= share*float64(d.N) {
			return min(BucketMS(i), d.MaxMS)
		}
	}
	return d.MaxMS
}

// Likeness is how much of two findings' extra time goes to the same methods, from 0 to 1.
type Likeness struct {
	A     string  `json:"a"`
	B     string  `json:"b"`
	Share float64 `json:"share"`
}
