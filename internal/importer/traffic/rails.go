package traffic

import (
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

var (
	railsStart = regexp.MustCompile(`Started ([A-Za-z]+) "(/.*)" for `)
	railsStep  = regexp.MustCompile(`(Processing by |Redirected to |Completed (\d{3}) |ActionController::RoutingError )(\S*)`)
	// railsTags matches what tells the lines of one process or request from others: the logger's pid, and tags.
	railsTags = regexp.MustCompile(`#\d+\]|\[[^\[\] ]+\]`)
)

// IsRailsLog reports whether text holds the start of a request as Rails logs it.
func IsRailsLog(head []byte) bool {
	for line := range strings.Lines(string(head)) {
		// A log shipper's JSON lines, and a description that quotes a log, are other formats.
		if strings.Contains(line, "Started ") && railsStart.MatchString(line) && !strings.HasPrefix(line, " ") {
			return true
		}
	}
	return false
}

// Limits on the requests that wait for their status. A request that crashed never gets one.
const (
	maxOverlapping = 32
	maxThreads     = 1000
)

// railsThread holds the requests whose lines have the same tags, and so cannot be told apart while they overlap.
type railsThread struct {
	open    []*draft.Request
	running int
}

type railsLog struct {
	sink    *draft.Sink
	threads map[string]*railsThread
	// order lists the keys of threads, oldest first.
	order []string
}

// ReadRailsLog passes each request of a Rails log to the sink. Its other lines are no entries.
func ReadRailsLog(r io.Reader, sink *draft.Sink) error {
	l := &railsLog{sink: sink, threads: map[string]*railsThread{}}
	err := sink.Lines(r, l.line)
	l.flushAll()
	return err
}

func (l *railsLog) flushAll() {
	for _, key := range l.order {
		l.flush(l.threads[key])
	}
	clear(l.threads)
	l.order = nil
}

func (l *railsLog) flush(t *railsThread) {
	for _, request := range t.open {
		l.sink.Request(request)
	}
	*t = railsThread{}
}

func (l *railsLog) thread(prefix string) *railsThread {
	key := strings.Join(railsTags.FindAllString(prefix, -1), "")
	if l.threads[key] == nil {
		if len(l.order) == maxThreads {
			l.flushAll()
		}
		l.threads[key], l.order = &railsThread{}, append(l.order, key)
	}
	return l.threads[key]
}

func (l *railsLog) line(at draft.Place, line string) {
	if strings.Contains(line, "Started ") {
		if m := railsStart.FindStringSubmatchIndex(line); m != nil {
			t := l.thread(line[:m[0]])
			if t.running == 0 || len(t.open) == maxOverlapping {
				l.flush(t)
			}
			t.open = append(t.open, &draft.Request{Place: at, Method: strings.Clone(line[m[2]:m[3]]), URL: strings.Clone(line[m[4]:m[5]])})
		}
		return
	}
	// Most lines are SQL and templates, which this spares the pattern.
	if !strings.Contains(line, "Processing by") && !strings.Contains(line, "Completed ") && !strings.Contains(line, "Redirected to") &&
		!strings.Contains(line, "RoutingError") {
		return
	}
	if m := railsStep.FindStringSubmatch(line); m != nil {
		prefix, _, _ := strings.Cut(line, m[0])
		l.step(l.thread(prefix), m[1], m[2], m[3])
	}
}

func (l *railsLog) step(t *railsThread, step, status, rest string) {
	isAlone := len(t.open) == 1
	switch {
	case strings.HasPrefix(step, "Processing"):
		t.running++
	case strings.HasPrefix(step, "Redirected") && isAlone:
		t.open[0].Response.Location = strings.Clone(rest)
	case strings.HasPrefix(step, "Action") && isAlone:
		t.open[0].Response.Status = 404
	case status != "":
		// Where requests overlap, a status may be that of any. A redirect is a sign of harm, so all of them get it.
		for _, request := range t.open {
			if isAlone || status == "302" || status == "303" {
				request.Response.Status, _ = strconv.Atoi(status) // it is three digits
			}
		}
		t.running--
		if t.running <= 0 {
			l.flush(t)
		}
	}
}
