package experiment

import (
	"hash/fnv"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// Calibration is one timing of a fixed sum.
type Calibration struct {
	// Wall is the time that it took, and Idle the time that it would have taken with a processor of its own.
	Wall, Idle time.Duration
	sharing    result.Sharing
}

// chainedBlocks is the length of the sum. Baselines hold its timings, so it must never change.
const chainedBlocks = 5000

// Calibrate times the sum, which takes about 25 ms on an idle core. That is long enough to be stretched by other
// processes as an app's work is. Its slices are so short that most run undisturbed, which gives the idle time.
func Calibrate() Calibration {
	started := time.Now()
	idle := chainedSum(50, chainedBlocks/50).Median()
	return Calibration{Wall: time.Since(started), Idle: idle}
}

// chainedSum runs some slices of the sum, and returns for each what the whole sum would take at its pace.
// Each step waits for the one before, so it shows the clock rate, and hardly feels a shared core.
func chainedSum(count, blocksPerSlice int) Times {
	var block [4096]byte
	sum, times := fnv.New64a(), make(Times, count)
	for i := range times {
		sliceStarted := time.Now()
		for range blocksPerSlice {
			sum.Write(block[:])
		}
		times[i] = time.Since(sliceStarted) * chainedBlocks / time.Duration(blocksPerSlice)
	}
	return times
}

// calibrationsAround is how many calibrations before and after a measurement also speak for it. One alone is mostly luck.
const calibrationsAround = 2

// Calibrator follows the state of this machine through a series of measurements. A nil one
// stands for an app on another machine: it does nothing, and knows nothing.
type Calibrator struct {
	cores     *Cores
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
		return CalibratorOf(Calibrate, thisHost{})
	}
	return nil
}

// CalibratorOf returns a calibrator that takes its calibrations from a function, such as a simulation's.
// It also watches the cores of the host, unless that is nil.
func CalibratorOf(calibrate func() Calibration, host Host) *Calibrator {
	c := &Calibrator{calibrate: calibrate, summaries: map[[2]int]*result.Machine{}}
	if host != nil {
		c.cores = &Cores{host: host}
	}
	for range 1 + calibrationsAround {
		c.Tick(1)
	}
	return c
}

// Cores returns the watch on the cores, which may be nil. Each Tick teaches it how calm they can be.
func (c *Calibrator) Cores() *Cores {
	if c == nil {
		return nil
	}
	return c.cores
}

// Tick calibrates, unless that would take more than a share of the time. No request may be in flight.
func (c *Calibrator) Tick(share float64) {
	if c == nil {
		return
	}
	sharing := c.cores.read()
	if share >= 1 || share*float64(time.Since(c.latest)) >= float64(c.series[len(c.series)-1].Wall) {
		calibration := c.calibrate()
		calibration.sharing = sharing
		c.series, c.latest = append(c.series, calibration), time.Now()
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
		var wall, idle Times
		var least, most []float64
		for _, calibration := range c.series[span[0]:span[1]] {
			wall, idle = append(wall, calibration.Wall), append(idle, calibration.Idle)
			least, most = append(least, calibration.sharing.Least), append(most, calibration.sharing.Most)
		}
		slices.Sort(least)
		slices.Sort(most)
		c.summaries[span] = &result.Machine{
			IdleMS: result.MS(idle.Median()), LowMS: result.MS(wall.Quantile(0.1)), MedianMS: result.MS(wall.Median()),
			Sharing: result.Sharing{Least: least[len(least)/10], Most: most[len(most)*3/4]},
		}
	}
	return c.summaries[span]
}
