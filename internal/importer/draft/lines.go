package draft

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxLine is the longest line that the formats made of lines may have.
const MaxLine = 4 << 20

// Lines calls each with the number and the trimmed text of every line, blank ones too, in bounded memory.
// A line longer than MaxLine is skipped as an entry of its own.
func (s *Sink) Lines(r io.Reader, each func(at Place, line string)) error {
	br := bufio.NewReaderSize(r, MaxLine)
	for n := 1; ; n++ {
		line, err := br.ReadSlice('\n')
		long := errors.Is(err, bufio.ErrBufferFull)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = br.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("line %d: %w", n, err)
		}
		if long {
			s.Skip(Place{Line: n}, fmt.Sprintf("the line is longer than the limit of %d MB", MaxLine>>20))
		} else {
			// Files that were joined keep a byte order mark at each seam.
			each(Place{Line: n}, strings.TrimSpace(strings.TrimPrefix(string(line), "\uFEFF")))
		}
		if err != nil {
			return nil //nolint:nilerr // the error is the end of the file
		}
	}
}
