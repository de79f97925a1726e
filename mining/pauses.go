package mining

import (
	"slices"
	"time"
)

// A statement's time includes any pause of the app's process, such as a garbage collection. A spike is a
// case in which a statement took longer than it has at other times. Most are pauses, and each costs a request to disprove.
const (
	// pausingSites with spikes show that the process pauses. So many slow statements of about one size would be a coincidence.
	pausingSites = 8
	// A spike of longestPause times the usual one is no pause.
	longestPause = 2
	// Nor are those of a site that has several, in one request of recurringSpike or more.
	recurringSpike = 10
)

// withoutPauses drops the spikes that pauses explain, and the suspects that are slow in no other way.
func (t *Table) withoutPauses(suspects []*Suspect) []*Suspect {
	var sizes []time.Duration
	for _, s := range suspects {
		if i := slices.IndexFunc(s.Cases, func(c Case) bool { return c.isSpike }); i >= 0 {
			sizes = append(sizes, s.Cases[i].Cost-s.Baseline)
		}
	}
	if len(sizes) < pausingSites {
		return suspects
	}
	slices.Sort(sizes)
	limit := longestPause * sizes[len(sizes)/2]
	return slices.DeleteFunc(suspects, func(s *Suspect) bool {
		rest := slices.DeleteFunc(slices.Clone(s.Cases), func(c Case) bool { return c.isSpike && c.Cost-s.Baseline < limit })
		spikes := len(s.Cases) - len(rest)
		if recurs := spikes > 1 && recurringSpike*spikes >= len(t.rows[s.Endpoint]); !recurs {
			s.Cases = rest
		}
		return !t.remainsSuspect(s)
	})
}
