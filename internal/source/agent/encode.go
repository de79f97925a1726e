package agent

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

// Encoder writes one reply of a side port whose records have no call tree. The zero value is empty.
// The Go agent has an encoder of its own, since it cannot import package traces.
type Encoder struct {
	body    []byte
	records int64
	frames  map[describedFrame]int64
}

type describedFrame struct {
	method traces.Method
	line   int
}

// AddRecord adds a request that carried the id at a position of the call. Its trees are left out.
// The arguments of its examples may be nil, string, int64, float64, bool or []byte, or an sql.NamedArg of those.
func (e *Encoder) AddRecord(position int, evidence *traces.Evidence) {
	const nodes = 0
	e.records++
	e.body = appendNumbers(e.body, int64(position), flag(evidence.Running, 1), int64(evidence.Counts.CPU), evidence.Counts.Allocations, nodes)
	for _, list := range [][]traces.Statement{evidence.SQL, evidence.Calls} {
		e.body = appendNumbers(e.body, int64(len(list)))
		for _, s := range list {
			const node = 0
			e.body = appendNumbers(appendText(e.body, s.Text), node, s.Calls, s.Cached, s.Rows, int64(s.Time))
			e.addStack(s.Callers)
			e.body = appendText(e.body, encodeExample(s.Example))
		}
	}
}

// Records returns the reply to wire.PathCollect.
func (e *Encoder) Records(instance string) []byte {
	const firstMethod, methods = 0, 0
	return append(appendNumbers(appendText(nil, instance), firstMethod, methods, e.records), e.body...)
}

// EncodeProfile returns the reply to wire.PathSampleEnd for a sampled tree.
func EncodeProfile(profile *traces.Trace) []byte {
	var e Encoder
	self, _ := profile.Times()
	stacks := profile.Paths()
	for i, node := range profile.Nodes {
		wait := min(node.Wait, self[i])
		for waiting, spent := range []int64{int64(self[i] - wait), int64(wait)} {
			if spent > 0 {
				e.body = appendNumbers(e.body, spent, int64(waiting))
				e.addStack(stacks[i])
			}
		}
	}
	return e.body
}

func (e *Encoder) addStack(stack []traces.Frame) {
	if e.frames == nil {
		e.frames = map[describedFrame]int64{}
	}
	e.body = appendNumbers(e.body, int64(len(stack)))
	for _, frame := range stack {
		m := frame.Method
		key := describedFrame{*m, frame.Line}
		if number, ok := e.frames[key]; ok {
			e.body = appendNumbers(e.body, number)
			continue
		}
		e.frames[key] = int64(len(e.frames))
		within := flag(m.Within != m.Name && strings.HasPrefix(m.Name, m.Within), int64(len(m.Within)))
		e.body = appendText(appendNumbers(e.body, e.frames[key]), m.Name, m.File)
		e.body = appendNumbers(e.body, int64(m.Line), within, flag(m.Helper, wire.FlagHelper)|flag(m.Library, wire.FlagLibrary))
		e.body = appendNumbers(appendText(e.body, m.Package, m.Version, m.Looped), int64(frame.Line))
	}
}

func encodeExample(example *traces.Example) string {
	if example == nil {
		return ""
	}
	data := appendText(nil, example.Text)
	for _, arg := range example.Args {
		named, isNamed := arg.(sql.NamedArg)
		if isNamed {
			arg = named.Value
		}
		kind, text := int64(wire.ArgText), fmt.Sprint(arg)
		switch arg := arg.(type) {
		case nil:
			kind, text = wire.ArgNull, ""
		case int, int64:
			kind = wire.ArgInteger
		case float64:
			kind = wire.ArgFloat
		case bool:
			kind = wire.ArgBoolean
		case []byte:
			kind, text = wire.ArgBytes, string(arg)
		}
		data = appendText(appendNumbers(appendText(data, named.Name), kind), text)
	}
	if len(data) > wire.MaxExampleBytes {
		return ""
	}
	return string(data)
}

func flag(isSet bool, value int64) int64 {
	if isSet {
		return value
	}
	return 0
}

func appendNumbers(buf []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		buf = binary.AppendUvarint(buf, uint64(max(n, 0)))
	}
	return buf
}

func appendText(buf []byte, texts ...string) []byte {
	for _, text := range texts {
		buf = append(appendNumbers(buf, int64(len(text))), text...)
	}
	return buf
}
