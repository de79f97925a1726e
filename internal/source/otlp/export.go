package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// maxExport bounds one export, unpacked. An SDK's holds 512 spans and a collector's 8,192, of about 1 KB each.
	maxExport = 64 << 20
	// grpcPrefix is a flag for compression, and the length of the message.
	grpcPrefix = 5
)

// The protocols give these refusals codes of their own.
var (
	errTooLarge    = fmt.Errorf("it is over %d MB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", maxExport>>20)
	errCompression = errors.New("set OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
)

// exportHandler takes OTLP over HTTP, as protobuf or JSON, and over gRPC. It accepts
// and discards metrics and logs, which an SDK sends to the same address by default.
type exportHandler struct {
	take   func(ptrace.Traces)
	refuse func(error)
}

func (h exportHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if r.Method != http.MethodPost {
		http.Error(w, "gaprof receives OTLP here, by POST", http.StatusMethodNotAllowed)
		return
	}
	var err error
	if path := strings.ToLower(r.URL.Path); strings.Contains(path, "metrics") || strings.Contains(path, "logs") || strings.Contains(path, "profiles") {
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxExport))
	} else if err = h.receive(r, format); err != nil && r.Context().Err() == nil {
		h.refuse(err)
	}
	answer(w, format, err)
}

func (h exportHandler) receive(r *http.Request, format string) error {
	body, err := readAll(r.Body)
	if err != nil {
		return err
	}
	encoding := r.Header.Get("Content-Encoding")
	if isGRPC(format) {
		if len(body) < grpcPrefix {
			return errors.New("its gRPC message is cut short")
		}
		if body[0] != 0 {
			encoding = r.Header.Get("Grpc-Encoding")
		}
		body = body[grpcPrefix:]
	}
	if body, err = unpack(body, encoding); err != nil {
		return err
	}
	unmarshal := new(ptrace.ProtoUnmarshaler).UnmarshalTraces
	if format == "application/json" {
		unmarshal = UnmarshalJSON
	}
	batch, err := unmarshal(body)
	if err != nil {
		// The decoder's own message quotes the export, which may hold secrets.
		return errors.New("it is not OTLP; set OTEL_TRACES_EXPORTER=otlp")
	}
	h.take(batch)
	return nil
}

func isGRPC(format string) bool { return strings.HasPrefix(format, "application/grpc") }

func unpack(body []byte, encoding string) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		unpacked, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return readAll(unpacked)
	}
	return nil, fmt.Errorf("it is compressed with %.20q; %w", encoding, errCompression)
}

func readAll(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, maxExport+1))
	if len(body) > maxExport {
		return nil, errTooLarge
	}
	return body, err
}

// answer writes an empty message, which means that all was accepted, or else an error that is not retried.
func answer(w http.ResponseWriter, format string, err error) {
	w.Header().Set("Content-Type", format)
	httpCode, grpcCode := codes(err)
	switch {
	case isGRPC(format) && err != nil:
		w.Header().Set("Grpc-Accept-Encoding", "gzip")
		w.Header().Set("Grpc-Status", grpcCode)
		w.Header().Set("Grpc-Message", url.PathEscape(err.Error()))
	case isGRPC(format):
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(make([]byte, grpcPrefix))
		w.Header().Set("Grpc-Status", "0")
	case err != nil:
		w.WriteHeader(httpCode)
		_, _ = w.Write(status(format, err.Error()))
	case format == "application/json":
		_, _ = io.WriteString(w, "{}")
	}
}

// codes returns the status of a refusal in HTTP and in gRPC.
func codes(err error) (httpCode int, grpcCode string) {
	switch {
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge, "8" // resource exhausted
	case errors.Is(err, errCompression):
		return http.StatusBadRequest, "12" // unimplemented
	}
	return http.StatusBadRequest, "3" // invalid argument
}

// status returns a google.rpc.Status with only its message. OTLP has a refusal carry one, in the format of the export.
func status(format, message string) []byte {
	if format == "application/json" {
		document, _ := json.Marshal(map[string]string{"message": message}) // a string always encodes
		return document
	}
	const messageTag = 2<<3 | 2 // field 2, with its length
	return append(binary.AppendUvarint([]byte{messageTag}, uint64(len(message))), message...)
}
