package text

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxLength is the longest text that is sent. A parser that is quick on that much is not quadratic enough to matter.
	maxLength = 64 << 10
	// The candidates come from maxExamples examples, each cut to maxExample bytes. More would bring few new shapes.
	maxExamples, maxExample = 3, 400
	// A field is finished after maxCandidates, or maxShortCandidates if it is too short for a quadratic cost to show.
	maxCandidates, maxShortCandidates, shortField = 1500, 200, 500
	// maxRefused candidates are tried where the app has refused everything. A parser that is slow to refuse mostly is for the first few.
	maxRefused = 10
	// maxFindings of one field are enough to show that its parser needs a limit.
	maxFindings = 3
	// recentProbes are kept to tell a route's usual time, which drifts as a JIT warms or data piles up.
	recentProbes = 15
	// words is ordinary text, and the example of a field that has none.
	words = "some plain words "
)

// field is the search of one text of one endpoint.
type field struct {
	*workload.TextField
	endpoint int
	rng      *rand.Rand
	// runner and prover are those of the current turn.
	runner *experiment.Runner
	prover *confirm.Prover

	// context is the sequence whose last request gets the texts. It is nil until the field is opened.
	context  workload.Sequence
	examples []string
	families []family
	turn     int
	// tried has the candidates so far, each with its words and numbers reduced to their kind.
	tried map[workload.Pattern]bool
	// probes has the latest costs of short texts, by status: a refusal is often quicker than a success.
	probes map[int]experiment.Times
	// screened is the population from which new patterns are bred.
	screened []individual
	// reached has the traced functions that any of them has called.
	reached map[string]bool
	// causes are the patterns that turned out slow. Those that are like one are not tried.
	causes []cause
	// isNumberSlow says that a large number has been slow, so that a run of digits could take all the app's memory.
	isNumberSlow bool
	// safeLength is the longest text that the rest of the search may send, once a pattern has been seen to run away. It is zero until then.
	safeLength int

	findings   int
	spent      budget
	isFinished bool
	// isServed says that some request has not been refused. Without that, the field is soon finished, and may be opened once more.
	isServed, wasReopened bool
}

// open finds a request in which the app reads the field. It finishes the field if there is none.
func (f *field) open(useful func(endpoint int) workload.Sequence) {
	f.tried, f.probes, f.reached = map[workload.Pattern]bool{}, map[int]experiment.Times{}, map[string]bool{}
	f.examples = f.chooseExamples()
	example := workload.Pattern{Prefix: f.examples[0]}
	var best workload.Sequence
	for _, f.context = range f.contexts(useful) {
		s := f.runner.Send(f.arm(example, 0))
		// A parser that refuses the example has still read it.
		isRead := s.Outcome == traces.Empty || s.Status == http.StatusBadRequest || s.Status == http.StatusUnprocessableEntity
		if s.Outcome == traces.Useful {
			best = f.context
			break
		}
		if isRead && best == nil {
			best = f.context
		}
	}
	f.context, f.isFinished = best, best == nil
	if f.isFinished {
		return
	}
	for range 2 {
		f.noteProbe(f.send(example, 0))
	}
	f.recall()
	f.families = f.newFamilies()
}

// contexts returns sequences that end in a request to the field's endpoint, the likeliest to be accepted first.
func (f *field) contexts(useful func(endpoint int) workload.Sequence) (all []workload.Sequence) {
	w := f.prover.Workload
	supply := func(consumer int, name string) (workload.Request, bool) {
		i := slices.IndexFunc(w, func(e *workload.Endpoint) bool { return e != w[consumer] && e.Supplies(w[consumer], name) })
		return w.Plain(max(0, i))[0], i >= 0
	}
	for _, r := range w.Plain(f.endpoint) {
		if seq := w.Repair(workload.Sequence{r}, supply); len(seq) > 0 {
			all = append(all, seq)
		}
	}
	if useful != nil && useful(f.endpoint) != nil {
		all = slices.Insert(all, min(1, len(all)), useful(f.endpoint))
	}
	return all
}

// chooseExamples returns those with the most kinds of punctuation, since they show most of the field's syntax.
func (f *field) chooseExamples() (examples []string) {
	for _, example := range f.Examples() {
		example = strings.NewReplacer(workload.Counter, "", workload.Letter, "").Replace(clip(example, min(maxExample, f.Max)))
		isNew := !slices.ContainsFunc(examples, func(other string) bool { return shape(other) == shape(example) })
		if example != "" && isNew && f.Allows(workload.Pattern{Prefix: example}) {
			examples = append(examples, example)
		}
	}
	slices.SortStableFunc(examples, func(a, b string) int { return cmp.Compare(len(marks(b)), len(marks(a))) })
	if examples == nil {
		return []string{strings.TrimSpace(clip(f.ordinary(), f.Max))}
	}
	return examples[:min(len(examples), maxExamples)]
}

// ordinary returns plain words, or what the field's alphabet has in their place.
func (f *field) ordinary() string {
	if f.Allows(workload.Pattern{A: words}) {
		return words
	}
	if letters := strings.Join(strings.FieldsFunc(f.Alphabet(), isMark), ""); letters != "" {
		return letters
	}
	return f.Alphabet()
}

