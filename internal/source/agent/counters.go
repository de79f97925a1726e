package agent

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

// Probes says which counters to switch on.
type Probes struct {
	// Methods are at most wire.MaxProbed names. One that the app does not have counts nothing.
	Methods []string
	// Values also compares the values in their loops, which slows those much more.
	Values bool
	// TTL is the time after which they end by themselves.
	TTL time.Duration
}

// Counters has a sheet for each probed method that a request reached, by name.
type Counters map[string]*Sheet

// Sheet is the counters of one method, summed over its calls.
type Sheet struct {
	Method, File string
	Sites        []sites.Site
	// Counts has an entry for each site.
	Counts []Count
	// Paths counts the acyclic paths of two arms or more.
	Paths map[Path]int64
}

// Path is the arms that one pass through a region took: see sites.Site.
type Path struct {
	Region int
	Arms   uint64
}

// Count is the counters of one site.
type Count struct {
	// Count is how often an arm was taken, a loop iterated, or a call made.
	Count int64
	// Starts counts a loop's runs, of one iteration or more. Hits counts the iterations that did the
	// work of a sites.Conditional loop, and MostHits is their greatest number in one run.
	Starts, Hits, MostHits int64
	// Time is a loop's, without the probed loops in it or in its callees. For a call it is that of the Repeats.
	Time time.Duration
	// Whole is a loop's time with them, in which recursion counts several times. Working is the part
	// of it that went to the Hits, as long as those were rare.
	Whole, Working time.Duration

	// The rest needs Probes.Values. Compared counts the runs of an inner loop that were held against the run
	// before. SamePlaces stored into the same places, and SameResult had the same inputs and outputs as well.
	Compared, SamePlaces, SameResult int64
	// Watched counts the calls that were held against earlier ones. Repeats had the arguments and the result
	// of one, and Expensive ones among them took much longer than a look-up. Varied had only its arguments.
	Watched, Repeats, Expensive, Varied int64
}

// Probe replaces the probes of every replica, for the requests that arrive from now on. No methods end them.
func (c *Client) Probe(ctx context.Context, p Probes) error {
	c.probing.Store(len(p.Methods) > 0)
	c.counters.Clear()
	form := url.Values{"method": p.Methods, "ttl": {p.TTL.String()}}
	if p.Values {
		form.Set("values", "1")
	}
	return c.each(func(_ int, r *replica) error { return r.tell(ctx, wire.PathProbes, form) })
}

// Counters returns those of a trace that has been collected since the last Probe. They are nil if it reached no probe.
func (c *Client) Counters(trace *traces.Trace) Counters {
	stored, _ := c.counters.Load(trace)
	counters, _ := stored.(Counters)
	return counters
}

// with adds a sheet. Of different functions that have one name, as in replicas of different builds, the first is kept.
func (c Counters) with(s *Sheet) Counters {
	if c == nil {
		c = Counters{}
	}
	sum := c[s.Method]
	if sum == nil {
		c[s.Method] = s
	} else if slices.Equal(sum.Sites, s.Sites) {
		for i, count := range s.Counts {
			sum.Counts[i].add(count)
		}
		for path, count := range s.Paths {
			sum.Paths[path] += count
		}
	}
	return c
}

func (c *Count) add(o Count) {
	*c = Count{
		c.Count + o.Count, c.Starts + o.Starts, c.Hits + o.Hits, max(c.MostHits, o.MostHits),
		c.Time + o.Time, c.Whole + o.Whole, c.Working + o.Working,
		c.Compared + o.Compared, c.SamePlaces + o.SamePlaces, c.SameResult + o.SameResult,
		c.Watched + o.Watched, c.Repeats + o.Repeats, c.Expensive + o.Expensive, c.Varied + o.Varied,
	}
}

// Arms returns the sites of a path, in order.
func (s *Sheet) Arms(p Path) (arms []int) {
	for i, site := range s.Sites {
		if site.IsArm() && site.Region == p.Region {
			if p.Arms&1 == 1 {
				arms = append(arms, i)
			}
			p.Arms >>= 1
		}
	}
	return arms
}

func (d *decoder) sheet() *Sheet {
	s := &Sheet{Method: d.text(), File: d.text(), Paths: map[Path]int64{}}
	var ok bool
	s.Sites, ok = sites.Parse(d.text())
	if !ok || len(s.Sites) == 0 {
		d.fail()
	}
	for range s.Sites {
		s.Counts = append(s.Counts, Count{
			d.number(), d.number(), d.number(), d.number(),
			time.Duration(d.number()), time.Duration(d.number()), time.Duration(d.number()),
			d.number(), d.number(), d.number(), d.number(), d.number(), d.number(), d.number(),
		})
	}
	for count := d.number(); count > 0; count = d.number() {
		s.Paths[Path{Region: d.below(len(s.Sites)+1) - 1, Arms: uint64(d.number())}] += count
	}
	return s
}
