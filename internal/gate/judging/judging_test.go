package judging

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

var (
	defaults = DefaultLimits(mining.Threshold{Gap: 8 * time.Millisecond, Ratio: 2})

	quiet   = &result.Machine{IdleMS: 25, LowMS: 25, MedianMS: 25}
	hogged  = &result.Machine{IdleMS: 25, LowMS: 62, MedianMS: 62}
	jittery = &result.Machine{IdleMS: 25, LowMS: 60, MedianMS: 90}
	slower  = &result.Machine{IdleMS: 50, LowMS: 50, MedianMS: 50}
	faster  = &result.Machine{IdleMS: 12.5, LowMS: 12.5, MedianMS: 12.5}
)

// opaque is a cost in a black box. A nil machine is one of which nothing is known.
func opaque(ms float64, m *result.Machine) Cost {
	return Cost{N: 20, LowMS: ms, MedianMS: 1.02 * ms, Machine: m}
}

// working is a traced request that computes for so long, and waits for a processor as its machine makes it.
func working(ms float64, m *result.Machine) Cost {
	wall := ms * m.Load()
	return Cost{N: 20, LowMS: wall, MedianMS: wall, LatencyMS: wall + 0.2, Inside: true, Waits: true, NetMS: ms, CPUMS: ms, Work: 1000, Machine: m}
}

func sleeping(ms float64, m *result.Machine) Cost {
	c := working(0.3, m)
	c.LowMS, c.MedianMS, c.LatencyMS, c.NetMS, c.WaitMS = c.LowMS+ms, c.MedianMS+ms, c.LatencyMS+ms, c.NetMS+ms, ms
	return c
}

func with(c Cost, change func(*Cost)) Cost {
	change(&c)
	return c
}

// sharing sets how many times their best the cores read beside the samples.
func sharing(least, most float64) func(*Cost) {
	return func(c *Cost) { c.Sharing = result.Sharing{Least: 0.2 * least, Most: 0.2 * most} }
}

func work(n int64) func(*Cost)       { return func(c *Cost) { c.Work = n } }
func statements(n int64) func(*Cost) { return func(c *Cost) { c.Statements = n } }
func size(n int64) func(*Cost)       { return func(c *Cost) { c.Bytes = n } }
func cpu(ms float64) func(*Cost)     { return func(c *Cost) { c.CPUMS = ms } }
func median(ms float64) func(*Cost)  { return func(c *Cost) { c.MedianMS = ms } }

// A suite returns what goes wrong under some limits.
type suite func(Limits) []string

