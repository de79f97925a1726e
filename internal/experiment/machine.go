package experiment

import (
	"hash/fnv"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// Calibration is one timing of a fixed sum.
type Calibration struct {
	// Wall is the time that it took, and Idle the time that it would have taken with a processor of its own.
	Wall, Idle time.Duration
	// Wide is the idle time of a sum with many independent steps. The first is one chain, which a shared core hardly slows.
	Wide time.Duration
}

// Calibrate times the sum, which takes about 25 ms on an idle core. That is long enough to be stretched by other
// processes as an app's work is. Its slices are so short that most run undisturbed, which gives the idle time.
// Baselines hold such timings, so the sum must never change.
func Calibrate() Calibration {
	const slices, blocksPerSlice = 50, 100
	var block [4096]byte
	sum, times := fnv.New64a(), make(Times, slices)
	started := time.Now()
	for i := range times {
		sliceStarted := time.Now()
		for range blocksPerSlice {
			sum.Write(block[:])
		}
		times[i] = time.Since(sliceStarted)
	}
	return Calibration{Wall: time.Since(started), Idle: slices * times.Median(), Wide: wideSum()}
}

// wideSum takes about 4 ms with a core of its own, and nearly twice as long on one that it shares.
func wideSum() time.Duration {
	const slices, passesPerSlice = 20, 40
	var table [4096]uint32
	var a, b, c, d, e, f uint64 = 1, 2, 3, 4, 5, 6
	times := make(Times, slices)
	for slice := range times {
		started := time.Now()
		for range passesPerSlice {
			for i := range table {
				v := uint64(table[i])
				a, b, c, d, e, f = a+(v^b), b+(v|3), c^(v+uint64(i)), d+c>>3, e+v&d, f^uint64(i)<<2
			}
		}
		times[slice] = time.Since(started)
		table[slice] = uint32(a + b + c + d + e + f) // so that the compiler keeps the sums
	}
	return slices * times.Median()
}

// calibrationsAround is how many calibrations before and after a measurement also speak for it. One alone is mostly luck.
const calibrationsAround = 2

// Calibrator follows the state of this machine through a series of measurements. A nil one
// stands for an app on another machine: it does nothing, and knows nothing.
type Calibrator struct {
	calibrate func() Calibration
	series    []Calibration
	latest    time.Time
	summaries map[[2]int]*result.Machine
}

// NewCalibrator returns a calibrator that has made its first calibrations, or nil unless the target is on this machine.
func NewCalibrator(target *url.URL) *Calibrator {
	host := strings.ToLower(target.Hostname())
	address := net.ParseIP(host)
	if host == "localhost" || strings.HasSuffix(host, ".localhost") || address.IsLoopback() || address.IsUnspecified() {
		return CalibratorOf(Calibrate)
	}
	return nil
}

// CalibratorOf returns a calibrator that takes its calibrations from a function, such as a simulation's.
func CalibratorOf(calibrate func() Calibration) *Calibrator {
	c := &Calibrator{calibrate: calibrate, summaries: map[[2]int]*result.Machine{}}
	for range 1 + calibrationsAround {
		c.Tick(1)
	}
	return c
}

// Tick calibrates, unless that would take more than a share of the time. No request may be in flight.
func (c *Calibrator) Tick(share float64) {
	if c != nil && (share >= 1 || share*float64(time.Since(c.latest)) >= float64(c.series[len(c.series)-1].Wall)) {
		c.series, c.latest = append(c.series, c.calibrate()), time.Now()
	}
}

// Mark stands for the present in a later call of Between.
func (c *Calibrator) Mark() int {
	if c == nil {
		return 0
	}
	return len(c.series) - 1
}

// Between returns the state of the machine from one mark to another. The result is shared, and must not be changed.
func (c *Calibrator) Between(from, to int) *result.Machine {
	if c == nil {
		return nil
	}
	span := [2]int{max(0, from-calibrationsAround), min(len(c.series), to+1+calibrationsAround)}
	if c.summaries[span] == nil {
		var wall, idle, wide Times
		for _, calibration := range c.series[span[0]:span[1]] {
			wall, idle = append(wall, calibration.Wall), append(idle, calibration.Idle)
			wide = append(wide, calibration.Wide)
		}
		c.summaries[span] = &result.Machine{
			IdleMS: result.MS(idle.Median()), LowMS: result.MS(wall.Quantile(0.1)), MedianMS: result.MS(wall.Median()),
			WideLowMS: result.MS(wide.Quantile(0.1)), WideMS: result.MS(wide.Quantile(0.75)),
		}
	}
	return c.summaries[span]
}
