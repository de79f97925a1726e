package mining

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

const (
	// leastExcess, in milliseconds, puts a request in the slow cluster.
	leastExcess = 1
	// noiseRatio is how many times its baseline a time must also be. A busy machine doubles times by itself.
	noiseRatio = 2
	// A baseline is one in baselineRank from the quickest: low enough to be a fast request, and high enough to be no lucky one.
	baselineRank = 5
	// A callee is left to a caller that has slowed down shadingFactor times as much, since that has then changed what it is given.
	shadingFactor = 2
	// timeoutShare: a time-out is a case of a method that took a third of it. It cannot be measured for any other.
	timeoutShare = 3
	// moreWork times the most that a method has done when it was quick shows that its time is no stall.
	moreWork = 2
	// If more than fellPerHeld slow requests were fast when sent again for each that stayed slow, the rest are taken for stalls too.
	fellPerHeld = 2
	// maxTypical requests of a suspect that is always slow are offered as its cases. One is enough, unless it is fast when sent again.
	maxTypical = 3
)

// Suspect is a method that some requests to one endpoint make slow, or that is slow on all of them.
type Suspect struct {
	Endpoint int
	// Method is nil for a black box, and where no method of the app explains the time.
	Method *traces.Method
	// Site is not empty if the suspect is one line that runs statements, which is so where requests have no exact tree.
	// It tells the suspects of one method apart. Where the statements have no frame of the app, it is their table.
	Site string
	// Baseline is the method's time in the endpoint's fast requests.
	Baseline time.Duration
	// Cases are the requests that were slow when first sent, oldest first.
	Cases []Case
	// Constant says that the baseline itself is slow, and no request much slower. Cases then has typical requests.
	Constant bool
	// Typical has a few requests that show what it costs whatever the input.
	Typical []Case

	owner *method
}

// IsAt reports whether the suspect is the call site on a line of a file.
func (s *Suspect) IsAt(file string, line int) bool {
	return s.Method != nil && s.Method.File == file && s.Site == siteName(s.Method, line)
}

// Case is a request in which a suspect was slow.
type Case struct {
	*Row
	// Cost is the suspect's in it, as Table.Cost gives it. Spent is the time that was measured, which for a call site may be less.
	Cost, Spent time.Duration
	// Counted says that the time is no stall of the machine: the method was blocked, or did more work than ever when it was quick.
	Counted bool
	// SQL is a call site's most expensive statement. For any other suspect it is the row's.
	SQL string
	// Loops says that a call site ran its statements many times. Where it always does, Table.Loops reports that.
	Loops bool
	// Share is a call site's part in the request's executions of statements, from 0 to 1.
	Share float64

	// isSpike says that this statement, run about as often, has also been quick.
	isSpike bool
}

// column is one method's time in the rows of one endpoint. Rows without an entry spent none.
type column struct {
	pair
	entries  []entry
	baseline float64
	// context is one of those that are charged to it.
	context int32
}

type entry struct {
	row int
	// first is the time when first sent, and least the lesser of that and the repeat's.
	first, least float64
	counted      bool
	// For a call site, trips is what its executions count for, spent what they took, and heaviest its most expensive cell.
	trips, spent float64
	heaviest     cell
	// shadowed says that a caller's excess in the same request is at least twice this.
	shadowed bool
}

