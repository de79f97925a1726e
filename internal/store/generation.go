package store

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Generation is the sequences of one generation, with a measurement for each request.
type Generation struct {
	Sequences []workload.Sequence
	Steps     [][]traces.Measurement
}

const (
	generationFormat = 1
	// maxNumber bounds the counts and times of a trace.
	maxNumber = 1 << 62
)

// packed is a generation as stored: gob, then zstd with its checksum. Its field
// names are part of the format. Trees, which are most of it, are varints: see appendTrace.
type packed struct {
	Format     int
	Methods    []packedMethod
	Statements []string
	Sequences  [][]packedStep
}

type packedMethod struct {
	Name, File, Within string
	Line               int
	Library, Helper    bool
}

type packedStep struct {
	Endpoint     int
	Values       []int64
	Outcome      uint8
	Status       int
	Nanos, Bytes int64
	Trace        []byte
}

// These options are valid, so neither constructor fails.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<30))
)

// packer numbers the methods and statements as it meets them.
type packer struct {
	packed
	methods    map[*traces.Method]int
	statements map[string]int
}

func (g *Generation) encode() ([]byte, error) {
	p := packer{packed{Format: generationFormat}, map[*traces.Method]int{}, map[string]int{}}
	for i, seq := range g.Sequences {
		if i >= len(g.Steps) || len(g.Steps[i]) != len(seq) {
			return nil, fmt.Errorf("sequence %d of the generation lacks a measurement for each request", i)
		}
		steps := make([]packedStep, len(seq))
		for j, r := range seq {
			m := g.Steps[i][j]
			steps[j] = packedStep{r.Endpoint, r.Values, uint8(m.Outcome), m.Status, int64(m.Time), m.Bytes, nil}
			if m.Trace != nil && len(m.Trace.Nodes) > 0 {
				steps[j].Trace = p.appendTrace(make([]byte, 0, 9*len(m.Trace.Nodes)), m.Trace)
			}
		}
		p.Sequences = append(p.Sequences, steps)
	}
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(p.packed); err != nil {
		return nil, err
	}
	return compressor.EncodeAll(plain.Bytes(), nil), nil
}

// appendTrace writes: running, the number of nodes, seven numbers for each
// node, and four for each statement. Times are in microseconds. A number
// that is out of bounds, as after a jump of the app's clock, is clamped: the rest must stay readable.
func (p *packer) appendTrace(out []byte, t *traces.Trace) []byte {
	put := func(numbers ...int64) {
		for _, n := range numbers {
			out = binary.AppendUvarint(out, uint64(min(max(n, 0), maxNumber-1)))
		}
	}
	running := int64(0)
	if t.Running {
		running = 1
	}
	put(running, int64(len(t.Nodes)))
	for i, node := range t.Nodes {
		id, ok := p.methods[node.Method]
		if m := node.Method; !ok {
			id, p.methods[m] = len(p.Methods), len(p.Methods)
			p.Methods = append(p.Methods, packedMethod{m.Name, m.File, m.Within, m.Line, m.Library, m.Helper})
		}
		put(int64(id), int64(i)-int64(node.Parent), node.Calls, node.Recursions, node.Loops, node.Time.Microseconds(), node.Wait.Microseconds())
	}
	for _, s := range t.SQL {
		id, ok := p.statements[s.Text]
		if !ok {
			id, p.statements[s.Text] = len(p.Statements), len(p.Statements)
			p.Statements = append(p.Statements, s.Text)
		}
		put(int64(id), int64(s.Node), s.Calls, s.Time.Microseconds())
	}
	return out
}

// decodeGeneration takes its methods from known, and adds the new ones, so that a run has one of each.
func decodeGeneration(data []byte, known map[packedMethod]*traces.Method) (*Generation, error) {
	plain, err := decompressor.DecodeAll(data, nil)
	if err != nil {
		return nil, err
	}
	var p packed
	if err := gob.NewDecoder(bytes.NewReader(plain)).Decode(&p); err != nil {
		return nil, err
	}
	if p.Format != generationFormat {
		return nil, fmt.Errorf("it has format %d; upgrade gaprof", p.Format)
	}
	methods := make([]*traces.Method, len(p.Methods))
	for i, m := range p.Methods {
		if known[m] == nil {
			known[m] = &traces.Method{Name: m.Name, File: m.File, Within: m.Within, Line: m.Line, Library: m.Library, Helper: m.Helper}
		}
		methods[i] = known[m]
	}
	g := &Generation{}
	for _, steps := range p.Sequences {
		seq, measured := make(workload.Sequence, len(steps)), make([]traces.Measurement, len(steps))
		for j, s := range steps {
			seq[j] = workload.Request{Endpoint: s.Endpoint, Values: s.Values}
			measured[j] = traces.Measurement{Outcome: traces.Outcome(s.Outcome), Status: s.Status, Time: time.Duration(s.Nanos), Bytes: s.Bytes}
			if s.Trace != nil {
				if measured[j].Trace, err = readTrace(s.Trace, methods, p.Statements); err != nil {
					return nil, err
				}
			}
		}
		g.Sequences, g.Steps = append(g.Sequences, seq), append(g.Steps, measured)
	}
	return g, nil
}

func readTrace(data []byte, methods []*traces.Method, statements []string) (*traces.Trace, error) {
	ok := true
	// next reads a number that must be below limit.
	next := func(limit int) int64 {
		n, size := binary.Uvarint(data)
		if ok = ok && size > 0 && n < uint64(limit); !ok {
			return 0
		}
		data = data[size:]
		return int64(n)
	}
	number := func() int64 { return next(maxNumber) }
	micros := func() time.Duration { return time.Duration(number()) * time.Microsecond }
	t := &traces.Trace{Running: next(2) == 1}
	t.Nodes = make([]traces.Node, next(len(data)))
	for i := range t.Nodes {
		if id := next(len(methods)); ok {
			t.Nodes[i] = traces.Node{
				Method: methods[id], Parent: int32(int64(i) - next(i+2)),
				Calls: number(), Recursions: number(), Loops: number(), Time: micros(), Wait: micros(),
			}
			ok = ok && int(t.Nodes[i].Parent) < i
		}
	}
	for ok && len(data) > 0 {
		if id := next(len(statements)); ok {
			t.SQL = append(t.SQL, traces.Statement{Text: statements[id], Node: int32(next(len(t.Nodes))), Calls: number(), Time: micros()})
		}
	}
	if !ok || len(t.Nodes) == 0 {
		return nil, errors.New("a trace is cut off")
	}
	return t, nil
}
