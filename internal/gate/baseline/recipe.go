package baseline

import (
	"fmt"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// Recipe is a sequence by names instead of positions, so that it means the same in an edited campaign.
type Recipe []Step

// Step is one request of a recipe.
type Step struct {
	Endpoint string `json:"endpoint"`
	// Values has the parameters that have an effect, as a query.
	Values string `json:"values,omitempty"`
	// Message is a hash of the method, URL and body that the values make.
	Message string `json:"message"`
}

// Write returns the recipe of a sequence.
func Write(w workload.Workload, seq workload.Sequence) Recipe {
	recipe := make(Recipe, len(seq))
	for i, r := range seq {
		e := w[r.Endpoint]
		recipe[i] = Step{Endpoint: e.Name, Values: e.Spell(r.Values), Message: fingerprint(e, r.Values)}
	}
	return recipe
}

// Reader reads recipes in one workload.
type Reader struct {
	workload workload.Workload
	places   map[string]int
}

// NewReader returns the reader for a workload.
func NewReader(w workload.Workload) Reader {
	r := Reader{w, make(map[string]int, len(w))}
	for i, e := range w {
		r.places[e.Name] = i
	}
	return r
}

// Has reports whether the workload has all the endpoints of a recipe.
func (r Reader) Has(recipe Recipe) bool {
	return !slices.ContainsFunc(recipe, func(s Step) bool {
		_, ok := r.places[s.Endpoint]
		return !ok
	})
}

// Read returns the sequence that sends the same requests in the workload, or says why there is none.
func (r Reader) Read(recipe Recipe) (workload.Sequence, error) {
	w, seq := r.workload, make(workload.Sequence, len(recipe))
	for i, step := range recipe {
		at, ok := r.places[step.Endpoint]
		if !ok {
			return nil, fmt.Errorf("the campaign no longer sends %s", step.Endpoint)
		}
		values, err := w[at].Parse(step.Values)
		if err != nil {
			return nil, err
		}
		if fingerprint(w[at], values) != step.Message {
			return nil, fmt.Errorf("the campaign now makes another request of the same values of %s", step.Endpoint)
		}
		seq[i] = workload.Request{Endpoint: at, Values: values}
	}
	if !w.Valid(seq) {
		return nil, fmt.Errorf("the campaign no longer saves the values that %s needs", recipe[len(recipe)-1].Endpoint)
	}
	return seq, nil
}

// fingerprint makes a request without sending anything. A made-up response gives each saved value its own name.
// Headers are left out: they may hold the build's number, and those that vary are among the values.
func fingerprint(e *workload.Endpoint, values []int64) string {
	supplier, response := workload.Definition{Method: "POST", Write: true}, workload.Response{Status: 200, Header: map[string][]string{}}
	for i, name := range e.Needs() {
		header := fmt.Sprint("Saved", i)
		from, _ := workload.NewExtractor(workload.Rule{Header: header}) // a header's name has no syntax to fail
		supplier.Save, response.Header[header] = append(supplier.Save, workload.Save{Name: name, From: from}), []string{name}
	}
	first, _ := workload.Compile(supplier) // nor has a request without values
	visit := workload.Workload{first, e}.Visit(workload.Sequence{{}, {Endpoint: 1, Values: values}}, nil)
	visit.Message(0)
	visit.Response(0, response)
	visit.Message(1)
	lines := visit.Transcript()
	m := lines[len(lines)-1].Script
	return result.Identity(m.Method, m.URL, string(m.Body))
}

// Distance says how unlike the last requests of two recipes are in some keys, and their lengths. Each
// key adds at most 1. It is 1 or more if they differ in a choice, and 0 if they are alike.
func (recipe Recipe) Distance(other Recipe, keys []string) float64 {
	lengths := math.Abs(float64(len(recipe)-len(other))) / float64(len(recipe)+len(other))
	return lengths + workload.SpeltDistance(recipe[len(recipe)-1].Values, other[len(other)-1].Values, keys)
}
