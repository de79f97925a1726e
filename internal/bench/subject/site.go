package subject

import (
	"fmt"
	"net/http"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
)

// site is an endpoint under construction.
type site struct {
	*generator
	*model.Endpoint
	names      *deck
	usesHelper bool
}

func (s *site) describe(kind string, step *model.Step) Cause {
	return Cause{Kind: kind, Method: qualified(step.Method), Deep: kind == "deep", Endpoint: s.Name()}
}

// call makes the handler call step, directly or through a new method, and returns step.
func (s *site) call(step *model.Step) *model.Step {
	caller := s.Handler
	if s.oneIn(2) {
		caller = s.step()
		s.Handler.Callees = append(s.Handler.Callees, caller)
	}
	caller.Callees = append(caller.Callees, step)
	return step
}

func (s *site) param(p model.Param) model.Param {
	p.Name, p.Optional = s.names.deal(), s.oneIn(4) && s.Verb == http.MethodGet
	s.Params = append(s.Params, p)
	return p
}

// number adds a parameter from 1 to about size.
func (s *site) number(size int) model.Param {
	return s.param(model.Param{Type: model.Number, Low: 1, High: size * s.between(5, 15) / 10})
}

func (s *site) choice(count int) model.Param {
	words := shuffled(s.rng, choiceWords)
	choices := make([]string, count)
	for i := range choices {
		choices[i] = words[i%len(words)]
		if count > len(words) {
			choices[i] += fmt.Sprint("-", 1+i/len(words))
		}
	}
	return s.param(model.Param{Type: model.Choice, High: count - 1, Choices: choices})
}

func (s *site) text(length int, alphabet string) model.Param {
	return s.param(model.Param{Type: model.Text, High: length, Alphabet: alphabet})
}

func (s *site) list() model.Param {
	return s.param(model.Param{Type: model.List, High: 100 * s.between(2, 4)})
}

// window passes one nth of a parameter's range, at a random place.
func (s *site) window(p model.Param, n int) model.Gate {
	width := max(1, (p.High-p.Low+1)/n)
	low := s.between(p.Low, p.High-width+1)
	return model.Gate{Fact: p.Name, Low: low, High: low + width - 1}
}

// top passes the last nth of a parameter's range.
func top(p model.Param, n int) model.Gate {
	return model.Gate{Fact: p.Name, Low: p.High - max(1, p.High/n) + 1, High: p.High}
}

// oneOf adds a choice of n values, and passes one of them.
func (s *site) oneOf(n int) model.Gate { return s.window(s.choice(n), n) }

// addOrdinaryCode adds parameters that do not matter, and cheap methods that only some inputs reach.
func (s *site) addOrdinaryCode() {
	for range s.between(1, 2) {
		if s.oneIn(2) {
			s.number(200)
		} else {
			s.choice(s.between(2, 6))
		}
	}
	for range s.between(1, 3) {
		on, by := s.Params[s.rng.IntN(len(s.Params))], s.Params[s.rng.IntN(len(s.Params))]
		step := s.call(s.step(model.Cost{Peak: harmlessPeak, Fact: by.Name, To: by.High, Power: 1}))
		step.When = []model.Gate{s.window(on, s.between(2, 6))}
	}
}
