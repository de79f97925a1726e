package analyze

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/source/otlp"
	"github.com/gaprof/gaprof/traces"
)

// maxSpans bounds those of all files, which is about 5 GB of JSON. A trace's spans may lie anywhere, so all are held, at 40 bytes each.
const maxSpans = 5_000_000

var (
	// export matches the start of a line of JSON Lines, and list that of a list of documents.
	export = regexp.MustCompile(`^\{\s*"resource_?([Ss]pans|[Mm]etrics|[Ll]ogs)"`)
	list   = regexp.MustCompile(`^\[\s*(\{|$)`)
)

// spanReader gathers spans from OTLP JSON: one document, several in a row, or a list of them.
type spanReader struct {
	reader *otlp.Reader
	// traces are in the order of their first span.
	traces [][]otlp.Span
	index  map[pcommon.TraceID]int
	spans  int
}

func newSpanReader(frames source.Frames) *spanReader {
	return &spanReader{reader: otlp.NewReader(frames), index: map[pcommon.TraceID]int{}}
}

// read cuts a file into documents by its lines, so that one that is damaged does not take the others with it.
func (r *spanReader) read(ctx context.Context, f *file) error {
	var document []byte
	first := 0
	err := f.lines(ctx, func(number int, line []byte) error {
		if len(document) > 0 && line[0] == '{' && (export.Match(line) || !bytes.ContainsAny(document[len(document)-2:], "[,:")) && !list.Match(document) {
			r.decode(f, first, document)
			document = document[:0]
		}
		if len(document) == 0 {
			first = number
		}
		document = append(append(document, line...), '\n')
		if len(document) > maxLine || r.spans > maxSpans {
			return fmt.Errorf("analyze takes up to %d million spans, in documents of up to %d MB; give it a part of these", maxSpans/1_000_000, maxLine>>20)
		}
		return nil
	})
	if err == nil {
		r.decode(f, first, document)
	}
	return err
}

// decode reads each list of resourceSpans in a document, as far as the document goes.
func (r *spanReader) decode(f *file, line int, document []byte) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	depth := 0
	for key := json.Token(nil); ; {
		token, err := decoder.Token()
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		for token == json.Delim('[') && (key == "resourceSpans" || key == "resource_spans") && err == nil && decoder.More() {
			var resource json.RawMessage
			if err = decoder.Decode(&resource); err == nil {
				r.add(f, line, resource)
			}
		}
		key = token
		if err != nil {
			if !errors.Is(err, io.EOF) || depth > 0 {
				f.drop(1, line, "the JSON that begins there is damaged or cut off")
			}
			return
		}
	}
}

func (r *spanReader) add(f *file, line int, resource []byte) {
	batch, err := otlp.UnmarshalJSON(slices.Concat([]byte(`{"resourceSpans":[`), resource, []byte("]}")))
	if err != nil {
		f.drop(max(1, bytes.Count(resource, []byte(`"startTimeUnixNano"`))), line, "a field has another type than in OTLP JSON, where ids are in hex and times in nanoseconds")
		return
	}
	before := r.spans
	for id, span := range r.reader.Spans(batch, func(pcommon.TraceID) bool { return true }) {
		at, ok := r.index[id]
		if !ok {
			at, r.index[id], r.traces = len(r.traces), len(r.traces), append(r.traces, nil)
		}
		r.traces[at], r.spans = append(r.traces[at], span), r.spans+1
	}
	f.events += batch.SpanCount()
	f.drop(batch.SpanCount()-(r.spans-before), line, "a span lacks an id or a time, or ends before it starts")
}

// finish makes the traces, and returns how many spans are in none.
func (r *spanReader) finish(s *sample) (lost int) {
	for _, spans := range r.traces {
		tree := otlp.Link(spans)
		evidence, linked := tree.Evidence()
		outcome := traces.Useful
		if tree.Failed() {
			outcome = traces.Failed
		}
		lost += len(spans) - linked
		if linked > 0 {
			s.add(tree.Endpoint(), evidence, outcome)
		}
	}
	r.traces, r.index = nil, nil
	return lost
}
