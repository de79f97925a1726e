package measure

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A write is the app's own bookkeeping if commonShare of the reads make it. Some, such as public pages, have no session to touch.
	commonShare = 0.75
	// quorum reads must have been sent before that is believed, since a few routes may share one harmful handler.
	quorum = 5
)

var (
	// changing captures what a statement does, to which table, and the assignments of an update. A WITH clause may hold several.
	changing = regexp.MustCompile(`(?is)(?:^|[\s(;])(?:(insert|replace|merge)(?:\s+\w+){0,2}?\s+into\s+([^\s(]+)|(delete)\s+from\s+(?:only\s+)?(\S+)|` +
		`(update)\s+(?:only\s+)?(\S+)(?:\s+\w+){0,2}?\s+set\s(.*?)(?:\swhere\s|$))`)
	// bookkeeping matches the tables that apps write while they serve any page, some of them only now and then.
	bookkeeping = regexp.MustCompile(`(^|[_.])(sessions?|logs?|audits?|cache|visits?|throttles?)($|_)`)
	// ownState matches the tables of the logged-in user's own state, whose rows an app makes when a page first needs them.
	ownState = regexp.MustCompile(`(^|[_.])(tokens?|preferences?|prefs)$`)
	// assigned captures the columns that an update sets, and lastSeen matches those that say when a login was last used.
	assigned = regexp.MustCompile(`(\w+)\W?\s*=`)
	lastSeen = regexp.MustCompile(`(?i)^(updated|modified|expir|last_?(seen|used|log|sign|access|activ|request))`)
)

// change is a kind of write to one table.
type change struct{ verb, table string }

var verbs = map[string]string{"insert": "inserts into", "replace": "inserts into", "merge": "inserts into", "update": "updates", "delete": "deletes from"}

// changesIn returns what a statement writes, apart from sessions, logs, caches, the user's own state and the time of a login's last use.
// countsChanges says that its Rows are those that it changed.
func changesIn(s traces.Statement, countsChanges bool) (changes []change) {
	if strings.EqualFold(s.Text[:min(len(s.Text), len("select"))], "select") {
		return nil
	}
	for _, match := range changing.FindAllStringSubmatch(s.Text, -1) {
		verb := strings.ToLower(match[1] + match[3] + match[5])
		table := traces.Statement{Text: "FROM " + match[2] + match[4] + match[6]}.Table()
		isHarmless := bookkeeping.MatchString(table)
		switch verb {
		case "delete":
			isHarmless = isHarmless && (strings.Contains(table, "cache") || strings.Contains(strings.ToLower(s.Text), "expir"))
		case "update":
			isHarmless = isHarmless || (s.Rows <= s.Calls && onlyTouches(match[7]))
		}
		// To make a token, an app may first delete the old one that is not there. Deleting one that is there revokes it.
		isFirstUse := verb != "delete" && s.Rows <= s.Calls || countsChanges && s.Rows == 0
		if !isHarmless && (!ownState.MatchString(table) || !isFirstUse) {
			changes = append(changes, change{verbs[verb], table})
		}
	}
	return changes
}

func onlyTouches(assignments string) bool {
	columns := assigned.FindAllStringSubmatch(assignments, -1)
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column []string) bool { return !lastSeen.MatchString(column[1]) })
}

// hiddenWrites keeps track of the reads that change data, such as a page that marks an entry as read.
type hiddenWrites struct {
	// reads has an entry for each read that has been sent.
	reads map[*workload.Endpoint]*read
	// querying counts those that have run a statement, and writers those that have made each change.
	querying int
	writers  map[change]int
}

type read struct {
	// vetted says that the statements of a useful response have been seen, and queries that there has been any statement.
	vetted, queries bool
	changes         map[change]bool
}

func (h *hiddenWrites) note(e *workload.Endpoint, m traces.Measurement) {
	if h.reads == nil {
		h.reads, h.writers = map[*workload.Endpoint]*read{}, map[change]int{}
	}
	if h.reads[e] == nil {
		h.reads[e] = &read{changes: map[change]bool{}}
	}
	r := h.reads[e]
	r.vetted = r.vetted || (m.Outcome == traces.Useful && m.SQL != nil)
	if len(m.SQL) > 0 && !r.queries {
		r.queries = true
		h.querying++
	}
	for _, s := range m.SQL {
		for _, c := range changesIn(s, m.Trace == nil) { // the agents that give a tree count only the rows returned
			if !r.changes[c] {
				r.changes[c] = true
				h.writers[c]++
			}
		}
	}
}

// ownChanges returns the changes that a read makes and most others do not, in words. The lock is held.
func (l *Lab) ownChanges(e *workload.Endpoint) (own []string) {
	h := &l.hiddenWrites
	if h.reads[e] == nil || len(h.reads[e].changes) == 0 || l.campaign.Allows(e) {
		return nil
	}
	hasQuorum := len(h.reads) >= quorum || !slices.ContainsFunc(l.campaign.Workload, func(e *workload.Endpoint) bool { return !e.Write && h.reads[e] == nil })
	for c := range h.reads[e].changes {
		isCommon := hasQuorum && h.writers[c] > 1 && float64(h.writers[c]) >= commonShare*float64(h.querying)
		if !isCommon {
			own = append(own, c.verb+" "+c.table)
		}
	}
	slices.Sort(own)
	return own
}

// IsOff reports whether an endpoint has been seen to write, and so is not to be sent.
func (l *Lab) IsOff(e *workload.Endpoint) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ownChanges(e) != nil
}

// Off lists the reads that have been switched off because they write. One comes back if most other reads prove to make the same writes.
func (l *Lab) Off() (off []campaign.Off) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.campaign.Workload {
		if own := l.ownChanges(e); own != nil {
			reason := fmt.Sprintf("a read that %s; it was switched off when that was seen, so name it under `allow` to send it", strings.Join(own, " and "))
			off = append(off, campaign.Off{Endpoint: e.Name, Reason: l.campaign.Redact(reason)})
		}
	}
	return off
}

// NoteWrites looks at what the reads of a sequence have written. A resumed run tells it of those that it has stored.
func (l *Lab) NoteWrites(seq workload.Sequence, steps []traces.Measurement) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, m := range steps {
		if e := l.campaign.Workload[seq[i].Endpoint]; !e.Write && m.Outcome != traces.Skipped {
			l.hiddenWrites.note(e, m)
		}
	}
}

// vet fetches the statements of a read at once, until it is known what that does, so that its sequence does not repeat a write.
func (l *Lab) vet(ctx context.Context, s *sent, i int) {
	e := s.visit.Endpoint(i)
	if len(s.ids[i]) == 0 || e.Write || i == len(s.seq)-1 {
		return
	}
	l.mu.Lock()
	r := l.hiddenWrites.reads[e]
	isVetted := r != nil && r.vetted
	l.mu.Unlock()
	if isVetted || !l.source.About().SQL {
		return
	}
	step := []traces.Measurement{s.replies[i].Measurement}
	// A failure comes again when the rest of the sequence is collected, and is dealt with there.
	if _, err := l.fetch(ctx, s.seq[i:i+1], s.ids[i:i+1], step); err == nil {
		s.replies[i].Evidence = step[0].Evidence
	}
}
