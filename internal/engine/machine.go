package engine

import (
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
)

// calibrationShare is how much of a run's time the calibration may take.
const calibrationShare = 0.005

// machineLog gives a run and each of its findings the state that the machine had, so that a later replay can tell a fix from a quieter machine.
type machineLog struct {
	calibrator *experiment.Calibrator
	proofs     map[proofKey]*result.Machine
}

// proofKey tells a finding from a later one that has taken its id.
type proofKey struct {
	id string
	ms float64
}

// stamp must be called when a finding has just been proved, and while no request is in flight.
func (l *machineLog) stamp(run *result.Run) {
	l.calibrator.Tick(calibrationShare)
	for i, f := range run.Findings {
		key := proofKey{f.ID, f.Slow.MedianMS}
		if f.Machine == nil && l.proofs[key] == nil {
			l.calibrator.Tick(1)
			l.proofs[key] = l.calibrator.Between(l.calibrator.Mark(), l.calibrator.Mark())
		}
		if f.Machine == nil {
			run.Findings[i].Machine = l.proofs[key]
		}
	}
	run.Machine = l.calibrator.Between(0, l.calibrator.Mark())
}

// overload is the load from which a linear cost can look bent. A machine serves the first few milliseconds of
// a request at once and stretches the rest, and below threefold that bends the line by less than the tolerance.
const overload = 3

// isOverloaded times this machine now. It is false for an app on another machine.
func (s *Search) isOverloaded() bool {
	return experiment.NewCalibrator(s.campaign.Target).Between(0, 0).Load() >= overload
}
