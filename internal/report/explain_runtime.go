package report

import (
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func (p *page) waits(e *result.Explanation) {
	w := e.Waits
	if w == nil {
		return
	}
	p.gap()
	p.line(bold, "Waits")
	p.whole(plain, w.Summary)
	company := "alone"
	if w.Beside > 0 {
		company = "beside " + phrase.Count(w.Beside, "other user")
	}
	p.line(faint, "The critical path of the median of %s, %s:", phrase.Count(w.N, "request"), company)
	var rows [][]string
	for i, step := range w.CriticalPath {
		rows = append(rows, []string{"  " + phrase.MS(step.MS), strings.Repeat("  ", step.Depth) + pathStep(step, w.CriticalPath[:i])})
	}
	p.table("rl", false, rows)
	for _, site := range w.Sites {
		if site.IdleWakeups >= 1 {
			p.line(faint, "  Left out: %.0f wake-ups that did not end the wait in %s", site.IdleWakeups, codeSite(site.CodeSite))
		}
	}
	for _, odd := range w.Improbable {
		p.line(red, "  Improbable: %s in %s, where %s is usual (%d of %d requests)", phrase.MS(odd.MS), codeSite(odd.CodeSite), phrase.MS(odd.UsualMS), odd.Requests, w.N)
	}
}

// pathStep describes a step, given those before it.
func pathStep(step result.PathStep, before []result.PathStep) string {
	text := result.StateInWords(step.State)
	if step.State == result.Waking {
		wait := len(before) - 1
		for before[wait].Depth >= step.Depth {
			wait--
		}
		text = "woken by " + result.WhoInWords(step.Who)
		if before[wait].State == result.OnLock {
			text = "held by " + result.WhoInWords(step.Who)
		}
	}
	if step.Site != nil {
		text += " in " + codeSite(*step.Site)
		if step.Count > 1 {
			text += fmt.Sprintf("  ×%d", step.Count)
		}
	}
	return text
}

func (p *page) allocations(e *result.Explanation) {
	a := e.Allocations
	if a == nil {
		return
	}
	p.gap()
	p.line(bold, "Allocations")
	p.whole(plain, a.Summary)
	if len(a.Sites) > 0 {
		rows := [][]string{{"  SLOW", "OBJECTS", "TWIN", "OBJECTS", "SITE"}}
		for _, s := range a.Sites {
			rows = append(rows, []string{"  " + phrase.Bytes(s.Slow.Bytes), phrase.Number(s.Slow.Objects), phrase.Bytes(s.Twin.Bytes), phrase.Number(s.Twin.Objects), codeSite(s.CodeSite)})
		}
		p.table("rrrrl", true, rows)
	}
	for _, leak := range a.Leaks {
		p.line(red, "  Leak: %s a replay in %s", phrase.Bytes(leak.BytesPerReplay), codeSite(leak.CodeSite))
	}
	if a.SampleBytes > 1 {
		p.line(faint, "  Estimated from one sample in every %s", phrase.Bytes(int64(a.SampleBytes)))
	}
}

func codeSite(site result.CodeSite) string {
	m := &traces.Method{Name: site.Name, File: site.File, Line: site.Line}
	return phrase.Method(m) + "  " + Place(m)
}
