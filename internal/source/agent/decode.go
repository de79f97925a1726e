package agent

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gaprof/gaprof/traces"
)

var errGarbled = errors.New("its reply is garbled; build the app again with this gaprof")

// The least bytes that an item takes in a reply: one for each of its fields.
const methodBytes, recordBytes, nodeBytes, statementBytes = 5, 5, 7, 4

// rootMethod is the method of every trace's first node.
var rootMethod = &traces.Method{Name: "request", Library: true}

// methodSet gives each name one Method, across replicas and restarts.
type methodSet struct {
	mu     sync.Mutex
	byName map[string]*traces.Method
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
	d := &decoder{rest: reply}
	table = d.table(table, set)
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

func (d *decoder) table(table methodTable, set *methodSet) methodTable {
	if instance := d.text(); instance != table.instance {
		table = methodTable{instance: instance}
	}
	table.methods = slices.Clip(table.methods[:d.below(len(table.methods)+1)])
	for range d.count(methodBytes) {
		m := traces.Method{Name: d.text(), File: d.text(), Line: d.below(math.MaxInt32)}
		m.Within, m.Helper = m.Name[:d.below(len(m.Name))], d.below(2) == 1
		if d.failed {
			break
		}
		table.methods = append(table.methods, set.intern(m))
	}
	return table
}

func (d *decoder) evidence(methods []*traces.Method) *traces.Evidence {
	trace := &traces.Trace{}
	e := &traces.Evidence{Trace: trace, SQL: []traces.Statement{}, Running: d.below(2) == 1, Counts: traces.Counts{CPU: time.Duration(d.number())}}
	trace.Nodes = make([]traces.Node, d.count(nodeBytes))
	for i := range trace.Nodes {
		method, distance := d.below(len(methods)), d.below(i+1)
		if d.failed || (i == 0) != (distance == 0) || (i == 0) != (methods[method] == rootMethod) {
			d.fail()
			return nil
		}
		trace.Nodes[i] = traces.Node{
			Method: methods[method], Parent: int32(i - max(distance, 1)),
			Calls: d.number(), Recursions: d.number(), Loops: d.number(),
			Time: time.Duration(d.number()), Wait: time.Duration(d.number()),
		}
	}
	if len(trace.Nodes) == 0 {
		d.fail()
	}
	for n := d.count(statementBytes); n > 0 && !d.failed; n-- {
		e.SQL = append(e.SQL, traces.Statement{
			Text: d.text(), Node: int32(d.below(len(trace.Nodes))), Calls: d.number(), Time: time.Duration(d.number()),
		})
	}
	return e
}