// columns charges every cell of an endpoint to its method.
func (t *Table) columns(endpoint int) []*column {
	var columns []*column
	byOwner := map[*method]*column{}
	at := func(row int, c cell) *entry {
		owner := t.graph.owner(c.context)
		col := byOwner[owner]
		if col == nil {
			col = &column{pair: pair{endpoint, owner}, context: c.context}
			byOwner[owner], columns = col, append(columns, col)
		}
		if n := len(col.entries); n == 0 || col.entries[n-1].row != row {
			col.entries = append(col.entries, entry{row: row})
		}
		return &col.entries[len(col.entries)-1]
	}
	for i, row := range t.rows[endpoint] {
		// Goroutines that run side by side can add up to more than the request took.
		served := milliseconds(row.Served)
		for _, c := range row.firstCells() {
			e := at(i, c)
			e.first = min(e.first+float64(c.ms), served)
			e.note(c, &t.graph.contexts[c.context])
		}
		for _, c := range row.cells {
			e := at(i, c)
			e.least = min(e.least+float64(c.ms), served)
		}
	}
	counts, rows := t.reference(endpoint)
	for _, col := range columns {
		col.baseline = t.baseline(col, counts, rows)
	}
	for _, col := range columns {
		for _, at := range t.graph.path(col.context) {
			if caller := byOwner[t.graph.contexts[at].method]; caller != nil && caller != col && !caller.method.Library {
				col.shade(caller)
			}
		}
	}
	return columns
}

// note learns from a cell of the first measurement whether the entry's time is borne out by counts.
func (e *entry) note(c cell, of *context) {
	if of.statement == nil {
		e.counted = e.counted || (c.ms > leastExcess && float64(c.work) >= moreWork*of.quickWork)
		return
	}
	e.trips, e.spent = e.trips+float64(c.work), e.spent+float64(c.spent)
	if c.ms >= e.heaviest.ms {
		e.heaviest = c
	}
}

// shade marks the requests in which a column is only a by-product of its caller's cause.
func (col *column) shade(caller *column) {
	for i := range col.entries {
		if e := &col.entries[i]; e.first-col.baseline > leastExcess {
			j, found := slices.BinarySearchFunc(caller.entries, e.row, func(other entry, row int) int { return other.row - row })
			e.shadowed = e.shadowed || (found && caller.entries[j].first-caller.baseline >= shadingFactor*(e.first-col.baseline))
		}
	}
}

// reference says which rows of an endpoint show its ordinary cost, and how many
// there are: the useful ones, if any. An error, an empty response or a redirect is quick for no merit.
func (t *Table) reference(endpoint int) (counts func(*Row) bool, rows int) {
	for _, counts = range []func(*Row) bool{
		func(r *Row) bool { return r.Outcome == traces.Useful && !traces.IsRedirect(r.Status) },
		func(r *Row) bool { return r.Outcome == traces.Useful }, (*Row).answered, func(*Row) bool { return true },
	} {
		for _, row := range t.rows[endpoint] {
			if counts(row) {
				rows++
			}
		}
		if rows > 0 {
			break
		}
	}
	return counts, rows
}

// baseline is a column's 20th percentile. Where most inputs are slow, it is the second quickest,
// or for a call site the quickest, since no luck makes a statement run less often.
func (t *Table) baseline(col *column, counts func(*Row) bool, rows int) float64 {
	var times []float64
	for _, e := range col.entries {
		if counts(t.rows[col.endpoint][e.row]) {
			times = append(times, e.least)
		}
	}
	zeros := rows - len(times)
	if zeros > rows/baselineRank {
		return 0
	}
	slices.Sort(times)
	nth := func(n int) float64 {
		if n < zeros {
			return 0
		}
		return times[n-zeros]
	}
	usual, low := nth(rows/baselineRank), nth(min(1, rows/baselineRank))
	if col.method.site != "" {
		low = nth(0)
	}
	if !t.threshold.Separates(duration(usual), duration(low)) {
		return usual
	}
	return low
}

// excess returns a column's slow requests, with their time above the baseline in least.
// If few of those that were repeated stayed slow, the others are not believed either.
func (t *Table) excess(col *column) []entry {
	isSlow := func(ms float64) bool { return ms-col.baseline > leastExcess && ms > noiseRatio*col.baseline }
	var slow []entry
	held, fell := 0, 0
	for _, e := range col.entries {
		if e.shadowed {
			continue
		}
		repeated := t.rows[col.endpoint][e.row].first != nil
		if isSlow(e.least) {
			slow = append(slow, entry{row: e.row, least: e.least - col.baseline})
			if repeated {
				held++
			}
		} else if repeated && isSlow(e.first) {
			fell++
		}
	}
	if fell > fellPerHeld*held && !t.borneOut[col.pair] {
		slow = slices.DeleteFunc(slow, func(e entry) bool { return t.rows[col.endpoint][e.row].first == nil })
	}
	return slow
}

