package workload

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// A request that sends a Pattern carries it after the values of its parameters, as further integers: the index of
// its TextField, the shape that it stands in for, and the characters of its JSON. So a search can try thousands of
// patterns without adding to the workload, and whatever stores, copies or edits a request keeps its pattern.
// The text's length parameter says how long the pattern grows, and another shape turns it back into made-up text.
const (
	tailField = iota
	tailShape
	tailJSON
)

// TextField is a String of an endpoint, as a place for patterns.
type TextField struct {
	// Key and Name are those of its parameters.
	Key, Name string
	// Min and Max bound its length.
	Min, Max int

	endpoint *Endpoint
	index    int
	// length and shape are its parameters, and repetitive is the shape that a slow pattern stands in for.
	length, shape int
	repetitive    int64
	alphabet      string
	inHeader      bool
	examples      []string
}

// Texts returns the places of the endpoint that can take a pattern.
func (e *Endpoint) Texts() []*TextField { return slices.Clone(e.texts) }

// addText registers a String whose parameters have been made.
func (c *compiler) addText(v String, length, shape int, repetitive int64) {
	e := c.endpoint
	f := &TextField{
		Key: e.Parameters[length].Key, Name: e.Parameters[length].Name, Min: int(v.Min), Max: int(v.Max),
		endpoint: e, index: len(e.texts), length: length, shape: shape, repetitive: repetitive, alphabet: v.Alphabet, inHeader: c.inHeader,
	}
	e.texts = append(e.texts, f)
}

// offerExamples gives the constants of a choice, whose parameter is p, to the Strings among its values.
func (c *compiler) offerExamples(v Choice, p int) {
	for _, f := range c.endpoint.texts {
		if own := c.endpoint.Parameters[f.length]; own.Parent == p && own.Name == c.endpoint.Parameters[p].Name {
			f.examples = append(f.examples, constantsOf(v)...)
		}
	}
}

// constantsOf returns the texts that a value offers whatever the environment. A Secret or a Private is never among them.
func constantsOf(v Value) (texts []string) {
	switch v := v.(type) {
	case Const:
		return []string{text(v.Value)}
	case Named:
		return constantsOf(v.Value)
	case Learnt:
		for _, constant := range v {
			texts = append(texts, text(constant.Value))
		}
	case Choice:
		for _, option := range v {
			texts = append(texts, constantsOf(option)...)
		}
	case Text:
		if parts, ok := Choice(v).learnt(); ok {
			return []string{strings.Join(constantsOf(parts), "")}
		}
	}
	return texts
}

// Examples returns the values that the campaign lists beside the made-up text, and then those that the run has learnt.
func (f *TextField) Examples() []string {
	examples := slices.Clone(f.examples)
	if pool := f.endpoint.Parameters[f.shape].pool; pool != nil {
		for _, value := range pool.values {
			examples = append(examples, text(value))
		}
	}
	return examples
}

// Allows reports whether all the characters of a pattern are in the field's alphabet, and can be sent in its part of a message.
func (f *TextField) Allows(p Pattern) bool {
	all := p.Prefix + p.A + p.Middle + p.B + p.Suffix
	isLeftOut := func(char rune) bool { return f.alphabet != "" && !strings.ContainsRune(f.alphabet, char) }
	isRefused := func(char rune) bool { return isLeftOut(char) || (f.inHeader && unicode.IsControl(char)) }
	return utf8.ValidString(all) && !strings.ContainsFunc(strings.ReplaceAll(all, Counter, "0123456789"), isRefused)
}

// With returns a request that sends a pattern with n repeats in the field, or with as many as Max allows.
func (f *TextField) With(r Request, p Pattern, n int) Request { return f.with(r, p, n, f.repetitive) }

// WithOrdinary is With for the twin of a slow pattern. The two requests differ in the field's shape, as other twins do.
func (f *TextField) WithOrdinary(r Request, p Pattern, n int) Request { return f.with(r, p, n, 0) }

func (f *TextField) with(r Request, p Pattern, n int, shape int64) Request {
	parameters := f.endpoint.Parameters
	values := slices.Clone(r.Values[:len(parameters)])
	values[f.length], values[f.shape] = int64(min(max(p.Length(n), f.Min), f.Max)), shape
	for at := parameters[f.length]; at.Parent >= 0; at = parameters[at.Parent] {
		values[at.Parent] = at.When
	}
	return Request{Endpoint: r.Endpoint, Values: f.attach(values, shape, p.encode())}
}

// Shortened returns a request whose text in the field is no longer than some length, if the field allows that.
func (f *TextField) Shortened(r Request, length int) Request {
	return r.With(f.length, min(r.Values[f.length], int64(max(length, f.Min))))
}

func (p Pattern) encode() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(p) // strings and a bool always have an encoding
	return strings.TrimSpace(out.String())
}

func (f *TextField) attach(values []int64, shape int64, encoded string) []int64 {
	values = append(values[:len(f.endpoint.Parameters)], int64(f.index), shape)
	for _, char := range encoded {
		values = append(values, int64(char))
	}
	return values
}

// Sent is the pattern that a request sends.
type Sent struct {
	Pattern
	Field   *TextField
	Repeats int
}

func (s Sent) String() string { return s.Describe(s.Repeats) }

