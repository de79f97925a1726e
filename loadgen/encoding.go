package loadgen

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxCodings bounds the decoders that one response can have us stack up. Real ones need one, or two behind a careless proxy.
	maxCodings = 4
	// maxZstdWindow bounds a decoder's memory. It is eight times what HTTP allows (RFC 9659).
	maxZstdWindow = 64 << 20
)

// decoders has one for each content coding that browsers accept.
var decoders = map[string]func(io.Reader) (io.Reader, error){
	"gzip":    func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"x-gzip":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"deflate": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
	"br":      func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil }, //nolint:unparam // the table sets its type
	"zstd": func(r io.Reader) (io.Reader, error) {
		// With a concurrency of one it starts no goroutine, and so needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

// codingsOf lists the content codings of a response in the order in which they have to be undone.
func codingsOf(response *http.Response) (codings []string) {
	if response.Body == http.NoBody || response.StatusCode == http.StatusPartialContent {
		return nil
	}
	for coding := range strings.SplitSeq(strings.Join(response.Header["Content-Encoding"], ","), ",") {
		coding = strings.ToLower(strings.TrimSpace(coding))
		if decoders[coding] != nil && len(codings) < maxCodings {
			codings = append(codings, coding)
		}
	}
	slices.Reverse(codings)
	return codings
}

func decode(content io.Reader, codings []string) (io.Reader, error) {
	for _, coding := range codings {
		var err error
		if content, err = decoders[coding](content); err != nil {
			return nil, err
		}
	}
	return content, nil
}
