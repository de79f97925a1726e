// Package mining finds the methods whose cost depends on the input. It splits
// requests into a slow and a fast cluster, ranks methods with FastICA and
// contrast mining, and lays blame from a slow trace and its twin. It is pure
// arithmetic on measurements: it sends nothing and stores nothing.
package mining

import (
	"maps"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// leastCell is the time below which a node's time is left with its caller. It
// keeps rows short, and is well below the least excess.
const leastCell = 250 * time.Microsecond

// Threshold is the least distance between slow and fast that matters.
type Threshold struct {
	Gap   time.Duration
	Ratio float64
}

// Separates reports whether slow is far enough above fast. A second is far enough at any ratio.
func (t Threshold) Separates(slow, fast time.Duration) bool {
	return slow-fast >= t.Gap && (float64(slow) >= t.Ratio*float64(fast) || slow-fast >= time.Second)
}

// Table holds a row for each request measured. It is not safe for concurrent use.
type Table struct {
	threshold Threshold
	graph     *graph
	rows      [][]*Row // by endpoint
	dismissed map[pair]bool
	// borneOut has the suspects that an experiment has seen slow again.
	borneOut map[pair]bool
	// blamed has the method that an experiment named in a suspect's stead.
	blamed map[pair]*method
	// traced says that a row has had an exact tree, and exact that one has had any exact part.
	traced, exact bool
	// sampled ranks the methods of profiles, and is nil until there is one. Samples are too rough to make suspects.
	sampled *Table
	callers sampledCallers
	buffer  []int32
}

// pair is a method as reached from one endpoint.
type pair struct {
	endpoint int
	method   *method
}

// Row is one request, at the least that it has cost.
type Row struct {
	// Prefix is the request's sequence, up to and including it.
	Prefix  workload.Sequence
	Outcome traces.Outcome
	Status  int
	// Time is the latency, and Served how long the app worked, which is longer after a time-out.
	Time, Served time.Duration
	Bytes        int64
	// SQL is the statement that took half of the time or more, if any.
	SQL string
	// Unfinished says that the app was still serving it when the wait for it ended, so that nobody knows how long it takes.
	Unfinished bool

	// allocations is zero where they are not counted.
	allocations int64
	cells       []cell
	// repeated has the statements that it ran many times.
	repeated []traces.Statement
	// first is the cells of the first measurement, once there has been another.
	first []cell
}

// cell is a row's time in one context.
type cell struct {
	context int32
	ms      float32
	// work is the context's calls and loops, or infinite if it spent its time blocked.
	// For a call site it is the milliseconds that its executions count for.
	work float32
	// spent is a call site's measured time, which ms may exceed.
	spent float32
}

// Request returns the row's request.
func (r *Row) Request() workload.Request { return r.Prefix[len(r.Prefix)-1] }

func (r *Row) answered() bool { return r.Outcome == traces.Useful || r.Outcome == traces.Empty }

// NewTable returns an empty table for so many endpoints.
func NewTable(endpoints int, threshold Threshold) *Table {
	return &Table{
		threshold: threshold, graph: newGraph(endpoints), rows: make([][]*Row, endpoints), dismissed: map[pair]bool{}, blamed: map[pair]*method{},
		borneOut: map[pair]bool{}, callers: sampledCallers{},
	}
}

// Grow makes room for endpoints that were added at the end, so that there are so many in all.
func (t *Table) Grow(endpoints int) {
	added := endpoints - len(t.rows)
	t.rows, t.graph.traces = append(t.rows, make([][]*Row, added)...), append(t.graph.traces, make([]int, added)...)
	if t.sampled != nil {
		t.sampled.Grow(endpoints)
	}
}

// KeepShared leaves the time of a shared function with it, rather than with its callers.
// That suits recorded traces, where no experiment can tell which caller is the cause.
func (t *Table) KeepShared() { t.graph.keepShared = true }

// Add adds a row for each request of a sequence that was sent. It keeps seq, but not the evidence.
func (t *Table) Add(seq workload.Sequence, steps []traces.Measurement) {
	for i, m := range steps {
		t.addRow(seq[:i+1], m)
	}
	t.addProfiles(seq, steps)
}

func (t *Table) addRow(prefix workload.Sequence, m traces.Measurement) {
	t.traced, t.exact = t.traced || m.Trace != nil, t.exact || m.IsExact()
	if m.Outcome == traces.Skipped || (t.hasLost(m) && m.Outcome != traces.TimedOut) {
		return
	}
	t.graph.learnSites(m.Evidence)
	endpoint := prefix[len(prefix)-1].Endpoint
	row := &Row{
		Prefix: slices.Clip(prefix), Outcome: m.Outcome, Status: m.Status, Time: m.Time, Served: served(m), Bytes: m.Bytes,
		cells: t.cells(endpoint, m, true), repeated: repeatedIn(m.Evidence),
		Unfinished: m.Outcome == traces.TimedOut && m.Running, allocations: m.Counts.Allocations,
	}
	for _, s := range m.SQL {
		if 2*s.Time >= row.Served {
			row.SQL = s.Text
			break
		}
	}
	t.rows[endpoint] = append(t.rows[endpoint], row)
}

// hasLost reports whether a measurement lacks the exact evidence that the table's rows have. It cannot be compared with them.
func (t *Table) hasLost(m traces.Measurement) bool {
	return (t.traced && m.Trace == nil) || (t.exact && !m.IsExact())
}

func served(m traces.Measurement) time.Duration {
	if m.Trace != nil {
		return m.Trace.Nodes[0].Time
	}
	return m.Time
}

// cells spreads a measurement over the endpoint's contexts. With learn, it also adds it to their statistics.
func (t *Table) cells(endpoint int, m traces.Measurement, learn bool) []cell {
	if m.Trace == nil {
		return t.siteCells(endpoint, m)
	}
	t.buffer = t.graph.locate(endpoint, m.Trace, t.buffer)
	self, total := m.Trace.Times()
	if learn {
		t.graph.learn(endpoint, t.buffer, m, self, total)
	}
	var cells []cell
	for i, node := range slices.Backward(m.Trace.Nodes) {
		if self[i] >= leastCell {
			cells = append(cells, cell{context: t.buffer[i], ms: float32(milliseconds(self[i])), work: float32(effort(node, self[i]))})
		} else if node.Parent >= 0 {
			self[node.Parent] += self[i]
		}
	}
	return slices.Clip(cells)
}

// Repeat tells the table what a row's request cost when it was sent again. Noise
// only adds time, so the row keeps the lesser of its first and this in each cell.
// A later repeat replaces this one: it may have had the earlier requests that this one lacked.
func (t *Table) Repeat(row *Row, m traces.Measurement) {
	if m.Outcome == traces.Skipped || t.hasLost(m) {
		return
	}
	row.repeat(t.cells(row.Request().Endpoint, m, false))
}

// RepeatAs is Repeat for a row whose request the search itself has sent again, unless an experiment has too.
func (t *Table) RepeatAs(row, later *Row) {
	if row.first == nil {
		row.repeat(later.firstCells())
	}
}

// BearOut tells the table that a suspect was slow again, though perhaps in a simpler request than any row's.
func (t *Table) BearOut(s *Suspect) { t.borneOut[pair{s.Endpoint, s.owner}] = true }

func (r *Row) firstCells() []cell {
	if r.first == nil {
		return r.cells
	}
	return r.first
}

func (r *Row) repeat(again []cell) {
	r.first = r.firstCells()
	r.cells = make([]cell, 0, len(r.first))
	for _, c := range r.first {
		if i := slices.IndexFunc(again, func(other cell) bool { return other.context == c.context }); i >= 0 {
			c.ms = min(c.ms, again[i].ms)
			r.cells = append(r.cells, c)
		}
	}
}

// Cost returns the time that a fresh measurement spent in a suspect's method,
// with the helpers that are charged to it. For a call site it is the time of its statements, each execution
// counting for a round trip at least. For a suspect that is neither, it is the time outside all statements.
func (t *Table) Cost(s *Suspect, m traces.Measurement) time.Duration {
	if !m.IsExact() {
		return m.Time
	}
	ms, _ := t.sum(s, t.cells(s.Endpoint, m, false))
	return min(duration(ms), served(m))
}

// CostIn is Cost for a row, as it was first measured.
func (t *Table) CostIn(s *Suspect, row *Row) time.Duration {
	ms, _ := t.sum(s, row.firstCells())
	return min(duration(ms), row.Served)
}

// Executions counts the statements that a measurement ran from a suspect's call site. One that a cache answered counts for a part.
func (t *Table) Executions(s *Suspect, m traces.Measurement) float64 {
	_, work := t.sum(s, t.cells(s.Endpoint, m, false))
	return work / milliseconds(roundTrip)
}

// sum adds up the cells that are charged to a suspect.
func (t *Table) sum(s *Suspect, cells []cell) (ms, work float64) {
	for _, c := range cells {
		if t.graph.owner(c.context) == s.owner {
			ms, work = ms+float64(c.ms), work+float64(c.work)
		}
	}
	return ms, work
}

// Dismiss takes a suspect out of the ranking, or with false puts it back:
// experiments have shown whether the input is what makes it slow.
func (t *Table) Dismiss(s *Suspect, dismissed bool) {
	t.dismissed[pair{s.Endpoint, s.owner}] = dismissed
}

// Credit ranks a suspect's time under the method that its twin has shown to be the cause.
func (t *Table) Credit(s *Suspect, cause *traces.Method) {
	t.blamed[pair{s.Endpoint, s.owner}] = t.graph.methods[cause.Name]
}

// Traced reports whether the table has had an exact tree. It then takes no more rows without one.
func (t *Table) Traced() bool { return t.traced }

// Exact reports whether the table has had a tree or statements. It then takes no more rows without them.
func (t *Table) Exact() bool { return t.exact }

// Rows returns the rows of an endpoint, oldest first. Do not change them.
func (t *Table) Rows(endpoint int) []*Row { return t.rows[endpoint] }

// Ordinary returns the rows that show what an endpoint's job costs: its useful pages, or else the best that it has.
func (t *Table) Ordinary(endpoint int) []*Row {
	counts, _ := t.reference(endpoint)
	return slices.DeleteFunc(slices.Clone(t.rows[endpoint]), func(row *Row) bool { return !counts(row) })
}

// Methods returns how many of the app's methods the evidence has reached.
func (t *Table) Methods() (count int) {
	methods := t.graph.methods
	if t.sampled != nil {
		methods = maps.Clone(methods)
		maps.Copy(methods, t.sampled.graph.methods)
	}
	for _, m := range methods {
		if !m.Library {
			count++
		}
	}
	return count
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func duration(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
