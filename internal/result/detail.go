package result

import (
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Source is where a run's traces came from, and what they hold.
type Source struct {
	// Name is its key under `traces`.
	Name string `json:"name"`
	// Sampled says that there are profiles. Their times are estimates, and include whatever else the process did.
	Sampled bool `json:"sampled"`
	// Sampler names the source of those, if it is not the one that Name does.
	Sampler string `json:"sampler,omitempty"`
	// Counts are those of calls.
	Counts bool `json:"counts"`
	Waits  bool `json:"waits"`
	Lines  bool `json:"lines"`
	SQL    bool `json:"sql"`
}

// HasEstimates reports whether a run's times of methods come from samples. Those of an agent
// that counts calls never do: its samples only name hotspots. s may be nil.
func (s *Source) HasEstimates() bool {
	return s != nil && s.Sampled && (s.Name != "agent" || !s.Counts)
}

// Caveat says what a reader must not expect of a source. It is empty for one that has everything, and for nil.
func (s *Source) Caveat() string {
	if s == nil {
		return ""
	}
	var sentences, lacks []string
	if s.HasEstimates() && s.Sampler != "" {
		sentences = append(sentences, "Times outside "+s.Name+"'s traces and statements are estimates from "+s.Sampler+"'s samples, which include other users' traffic.")
	} else if s.HasEstimates() {
		sentences = append(sentences, "Latencies are measured; times of methods are estimates from "+s.Name+"'s samples, which include other users' traffic.")
	}
	for i, has := range []bool{s.Counts, s.Waits, s.Lines, s.SQL} {
		if !has {
			lacks = append(lacks, []string{"call counts", "waits", "lines", "SQL"}[i])
		}
	}
	if lacks != nil {
		sentences = append(sentences, "Not given by "+s.Name+": "+strings.Join(lacks, ", ")+".")
	}
	return strings.Join(sentences, " ")
}

// Box is the spread of some times, in milliseconds.
type Box struct {
	N      int     `json:"n"`
	Min    float64 `json:"min"`
	Q1     float64 `json:"q1"`
	Median float64 `json:"median"`
	Q3     float64 `json:"q3"`
	Max    float64 `json:"max"`
}

// BoxOf sorts some times, and returns their spread.
func BoxOf(times []time.Duration) Box {
	if len(times) == 0 {
		return Box{}
	}
	slices.Sort(times)
	quarter := func(n int) float64 { return MS(times[(n*(len(times)-1)+2)/4]) }
	return Box{len(times), quarter(0), quarter(1), quarter(2), quarter(3), quarter(4)}
}

// Generation is where a search stood after one generation.
type Generation struct {
	Number int `json:"generation"`
	// Requests is how many the run had sent.
	Requests int `json:"requests"`
	// MS is the latency of the generation's own requests.
	MS Box `json:"ms"`
	// Ranking names the first methods, best first. It is left out where little had been added since the last one.
	Ranking []string `json:"ranking,omitempty"`
}

// Clusters are the slow and the fast requests.
type Clusters struct {
	Slow      int     `json:"slow"`
	Fast      int     `json:"fast"`
	Endpoints []Split `json:"endpoints,omitempty"`
}

// Split is the latency of one endpoint's requests in each cluster.
type Split struct {
	Endpoint string `json:"endpoint"`
	Slow     Box    `json:"slow"`
	Fast     Box    `json:"fast"`
}

// Component is an independent component: methods that are slow in the same requests.
type Component struct {
	// Contrast is its peak activation above that of the fast cluster, in standard deviations.
	Contrast float64 `json:"contrast"`
	// Methods are slowest first.
	Methods []Member `json:"methods"`
}

// Member is a method with its milliseconds in a component or a profile.
type Member struct {
	Method *traces.Method `json:"method"`
	Score  float64        `json:"score"`
}

// Frame is one call path in a slow request and in its twin. Times include callees. A list of frames
// starts with the root, has parents before their children, and leaves out paths of next to no time.
type Frame struct {
	Method *traces.Method `json:"method"`
	// Parent is an index into the list, and -1 at the root.
	Parent  int     `json:"parent"`
	Library bool    `json:"library,omitempty"`
	SlowMS  float64 `json:"slow_ms"`
	FastMS  float64 `json:"fast_ms"`
	// The calls are 0 where the source does not count them.
	SlowCalls int64 `json:"slow_calls,omitempty"`
	FastCalls int64 `json:"fast_calls,omitempty"`
}

// Profile is where the time of a run's slowest request went. It has no twin, so its frames have only a slow side.
type Profile struct {
	Endpoint string    `json:"endpoint"`
	Requests []Request `json:"requests"`
	MS       float64   `json:"ms"`
	Tree     []Frame   `json:"tree"`
	// Methods are the app's, slowest first, each with its own time and that of the libraries that it calls.
	Methods []Member `json:"methods"`
}
