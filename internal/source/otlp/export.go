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
	var decoder ptrace.Unmarshaler = &ptrace.ProtoUnmarshaler{}
	if format == "application/json" {
		decoder = &ptrace.JSONUnmarshaler{}
	}
	batch, err := decoder.UnmarshalTraces(body)
	if err != nil {
		// The decoder's own message quotes the export, which may hold secrets.
		return errors.New("it is not OTLP; set OTEL_TRACES_EXPORTER=otlp")
	}
	h.take(batch)
	return nil
}

func isGRPC(format string) bool { return strings.HasPrefix(format, "application/grpc") }

func unpack(body []byte, encoding string) ([]byte, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		unpacked, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return readAll(unpacked)
	}
	return nil, fmt.Errorf("it is compressed with %.20q; set OTEL_EXPORTER_OTLP_COMPRESSION=gzip", encoding)
}

func readAll(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, maxExport+1))
	if len(body) > maxExport {
		return nil, fmt.Errorf("it is over %d MB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", maxExport>>20)
	}
	return body, err
}

// answer writes an empty message, which means that all was accepted, or else an error that is not retried.
func answer(w http.ResponseWriter, format string, err error) {
	w.Header().Set("Content-Type", format)
	switch {
	case isGRPC(format) && err != nil:
		w.Header().Set("Grpc-Status", "3") // invalid argument
		w.Header().Set("Grpc-Message", url.PathEscape(err.Error()))
	case isGRPC(format):
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(make([]byte, grpcPrefix))
		w.Header().Set("Grpc-Status", "0")
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write(status(format, err.Error()))
	case format == "application/json":
		_, _ = io.WriteString(w, "{}")
	}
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
