package agent

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

var errGarbled = errors.New("its reply is garbled; build the app again with this gaprof")

// The least bytes that an item takes in a reply: one for each of its fields.
const methodBytes, recordBytes, nodeBytes, statementBytes = 8, 7, 7, 8

// rootMethod is the method of every trace's first node.
var rootMethod = &traces.Method{Name: "request", Library: true}

// methodSet gives each name one Method, across replicas and restarts.
type methodSet struct {
	mu     sync.Mutex
	byName map[string]*traces.Method
	// ofFrames is apart because the runtime knows less of a function than a node's description says.
	ofFrames map[traces.Method]*traces.Method
}

func (s *methodSet) internFrame(m traces.Method) *traces.Method {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ofFrames == nil {
		s.ofFrames = map[traces.Method]*traces.Method{}
	}
	if s.ofFrames[m] == nil {
		s.ofFrames[m] = &m
	}
	return s.ofFrames[m]
}

func (s *methodSet) intern(m traces.Method) *traces.Method {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		s.byName = map[string]*traces.Method{rootMethod.Name: rootMethod}
	}
	if s.byName[m.Name] == nil {
		s.byName[m.Name] = &m
	}
	return s.byName[m.Name]
}

// methodTable holds the methods of one process by their ids. Its elements are never overwritten.
type methodTable struct {
	instance string
	methods  []*traces.Method
}

// record is what an agent has of one id.
type record struct {
	evidence *traces.Evidence
	counters Counters
}

// decode reads a reply to a call for so many ids. It returns their records, and the table brought up to date.
func decode(reply []byte, ids int, table methodTable, set *methodSet) ([]record, methodTable, error) {
	d := &decoder{rest: reply, methods: set}
	table = d.table(table)
	found := make([]record, ids)
	for range d.count(recordBytes) {
		position := d.below(ids)
		evidence := d.evidence(table.methods)
		if d.failed {
			break
		}
		found[position].evidence = merge(found[position].evidence, evidence)
	}
	for len(d.rest) > 0 {
		if position, sheet := d.below(ids), d.sheet(); !d.failed {
			found[position].counters = found[position].counters.with(sheet)
		}
	}
	if d.failed {
		return nil, methodTable{}, errGarbled
	}
	return found, table, nil
}

// decoder reads the format of package wire. After a failure it returns zeros.
type decoder struct {
	rest   []byte
	failed bool
	// methods is needed only to read methods. frames has those that the reply has described so far.
	methods *methodSet
	frames  []traces.Frame
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number() int64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > math.MaxInt64 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return int64(n)
}

func (d *decoder) below(limit int) int {
	n := d.number()
	if n >= int64(limit) {
		d.fail()
		return 0
	}
	return int(n)
}

// count reads the length of a list, which the rest of the reply must have room for.
func (d *decoder) count(itemBytes int) int {
	n := d.number()
	if n > int64(len(d.rest)/itemBytes) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	size := d.count(1)
	text := string(d.rest[:size])
	d.rest = d.rest[size:]
	return text
}

func (d *decoder) table(table methodTable) methodTable {
	if instance := d.text(); instance != table.instance {
		table = methodTable{instance: instance}
	}
	table.methods = slices.Clip(table.methods[:d.below(len(table.methods)+1)])
	for range d.count(methodBytes) {
		m := d.method()
		if d.failed {
			break
		}
		table.methods = append(table.methods, d.methods.intern(m))
	}
	return table
}

func (d *decoder) method() traces.Method {
	m := traces.Method{Name: d.text(), File: d.text(), Line: d.below(math.MaxInt32)}
	m.Within = m.Name[:d.below(len(m.Name))]
	flags := d.number()
	m.Helper, m.Library = flags&wire.FlagHelper != 0, flags&wire.FlagLibrary != 0
	m.Package, m.Version, m.Looped = d.text(), d.text(), d.text()
	return m
}

func (d *decoder) evidence(methods []*traces.Method) *traces.Evidence {
	e := &traces.Evidence{Running: d.below(2) == 1}
	e.Counts = traces.Counts{CPU: time.Duration(d.number()), Allocations: d.number()}
	e.Trace = d.tree(methods)
	e.SQL = d.statements(e.Trace)
	e.Calls = d.statements(e.Trace)
	return e
}

// tree returns nil for a record without nodes.
func (d *decoder) tree(methods []*traces.Method) *traces.Trace {
	nodes := make([]traces.Node, d.count(nodeBytes))
	for i := range nodes {
		method, distance := d.below(len(methods)), d.below(i+1)
		isRoot := i == 0
		if d.failed || isRoot != (distance == 0) || isRoot != (methods[method] == rootMethod) {
			d.fail()
			return nil
		}
		nodes[i] = traces.Node{
			Method: methods[method], Parent: int32(i - max(distance, 1)),
			Calls: d.number(), Recursions: d.number(), Loops: d.number(),
			Time: time.Duration(d.number()), Wait: time.Duration(d.number()),
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return &traces.Trace{Nodes: nodes}
}

func (d *decoder) statements(tree *traces.Trace) []traces.Statement {
	list := make([]traces.Statement, d.count(statementBytes))
	for i := range list {
		s := &list[i]
		s.Text, s.Node = d.text(), -1
		if tree == nil {
			d.below(1)
		} else {
			s.Node = int32(d.below(len(tree.Nodes)))
		}
		s.Calls, s.Cached, s.Rows, s.Time = d.number(), d.number(), d.number(), time.Duration(d.number())
		s.Callers = d.stack()
		s.Example = d.example()
	}
	return list
}

// stack reads a count and so many frames.
func (d *decoder) stack() (stack []traces.Frame) {
	for range d.count(1) {
		i := d.below(len(d.frames) + 1)
		if i == len(d.frames) {
			method, line := d.method(), d.below(math.MaxInt32)
			if d.failed {
				return nil
			}
			d.frames = append(d.frames, traces.Frame{Method: d.methods.internFrame(method), Line: line})
		}
		stack = append(stack, d.frames[i])
	}
	return stack
}

func (d *decoder) example() *traces.Example {
	inner := decoder{rest: []byte(d.text())}
	if len(inner.rest) == 0 {
		return nil
	}
	example := &traces.Example{Text: inner.text()}
	for len(inner.rest) > 0 {
		name, value := inner.text(), inner.value()
		if name != "" {
			value = sql.Named(name, value)
		}
		example.Args = append(example.Args, value)
	}
	if inner.failed {
		d.fail()
	}
	return example
}

func (d *decoder) value() (value any) {
	var err error
	switch kind, text := d.number(), d.text(); kind {
	case wire.ArgNull:
	case wire.ArgText:
		value = text
	case wire.ArgBytes:
		value = []byte(text)
	case wire.ArgInteger:
		value, err = strconv.ParseInt(text, 10, 64)
	case wire.ArgFloat:
		value, err = strconv.ParseFloat(text, 64)
	case wire.ArgBoolean:
		value, err = strconv.ParseBool(text)
	default:
		err = errGarbled
	}
	if err != nil {
		d.fail()
	}
	return value
}
