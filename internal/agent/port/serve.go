package port

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// frameworkModules has the name in wire.StatusFramework of each ORM that gaprof has advice for.
var frameworkModules = map[string]string{"gorm.io/gorm": "gorm", "entgo.io/ent": "ent", "github.com/uptrace/bun": "bun"}

func (a *Agent) dispatch(call string, form url.Values) ([]byte, error) {
	switch call {
	case wire.PathStatus:
		return a.describe(), nil
	case wire.PathMode:
		return nil, a.setMode(form.Get("mode"))
	case wire.PathDelay:
		return nil, a.setDelays(form)
	case wire.PathProbes:
		return nil, a.setProbes(form)
	case wire.PathCollect:
		return a.deliver(form)
	}
	switch group, _, _ := strings.Cut(strings.TrimPrefix(call, "/"), "/"); group {
	case "runtime":
		return a.diagnose(call, form)
	case "sample":
		return a.window.serve(call, form.Get("window"))
	case "source":
		return a.source(call, form)
	}
	return nil, fmt.Errorf("no call %q", call)
}

func (a *Agent) describe() []byte {
	about := url.Values{
		wire.StatusMode:    {*a.mode.Load()},
		wire.StatusRuntime: {"go"},
		wire.StatusTree:    {"1"},
		wire.StatusSampler: {"pprof"},
		wire.StatusWindow:  {leastWindow.String()},
	}
	for module, name := range frameworkModules {
		if _, ok := moduleVersions()[module]; ok {
			about.Add(wire.StatusFramework, name)
		}
	}
	return []byte(about.Encode())
}

func (a *Agent) setMode(mode string) error {
	if mode != wire.ModeOff && mode != wire.ModeCounts && mode != wire.ModeTimes {
		return fmt.Errorf("no mode %q; use off, counts or times", mode)
	}
	a.mode.Store(&mode)
	return nil
}

func (a *Agent) setDelays(form url.Values) error {
	each, eachErr := time.ParseDuration(form.Get("each"))
	ttl, ttlErr := time.ParseDuration(form.Get("ttl"))
	methods := form["method"]
	switch {
	case len(methods) > wire.MaxDelayed:
		return fmt.Errorf("at most %d methods can be delayed", wire.MaxDelayed)
	case len(methods) > 0 && (eachErr != nil || ttlErr != nil || each <= 0 || ttl <= 0):
		return errors.New("a delay and its time to live must be positive durations")
	}
	a.delays.Store(&delaySet{methods: methods, each: each, until: time.Now().Add(ttl)})
	return nil
}

// ReadCollection reads the form of a call to wire.PathCollect. known is
// the number of methods that the caller has from this instance of the agent.
func ReadCollection(form url.Values, instance string) (ids []uint64, known int, err error) {
	fields := strings.Split(form.Get("ids"), ".")
	if len(fields) > wire.MaxIDs {
		return nil, 0, fmt.Errorf("at most %d traces can be collected at once", wire.MaxIDs)
	}
	ids = make([]uint64, len(fields))
	for i, field := range fields {
		if ids[i], err = strconv.ParseUint(field, 16, 64); err != nil {
			return nil, 0, fmt.Errorf("bad id: %w", err)
		}
	}
	known, err = strconv.Atoi(form.Get("known"))
	if err != nil || form.Get("instance") != instance {
		known = 0
	}
	return ids, known, nil
}

func (a *Agent) deliver(form url.Values) ([]byte, error) {
	ids, known, err := ReadCollection(form, a.instance)
	if err != nil {
		return nil, err
	}
	a.traces.Await(ids)
	a.encoding.Lock()
	defer a.encoding.Unlock()
	body, frames := make([]byte, 0, 4096), frameNumbers{}
	var counters []byte
	var count int64
	for position, id := range ids {
		requests, running := a.traces.Take(id)
		for _, r := range requests {
			const allocations = 0 // The runtime counts them only for the whole process.
			body = tracer.AppendNumber(body, int64(position))
			if running {
				body = append(body, 1, 0, allocations)
			} else {
				body = append(tracer.AppendNumber(append(body, 0), int64(r.cpu)), allocations)
			}
			body = tracer.Encode(body, r.trace, frames.appendCallers)
			counters = tracer.EncodeCounters(counters, r.trace, int64(position))
			count++
		}
	}
	head := tracer.EncodeMethods(tracer.AppendText(nil, a.instance), known)
	return append(append(tracer.AppendNumber(head, count), body...), counters...), nil
}
