package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// recordFixes writes to the baseline file which findings are fixed, so that later gate runs hold them to their new cost.
// A runner that began with an empty database is likely to drop the file too, and the finding's return would then
// pass. So there a fix is inconclusive until the file that the gate starts from has it.
func recordFixes(ctx context.Context, o Options, g *result.Gate, limits judging.Limits) error {
	isFixed := func(v result.Case) bool { return v.State == result.Fixed }
	if o.File == "" || !slices.ContainsFunc(g.Cases, isFixed) {
		return nil
	}
	base, err := readFile(o.File)
	if err != nil {
		return err
	}
	var unrecorded []*result.Case
	for i, v := range g.Cases {
		if place := base.Index(v.Finding); isFixed(v) && place >= 0 && base.Cases[place].FixedIn == "" {
			applyFix(base, store.Fix{Finding: v.Finding, Seen: g.Started, Level: v.Level}, limits)
			unrecorded = append(unrecorded, &g.Cases[i])
		}
	}
	if unrecorded == nil {
		return nil
	}
	earlier, err := o.Store.Gates(ctx, g.Campaign, 1)
	if err != nil {
		return err
	}
	remedy := o.File + " now records the fix; commit it, so that the gate fails if the finding comes back"
	if err := base.WriteFile(o.File); err != nil {
		remedy = fmt.Sprintf("the fix is not recorded: %v; pin again and commit %s", err, o.File)
	}
	if len(earlier) > 0 {
		g.Warnings = append(g.Warnings, remedy)
		return nil
	}
	for _, v := range unrecorded {
		v.Verdict, v.Reason = result.Inconclusive, "it is fixed, but this runner keeps no database to remember that. "+remedy
	}
	return nil
}

// applyFix holds a finding to what it cost when a gate or a replay first saw it fixed, unless it has been accepted since.
func applyFix(base *baseline.Baseline, fix store.Fix, limits judging.Limits) {
	i := base.Index(fix.Finding)
	if i < 0 || base.Cases[i].FixedIn != "" || base.Cases[i].AcceptedAt.After(fix.Seen) {
		return
	}
	c := &base.Cases[i]
	var fixed baseline.Case
	switch {
	case json.Unmarshal(fix.Level, &fixed) == nil:
		if fixed.FixedIn == base.Run {
			c.FixedIn, c.Probes = base.Run, fixed.Probes
		}
	case c.Cause != nil && len(c.Probes) > baseline.Twin && c.Kind != result.ColdCache:
		// A replay keeps no cost, but has shown it to be within the threshold of its twin.
		slow, twin := &c.Probes[baseline.Slow], c.Probes[baseline.Twin].Cost
		most := judging.Limit{Ratio: limits.Ratio, GapMS: limits.GapMS}.Above(twin.LowMS)
		slow.Cost = judging.Cost{N: twin.N, LowMS: most, MedianMS: most, Inside: twin.Inside, Bytes: slow.Cost.Bytes, Machine: twin.Machine, Sharing: twin.Sharing}
		c.FixedIn, c.Probes = base.Run, c.Probes[:baseline.Worst]
	}
}