func verdicts(l Limits) (wrong []string) {
	finding := func(before Cost) Limit { return l.ForFinding(before, opaque(0.3, nil)) }
	part := func(before Cost) Limit { return l.ForFinding(before, opaque(0.9*before.LowMS, nil)) }
	calm, shared, either := sharing(1, 1), sharing(1.9, 1.9), sharing(1, 1.9)
	endpoint, request := l.ForEndpoint, func(Cost) Limit { return l.ForRequest() }
	for name, c := range map[string]struct {
		before, after Cost
		limit         func(Cost) Limit
		common        float64
		want          Verdict
	}{
		"unchanged":                               {working(50, quiet), working(52, quiet), finding, 1, Same},
		"faster":                                  {working(50, quiet), working(5, quiet), finding, 1, Same},
		"two fifths slower":                       {working(50, quiet), working(70, quiet), finding, 1, Near},
		"a tenth of a request, a fifth slower":    {working(50, quiet), working(60, quiet), part, 1, Near},
		"twice the uncounted work":                {working(50, quiet), working(100, quiet), finding, 1, Slower},
		"a hog":                                   {working(50, quiet), working(50, hogged), finding, 1, Same},
		"a hog, and twice the uncounted work":     {working(50, quiet), working(100, hogged), finding, 1, Slower},
		"a hog that shares the caches":            {working(50, quiet), working(80, hogged), finding, 1, Noisy},
		"pinned beside a hog, twice the work":     {working(50, hogged), working(100, quiet), finding, 1, Slower},
		"pinned on a shared core, twice the work": {with(working(95, quiet), shared), with(working(100, quiet), calm), finding, 1, Hidden},
		"the same in a black box":                 {with(opaque(95, quiet), shared), with(opaque(100, quiet), calm), finding, 1, Hidden},
		"the same with a hook's CPU time":         {with(with(opaque(95, quiet), cpu(94)), shared), with(with(opaque(100, quiet), cpu(99)), calm), finding, 1, Hidden},
		"pinned on a shared core, unchanged":      {with(working(95, quiet), shared), with(working(50, quiet), calm), finding, 1, Same},
		"a sleep, pinned on a shared core":        {with(sleeping(70, quiet), shared), with(sleeping(70, quiet), calm), finding, 1, Same},
		"a shared core, or twice the hashing":     {with(working(50, quiet), calm), with(working(95, quiet), shared), finding, 1, Noisy},
		"a shared core, and four times the work":  {with(working(50, quiet), calm), with(working(200, quiet), shared), finding, 1, Slower},
		"cores that are always shared":            {with(working(95, quiet), shared), with(working(190, quiet), shared), finding, 1, Slower},
		"one core of two is shared, both times":   {with(working(95, quiet), either), with(working(100, quiet), either), finding, 1, Hidden},
		"an older baseline, and a shared core":    {working(50, quiet), with(working(95, quiet), shared), finding, 1, Noisy},
		"all endpoints do twice the work":         {working(1, quiet), working(2, quiet), endpoint, 2, Slower},
		"pinned on nearly calm cores":             {with(working(50, quiet), sharing(1, 1.2)), with(working(68, quiet), calm), finding, 1, Near},
		"a slower runner":                         {working(50, quiet), working(100, slower), finding, 2, Same},
		"a slower runner, and a forwarded port":   {working(50, quiet), working(100, slower), finding, 1, Noisy},
		"twice the work on a faster runner":       {working(50, quiet), working(50, faster), finding, 0.5, Slower},
		"a sleep on a faster runner":              {sleeping(70, quiet), sleeping(70, faster), finding, 0.5, Same},
		"twice the sleep on a slower runner":      {sleeping(70, quiet), sleeping(140, slower), finding, 2, Slower},
		"a sleep that wakes up beside a hog":      {sleeping(1, quiet), sleeping(5, hogged), endpoint, 1, Noisy},
		"all endpoints do 2.6 times the work":     {working(1, quiet), working(2.6, quiet), endpoint, 2.6, Slower},
		"all of a black box, 2.7 times":           {opaque(10, quiet), opaque(27, quiet), endpoint, 2.7, Slower},
		"the same on an unknown machine":          {opaque(10, nil), opaque(27, nil), endpoint, 2.7, Shared},
		"a far larger rise than the common one":   {opaque(10, nil), opaque(100, nil), endpoint, 2.7, Slower},
		"a quick endpoint, five times":            {working(0.1, quiet), working(0.5, hogged), endpoint, 1, Slower},
		"a quick endpoint, half as long again":    {working(1, quiet), working(1.5, quiet), endpoint, 1, Near},
		"five times, of next to nothing":          {working(0.005, quiet), working(0.025, quiet), endpoint, 1, Same},
		"a sleeping processor":                    {opaque(0.1, quiet), opaque(0.3, quiet), endpoint, 1, Near},
		"one request, half as long again":         {opaque(50, quiet), opaque(75, quiet), request, 1, Near},
		"one request, under the gap":              {opaque(0.5, quiet), opaque(2, quiet), request, 1, Same},
		"a black box beside a hog":                {opaque(50, quiet), opaque(125, hogged), finding, 1, Noisy},
		"a black box, pinned beside a hog":        {opaque(125, hogged), opaque(125, quiet), finding, 1, Hidden},
		"a steady sleep, pinned on a busy one":    {opaque(60, jittery), opaque(60, quiet), finding, 1, Same},
		"unsteady work, pinned on a busy one":     {with(opaque(120, jittery), median(150)), opaque(100, quiet), finding, 1, Hidden},
		"a short request, pinned beside a hog":    {opaque(1, hogged), opaque(1, quiet), endpoint, 1, Same},
		"a machine that is hardly busy":           {opaque(1, quiet), opaque(5, &result.Machine{IdleMS: 25, LowMS: 25, MedianMS: 27}), endpoint, 1, Slower},
		"a hook's CPU time, beside a hog":         {with(opaque(50, quiet), cpu(48)), with(opaque(125, hogged), cpu(48)), finding, 1, Same},
		"a hook's CPU time doubles beside a hog":  {with(opaque(50, quiet), cpu(48)), with(opaque(200, hogged), cpu(96)), finding, 1, Slower},
		"a random delay, with less luck":          {with(opaque(1, quiet), median(20)), with(opaque(6, quiet), median(22)), endpoint, 1, Near},
		"a random delay, five times as long":      {with(opaque(1, quiet), median(20)), with(opaque(6, quiet), median(100)), endpoint, 1, Slower},
		"a baseline full of stalls":               {with(opaque(1, jittery), median(20)), opaque(6, quiet), endpoint, 1, Hidden},
		"a proxy in front":                        {working(5, quiet), with(working(5, quiet), func(c *Cost) { c.LatencyMS = 60 }), endpoint, 1, Outside},
		"twice the counts, a quarter longer":      {working(50, quiet), with(working(62, quiet), work(2000)), finding, 1, MoreWork},
		"more counts in the same time":            {working(50, quiet), with(working(51, quiet), work(5000)), finding, 1, Near},
		"a few more calls":                        {with(working(50, quiet), work(10)), with(working(62, quiet), work(30)), finding, 1, Near},
		"more statements":                         {working(50, quiet), with(working(62, quiet), statements(50)), finding, 1, MoreWork},
		"one more statement":                      {with(working(50, quiet), statements(1)), with(working(62, quiet), statements(2)), finding, 1, Near},
		"five times the rows":                     {with(opaque(10, quiet), size(8000)), with(opaque(50, quiet), size(40000)), request, 1, Same},
		"twice the rows in five times the time":   {with(opaque(10, quiet), size(8000)), with(opaque(50, quiet), size(16000)), request, 1, Slower},
		"one more field":                          {with(opaque(10, quiet), size(10)), with(opaque(50, quiet), size(60)), request, 1, Slower},
		"accepted as a latency, now traced":       {opaque(50, quiet), working(52, quiet), finding, 1, Same},
	} {
		if got := (Judge{l, c.common, 0.2}).Rule(c.before, c.after, c.limit(c.before)); got.Verdict != c.want {
			wrong = append(wrong, fmt.Sprintf("%s: got verdict %d, want %d; expected %.2f ms, limit %.2f", name, got.Verdict, c.want, got.ExpectedMS, got.LimitMS))
		}
	}
	return wrong
}

