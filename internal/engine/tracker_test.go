package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const trackerCampaign = `
target: ${TARGET}
traces: {agent: '${AGENT}'}
timeout: 30s
requests:
  - get: /issues
    query:
      per_page: [25, 50, 100]
      column: [subject, status, description, relations]
      group_by: [none, status, custom]
      sort: [id, priority, updated]
  - {get: /roadmap, query: {completed: [0, 1]}}
  - {get: /wiki, query: {page: [start, faq, long, howto]}}
  - {get: /search, query: {titles_only: [1, 0], scope: [all, mine]}}
  - {get: /news, query: {page: 1..5}}
  - {get: /help, query: {format: [plain, marked, raw]}}
`

// tracker is a simulated issue tracker as `gaprof exec` shows it: slow pages on a busy machine, each
// with its statements and their callers but no tree. Most of an N+1's time is spent in the app.
type tracker struct {
	rng     *rand.Rand
	methods map[string]*traces.Method
	// samples are those of the requests since they were last taken.
	samples traces.Stacks
}

func newTracker(seed uint64) *tracker {
	return &tracker{rng: rand.New(rand.NewPCG(seed, 1)), methods: map[string]*traces.Method{}}
}

func (*tracker) Reset() {}

// frames reads a stack such as "index:3 Orm.load:1", outermost first. Names in upper case are a library's.
func (t *tracker) frames(stack string) (frames []traces.Frame) {
	for frame := range strings.FieldsSeq(stack) {
		name, line, _ := strings.Cut(frame, ":")
		if t.methods[name] == nil {
			t.methods[name] = &traces.Method{Name: name, File: name + ".rb", Line: 1}
			if library, _, ok := strings.Cut(name, "."); ok {
				t.methods[name].Library, t.methods[name].Package = true, library
			}
		}
		number, _ := strconv.Atoi(line)
		frames = append(frames, traces.Frame{Method: t.methods[name], Line: number})
	}
	return frames
}

// trackerPage is one request while it is served.
type trackerPage struct {
	*tracker
	traces.Measurement
	// load is how much the machine stretches it.
	load float64
}

func (p *trackerPage) stretch(ms float64) time.Duration {
	return time.Duration(ms * p.load * math.Exp(p.rng.NormFloat64()/10) * float64(time.Millisecond))
}

func (p *trackerPage) work(ms float64, stack string) {
	d := p.stretch(ms)
	p.Time, p.Counts.CPU, p.Counts.Allocations = p.Time+d, p.Counts.CPU+time.Duration(float64(d)/p.load), p.Counts.Allocations+int64(1000*ms)
	p.samples.AddFrames(p.frames(stack), d, false)
}

// query runs a statement so many times, each taking sqlMS in the database and appMS in the ORM.
func (p *trackerPage) query(calls int, sqlMS, appMS float64, text, stack string) {
	s := traces.Statement{Text: "SELECT * FROM " + text, Node: -1, Calls: int64(calls), Rows: int64(calls), Time: p.stretch(float64(calls) * sqlMS)}
	if p.rng.IntN(100) == 0 { // the garbage collector, or another process
		s.Time += p.stretch(40)
	}
	for _, frame := range p.frames(stack) {
		s.Callers = append([]traces.Frame{frame}, s.Callers...)
	}
	p.Time, p.SQL = p.Time+s.Time, append(p.SQL, s)
	p.samples.AddFrames(p.frames(stack+" Pg.exec"), s.Time, true)
	p.work(float64(calls)*appMS, stack+" Orm.load")
}

func (t *tracker) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	p, q := &trackerPage{tracker: t, load: 1 + math.Abs(t.rng.NormFloat64())/3}, r.URL.Query()
	handler := r.URL.Path[1:]
	for i := range 20 {
		p.query(1, 0.6, 1, fmt.Sprint("settings", i), fmt.Sprintf("%s:1 layout:%d", handler, i+1))
	}
	p.work(100, handler+":1 layout:30 Erb.render")
	p.Bytes = 15_000
	switch handler {
	case "issues":
		rows, _ := strconv.Atoi(q.Get("per_page"))
		p.issues(max(rows, 25), q.Get("column"), q.Get("group_by"), q.Get("sort"))
	case "roadmap":
		versions := map[bool]int{false: 4, true: 40}[q.Get("completed") == "1"]
		p.Bytes += int64(1000 * versions)
		for i, line := range []int{66, 81, 103} {
			p.query(versions, 2, 8, fmt.Sprint("issues WHERE version = ? AND a", i), fmt.Sprintf("roadmap:5 overview:17 version:%d", line))
		}
	case "wiki":
		links := map[bool]int{false: 2, true: 150}[q.Get("page") == "long"]
		p.Bytes += int64(900 * links)
		p.query(links, 0.5, 6, "issues WHERE id = ?", "wiki:4 markup:20 links:1134")
		p.work(12*float64(links), "wiki:4 markup:18 Textile.html")
	case "search":
		if q.Get("titles_only") == "1" {
			p.query(1, 30, 1, "issues WHERE subject LIKE ?", "search:9 searchable:172")
		} else {
			p.query(1, 2000, 1, "issues WHERE body LIKE ?", "search:9 searchable:172")
		}
	case "news":
		p.query(25, 0.4, 2, "users WHERE id = ?", "news:3 byline:8")
	case "help":
		if q.Get("format") == "marked" {
			p.work(700, "help:2 highlight:44 Rouge.lex Rouge.scan")
		}
	}
	p.Status = http.StatusOK
	return p.Status, http.Header{}, []byte("fine"), p.Measurement
}

func (p *trackerPage) issues(rows int, column, groupBy, sort string) {
	p.Bytes += int64(650 * rows)
	p.query(1, map[bool]float64{false: 3, true: 126}[sort == "updated"], 20, "issues ORDER BY "+cmp.Or(sort, "id"), "issues:4 list:403")
	p.work(1.5*float64(rows), "issues:9 rows:2 Erb.render")
	switch column {
	case "description":
		p.query(rows, 0.4, 8, "attachments WHERE issue = ?", "issues:9 rows:5 markup:15 attachments:940")
		p.work(10*float64(rows), "issues:9 rows:5 markup:18 Textile.html")
	case "relations":
		p.query(rows/2, 0.5, 20, "issues WHERE id = ?", "issues:9 rows:5 relation:139")
	}
	if groupBy == "custom" {
		p.query(rows, 1, 6, "custom_values WHERE issue = ?", "issues:9 rows:3 group:154")
		p.query(rows, 0.3, 6, "users WHERE id = ?", "issues:9 rows:3 group:155 format:764")
	}
}

// sampledTracker is a lab on a tracker that also has a sampler.
type sampledTracker struct {
	*simlab.Lab
	app *tracker
}

func (sampledTracker) About() source.About {
	return source.About{Source: result.Source{SQL: true, Sampled: true}, Window: time.Second}
}

func (l sampledTracker) Profile(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error) {
	if _, err := l.Repeat(ctx, seq[:from]); err != nil {
		return nil, err
	}
	l.app.samples = traces.Stacks{}
	_, err := l.Repeat(ctx, seq[from:])
	profile := l.app.samples.Trace()
	for i := range profile.Nodes {
		profile.Nodes[i].Time /= time.Duration(len(seq) - from)
		profile.Nodes[i].Wait /= time.Duration(len(seq) - from)
	}
	return profile, err
}
