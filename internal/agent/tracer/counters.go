package tracer

// A probe names its site by a code: the site's number, the number of loops
// around it, and for an arm its bit in the region's path.
const siteShift, depthShift, bitMask, depthMask = 24, 8, 1<<8 - 1, 1<<16 - 1

const (
	// pathSlots bounds the different paths of a node. A loop with more has none that says much.
	pathSlots = 128
	cellBytes = 192
	pathBytes = 24
	// The work of a loop is timed while it is done in no more than one iteration of rareHits.
	rareHits = 16
)

// sheet has the counters of one node of a probed method. It never changes its size, so Encode may read it at any time.
type sheet struct {
	cells []cell
	paths [pathSlots]pathCount
}

// cell has the counters of one site. agent.Count, in the client, says what they mean.
type cell struct {
	count, starts, hits, mostHits int64
	time, whole, working          int64
	comparison
	repetition
}

type pathCount struct {
	// region is a loop's site, or -1 for the function's body.
	region int32
	arms   uint64
	count  int64
}

// Activation is one call of a probed method. Its probes are given its address.
type Activation struct {
	// watching comes first: instrumented code reads it through that address. It turns on the probes of values.
	watching bool
	thread   *thread
	sheet    *sheet
	// frame is the number of the thread's frames, this call's included.
	frame int
	// levels has the function's body, and then its open loops.
	levels []level
}

// level is a region that is being passed through.
type level struct {
	site int32
	// arms is the path so far, and worked says whether this iteration has done the loop's work.
	arms   uint64
	worked bool
	hits   int64
	// started is when the loop did, and workStarted when this iteration's work did, if that is timed.
	started, workStarted int64
	// interrupted is the loop whose time stopped when this one started.
	interrupted *cell
	outcome
}

// Probes says what the traces that begin from now on are to count. It is never changed.
type Probes struct {
	methods []string
	values  bool
}

// NewProbes switches on the counters of the named methods, and perhaps the comparing of their values.
func NewProbes(methods []string, values bool) *Probes {
	return &Probes{methods: methods, values: values}
}

// sheetFor returns nil if m is not probed, or the trace is full.
func (t *Trace) sheetFor(m *Method) *sheet {
	for _, name := range t.probes.methods {
		if name == m.name && m.cells > 0 && t.reserve((m.cells*cellBytes+pathSlots*pathBytes+int32(len(m.sites)))/nodeBytes) {
			return &sheet{cells: make([]cell, m.cells)}
		}
	}
	return nil
}

// activate gives the call that has just entered n its activation.
func (th *thread) activate(n *Node) {
	if th.activated == len(th.activations) {
		th.activations = append(th.activations, &Activation{thread: th, watching: th.trace.probes.values})
	}
	a := th.activations[th.activated]
	th.activated++
	a.sheet, a.frame, a.levels = n.sheet, len(th.frames), append(a.levels[:0], level{site: -1})
	n.activation = a
}

// deactivate ends the activation of the innermost frame, if it has one. The frame of a statement has none.
func (th *thread) deactivate() {
	if a := th.activations[th.activated-1]; a.frame == len(th.frames) {
		a.unwind(0)
		a.sheet.countPath(&a.levels[0])
		th.activated--
	}
}

// at ends the loops that a site lies outside of, however they were left, and returns the site's level.
// It returns nil in the body of a range over a function that another goroutine runs.
func (a *Activation) at(code int64) *level {
	depth := int(code >> depthShift & depthMask)
	if hostBinding().thread != a.thread || depth >= len(a.levels) {
		return nil
	}
	if depth+1 < len(a.levels) {
		a.unwind(depth)
	}
	return &a.levels[depth]
}

func (a *Activation) cellOf(code int64) *cell { return &a.sheet.cells[code>>siteShift] }

// Take counts an arm of a branch.
func Take(a *Activation, code int64) {
	if l := a.at(code); l != nil {
		a.cellOf(code).count++
		l.arms |= 1 << (code & bitMask) // An arm that has no bit shifts out.
	}
}

// Hit notes that the present iteration does more than test.
func Hit(a *Activation, code int64) {
	if l := a.at(code); l != nil && !l.worked {
		l.worked = true
		if c := &a.sheet.cells[l.site]; c.hits <= rareHits+c.count/rareHits {
			l.workStarted = hostNow()
		}
	}
}