// Pattern returns the one that a request with these values sends, if it sends one.
func (e *Endpoint) Pattern(values []int64) (Sent, bool) {
	s, ok := e.carried(values)
	if !ok || values[s.Field.shape] != values[len(e.Parameters)+tailShape] || !e.Active(values, s.Field.length) {
		return Sent{}, false
	}
	s.Repeats = s.Pattern.Repeats(int(values[s.Field.length]))
	return s, true
}

// carried reads the integers that follow the parameters' values. It fails if they are no pattern that the endpoint allows.
func (e *Endpoint) carried(values []int64) (s Sent, ok bool) {
	s.Field = e.carrier(values)
	if s.Field == nil {
		return s, false
	}
	var encoded []byte
	for _, char := range values[len(e.Parameters)+tailJSON:] {
		encoded = utf8.AppendRune(encoded, rune(char))
	}
	return s, json.Unmarshal(encoded, &s.Pattern) == nil && s.Field.Allows(s.Pattern)
}

// carrier returns the field that those integers name, or nil.
func (e *Endpoint) carrier(values []int64) *TextField {
	tail := values[min(len(values), len(e.Parameters)):]
	if len(tail) <= tailJSON || tail[tailField] < 0 || tail[tailField] >= int64(len(e.texts)) {
		return nil
	}
	return e.texts[tail[tailField]]
}

// fits reports whether values has one for each parameter, and after those at most a pattern.
func (e *Endpoint) fits(values []int64) bool {
	_, hasPattern := e.carried(values)
	return hasPattern || len(values) == len(e.Parameters)
}

// patternAt returns the pattern that stands in for the shape that is parameter i.
func (e *Endpoint) patternAt(values []int64, i int) (Sent, bool) {
	// This is asked of every parameter, so the pattern is read only for its own.
	if f := e.carrier(values); f == nil || f.shape != i {
		return Sent{}, false
	}
	return e.Pattern(values)
}

// Format writes the value of parameter i in a request for people. Unlike the parameter's own Format, it knows a pattern.
func (e *Endpoint) Format(values []int64, i int) string {
	if s, ok := e.patternAt(values, i); ok {
		return s.String()
	}
	return e.Parameters[i].Format(values[i])
}

// spellOption writes the value of a listed parameter, followed by the pattern that stands in for it.
func (e *Endpoint) spellOption(values []int64, i int) string {
	spelt := e.Parameters[i].Format(values[i])
	if s, ok := e.patternAt(values, i); ok {
		return spelt + s.encode()
	}
	return spelt
}

// parsePattern reads what spellOption wrote for a pattern, and returns the values with it.
func (e *Endpoint) parsePattern(values []int64, i int, spelt string) ([]int64, bool) {
	name, encoded, hasPattern := strings.Cut(spelt, ">{")
	at := slices.IndexFunc(e.texts, func(f *TextField) bool { return f.shape == i })
	if !hasPattern || at < 0 {
		return nil, false
	}
	shape, ok := e.Parameters[i].parse(name + ">")
	values = e.texts[at].attach(slices.Clone(values), shape, "{"+encoded)
	values[i] = shape
	return values, ok && e.fits(values)
}

// serial numbers the requests of all visits. It starts anywhere, so that two commands are unlikely to send the same texts.
var serial = func() (n *atomic.Uint64) {
	n = new(atomic.Uint64)
	n.Store(uint64(rand.Uint32()))
	return n
}()

const (
	// A pattern that varies leaves out up to one in varyShare of its repeats, which changes a quadratic time by a sixteenth.
	varyShare = 32
	// leastVariants is more than the sendings of one proof. With fewer, the text gets an ending of saltLength instead.
	leastVariants = 32
	saltLength    = 3
	// maxInline bytes of repeats are written out in a script. Longer runs are left to the shell.
	maxInline = 80
)

// RunVariable stands in a script for the repeats of a pattern's unit, with a number behind it.
const RunVariable = "TEXT_"

// pattern writes the text of a pattern.
func (r *renderer) pattern(s Sent) string {
	// A script is the same every time, since a baseline knows a request by it.
	if s.Varies && r.mode != script {
		s = s.variant(r.visit.serial + uint64(r.step))
	}
	var out strings.Builder
	characters := 0
	for i, run := range s.runs(s.Repeats) {
		written := run.String()
		characters += utf8.RuneCountInString(written)
		if r.mode == script && run.Repeats > 1 && len(written) > maxInline {
			name := RunVariable + strconv.Itoa(1+i/2)
			r.visit.steps[r.step].runs[name] = run
			written = r.mark(name, probe(Run{run.Unit, 1}.String()))
		}
		out.WriteString(written)
	}
	return out.String() + strings.Repeat(string(s.Field.letters()[0]), max(0, s.Field.Min-characters))
}

// variant returns one of many texts that cost about the same.
func (s Sent) variant(number uint64) Sent {
	if variants := s.Repeats / varyShare; variants >= leastVariants {
		s.Repeats -= int(number % uint64(variants))
		return s
	}
	letters := s.Field.letters()
	for range saltLength {
		s.Suffix += string(letters[number%uint64(len(letters))])
		number /= uint64(len(letters))
	}
	s.Repeats = min(s.Repeats, s.Pattern.Repeats(s.Field.Max))
	return s
}

// Alphabet returns the characters that the field is limited to, or "" if it takes any.
func (f *TextField) Alphabet() string { return f.alphabet }

// letters returns characters with which a text can be filled up.
func (f *TextField) letters() []rune {
	if f.alphabet != "" {
		return []rune(f.alphabet)
	}
	return []rune("abcdefghijklmnopqrstuvwxyz")
}
