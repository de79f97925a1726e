package subject

import (
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
)

const (
	// harmlessPeak keeps even a harmless twin of the expensive kind, at 20 times this, under a millisecond.
	harmlessPeak = 30 * time.Microsecond
	// helperCall is what an ordinary call of the shared helper costs.
	helperCall = 19 * model.Iteration
	// stateChoices is how many values a cookie or a new record can remember.
	stateChoices = 6
)

// kinds plant a method that costs peak when well triggered, and return its step.
//
// Their odds are set against a search of 7,000 requests, whose sweep gives an
// endpoint about 150. Uniform inputs get about 60 for each at 2,100.
var kinds = map[string]func(s *site, peak time.Duration) *model.Step{
	"superlinear": func(s *site, peak time.Duration) *model.Step {
		n := s.number(1000)
		return s.curve(peak, n.Name, n.High, s.between(2, 3))
	},
	"cliff": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.edge())
	},
	"band": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.band())
	},
	"one-of-many": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.oneOf(s.between(40, 64)))
	},
	"pair": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.oneOf(s.between(7, 9)), s.choiceOrThreshold(8))
	},
	"triple": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.oneOf(4), s.oneOf(s.between(3, 4)), s.choiceOrThreshold(4))
	},
	"after-cookie": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.remembered(model.Cookie+s.setter.Path), s.oneOf(2))
	},
	"after-create": func(s *site, peak time.Duration) *model.Step {
		return s.gated(peak, s.remembered(model.Origin), s.oneOf(3))
	},
	"growing": func(s *site, peak time.Duration) *model.Step {
		// Cubic, so that 20 writes cost peak and 25 twice that.
		return s.curve(2*peak, model.Items, 25, 3)
	},
	"sorted": func(s *site, peak time.Duration) *model.Step {
		list := s.list()
		return s.curve(peak, list.Name+model.Ascent, list.High, 2)
	},
	"equal": func(s *site, peak time.Duration) *model.Step {
		list := s.list()
		return s.curve(peak, list.Name+model.Repeats, list.High, 2)
	},
	"nested": func(s *site, peak time.Duration) *model.Step {
		text := s.text(20*s.between(10, 15), "abcd()")
		return s.curve(peak, text.Name+model.Nesting, text.High*4/10, 3)
	},
	"backtracking": func(s *site, peak time.Duration) *model.Step {
		// A steep power stands for an exponential that a step limit cuts off.
		text := s.text(10*s.between(4, 8), "abcdefgh")
		return s.curve(peak, text.Name+model.Run, text.High*6/10, 8)
	},
	"expensive": func(s *site, peak time.Duration) *model.Step {
		n := s.number(1000)
		when := []model.Gate{s.oneOf(3)}
		return s.call(s.step(model.Cost{Peak: 20 * peak, When: when, Fact: n.Name, From: n.High * 8 / 10, To: n.High, Power: 2, Sleep: s.oneIn(2)}))
	},
	"deep":          (*site).deep,
	"shared-helper": (*site).sharedHelper,
}

// curve plants a method whose loop grows with a fact.
func (s *site) curve(peak time.Duration, fact string, to, power int) *model.Step {
	return s.call(s.step(model.Cost{Peak: peak, Fact: fact, To: to, Power: power}))
}

// gated plants a method that either checks the gates itself, or is called only if they hold.
func (s *site) gated(peak time.Duration, gates ...model.Gate) *model.Step {
	step := s.call(s.step(model.Cost{Peak: peak, When: gates, Sleep: s.oneIn(3)}))
	if s.oneIn(2) {
		step.When = gates
	}
	return step
}

// edge passes the outer 0.1% of a new number, mostly at its top.
func (s *site) edge() model.Gate {
	n := s.number(5000)
	if s.oneIn(4) {
		return model.Gate{Fact: n.Name, Low: n.Low, High: n.High / 1000}
	}
	return top(n, 1000)
}

// band passes 1% to 3% of a new number, away from its ends.
func (s *site) band() model.Gate {
	n := s.number(5000)
	width, low := n.High*s.between(10, 30)/1000, s.between(n.High/10, n.High*85/100)
	return model.Gate{Fact: n.Name, Low: low, High: low + width}
}

func (s *site) choiceOrThreshold(n int) model.Gate {
	if s.oneIn(2) {
		return s.oneOf(n)
	}
	return top(s.number(500), n)
}

func (s *site) remembered(fact string) model.Gate {
	value := s.rng.IntN(stateChoices)
	return model.Gate{Fact: fact, Low: value, High: value}
}

// deep chains three to five methods, each behind a condition on a parameter of
// its own. Whatever the length, about one blind input in 1,000 to 1,300 passes all.
func (s *site) deep(peak time.Duration) *model.Step {
	length := s.between(3, 5)
	odds := map[int]int{3: 10, 4: 6, 5: 4}[length]
	last := s.call(s.step())
	for range length {
		next := s.step()
		if s.oneIn(3) {
			next.When = []model.Gate{s.window(s.number(500), odds)}
		} else {
			next.When = []model.Gate{s.oneOf(odds)}
		}
		last.Callees, last = []*model.Step{next}, next
	}
	last.Costs = append(last.Costs, model.Cost{Peak: peak, Sleep: s.oneIn(3)})
	return last
}

// sharedHelper plants a method that spends its time in the helper, which the
// handler and other endpoints call too: by many small calls, or by one large one.
func (s *site) sharedHelper(peak time.Duration) *model.Step {
	s.usesHelper = true
	var gate model.Gate
	switch s.rng.IntN(3) {
	case 0:
		gate = s.edge()
	case 1:
		gate = s.oneOf(s.between(20, 40))
	default:
		gate = top(s.number(1000), 20)
	}
	when, ordinary := []model.Gate{gate}, model.Cost{Peak: helperCall}
	step := s.call(s.step())
	step.Repeat = s.oneIn(2)
	if step.Repeat {
		// A turn costs its own iteration and one call of the helper.
		step.Costs = []model.Cost{{Peak: model.Iteration}, {Peak: peak / (1 + helperCall/model.Iteration), When: when}}
		step.Callees = []*model.Step{s.helperStep(ordinary)}
	} else {
		step.Callees = []*model.Step{s.helperStep(ordinary, model.Cost{Peak: peak, When: when})}
	}
	return step
}
