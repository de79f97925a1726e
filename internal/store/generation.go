package store

import (
	"bytes"
	"encoding/gob"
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

// generationFormat is the format that is written. All earlier ones are read.
const generationFormat = 2

// packed is a generation as stored: gob, then zstd with its checksum. Its field
// names are part of the format. The evidence, which is most of it, is varints: see evidence.go.
type packed struct {
	Format     int
	Methods    []packedMethod
	Statements []string
	Sequences  [][]packedStep
}

// packedMethod has the fields of a traces.Method, so that a new one cannot be left out.
type packedMethod struct {
	Name, File       string
	Line             int
	Package, Version string
	Within           string
	Helper           bool
	Looped           string
	Library          bool
}

type packedStep struct {
	Endpoint     int
	Values       []int64
	Outcome      uint8
	Status       int
	Nanos, Bytes int64
	Evidence     []byte
	// Trace is what format 1 has in place of Evidence.
	Trace []byte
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
			steps[j] = packedStep{r.Endpoint, r.Values, uint8(m.Outcome), m.Status, int64(m.Time), m.Bytes, p.evidence(m.Evidence), nil}
		}
		p.Sequences = append(p.Sequences, steps)
	}
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(p.packed); err != nil {
		return nil, err
	}
	return compressor.EncodeAll(plain.Bytes(), nil), nil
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
	if p.Format < 1 || p.Format > generationFormat {
		return nil, fmt.Errorf("it has format %d; upgrade gaprof", p.Format)
	}
	methods := make([]*traces.Method, len(p.Methods))
	for i, m := range p.Methods {
		if known[m] == nil {
			known[m] = new(traces.Method(m))
		}
		methods[i] = known[m]
	}
	g := &Generation{}
	for _, steps := range p.Sequences {
		seq, measured := make(workload.Sequence, len(steps)), make([]traces.Measurement, len(steps))
		for j, s := range steps {
			seq[j] = workload.Request{Endpoint: s.Endpoint, Values: s.Values}
			measured[j] = traces.Measurement{Outcome: traces.Outcome(s.Outcome), Status: s.Status, Time: time.Duration(s.Nanos), Bytes: s.Bytes}
			measured[j].Evidence, err = unpackEvidence(s, methods, p.Statements)
			if err != nil {
				return nil, err
			}
		}
		g.Sequences, g.Steps = append(g.Sequences, seq), append(g.Steps, measured)
	}
	return g, nil
}
