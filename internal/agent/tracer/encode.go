package tracer

// reported lists the methods that have been encoded, in the order of their ids.
var reported []*Method

// path sums the nodes of all threads that have the same call path.
type path struct {
	method                 *Method
	parent, child, sibling int32
	calls, recursions      int64
	loops, total, wait     int64
	// query is the position plus one of the path's latest entry in queries.
	query int32
}

// query sums the statements of one path that have the same text and stack.
type query struct {
	first              *Statement
	path, previous     int32
	calls, rows, total int64
}

// share is what one node adds to its path.
type share struct {
	node  *Node
	path  int32
	total int64
}

// merger holds a trace with its threads merged. One is reused, to spare the app's collector.
type merger struct {
	paths   []path
	queries []query
	shares  []share
}

var merged merger

// Encode appends the nodes and statements of t to buf, in the format of package
// wire. If t still runs, its open calls have their time so far.
// appendFrames writes the count and frames of a stack. Calls of Encode and EncodeMethods must not overlap.
func Encode(buf []byte, t *Trace, appendFrames func(buf []byte, stack []uintptr) []byte) []byte {
	merged.addTrace(t)
	buf = merged.encodePaths(buf)
	buf = merged.encodeQueries(buf, false, appendFrames)
	buf = merged.encodeQueries(buf, true, appendFrames)
	merged.reset()
	return buf
}

// EncodeMethods appends the position of the first method that the reader does
// not know, and the methods from there on.
func EncodeMethods(buf []byte, known int) []byte {
	if known < 0 || known > len(reported) {
		known = 0
	}
	buf = AppendNumber(buf, int64(known))
	buf = AppendNumber(buf, int64(len(reported)-known))
	for _, m := range reported[known:] {
		buf = AppendText(AppendText(buf, m.name), m.file)
		helper := int64(0)
		if m.helper {
			helper = 1
		}
		buf = AppendNumber(AppendNumber(AppendNumber(buf, int64(m.line)), int64(m.within)), helper)
		buf = append(buf, 0, 0, 0) // A traced method has no package, version or looped names.
	}
	return buf
}

// AppendNumber appends n as an unsigned varint, or 0 if n is negative.
func AppendNumber(buf []byte, n int64) []byte {
	for n = max(n, 0); n >= 0x80; n >>= 7 {
		buf = append(buf, byte(n)|0x80)
	}
	return append(buf, byte(n))
}

// AppendText appends s after its length.
func AppendText(buf []byte, s string) []byte {
	return append(AppendNumber(buf, int64(len(s))), s...)
}

func (m *merger) addTrace(t *Trace) {
	now := t.ended.Load()
	if now == 0 {
		now = hostNow()
	}
	// Oldest first, so that the thread of an origin precedes the threads started there.
	var threads []*thread
	for th := t.newest.Load(); th != nil; th = th.older {
		threads = append(threads, th)
	}
	for i := len(threads) - 1; i >= 0; i-- {
		m.addThread(threads[i], now)
	}
}

func (m *merger) addThread(th *thread, now int64) {
	first := len(m.shares)
	for n := th.base; n != nil; n = n.next.Load() {
		m.addNode(n, now)
	}
	m.addOpenTime(th, now)
	for i := len(m.shares) - 1; i >= first; i-- {
		s := m.shares[i]
		if s.node == th.base && th.origin != nil {
			break // The origin's own goroutine accounts for the origin's time.
		}
		m.paths[s.path].total += s.total
		if parent := s.node.parent; parent != nil && parent.thread == th {
			m.shares[parent.slot].total += s.total
		}
	}
}

func (m *merger) addNode(n *Node, now int64) {
	parent := int32(-1)
	if n.parent != nil {
		parent = m.shares[n.parent.slot].path
	}
	at := m.pathOf(parent, n.method)
	n.slot = int32(len(m.shares))
	m.shares = append(m.shares, share{node: n, path: at, total: n.self})

	p := &m.paths[at]
	if n.folded {
		p.recursions += n.calls
	} else {
		p.calls += n.calls
	}
	p.recursions += n.recursions
	p.loops += n.loops
	if n != n.thread.base || n.thread.origin == nil {
		p.wait += n.wait
	}
	for s := n.statements.Load(); s != nil; s = s.next {
		m.addStatement(at, s, now)
	}
}

// addOpenTime adds the time that th has not booked yet.
func (m *merger) addOpenTime(th *thread, now int64) {
	top, open := th.top, max(0, now-th.mark)
	if !th.trace.timed {
		top = th.base
	}
	if top == th.base && th.origin != nil {
		return
	}
	if int(top.slot) >= len(m.shares) || m.shares[top.slot].node != top {
		return // The node is younger than this snapshot.
	}
	s := &m.shares[top.slot]
	s.total += open
	if th.parked {
		m.paths[s.path].wait += open
	}
}

func (m *merger) pathOf(parent int32, method *Method) int32 {
	at := int32(len(m.paths))
	fresh := path{method: method, parent: parent}
	if parent >= 0 {
		for i := m.paths[parent].child; i != 0; i = m.paths[i].sibling {
			if m.paths[i].method == method {
				return i
			}
		}
		fresh.sibling, m.paths[parent].child = m.paths[parent].child, at
	} else if at > 0 {
		return 0
	}
	m.paths = append(m.paths, fresh)
	return at
}

func (m *merger) addStatement(at int32, s *Statement, now int64) {
	total := s.total.Load()
	if since := s.since.Load(); since != 0 {
		total += max(0, now-since)
	}
	p := &m.paths[at]
	for i := p.query; i != 0; i = m.queries[i-1].previous {
		if q := &m.queries[i-1]; q.first.isLike(s) {
			q.calls += s.calls
			q.rows += s.rows.Load()
			q.total += total
			return
		}
	}
	m.queries = append(m.queries, query{first: s, path: at, previous: p.query, calls: s.calls, rows: s.rows.Load(), total: total})
	p.query = int32(len(m.queries))
}

func (m *merger) encodePaths(buf []byte) []byte {
	buf = AppendNumber(buf, int64(len(m.paths)))
	for i := range m.paths {
		p := &m.paths[i]
		if p.method.id == 0 {
			reported = append(reported, p.method)
			p.method.id = int32(len(reported))
		}
		distance := int64(i) - int64(max(p.parent, 0))
		for _, n := range [...]int64{int64(p.method.id - 1), distance, p.calls, p.recursions, p.loops, p.total, p.wait} {
			buf = AppendNumber(buf, n)
		}
	}
	return buf
}

func (m *merger) encodeQueries(buf []byte, outgoing bool, appendFrames func([]byte, []uintptr) []byte) []byte {
	var count int64
	for _, q := range m.queries {
		if q.first.outgoing == outgoing {
			count++
		}
	}
	buf = AppendNumber(buf, count)
	for _, q := range m.queries {
		if q.first.outgoing != outgoing {
			continue
		}
		const cached = 0
		buf = AppendText(buf, q.first.text)
		for _, n := range [...]int64{int64(q.path), q.calls, cached, q.rows, q.total} {
			buf = AppendNumber(buf, n)
		}
		buf = appendFrames(buf, q.first.stack)
		var data []byte
		if example := q.first.example.Load(); example != nil {
			data = example.data
		}
		buf = append(AppendNumber(buf, int64(len(data))), data...)
	}
	return buf
}

func (m *merger) reset() {
	clear(m.shares)
	clear(m.queries)
	m.paths, m.queries, m.shares = m.paths[:0], m.queries[:0], m.shares[:0]
}
