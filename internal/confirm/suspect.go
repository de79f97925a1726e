package confirm

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// checkName says which check reached a verdict.
type checkName uint8

const (
	aloneCheck checkName = iota
	timeoutCheck
	worstCheck
	contentionCheck
	coldCheck
	stateCheck
	switchCheck
)

// ruling is what a check found.
type ruling uint8

const (
	// nothingToTry is no verdict: the check has no case left.
	nothingToTry ruling = iota
	// notRepeated says that the case was fast when it was sent again.
	notRepeated
	// unproved says that it was slow again, but that fresh samples did not bear it out.
	unproved
	// noTwin says that it is slow again and again, but that no single change makes it fast.
	noTwin
	// explained says that it is slow for a reason that is no finding. The verdict's note gives the reason, unless tracing was it or it is too small to notice.
	explained
	// known says that its cause has a finding already.
	known
	// proved says that it is a new finding.
	proved
	// otherCause says that a finding seemed to cover the case, but that the finding's twin leaves it slow.
	otherCause
)

// verdict is the end of one check of one case.
type verdict struct {
	check  checkName
	ruling ruling
	c      mining.Case
	// finding is set if the ruling is proved or known. The ledger has its latest state, under its ID.
	finding result.Finding
	note    *result.Note
	// covers tells the other cases that the verdict accounts for. It is nil if the verdict settles none.
	covers func(mining.Case) bool
	// beside is the hash of the neighbour that a check of contention tried.
	beside uint64
	// growth is set for a new finding whose growth is left to Polish.
	growth *sizedFinding
}

func (v verdict) hasFinding() bool { return v.ruling == proved || v.ruling == known }

type suspectKey struct {
	endpoint     int
	method, site string
}

// suspect is what is known of one method, or one call site, in one endpoint.
type suspect struct {
	// Suspect has the cases, as of the latest pass.
	*mining.Suspect
	// verdicts are oldest first.
	verdicts []verdict
	// isCredited says that its time is ranked under the method of its finding.
	isCredited bool
	// usual is the time of its endpoint's quicker requests, and refuted has the cases that were fast when the search sent them again.
	usual   time.Duration
	refuted map[*mining.Row]bool
	// In the current pass, missLimit is how many misses it may have in all, and isFollowedUp says that followUp has nothing more.
	missLimit    int
	isFollowedUp bool
}

func (s *suspect) count(matches func(verdict) bool) (n int) {
	for _, v := range s.verdicts {
		if matches(v) {
			n++
		}
	}
	return n
}

func (s *suspect) has(r ruling) bool {
	return slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.ruling == r })
}

func (s *suspect) hasFinding() bool { return slices.ContainsFunc(s.verdicts, verdict.hasFinding) }

// checked counts the verdicts of one check.
func (s *suspect) checked(name checkName) int {
	return s.count(func(v verdict) bool { return v.check == name })
}

// settled counts the verdicts that account for some cases.
func (s *suspect) settled() int { return s.count(func(v verdict) bool { return v.covers != nil }) }

// misses counts the cases that were tried alone and came to nothing.
func (s *suspect) misses() int {
	return s.count(func(v verdict) bool { return v.check == aloneCheck && v.covers == nil })
}

// notRepeated returns the cases that were slow in the search, and fast when sent again.
func (s *suspect) notRepeated() (cases []mining.Case) {
	for _, v := range s.verdicts {
		if v.check == aloneCheck && v.ruling == notRepeated {
			cases = append(cases, v.c)
		}
	}
	for _, c := range s.Cases {
		if s.refuted[c.Row] && !s.wasTried(aloneCheck, c) {
			cases = append(cases, c)
		}
	}
	return cases
}

// wasTried reports whether a check has had a case.
func (s *suspect) wasTried(name checkName, c mining.Case) bool {
	return slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.check == name && v.c.Row == c.Row })
}

// hadOtherCause reports whether a case has stayed slow with the twin's change of the finding that seemed to cover it.
func (s *suspect) hadOtherCause(c mining.Case) bool {
	return slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.ruling == otherCause && v.c.Row == c.Row })
}

// note returns the slowest note that settled some cases, or else the first of any other.
func (s *suspect) note() (note *result.Note) {
	isSettled := false
	for _, v := range s.verdicts {
		isBetter := note == nil || (v.covers != nil && (!isSettled || v.note != nil && v.note.MS > note.MS))
		if v.note != nil && isBetter {
			note, isSettled = v.note, v.covers != nil
		}
	}
	return note
}

// update takes the suspects of a new analysis, and returns them in its order.
func (p *Prover) update(a mining.Analysis) (suspects []*suspect) {
	for _, latest := range a.Suspects {
		key := suspectKey{latest.Endpoint, nameOf(latest.Method), latest.Site}
		s := p.byKey[key]
		if s == nil {
			s = &suspect{verdicts: p.recall(latest)}
			p.byKey[key], p.suspects = s, append(p.suspects, s)
		}
		s.Suspect, suspects = latest, append(suspects, s)
		p.review(s)
		p.settleShown(s)
	}
	return suspects
}

// recall returns a verdict for each finding about a new suspect that was made before the run began or was resumed.
func (p *Prover) recall(s *mining.Suspect) (verdicts []verdict) {
	for _, f := range p.Findings {
		isSameMethod := nameOf(f.Method) == nameOf(s.Method) || (!p.table.Traced() && s.Site == "")
		if isSameMethod && f.Kind != result.Contention && f.Endpoint == p.Workload[s.Endpoint].Name {
			verdicts = append(verdicts, verdict{check: worstCheck, ruling: known, finding: f, covers: p.coveredBy(f)})
		}
	}
	return verdicts
}

// isCleared reports whether a suspect should leave the ranking: its input is not what makes it slow, or it is only a part of another method's finding.
func (p *Prover) isCleared(s *suspect) bool {
	if s.hasFinding() {
		return !s.has(proved) && !s.isCredited && !p.isNamed(s.Method)
	}
	note := s.note()
	return s.has(explained) || (note != nil && note.Kind != result.NoTwin)
}

// hasSuspect reports whether some suspect has a verdict with a finding.
func (p *Prover) hasSuspect(f result.Finding) bool {
	return slices.ContainsFunc(p.suspects, func(s *suspect) bool {
		return slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.hasFinding() && v.finding.ID == f.ID })
	})
}

// isNamed reports whether a method has a finding, on whatever endpoint.
func (p *Prover) isNamed(m *traces.Method) bool {
	return m != nil && slices.ContainsFunc(p.Findings, func(f result.Finding) bool { return nameOf(f.Method) == m.Name })
}

func nameOf(m *traces.Method) string {
	if m == nil {
		return ""
	}
	return m.Name
}
