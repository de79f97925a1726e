package baseline

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/wholefile"
)

// maxBytes bounds a baseline, and its Tried when unpacked. One of a thousand endpoints takes a quarter of it.
const maxBytes = 256 << 20

// Tried is thousands of probes that nobody reads, so JSON has them compressed, as one line.
type Tried []Probe

// MarshalJSON packs the probes.
func (t Tried) MarshalJSON() ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zipper).Encode([]Probe(t)), zipper.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(packed.Bytes())
}

// UnmarshalJSON unpacks the probes.
func (t *Tried) UnmarshalJSON(data []byte) error {
	var packed []byte
	if err := json.Unmarshal(data, &packed); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return fmt.Errorf("tried: %w", err)
	}
	return json.NewDecoder(io.LimitReader(unzipped, maxBytes)).Decode((*[]Probe)(t))
}

// Encode returns the baseline as indented JSON.
func (b *Baseline) Encode() ([]byte, error) {
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(b)
	return document.Bytes(), err
}

// Decode reads a baseline, which errors call name. It returns nil for an empty document.
func Decode(name string, document []byte) (*Baseline, error) {
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	if len(bytes.TrimSpace(document)) == 0 {
		return nil, nil
	}
	b := &Baseline{}
	err := json.Unmarshal(document, b)
	if b.Format > result.Format {
		return nil, fault.Input("%s: a newer gaprof has written this baseline; upgrade gaprof", name)
	}
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		name = fmt.Sprintf("%s:%d", name, 1+bytes.Count(document[:max(0, syntax.Offset-1)], []byte("\n")))
	}
	if err = cmp.Or(err, b.check()); err != nil {
		return nil, fault.Input("%s: this is no baseline, or a damaged one (%w); restore it, or remove it and run `gaprof gate --pin`", name, err)
	}
	return b, nil
}

func (b *Baseline) check() error {
	if b.Format == 0 || b.Campaign == "" || b.Run == "" || b.Cases == nil {
		return errors.New("it lacks format, campaign, run or cases")
	}
	if slices.ContainsFunc(b.Tried, Probe.isBroken) {
		return errors.New("tried is incomplete")
	}
	ids := map[string]bool{}
	for _, c := range b.Cases {
		if ids[c.ID] || c.isBroken() {
			return fmt.Errorf("case %q is incomplete, or there twice", c.ID)
		}
		ids[c.ID] = true
	}
	return nil
}

func (p Probe) isBroken() bool {
	m := p.Cost.Machine
	hasBrokenMachine := m != nil && (m.LowMS <= 0 || m.MedianMS <= 0)
	return len(p.Requests) == 0 || p.Cost.N < 1 || hasBrokenMachine
}

func (c Case) isBroken() bool {
	if len(c.Probes) == 0 || slices.ContainsFunc(c.Probes, Probe.isBroken) {
		return true
	}
	if c.Previous != nil && c.Previous.isBroken() {
		return true
	}
	if c.Cause == nil {
		return false
	}
	lacksTwin, lacksStatement := c.Cause.ByMedian && len(c.Probes) < 2, c.Cause.InSQL && len(c.Cause.SQL) == 0
	return lacksTwin || lacksStatement || slices.Contains(c.Cause.Path, nil)
}

// ReadFile returns the baseline in a file, or nil if the file is empty or does not exist.
func ReadFile(path string) (*Baseline, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return nil, fault.Input("%s: a baseline is a file of at most %d MB; name one such as baseline.json", path, maxBytes>>20)
	}
	document, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Input("cannot read the baseline: %w", err)
	}
	return Decode(path, document)
}

// WriteFile replaces a file with the baseline, whole or not at all.
func (b *Baseline) WriteFile(path string) error {
	document, err := b.Encode()
	if err != nil {
		return err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), wholefile.Write(path, document)); err != nil {
		return fault.Input("cannot write the baseline: %w", err)
	}
	return nil
}
