package report

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/gaprof/gaprof/internal/result"
)

func address(run *result.Run, r result.Request) string {
	return strings.TrimRight(run.Target, "/") + r.URL
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// Vegeta writes the slow request of each finding as a target of `vegeta attack -format=json`, and warns of what that cannot repeat.
func Vegeta(w io.Writer, run *result.Run, warn func(string)) error {
	encode, written, needsLogin := vegeta.NewJSONTargetEncoder(w), 0, run.Login != ""
	for _, f := range run.Findings {
		requests := f.Slow.Requests
		if len(requests) == 0 {
			continue
		}
		r := requests[len(requests)-1]
		target := vegeta.Target{Method: r.Method, URL: address(run, r), Body: []byte(r.Body), Header: http.Header{}}
		for name, value := range r.Headers {
			target.Header.Set(name, value)
		}
		if err := encode(&target); err != nil {
			return err
		}
		needsLogin = needsLogin || variable.MatchString(fmt.Sprint(r.URL, r.Headers))
		written++
		if len(requests) > 1 {
			warn(fmt.Sprintf("%s has only the last of its %d requests, which needs what the others left in the app; `gaprof replay %[1]s --rate N` sends them all", f.ID, len(requests)))
		}
		if !slices.Contains([]string{http.MethodGet, http.MethodHead}, r.Method) {
			warn(fmt.Sprintf("%s is a %s, which vegeta will repeat many times", f.ID, r.Method))
		}
		if name := variable.FindString(r.Body); name != "" {
			warn(fmt.Sprintf("%s has %s in its body, where envsubst cannot replace it", f.ID, name))
		}
	}
	if written == 0 {
		warn("the run has no finding with a request, so there are no targets")
	} else if needsLogin {
		warn("the targets have secrets as ${NAME}, and no cookies; log in, export the variables, and pass the targets through envsubst")
	}
	return nil
}

// object is a part of a HAR file, which has many required fields that gaprof knows nothing of.
type object = map[string]any

// HAR writes two pages for each finding, as HTTP Archive 1.2: its slow sequence and its twin.
// Only the last request of each has a status and a time, and no response has a body.
func HAR(w io.Writer, run *result.Run) error {
	pages, entries := []object{}, []object{}
	for _, f := range run.Findings {
		for i, side := range []result.Side{f.Slow, f.Fast} {
			name, started := []string{"slow", "twin"}[i], run.Started.Add(time.Duration(len(pages))*time.Second)
			id := f.ID + "-" + name
			pages = append(pages, object{"id": id, "title": fmt.Sprintf("%s: %s", name, Title(f)), "startedDateTime": started, "pageTimings": object{}})
			for j, r := range side.Requests {
				answer := result.Side{}
				if j == len(side.Requests)-1 {
					answer = side
				}
				entry := harEntry(address(run, r), r, answer)
				entry["pageref"], entry["startedDateTime"] = id, started.Add(time.Duration(j)*time.Millisecond)
				entries = append(entries, entry)
			}
		}
	}
	creator := object{"name": "gaprof", "version": fmt.Sprint(result.Format)}
	return JSON(w, object{"log": object{"version": "1.2", "creator": creator, "comment": "run " + run.ID, "pages": pages, "entries": entries}})
}

func harEntry(address string, r result.Request, answer result.Side) object {
	none, headers, query := []object{}, []object{}, []object{}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		headers = append(headers, object{"name": name, "value": r.Headers[name]})
	}
	_, rawQuery, _ := strings.Cut(r.URL, "?")
	values, _ := url.ParseQuery(rawQuery) // the URL itself has whatever does not parse
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			query = append(query, object{"name": name, "value": value})
		}
	}
	request := object{
		"method": r.Method, "url": address, "httpVersion": "HTTP/1.1", "cookies": none, "headers": headers, "queryString": query,
		"headersSize": -1, "bodySize": len(r.Body),
	}
	if r.Body != "" {
		request["postData"] = object{"mimeType": r.Headers["Content-Type"], "text": r.Body}
	}
	return object{
		"request": request, "time": answer.MedianMS, "cache": object{}, "timings": object{"send": 0, "wait": answer.MedianMS, "receive": 0},
		"response": object{
			"status": answer.Status, "statusText": http.StatusText(answer.Status), "httpVersion": "HTTP/1.1", "cookies": none, "headers": none,
			"content": object{"size": answer.Bytes, "mimeType": "x-unknown"}, "redirectURL": "", "headersSize": -1, "bodySize": -1,
		},
	}
}