func fixes(l Limits) (wrong []string) {
	costs := func(m *result.Machine, times ...float64) (c Costs) {
		for i, side := range []*Cost{&c.Slow, &c.Twin, &c.Worst}[:len(times)] {
			*side = CostOf(result.Side{N: 20, MedianMS: 1.3 * times[i], SamplesMS: times[i : i+1]}, m)
		}
		return c
	}
	for name, c := range map[string]struct {
		then, now Costs
		want      Progress
	}{
		"unchanged":                          {costs(quiet, 60, 1), costs(quiet, 55, 1), StillSlow},
		"fixed":                              {costs(quiet, 60, 1), costs(quiet, 1.2, 1), Fixed},
		"fixed, on a busier machine":         {costs(quiet, 60, 1), costs(hogged, 4, 3), Fixed},
		"fixed, on a quieter machine":        {costs(jittery, 60, 4), costs(quiet, 1.2, 1), Fixed},
		"a sixth of the time":                {costs(quiet, 600, 1), costs(quiet, 100, 1), Improved},
		"within the threshold's ratio":       {costs(quiet, 900, 100), costs(quiet, 150, 100), Fixed},
		"just under the threshold now":       {costs(quiet, 10, 1), costs(quiet, 8, 1), StillSlow},
		"only the machine is quieter":        {costs(jittery, 24, 1), costs(quiet, 7, 1), StillSlow},
		"only the cores are calmer":          {costs(&result.Machine{IdleMS: 25, LowMS: 25, MedianMS: 25, Sharing: result.Sharing{Least: 1.9, Most: 1.9}}, 90, 1), costs(&result.Machine{IdleMS: 25, LowMS: 25, MedianMS: 25, Sharing: result.Sharing{Least: 1, Most: 1}}, 50, 1), StillSlow},
		"an unknown machine is quieter":      {costs(nil, 36, 12), costs(nil, 6, 2), StillSlow},
		"the twin has become slow":           {costs(quiet, 60, 1), costs(quiet, 60, 60), StillSlow},
		"no twin, improved":                  {costs(quiet, 600), costs(quiet, 100), Improved},
		"no twin, quick all along":           {costs(quiet, 0.4), costs(quiet, 0.35), StillSlow},
		"no twin, fixed":                     {costs(quiet, 600), costs(quiet, 2), Fixed},
		"only the worst request is faster":   {costs(quiet, 239, 5, 19500), costs(quiet, 230, 5, 340), Improved},
		"only the smallest request is fixed": {costs(quiet, 239, 5, 19500), costs(quiet, 6, 5, 19000), StillSlow},
		"the worst one is merely larger":     {costs(quiet, 239, 5, 19500), costs(quiet, 6, 5, 340), Fixed},
		"the worst one still takes seconds":  {costs(quiet, 239, 5, 19500), costs(quiet, 6, 5, 3000), Improved},
	} {
		if got := (Judge{Limits: l}).Progress(c.then, c.now); got != c.want {
			wrong = append(wrong, fmt.Sprintf("%s: got progress %d, want %d", name, got, c.want))
		}
	}
	return wrong
}

