package traffic

import (
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

var w3cSign = regexp.MustCompile(`(?im)^#Fields:.*\bcs-uri|\A\s*\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (\S+ ){1,3}(GET|POST|HEAD) /\S* \S+ \d+ `)

// IsW3CLog reports whether text starts a log in the W3C's extended format, as IIS and CloudFront write it.
func IsW3CLog(head []byte) bool {
	const longestPreamble = 64 << 10
	return w3cSign.Match(head[:min(len(head), longestPreamble)])
}

// iisFields are the columns that IIS writes by default. They serve for the lines of a log that has lost its top.
var iisFields = strings.Fields(`date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(user-agent)
	cs(referer) sc-status sc-substatus sc-win32-status time-taken`)

// ReadW3CLog passes each line of such a log to the sink. The latest #Fields line names its columns.
func ReadW3CLog(r io.Reader, sink *draft.Sink) error {
	fields := iisFields
	return sink.Lines(r, func(at draft.Place, line string) {
		if line == "" || line[0] == '#' {
			if names, ok := strings.CutPrefix(strings.ToLower(line), "#fields:"); ok {
				fields = strings.Fields(names)
			}
			return
		}
		values := strings.Fields(line)
		if len(values) != len(fields) {
			sink.Skip(at, "the line does not have the columns that a #Fields line above it names")
			return
		}
		column := func(name string) string {
			if i := slices.Index(fields, name); i >= 0 && values[i] != "-" {
				return strings.Clone(strings.Trim(values[i], `"`))
			}
			return ""
		}
		request := &draft.Request{Place: at, Method: column("cs-method"), URL: column("cs-uri-stem")}
		if query := column("cs-uri-query"); query != "" {
			request.URL += "?" + query
		}
		if whole := column("cs-uri"); whole != "" {
			request.URL = whole
		}
		if request.Method == "" || request.URL == "" {
			sink.Skip(at, "the line has no cs-method or no cs-uri-stem; have the server log both")
			return
		}
		if host := column("cs-host"); host != "" && request.URL[0] == '/' {
			request.URL = "http://" + host + request.URL
		}
		request.Response.Status, _ = strconv.Atoi(column("sc-status")) // 0 stands for unknown
		sink.Request(request)
	})
}
