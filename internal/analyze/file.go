package analyze

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/phrase"
)

const (
	// headSize is how much of a file is searched for a sign of its format.
	headSize = 1 << 20
	// maxLine is far above a collector's batch on one line.
	maxLine = 256 << 20
)

var (
	logSign  = regexp.MustCompile(`(?i)MTD(ENT|RET)_\|_`)
	otlpSign = regexp.MustCompile(`"resource_?([Ss]pans|[Mm]etrics|[Ll]ogs)"`)
)

// file is an open file as text, with a tally of what it held.
type file struct {
	path   string
	handle *os.File
	text   *bufio.Reader
	// broken is why the text ended before the file did.
	broken error
	tally
}

// tally counts events.
type tally struct {
	events, dropped int
	// line and reason are those of the first that was dropped.
	line   int
	reason string
}

func (t *tally) drop(events, line int, reason string) {
	t.add(tally{dropped: events, line: line, reason: reason})
}

func (t *tally) add(other tally) {
	if other.dropped > 0 && (t.dropped == 0 || other.line < t.line) {
		t.line, t.reason = other.line, other.reason
	}
	t.events, t.dropped = t.events+other.events, t.dropped+other.dropped
}

// read adds the traces of one file, in whichever format it has.
func (a *analysis) read(ctx context.Context, path string) error {
	handle, err := os.Open(path)
	if err != nil {
		return fault.Input("cannot read %s: %w", path, errors.Unwrap(err))
	}
	defer handle.Close()
	f := &file{path: path, handle: handle}
	head, err := f.start()
	switch {
	case err != nil:
		return fault.Input("cannot read %s: %w", path, err)
	case otlpSign.Match(head):
		err = a.spans.read(ctx, f)
	case logSign.Match(head):
		err = a.logs.read(ctx, f)
	case len(bytes.TrimSpace(head)) == 0:
		a.warn("%s is empty", path)
	default:
		return fault.Input("%s is neither OTLP JSON, which has \"resourceSpans\", nor a GA-Prof log, whose lines begin with MTDENT_|_ or MTDRET_|_; "+
			"a collector's file exporter writes the first with `format: json` and no `compression`", path)
	}
	a.Input.Events, a.Input.Dropped = a.Input.Events+f.events, a.Input.Dropped+f.dropped
	if f.dropped > 0 {
		a.warn("%s: dropped %s, the first at line %d: %s", path, phrase.Count(f.dropped, "event"), f.line, f.reason)
	}
	if f.broken != nil {
		a.warn("%s was read only as far as it goes: %v", path, f.broken)
	}
	return err
}

// start unpacks and decodes the file from where its handle stands, and returns the first of its text.
func (f *file) start() (head []byte, err error) {
	raw := bufio.NewReader(f.handle)
	var data io.Reader = raw
	if magic, _ := raw.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if data, err = gzip.NewReader(raw); err != nil {
			return nil, err
		}
	}
	f.text = bufio.NewReaderSize(transform.NewReader(data, unicode.BOMOverride(transform.Nop)), headSize)
	if head, err = f.text.Peek(headSize); len(head) > 0 || errors.Is(err, io.EOF) {
		return head, nil
	}
	return nil, err
}

// rewind starts the text again, which a pipe cannot.
func (f *file) rewind() bool {
	_, err := f.handle.Seek(0, io.SeekStart)
	if err == nil {
		_, err = f.start()
	}
	return err == nil
}

// lines calls visit with each line that is not blank, without the space around it.
func (f *file) lines(ctx context.Context, visit func(number int, line []byte) error) error {
	scanner := bufio.NewScanner(f.text)
	scanner.Buffer(make([]byte, headSize), maxLine)
	number := 1
	for ; scanner.Scan(); number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
			if err := visit(number, line); err != nil {
				return fault.Input("%s:%d: %w", f.path, number, err)
			}
		}
	}
	f.broken = scanner.Err()
	if errors.Is(f.broken, bufio.ErrTooLong) {
		return fault.Input("%s:%d: the line is over %d MB; write one batch of spans to a line", f.path, number, maxLine>>20)
	}
	return nil
}
