package subject

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
	"github.com/gaprof/gaprof/traces"
)

// request holds a value for each parameter that is sent.
type request struct {
	*model.Endpoint
	values map[string]string
}

type serveFunc func(*http.Request) (int, http.Header, []byte, traces.Measurement)

// visitor sends one sequence. It knows no more than the campaign tells.
type visitor struct {
	serve   serveFunc
	ids     map[string]string
	cookies map[string]*http.Cookie
}

func newVisitor(serve serveFunc) *visitor {
	return &visitor{serve, map[string]string{}, map[string]*http.Cookie{}}
}

func collection(e *model.Endpoint) string { return strings.Split(e.Path, "/")[1] }

func (v *visitor) canSend(e *model.Endpoint) bool {
	return !strings.Contains(e.Path, "{") || v.ids[collection(e)] != ""
}

func (v *visitor) send(r request) traces.Measurement {
	path := strings.Replace(r.Path, "{"+model.Slot(collection(r.Endpoint))+"}", v.ids[collection(r.Endpoint)], 1)
	var body []byte
	if r.Verb == http.MethodPost {
		body, _ = json.Marshal(r.values)
	} else {
		query := url.Values{}
		for name, value := range r.values {
			query.Set(name, value)
		}
		path += "?" + query.Encode()
	}
	req, _ := http.NewRequest(r.Verb, path, bytes.NewReader(body))
	for _, cookie := range v.cookies {
		req.AddCookie(cookie)
	}
	_, header, answer, m := v.serve(req)
	if cookie, err := http.ParseSetCookie(header.Get("Set-Cookie")); err == nil {
		v.cookies[cookie.Name] = cookie
	}
	var created struct{ ID json.Number }
	if r.Role == model.Create && json.Unmarshal(answer, &created) == nil {
		v.ids[collection(r.Endpoint)] = created.ID.String()
	}
	return m
}

// The shapes of texts and lists.
const (
	random = iota
	sorted
	equal
	runThenOther
	nested
	shapeCount
)

// value spells the value whose own fact is n.
func value(rng *rand.Rand, p model.Param, n, shape int) string {
	switch p.Type {
	case model.Number:
		return strconv.Itoa(n)
	case model.Choice:
		return p.Choices[n]
	}
	kinds := model.MaxItem + 1
	if p.Type == model.Text {
		kinds = len(p.Alphabet)
	}
	items := make([]int, n)
	for i := range items {
		// Where an alphabet has brackets, they are its last two letters.
		items[i] = [shapeCount]int{random: rng.IntN(kinds), sorted: rng.IntN(kinds), runThenOther: (i + 1) / n, nested: kinds - 2 + 2*i/n}[shape]
	}
	if shape == sorted {
		slices.Sort(items)
	}
	var out strings.Builder
	for _, item := range items {
		if p.Type == model.Text {
			out.WriteByte(p.Alphabet[item])
		} else {
			fmt.Fprint(&out, item, ",")
		}
	}
	return strings.TrimSuffix(out.String(), ",")
}

// uniformRequest sends even the optional parameters, which is the most that uniform inputs could trigger.
func uniformRequest(rng *rand.Rand, e *model.Endpoint) request {
	r := request{e, map[string]string{}}
	for _, p := range e.Params {
		r.values[p.Name] = value(rng, p, p.Low+rng.IntN(p.High-p.Low+1), random)
	}
	return r
}

// sendUniform sends count uniform requests, in sequences of 10 to 40.
func sendUniform(s *Subject, serve serveFunc, count int, observe func(request, traces.Measurement)) {
	rng := rand.New(rand.NewPCG(7, 7))
	for count > 0 {
		v := newVisitor(serve)
		for left := min(count, 10+rng.IntN(31)); left > 0; {
			if e := s.endpoints[rng.IntN(len(s.endpoints))]; v.canSend(e) {
				r := uniformRequest(rng, e)
				observe(r, v.send(r))
				left, count = left-1, count-1
			}
		}
	}
}

// peaks is the longest time seen in each method, with its callees.
type peaks map[string]time.Duration

func (p peaks) observe(_ request, m traces.Measurement) {
	for _, node := range m.Trace.Nodes {
		p[node.Method.Name] = max(p[node.Method.Name], node.Time)
	}
}

// missed returns the kinds of the causes that never took as long as least.
func (p peaks) missed(causes []Cause, least time.Duration) (kinds []string) {
	for _, c := range causes {
		if p[c.Method] < least {
			kinds = append(kinds, c.Kind)
		}
	}
	return kinds
}