// suspect returns the column as a suspect, or nil if nothing in it reaches the threshold.
func (t *Table) suspect(col *column) *Suspect {
	s := &Suspect{Endpoint: col.endpoint, Baseline: duration(col.baseline), Site: col.method.site, owner: col.method}
	if col.method.Method != t.graph.none.Method {
		s.Method = col.method.Method
	}
	// Outside the statements, only allocations are counted.
	var allocations int64
	if s.Site == "" && !t.traced {
		allocations = t.leastAllocations(col.endpoint)
	}
	for _, e := range col.entries {
		c := t.caseOf(col, e)
		if allocations > 0 {
			c.Counted = c.allocations >= moreWork*allocations
		}
		if s.Site != "" && !c.Counted && siteShare*c.Cost < c.Served {
			continue
		}
		if e.shadowed || (c.Outcome == traces.TimedOut && timeoutShare*c.Cost < c.Served) {
			continue // another method is the cause here
		}
		if t.threshold.Separates(c.Cost, s.Baseline) {
			s.Cases = append(s.Cases, c)
		} else if len(s.Typical) < maxTypical && t.isTypical(s, c) {
			s.Typical = append(s.Typical, c)
		}
	}
	if !t.remainsSuspect(s) {
		return nil
	}
	return s
}

// leastAllocations returns the fewest that an ordinary request to an endpoint has made, or zero if they are not counted.
func (t *Table) leastAllocations(endpoint int) (least int64) {
	for _, row := range t.Ordinary(endpoint) {
		if row.allocations > 0 {
			least = min(cmp.Or(least, row.allocations), row.allocations)
		}
	}
	return least
}

// remainsSuspect reports whether a suspect has cases. One without any slower than its baseline becomes Constant, if that is slow.
func (t *Table) remainsSuspect(s *Suspect) bool {
	if len(s.Cases) == 0 && s.Baseline >= t.threshold.Gap {
		s.Cases, s.Constant = s.Typical, true
	}
	return len(s.Cases) > 0
}

// isTypical reports whether a case shows what a suspect costs whatever the input.
func (t *Table) isTypical(s *Suspect, c Case) bool {
	switch {
	case c.Cost < s.Baseline:
		return false
	case s.Site != "":
		return !c.Loops
	case s.Method == nil && !t.traced: // a request that its statements make slow shows those instead
		return 2*c.Cost >= c.Served
	}
	return true
}

func (t *Table) caseOf(col *column, e entry) Case {
	row := t.rows[col.endpoint][e.row]
	c := Case{Row: row, Cost: duration(e.first), Spent: duration(e.first), Counted: e.counted, SQL: row.SQL}
	if col.method.site != "" {
		heaviest := &t.graph.contexts[e.heaviest.context]
		c.Spent, c.SQL = min(duration(e.spent), row.Served), heaviest.statement.Text
		c.Counted = t.threshold.Separates(duration(e.trips), duration(col.baseline))
		c.Share = e.trips / max(e.trips, row.trips())
		c.Loops = e.trips >= leastLoop*milliseconds(roundTrip)
		c.isSpike = !c.Counted && t.threshold.Separates(duration(float64(e.heaviest.ms)), heaviest.fastest.time)
	}
	return c
}

// trips is what all executions of statements count for, in a row without a tree.
func (r *Row) trips() (ms float64) {
	for _, c := range r.firstCells() {
		ms += float64(c.work)
	}
	return ms
}

// peak is the mean of the three largest values, or of fewer if there are no more.
func peak(values []float64) float64 {
	var top [3]float64
	count := 0
	for _, value := range values {
		if value > top[0] {
			top[0], count = value, count+1
			slices.Sort(top[:])
		}
	}
	return (top[0] + top[1] + top[2]) / float64(min(max(count, 1), len(top)))
}
