package shrink_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/workload"
)

func load(t *testing.T, requests string) workload.Workload {
	t.Helper()
	c, err := campaign.Parse("toy.yaml", []byte("target: http://127.0.0.1:1\nrequests: "+requests), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c.Workload
}

// fullest returns the request that has every parameter at its greatest value.
func fullest(w workload.Workload, endpoint int) workload.Request {
	r := workload.Request{Endpoint: endpoint}
	for _, p := range w[endpoint].Parameters {
		r.Values = append(r.Values, p.Max)
	}
	return r
}

func values(w workload.Workload, seq workload.Sequence) string {
	return strings.Join(w[seq.Last().Endpoint].Describe(seq.Last()), " ")
}

func TestMinimizeKeepsTheWritesThatMatter(t *testing.T) {
	w := load(t, "[{get: /read}, {post: /noise}, {post: /fill, query: {n: 1..9}, required: [n]}, {get: /list}]")
	var seq workload.Sequence
	for n := range int64(8) {
		seq = append(seq, workload.Request{Endpoint: 0}, workload.Request{Endpoint: 1}, workload.Request{Endpoint: 2, Values: []int64{1 + n}})
	}
	got := shrink.Minimize(w, append(seq, workload.Request{Endpoint: 3}), func(seq workload.Sequence) bool {
		return len(slices.DeleteFunc(slices.Clone(seq), func(r workload.Request) bool { return r.Endpoint != 2 })) >= 4
	})
	if len(got) != 5 || got[0].Values[0] != got[3].Values[0] {
		t.Errorf("got %v, want four equal writes and the read", got)
	}
}

// search counts the slow sendings of an app that is slow for mode=z with n over 100.
func search(t *testing.T) (s *shrink.Search, slowSendings *int) {
	w := load(t, "[{get: /a, query: {a: 1..9, b: [x, y], c: 1..9, n: 1..1000, mode: [x, y, z]}}]")
	slowSendings = new(int)
	isSlow := func(seq workload.Sequence) bool {
		sent := values(w, seq)
		return strings.Contains(sent, "mode=z") && strings.Contains(sent, "n=1000")
	}
	send := func(ifSlow shrink.Effect) func(workload.Sequence) shrink.Effect {
		return func(seq workload.Sequence) shrink.Effect {
			if !isSlow(seq) {
				return shrink.Fast
			}
			*slowSendings++
			return ifSlow
		}
	}
	s = &shrink.Search{Workload: w, Slow: workload.Sequence{fullest(w, 0)}, Keep: send(shrink.StillSlow), Try: send(shrink.Unclear)}
	for _, edit := range w[0].Simpler(s.Slow[0]) {
		if r := edit.Apply(s.Slow[0]); isSlow(workload.Sequence{r}) {
			s.History.Slow = append(s.History.Slow, r)
		} else {
			s.History.Fast = append(s.History.Fast, r)
		}
	}
	return s, slowSendings
}

func TestThoroughNamesEveryKeyThatMatters(t *testing.T) {
	s, _ := search(t)
	s.Thorough()
	if got := values(s.Workload, s.Slow); got != "n=1000 mode=z" || !slices.Equal(slices.Sorted(slices.Values(s.Keys)), []string{"mode", "n"}) {
		t.Errorf("got %q, with keys %v", got, s.Keys)
	}
}

func TestAscendSendsOneSlowRequest(t *testing.T) {
	s, slowSendings := search(t)
	if !s.Ascend(func() bool { return true }) {
		t.Fatal("it never became slow")
	}
	s.Brief()
	if got := values(s.Workload, s.Slow); got != "n=1000 mode=z" || *slowSendings != 1 || len(s.Twins) != 2 {
		t.Errorf("got %q and %d twins in %d slow sendings", got, len(s.Twins), *slowSendings)
	}
}
