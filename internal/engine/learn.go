package engine

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/hint"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/words"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// The first readInFull refusals of an endpoint are read, and then one in readOneIn. Masking one takes longer than a quick app takes to send it.
	readInFull, readOneIn = 40, 16
	// pagesRead useful responses of an endpoint are searched for a link to a next page.
	pagesRead = 3
	// maxLearnt bounds what one endpoint is given, since an app may say something new in every message.
	maxLearnt = 200
)

// learner reads the search's responses for values that the campaign lacks, and for why an endpoint fails.
type learner struct {
	lab       *countingLab
	endpoints map[int]*lessons
	// pending waits for the end of the generation, when the workload may grow.
	pending []workload.Addition
}

// lessons is what the learner knows of one endpoint.
type lessons struct {
	// served counts the responses that were no error.
	served, refused int
	offered         map[workload.Addition]bool
}

func newLearner(lab *countingLab) *learner { return &learner{lab: lab, endpoints: map[int]*lessons{}} }

// read learns from one sending of a sequence.
func (l *learner) read(seq workload.Sequence, record measure.Record) {
	for i, reply := range record.Replies {
		at := seq[i].Endpoint
		coverage := &l.lab.coverage[at]
		if l.endpoints[at] == nil {
			l.endpoints[at] = &lessons{offered: map[workload.Addition]bool{}}
		}
		known := l.endpoints[at]
		switch record.Steps[i].Outcome {
		case traces.Skipped:
			if coverage.Sent == 0 {
				coverage.Why = cmp.Or(unsent(record, i), coverage.Why)
			}
		case traces.Useful, traces.Empty:
			known.served, coverage.Why = known.served+1, ""
			if known.served <= pagesRead {
				l.offerNextPage(at, pagingKey(l.lab.workload[at], reply))
			}
		default:
			known.refused++
			if known.refused <= readInFull || known.refused%readOneIn == 0 {
				l.readRefusal(at, record, i)
			}
		}
	}
}

// readRefusal learns from a step that failed.
func (l *learner) readRefusal(at int, record measure.Record, step int) {
	e, reply, coverage := l.lab.workload[at], record.Replies[step], &l.lab.coverage[at]
	redact := func(text string) string { return l.lab.redact(text, record) }
	complaints := hint.Complaints(measure.Text(reply.Response, redact))
	onlyFails := l.endpoints[at].served == 0 && coverage.Useful == 0
	if onlyFails {
		coverage.Why = why(redact(measure.Describe(reply)), complaints)
	}
	if !faultsValues(reply.Status) {
		return
	}
	sent := record.Visit.Open(step)
	for i, name := range hint.Subjects(complaints, sent, namesOf(e)) {
		c := complaints[i]
		if name == "" && c.Field == "" && len(sent) == 1 {
			// A made-up value is a likelier culprit than one that the author chose.
			if only := slices.Collect(maps.Keys(sent))[0]; e.MakesUp(only) {
				name = only
			}
		}
		value, isOpen := sent[name]
		// The author's list says what a write may do, for as long as the app takes any of it.
		mayGrow := !e.Write || e.MakesUp(name) || onlyFails
		if !isOpen || !mayGrow || slices.Contains(c.Values, value) {
			continue
		}
		if words.IsCursor(name) || (name == "after" && c.Values == nil) {
			l.offerNextPage(at, name)
		}
		for _, value := range c.Values {
			l.offer(at, workload.Addition{Endpoint: e.Name, Name: name, Value: value})
		}
	}
}

// faultsValues reports whether an error of that status can be about a request's values. GraphQL has such errors with 200.
func faultsValues(status int) bool {
	return slices.Contains([]int{http.StatusOK, http.StatusBadRequest, http.StatusNotAcceptable, http.StatusUnprocessableEntity}, status)
}

// namesOf lists the names under which an endpoint sends values.
func namesOf(e *workload.Endpoint) (names []string) {
	body, _ := e.Body.(workload.Object)
	for _, field := range slices.Concat(e.Query, body) {
		names = append(names, field.Key)
	}
	for _, p := range e.Parameters {
		names = append(names, p.Name)
	}
	return names
}

// pagingKey returns the key of the query by which a response's link to its next page differs from the request, or "".
func pagingKey(e *workload.Endpoint, reply loadgen.Reply) string {
	if e.Write || e.HasCursor() {
		return ""
	}
	next, err := url.Parse(workload.NextLink(reply.Response))
	asked, askedErr := url.Parse(reply.Message.URL)
	if cmp.Or(err, askedErr) != nil {
		return ""
	}
	if isSameList := next.Path == "" || strings.HasSuffix(strings.TrimRight(next.Path, "/"), strings.TrimRight(asked.Path, "/")); !isSameList {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(next.Query())) {
		if words.IsCursor(key) || words.IsPosition(key) {
			return key
		}
	}
	return ""
}

// offerNextPage offers an endpoint for the later pages of a list, unless the campaign has its own values for the key.
func (l *learner) offerNextPage(at int, key string) {
	e := l.lab.workload[at]
	isSet := slices.Contains(namesOf(e), key) && !e.MakesUp(key)
	// An endpoint that came too late to be sent would leave the run inconclusive.
	requests, left := l.lab.Left()
	spent := l.lab.Spent()
	if key != "" && !isSet && requests > spent.Requests && left > spent.Time {
		l.offer(at, workload.Addition{Endpoint: e.Name, Name: key, NextPage: true})
	}
}

func (l *learner) offer(at int, a workload.Addition) {
	if offered := l.endpoints[at].offered; !offered[a] && len(offered) < maxLearnt {
		offered[a], l.pending = true, append(l.pending, a)
	}
}

// discover is the run's Hooks.Discover. What the campaign refuses, such as a harmful value, is dropped.
func (l *learner) discover(_ *store.Generation, add func(workload.Addition) error) {
	for _, a := range l.pending {
		_ = add(a)
	}
	l.pending = nil
}
