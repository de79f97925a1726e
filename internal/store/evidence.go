package store

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// maxNumber bounds the counts and times of a request's evidence.
const maxNumber = 1 << 62

// numbers is a list of varints. Times in it are in microseconds.
type numbers []byte

// put clamps a number that is out of bounds, as after a jump of the app's clock: the rest must stay readable.
func (out *numbers) put(values ...int64) {
	for _, n := range values {
		*out = binary.AppendUvarint(*out, uint64(min(max(n, 0), maxNumber-1)))
	}
}

func (out *numbers) putFlag(flag bool) {
	if flag {
		out.put(1)
	} else {
		out.put(0)
	}
}

// evidence packs all that was seen of a request but the statements' examples. It returns nil for a black box.
func (p *packer) evidence(e traces.Evidence) []byte {
	if !e.IsExact() && e.Profile == nil && e.Counts == (traces.Counts{}) {
		return nil
	}
	var out numbers
	out.putFlag(e.Running)
	out.put(e.Counts.CPU.Microseconds(), e.Counts.Allocations)
	p.putTree(&out, e.Trace)
	p.putTree(&out, e.Profile)
	p.putStatements(&out, e.SQL)
	p.putStatements(&out, e.Calls)
	return out
}

func (p *packer) putTree(out *numbers, t *traces.Trace) {
	if t == nil {
		out.put(0)
		return
	}
	out.put(int64(len(t.Nodes)))
	for i, node := range t.Nodes {
		out.put(p.method(node.Method), int64(i)-int64(node.Parent), node.Calls, node.Recursions, node.Loops, node.Time.Microseconds(), node.Wait.Microseconds())
	}
}

func (p *packer) putStatements(out *numbers, statements []traces.Statement) {
	out.putFlag(statements != nil)
	out.put(int64(len(statements)))
	for _, s := range statements {
		out.put(p.text(s.Text), int64(s.Node)+1, s.Calls, s.Cached, s.Rows, s.Time.Microseconds(), int64(len(s.Callers)))
		for _, frame := range s.Callers {
			out.put(p.method(frame.Method), int64(frame.Line))
		}
	}
}

func (p *packer) method(m *traces.Method) int64 {
	id, ok := p.methods[m]
	if !ok {
		id = len(p.Methods)
		p.methods[m], p.Methods = id, append(p.Methods, packedMethod(*m))
	}
	return int64(id)
}

func (p *packer) text(text string) int64 {
	id, ok := p.statements[text]
	if !ok {
		id = len(p.Statements)
		p.statements[text], p.Statements = id, append(p.Statements, text)
	}
	return int64(id)
}

// unpacker reads what a packer wrote. After a failure it returns zeros.
type unpacker struct {
	rest    []byte
	failed  bool
	methods []*traces.Method
	texts   []string
}

func unpackEvidence(s packedStep, methods []*traces.Method, texts []string) (e traces.Evidence, err error) {
	u := &unpacker{methods: methods, texts: texts}
	switch {
	case s.Evidence != nil:
		u.rest = s.Evidence
		e = u.evidence()
	case s.Trace != nil:
		u.rest = s.Trace
		e = u.format1()
	}
	if u.failed {
		return traces.Evidence{}, errors.New("a trace is cut off")
	}
	return e, nil
}

func (u *unpacker) evidence() traces.Evidence {
	e := traces.Evidence{Running: u.flag(), Counts: traces.Counts{CPU: u.micros(), Allocations: u.number()}, Trace: u.tree(), Profile: u.tree()}
	e.SQL = u.statements(e.Trace)
	e.Calls = u.statements(e.Trace)
	return e
}

// format1 reads one tree, followed by its statements. A tree whose root counts no call was sampled.
func (u *unpacker) format1() traces.Evidence {
	running, tree := u.flag(), u.tree()
	if tree == nil {
		u.failed = true
		return traces.Evidence{}
	}
	if tree.Nodes[0].Calls == 0 {
		return traces.Evidence{Profile: tree}
	}
	e := traces.Evidence{Trace: tree, SQL: []traces.Statement{}, Running: running}
	for !u.failed && len(u.rest) > 0 {
		e.SQL = append(e.SQL, traces.Statement{Text: element(u, u.texts), Node: int32(u.below(len(tree.Nodes))), Calls: u.number(), Time: u.micros()})
	}
	return e
}

func (u *unpacker) tree() *traces.Trace {
	nodes := make([]traces.Node, u.length())
	for i := range nodes {
		nodes[i] = traces.Node{
			Method: element(u, u.methods), Parent: int32(int64(i) - u.below(i+2)),
			Calls: u.number(), Recursions: u.number(), Loops: u.number(), Time: u.micros(), Wait: u.micros(),
		}
		u.failed = u.failed || int(nodes[i].Parent) >= i
	}
	if len(nodes) == 0 {
		return nil
	}
	return &traces.Trace{Nodes: nodes}
}

func (u *unpacker) statements(tree *traces.Trace) []traces.Statement {
	nodes := 0
	if tree != nil {
		nodes = len(tree.Nodes)
	}
	seen, statements := u.flag(), make([]traces.Statement, u.length())
	for i := range statements {
		s := traces.Statement{Text: element(u, u.texts), Node: int32(u.below(nodes+1) - 1), Calls: u.number(), Cached: u.number(), Rows: u.number(), Time: u.micros()}
		for range u.length() {
			s.Callers = append(s.Callers, traces.Frame{Method: element(u, u.methods), Line: int(u.number())})
		}
		statements[i] = s
	}
	if !seen {
		return nil
	}
	return statements
}

// below reads a number that must be less than limit.
func (u *unpacker) below(limit int) int64 {
	n, size := binary.Uvarint(u.rest)
	if u.failed || size <= 0 || n >= uint64(limit) {
		u.failed = true
		return 0
	}
	u.rest = u.rest[size:]
	return int64(n)
}

func (u *unpacker) number() int64 { return u.below(maxNumber) }

func (u *unpacker) flag() bool { return u.below(2) == 1 }

func (u *unpacker) micros() time.Duration { return time.Duration(u.number()) * time.Microsecond }

// length reads the length of a list, which the rest must have room for.
func (u *unpacker) length() int64 { return u.below(len(u.rest)) }

// element reads an index, and returns that element of a list.
func element[T any](u *unpacker, list []T) (found T) {
	if i := u.below(len(list)); !u.failed {
		found = list[i]
	}
	return found
}