// adapt writes a candidate in the field's alphabet, if it has one. Its first letter stands in for other letters, and its last character for the spoiler.
func (f *field) adapt(c candidate) candidate {
	alphabet := []rune(f.Alphabet())
	if len(alphabet) == 0 {
		return c
	}
	replace := func(char rune) rune {
		switch {
		case f.Allows(workload.Pattern{A: string(char)}):
			return char
		case string(char) == spoiler:
			return alphabet[len(alphabet)-1]
		case !isMark(char):
			return []rune(f.ordinary())[0]
		}
		return -1
	}
	for _, part := range []*string{&c.Prefix, &c.A, &c.Middle, &c.B, &c.Suffix} {
		*part = strings.Map(replace, *part)
	}
	return c
}

// recall takes in the findings that a resumed run has from before.
func (f *field) recall() {
	for _, finding := range f.prover.Findings {
		if seq := finding.Recipe.Slow; len(seq) > 0 && seq.Last().Endpoint == f.endpoint {
			if sent, ok := f.prover.Workload[f.endpoint].Pattern(seq.Last().Values); ok && sent.Field == f.TextField {
				f.noteCause(sent.Pattern, sent.Repeats < steepBelow)
				f.noteRunaway(finding.Text)
			}
		}
	}
}

// noteRunaway keeps made-up text well short of a slow one that would hang the app at the field's full length. t may be nil.
func (f *field) noteRunaway(t *result.Text) {
	const hangsFromMS, margin = 10_000, 4
	if t != nil && t.Projection != nil && t.Projection.MS >= hangsFromMS {
		f.safeLength = min(cmp.Or(f.safeLength, t.Length), max(1, t.Length/margin))
	}
}

// step examines the next candidate. The families take turns, so that none starves the others.
func (f *field) step() {
	limit := maxCandidates
	if f.Max < shortField {
		limit = maxShortCandidates
	}
	if !f.isServed {
		limit = maxRefused
	}
	for len(f.families) > 0 && len(f.tried) < limit && f.findings < maxFindings {
		f.turn %= len(f.families)
		c, ok := f.families[f.turn]()
		if !ok {
			f.families = slices.Delete(f.families, f.turn, f.turn+1)
			continue
		}
		c = f.adapt(c)
		if c.isPass {
			f.turn++
		} else if f.admits(c) {
			f.tried[c.outline()] = true
			f.examine(c)
			// All numbers are tried before any run of digits is.
			if !c.isNumber {
				f.turn++
			}
			return
		}
	}
	f.isFinished = true
}

// admits reports whether a candidate is new, and may be sent.
func (f *field) admits(c candidate) bool {
	const leastRepeats = 5
	return c.A != "" && !f.tried[c.outline()] && !f.isKnown(c.Pattern) && f.mostRepeats(c.Pattern) >= leastRepeats && f.maySend(c)
}

var host = regexp.MustCompile(`//[^/\s"'<>()?#]*[\pL\d]\.[\pL\d][^/\s"'<>()?#]*`)

// maySend keeps to the field's alphabet, and makes up no host, which an app that follows links would then call.
func (f *field) maySend(c candidate) bool {
	for _, found := range host.FindAllString(c.Text(2), -1) {
		if !slices.ContainsFunc(f.examples, func(example string) bool { return slices.Contains(host.FindAllString(example, -1), found) }) {
			return false
		}
	}
	return f.Allows(c.Pattern) && (c.isNumber || !f.isNumberSlow || !isDigits(c.A) && !isDigits(c.B))
}

func (f *field) mostRepeats(p workload.Pattern) int { return p.Repeats(min(f.Max, maxLength)) }

func (f *field) arm(p workload.Pattern, n int) experiment.Arm {
	return experiment.Arm{Sequence: f.context.WithLast(f.With(f.context.Last(), p, n))}
}

// reading is one sending of a pattern.
type reading struct {
	experiment.Sample
	repeats, length int
	// cost is the request's time, without any spent in line for a processor. extra is that less the route's usual cost.
	cost, extra time.Duration
	// work counts the calls and loops of all that is traced.
	work float64
}

// send measures a pattern with all the evidence that the lab has.
func (f *field) send(p workload.Pattern, n int) reading { return f.read(f.arm(p, n), p, n) }

// sendUntraced measures the time that users would get. Tracing a parser can slow it fiftyfold.
func (f *field) sendUntraced(p workload.Pattern, n int) reading {
	arm := f.arm(p, n)
	arm.Lab = f.prover.Untraced
	return f.read(arm, p, n)
}

func (f *field) read(arm experiment.Arm, p workload.Pattern, n int) reading {
	s := f.runner.Send(arm)
	r := reading{Sample: s, repeats: n, length: p.Length(n), cost: experiment.Unqueued.Of(s)}
	f.isServed = f.isServed || s.Outcome == traces.Useful || s.Outcome == traces.Empty
	if s.Outcome == traces.TimedOut {
		r.cost = s.Time
	}
	r.extra = max(0, r.cost-f.usual(s.Status).Median())
	if s.Trace != nil {
		r.work = s.Work(s.Trace.Nodes[0].Method)
	}
	return r
}

func (f *field) noteProbe(r reading) {
	recent := f.probes[r.Status]
	f.probes[r.Status] = append(recent[max(0, len(recent)-recentProbes+1):], r.cost)
}

// usual returns the recent costs of short texts that got a status. For a new status, it returns those of the commonest.
func (f *field) usual(status int) (times experiment.Times) {
	if own := f.probes[status]; len(own) > 1 {
		return own
	}
	for _, other := range f.probes {
		if len(other) > len(times) {
			times = other
		}
	}
	return times
}

// noise is the extra time that chance often gives a request with this status: a few times the spread of the usual costs.
func (f *field) noise(status int) time.Duration {
	const spreads = 3
	usual := f.usual(status)
	return max(usual.Median()/10, spreads*(usual.Median()-usual.Quantile(0.2)))
}
