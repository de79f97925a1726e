package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// readParams adds the facts of a request's parameters, or says which of them is wrong.
func (f Facts) readParams(e *Endpoint, r *http.Request, body []byte) error {
	values := r.URL.Query()
	if e.Verb == http.MethodPost {
		var fields map[string]any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&fields); err != nil {
			return fmt.Errorf("the body is no JSON object: %w", err)
		}
		values = url.Values{}
		for name, value := range fields {
			values.Set(name, fmt.Sprint(value))
		}
	}
	for _, p := range e.Params {
		if p.Optional && !values.Has(p.Name) {
			continue
		}
		own, err := f.readParam(p, values.Get(p.Name))
		if err != nil || !values.Has(p.Name) || own < p.Low || own > p.High {
			return fmt.Errorf("%s is missing or out of range", p.Name)
		}
		f[p.Name] = own
	}
	return nil
}

// readParam adds the facts of a parameter's shape, and returns its own.
func (f Facts) readParam(p Param, text string) (int, error) {
	switch p.Type {
	case Choice:
		return slices.Index(p.Choices, text), nil
	case Text:
		f[p.Name+Nesting], f[p.Name+Run] = textShape(text)
		return len(text), nil
	case List:
		var items []int
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			item, err := strconv.Atoi(field)
			if err != nil {
				return 0, err
			}
			items = append(items, item)
		}
		f[p.Name+Ascent], f[p.Name+Repeats] = listShape(items)
		return len(items), nil
	default:
		return strconv.Atoi(text)
	}
}

func textShape(text string) (nesting, run int) {
	depth, start := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			// Only a bracket that closes counts, so that a run of opening ones is not nested.
			nesting, depth = max(nesting, depth), max(0, depth-1)
		}
		if text[i] != text[start] {
			run, start = max(run, i-start), i
		}
	}
	return nesting, run
}

func listShape(items []int) (ascent, repeats int) {
	seen, start := map[int]int{}, 0
	for i, item := range items {
		if i > 0 && item < items[i-1] {
			start = i
		}
		seen[item]++
		ascent, repeats = max(ascent, i-start+1), max(repeats, seen[item])
	}
	return ascent, repeats
}
