package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/collection"
	"github.com/gaprof/gaprof/internal/importer/curl"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/jmx"
	"github.com/gaprof/gaprof/internal/importer/openapi"
	"github.com/gaprof/gaprof/internal/importer/traffic"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Limits on the formats that are read whole, after unpacking. Those made of lines have none.
const (
	// MaxJSON is also the most that a Fetch function need read.
	MaxJSON  = 128 << 20
	maxText  = 16 << 20
	maxShell = 4 << 20
)

// The format is told from this many lines at the start of a file. Its name only settles what they leave open.
const headLines = 200

var (
	errUnknown = errors.New("not a format that gaprof reads; give it OpenAPI, HAR, Postman, Bruno, a .http file, JMeter, " +
		"vegeta targets, curl commands, a list of URLs or an access log")
	yamlKey = regexp.MustCompile(`(?i)^["']?(openapi|swagger|info|paths|components|definitions)["']?\s*:(\s|$)|^opencollection:|^variables:$`)
	// jsonArray tells the start of JSON from a line of a log that starts with a date or a level in brackets.
	jsonArray = regexp.MustCompile(`^\[\s*($|[\[\]{"])`)
)

// readFormat has the right reader read r, and returns the name of its format.
func readFormat(r io.Reader, sink *draft.Sink) (string, error) {
	buffered := bufio.NewReaderSize(r, draft.MaxLine)
	head, err := buffered.Peek(draft.MaxLine)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("%w; check that the file is whole", err)
	}
	if bytes.Contains(bytes.TrimSpace(head), []byte{'\r'}) && !bytes.Contains(head, []byte{'\n'}) {
		return "", errors.New("its lines end in a bare carriage return; save it with LF or CRLF line ends")
	}
	lines := firstLines(head)
	if len(lines) == 0 {
		return "", errors.New("the file is empty; name one that holds requests")
	}
	object := jsonLine(lines)
	isLog := func(line string) bool { return traffic.ParseLogLine(line) != nil }
	switch first := lines[0]; {
	case collection.IsHTTPFile(sink.Name, head) && !isLog(first):
		return "http", readWhole(buffered, maxText, func(data []byte) error {
			collection.ReadHTTPFile(data, sink)
			return nil
		})
	case collection.IsBru(first):
		return "bruno", readWhole(buffered, maxText, func(data []byte) error { return collection.ReadBru(data, sink) })
	case traffic.IsW3CLog(head):
		return "w3c", traffic.ReadW3CLog(buffered, sink)
	case object != nil && traffic.IsVegetaJSON(object):
		return "vegeta", traffic.ReadVegetaJSON(buffered, sink)
	case object != nil:
		return "accesslog", traffic.ReadLog(buffered, sink)
	case first[0] == '{' || jsonArray.MatchString(first) && !slices.ContainsFunc(lines, isLog):
		return readDocument(buffered, MaxJSON, parseJSON, sink)
	case first[0] == '<' && !isLog(first):
		return "jmx", readWhole(buffered, maxText, func(data []byte) error { return jmx.Read(data, sink) })
	case traffic.IsRailsLog(head):
		return "rails", traffic.ReadRailsLog(buffered, sink)
	case slices.ContainsFunc(lines, yamlKey.MatchString):
		return readDocument(buffered, maxText, tree.YAML, sink)
	case slices.ContainsFunc(lines, curl.Is):
		return "curl", readWhole(buffered, maxShell, func(data []byte) error { return curl.Read(data, sink) })
	case slices.ContainsFunc(lines, traffic.IsVegeta):
		return "vegeta", traffic.ReadVegeta(buffered, sink)
	case slices.ContainsFunc(lines, isLog):
		return "accesslog", traffic.ReadLog(buffered, sink)
	case slices.ContainsFunc(lines, traffic.IsURL):
		return "urls", traffic.ReadURLs(buffered, sink)
	}
	return "", errUnknown
}

// firstLines returns the first lines that are neither blank nor comments, trimmed.
func firstLines(head []byte) (lines []string) {
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && !bytes.HasPrefix(line, []byte("// ")) {
			lines = append(lines, string(line))
		}
		if len(lines) == headLines {
			break
		}
	}
	return lines
}

// jsonLine returns a line of a file of JSON lines, or nil for any other file. Such a file may start with a line that
// was cut or is no JSON, but most are whole objects.
func jsonLine(lines []string) (first *tree.Node) {
	objects := 0
	for _, line := range lines {
		if line[0] != '{' || !strings.HasSuffix(line, "}") {
			continue
		}
		if object, err := tree.JSON([]byte(line)); err == nil {
			if openapi.Is(object) || traffic.IsHAR(object) || collection.IsPostman(object) || collection.IsBruno(object) {
				return nil
			}
			objects++
			if first == nil || object.Get("url") != nil && first.Get("url") == nil {
				first = object
			}
		}
	}
	if 2*objects < len(lines) || len(lines) > 1 && strings.HasSuffix(lines[0], "[") ||
		len(lines) == 1 && traffic.ParseLogLine(lines[0]) == nil {
		return nil
	}
	return first
}

func readWhole(r io.Reader, limit int64, read func([]byte) error) error {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return fmt.Errorf("%w; check that the file is whole", err)
	case int64(len(data)) > limit:
		return fmt.Errorf("larger than the limit of %d MB for its format; split it, or export less", limit>>20)
	}
	return read(data)
}

// parseJSON falls back on YAML, which reads what people leave in JSON, such as a comma at the end of a list.
func parseJSON(data []byte) (*tree.Node, error) {
	const maxFallback = 2 << 20 // YAML is slow to parse, and large files are written by programs
	doc, err := tree.JSON(data)
	if err != nil && len(data) <= maxFallback {
		if doc, yamlErr := tree.YAML(data); yamlErr == nil && openapi.Is(doc) {
			return doc, nil
		}
	}
	return doc, err
}

func readDocument(r io.Reader, limit int64, parse func([]byte) (*tree.Node, error), sink *draft.Sink) (format string, err error) {
	err = readWhole(r, limit, func(data []byte) error {
		doc, err := parse(data)
		switch {
		case err != nil:
			return errors.New(printable(err.Error()))
		case openapi.Is(doc):
			format = "openapi"
			return openapi.Read(doc, sink)
		case traffic.IsHAR(doc):
			format = "har"
			traffic.ReadHAR(doc, sink)
		case collection.IsPostman(doc):
			format = "postman"
			collection.ReadPostman(doc, sink)
		case collection.IsBruno(doc):
			format = "bruno"
			return collection.ReadBruno(doc, sink)
		case collection.IsEnvironment(doc, sink.Name):
			format = "environment"
			collection.ReadEnvironment(doc, sink)
		case doc.Get("requests") != nil && doc.Get("order") != nil:
			return errors.New("this is a Postman collection of version 1; export it as version 2.1")
		default:
			return errUnknown
		}
		return nil
	})
	return format, err
}
