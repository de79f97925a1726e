package workload

import (
	"cmp"
	"reflect"
	"testing"
)

func compiled(t testing.TB, definitions ...Definition) (w Workload) {
	t.Helper()
	for _, d := range definitions {
		d.Method = cmp.Or(d.Method, "GET")
		d.Write = d.Method != "GET" && !d.GraphQL
		if d.Path == nil {
			d.Path = path("/")
		}
		e, err := Compile(d)
		if err != nil {
			t.Fatal(err)
		}
		w = append(w, e)
	}
	return w
}

// path takes strings for constants.
func path(parts ...any) (p Text) {
	for _, part := range parts {
		if s, ok := part.(string); ok {
			part = Const{s}
		}
		p = append(p, part.(Value))
	}
	return p
}

func extractor(t testing.TB, rule Rule) *Extractor {
	t.Helper()
	x, err := NewExtractor(rule)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// saves takes pairs of a name and a JSONPath.
func saves(t testing.TB, pairs ...string) (all []Save) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, Save{Name: pairs[i], From: extractor(t, Rule{JSONPath: pairs[i+1]})})
	}
	return all
}

// request gives the first parameters these values, and the rest their least.
func request(w Workload, endpoint int, values ...int64) Request {
	r := Request{endpoint, w[endpoint].Least()}
	copy(r.Values, values)
	return r
}

// walk sends a sequence, whose steps get these bodies as responses. A skipped step has no URL.
func walk(w Workload, seq Sequence, responses ...string) (*Visit, []Message) {
	visit, messages := w.Visit(seq, map[string]any{"token": "login-token"}), make([]Message, len(seq))
	for i := range seq {
		if m, ok := visit.Message(i); ok {
			messages[i] = m
			if i < len(responses) {
				visit.Response(i, Response{Status: 200, Body: []byte(responses[i])})
			}
		}
	}
	return visit, messages
}

func message(t testing.TB, d Definition, values ...int64) Message {
	t.Helper()
	w := compiled(t, d)
	_, messages := walk(w, Sequence{request(w, 0, values...)})
	return messages[0]
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