// Iterate counts an iteration of a loop, and starts the loop at its first.
func Iterate(a *Activation, code int64) {
	site, body := int32(code>>siteShift), code+1<<depthShift
	if l := a.at(body); l != nil && l.site == site {
		a.sheet.endIteration(l)
	} else if outer := a.at(code); outer != nil {
		outer.worked = true
		a.start(site)
	} else {
		return
	}
	a.cellOf(code).count++
}

// Leave follows a loop.
func Leave(a *Activation, code int64) { a.at(code) }

func (a *Activation) start(site int32) {
	c, th := &a.sheet.cells[site], a.thread
	c.starts++
	interrupted := th.loop
	th.chargeLoop(c)
	a.levels = append(a.levels, level{site: site, started: th.loopMark, interrupted: interrupted})
	if a.watching {
		a.levels[len(a.levels)-1].begin(c, th)
	}
}

// unwind ends the loops beyond a depth.
func (a *Activation) unwind(depth int) {
	for last := len(a.levels) - 1; last > depth; last-- {
		l := &a.levels[last]
		c := &a.sheet.cells[l.site]
		a.sheet.endIteration(l)
		c.mostHits = max(c.mostHits, l.hits)
		a.thread.chargeLoop(l.interrupted)
		c.whole += a.thread.loopMark - l.started
		if a.watching && last > 1 {
			c.compare(&l.outcome, &a.levels[last-1].outcome)
		}
		a.levels = a.levels[:last]
	}
}

// chargeLoop gives the time so far to the innermost loop of the thread, and the time from now on to next.
func (th *thread) chargeLoop(next *cell) {
	now := hostNow()
	if th.loop != nil {
		th.loop.time += now - th.loopMark
	}
	th.loop, th.loopMark = next, now
}

func (s *sheet) endIteration(l *level) {
	if l.worked {
		l.hits++
		s.cells[l.site].hits++
	}
	if l.workStarted != 0 {
		s.cells[l.site].working += hostNow() - l.workStarted
	}
	s.countPath(l)
	l.arms, l.worked, l.workStarted = 0, false, 0
}

// countPath leaves out a path of one arm, which has its own counter.
func (s *sheet) countPath(l *level) {
	const tries = 8
	if l.arms&(l.arms-1) == 0 {
		return
	}
	slot := blend(l.arms, uint64(l.site))
	for i := range uint64(tries) {
		if p := &s.paths[(slot+i)%pathSlots]; p.count == 0 || p.arms == l.arms && p.region == l.site {
			p.region, p.arms = l.site, l.arms
			p.count++
			return
		}
	}
}

// EncodeCounters appends the counters of t, each sheet after position, in the format of package wire.
func EncodeCounters(buf []byte, t *Trace, position int64) []byte {
	if t.probes == nil {
		return buf
	}
	now := t.ended.Load()
	if now == 0 {
		now = hostNow()
	}
	for th := t.newest.Load(); th != nil; th = th.older {
		for n := th.base; n != nil; n = n.next.Load() {
			if m := n.method; n.sheet != nil {
				buf = AppendText(AppendText(AppendText(AppendNumber(buf, position), m.name), m.file), m.sites)
				buf = n.sheet.encode(buf, th.loop, now-th.loopMark)
			}
		}
	}
	return buf
}

// encode adds unbooked time to the open loop.
func (s *sheet) encode(buf []byte, open *cell, unbooked int64) []byte {
	for i := range s.cells {
		c := &s.cells[i]
		elapsed := c.time
		if c == open {
			elapsed += unbooked
		}
		for _, n := range [...]int64{
			c.count, c.starts, c.hits, c.mostHits, elapsed, max(c.whole, elapsed), c.working,
			c.compared, c.samePlaces, c.sameResult, c.watched, c.repeats, c.expensive, c.varied,
		} {
			buf = AppendNumber(buf, n)
		}
	}
	for _, p := range &s.paths {
		if p.count > 0 {
			buf = AppendNumber(AppendNumber(AppendNumber(buf, p.count), int64(p.region+1)), int64(p.arms))
		}
	}
	return AppendNumber(buf, 0)
}
