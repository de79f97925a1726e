package port

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// probeSet is never changed once it is stored.
type probeSet struct {
	chosen *tracer.Probes
	until  time.Time
}

// current returns nil if there are no probes, or they have expired.
func (p *probeSet) current() *tracer.Probes {
	if p == nil || time.Now().After(p.until) {
		return nil
	}
	return p.chosen
}

func (a *Agent) setProbes(form url.Values) error {
	ttl, err := time.ParseDuration(form.Get("ttl"))
	switch methods := form["method"]; {
	case len(methods) == 0:
		a.probed.Store(nil)
	case len(methods) > wire.MaxProbed:
		return fmt.Errorf("at most %d methods can be probed", wire.MaxProbed)
	case err != nil || ttl <= 0:
		return errors.New("the probes' time to live must be a positive duration")
	default:
		a.probed.Store(&probeSet{tracer.NewProbes(methods, form.Get("values") == "1"), time.Now().Add(ttl)})
	}
	return nil
}