func responses(l Limits) (wrong []string) {
	ok := func(content traces.Content, bytes int64) Response {
		return Response{traces.Useful, 200, content, bytes}
	}
	rows := ok(traces.JSON, 2400)
	for name, c := range map[string]struct {
		then, now Response
		want      Mismatch
	}{
		"the same":                    {rows, rows, NoMismatch},
		"half of the rows":            {rows, ok(traces.JSON, 1200), NoMismatch},
		"a shorter small response":    {ok(traces.JSON, 90), ok(traces.JSON, 15), NoMismatch},
		"a time-out":                  {rows, Response{Outcome: traces.TimedOut}, NoMismatch},
		"an error":                    {rows, Response{traces.Failed, 500, traces.JSON, 20}, Failed},
		"a page of the same size":     {rows, ok(traces.HTML, 2400), OtherContent},
		"an empty list":               {ok(traces.JSON, 14), ok(traces.NoRows, 13), Emptied},
		"rows where there were none":  {ok(traces.NoRows, 13), rows, NoMismatch},
		"a maintenance page":          {ok(traces.HTML, 40000), ok(traces.HTML, 900), Shrunk},
		"an empty list, first format": {ok("", 2400), ok(traces.NoRows, 13), Emptied},
		"a fix that caps the size":    {l.AfterFix(ok(traces.JSON, 900000), ok(traces.JSON, 9000)), ok(traces.JSON, 40000), NoMismatch},
	} {
		if got := l.Match(c.then, c.now); got != c.want {
			wrong = append(wrong, fmt.Sprintf("%s: got mismatch %d, want %d", name, got, c.want))
		}
	}
	return wrong
}

func stalls(l Limits) (wrong []string) {
	for name, c := range map[string]struct {
		then, now Tally
		want      Rise
	}{
		"a third, where there were none": {Tally{0, 200}, Tally{33, 100}, ProvedRise},
		"a third, of a few":              {Tally{0, 10}, Tally{3, 9}, LikelyRise},
		"two in a hundred":               {Tally{0, 200}, Tally{2, 100}, NoRise},
		"a little more often":            {Tally{2000, 10000}, Tally{2600, 10000}, NoRise},
	} {
		if got := l.Rise(c.then, c.now); got != c.want {
			wrong = append(wrong, fmt.Sprintf("%s: got rise %d, want %d", name, got, c.want))
		}
	}
	for name, c := range map[string]struct {
		usual, ms float64
		machine   *result.Machine
		want      bool
	}{
		"thirty times as long":          {10, 310, hogged, true},
		"the same at tenfold load":      {10, 310, &result.Machine{IdleMS: 25, LowMS: 250, MedianMS: 250}, true},
		"half as long again":            {100, 150, quiet, false},
		"three slices behind a hog":     {0.3, 14, hogged, false},
		"as long on a quiet machine":    {0.3, 14, quiet, true},
		"as long on an unknown machine": {0.3, 14, nil, true},
	} {
		if got := c.ms >= l.StallFloor(c.usual, c.machine); got != c.want {
			wrong = append(wrong, fmt.Sprintf("%s: is a stall: %t", name, got))
		}
	}
	return wrong
}

func allWrong(l Limits) (wrong []string) {
	for _, s := range []suite{verdicts, fixes, responses, stalls} {
		wrong = append(wrong, s(l)...)
	}
	return wrong
}

func TestRules(t *testing.T) {
	for _, wrong := range allWrong(defaults) {
		t.Error(wrong)
	}
}

func TestEachLimitIsNeeded(t *testing.T) {
	for field := range reflect.TypeFor[Limits]().Fields() {
		limits := defaults
		reflect.ValueOf(&limits).Elem().FieldByIndex(field.Index).SetFloat(0)
		if allWrong(limits) == nil {
			t.Errorf("no case needs %s", field.Name)
		}
	}
}

func TestOnlyCPUTimeAndACalibrationTogetherAccountForARequest(t *testing.T) {
	isPast := func(before, after Cost) bool {
		return Judge{Limits: defaults}.Rule(before, after, defaults.ForRequest()).IsPast()
	}
	if isPast(sleeping(1, quiet), sleeping(12, hogged)) {
		t.Error("waking up beside a hog counts as slower")
	}
	if !isPast(working(50, quiet), working(100, hogged)) {
		t.Error("twice the CPU time is put down to a hog")
	}
	if !isPast(sleeping(1, quiet), sleeping(12, quiet)) || !isPast(sleeping(1, quiet), sleeping(60, hogged)) || !isPast(opaque(1, quiet), opaque(12, hogged)) {
		t.Error("a longer sleep, or a black box, is put down to the machine")
	}
}

func TestSummarise(t *testing.T) {
	const ms = time.Millisecond
	var readings []Reading
	for _, stall := range []time.Duration{90 * ms, 0, 4 * ms} {
		readings = append(readings, Read(traces.Measurement{Time: 41*ms + stall, Bytes: 7, Evidence: traces.Evidence{
			Trace:  &traces.Trace{Nodes: []traces.Node{{Parent: -1, Calls: 1, Time: 40*ms + stall}, {Calls: 2, Loops: 7, Time: 10*ms + stall, Wait: 10*ms + stall}, {Calls: 1, Time: 15 * ms, Wait: 14 * ms}}},
			SQL:    []traces.Statement{{Node: 2, Calls: 4, Time: 15 * ms}},
			Counts: traces.Counts{CPU: 6 * ms},
		}}))
	}
	want := Cost{N: 3, LowMS: 40, MedianMS: 44, Inside: true, LatencyMS: 41, NetMS: 30, NetMedianMS: 34, CPUMS: 6, Waits: true, WaitMS: 10, Work: 11, Statements: 4, Bytes: 7, Stalls: 1, StallMS: 120}
	if got := defaults.Summarise(readings, nil); got != want {
		t.Errorf("got %+v", got)
	}
	hooked := Read(traces.Measurement{Time: 9 * ms, Evidence: traces.Evidence{SQL: []traces.Statement{{Node: -1, Calls: 3}}, Counts: traces.Counts{CPU: 2 * ms, Allocations: 500}}})
	if got := defaults.Summarise([]Reading{hooked}, nil); got != (Cost{N: 1, LowMS: 9, MedianMS: 9, CPUMS: 2, Statements: 3, Allocations: 500}) {
		t.Errorf("without a call tree, got %+v", got)
	}
}
