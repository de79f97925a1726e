package shrink

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// Site is where in a sequence values are edited: in its last request, or in every earlier one to an endpoint.
type Site struct {
	Endpoint int
	Earlier  bool
}

// Request returns the request at the site, or the latest of several.
func (s Site) Request(seq workload.Sequence) workload.Request {
	if !s.Earlier {
		return seq.Last()
	}
	at := places(seq, s.Endpoint)
	return seq[at[len(at)-1]]
}

// Map returns a sequence in which the requests at the site are changed.
func (s Site) Map(seq workload.Sequence, change func(workload.Request) workload.Request) workload.Sequence {
	seq = slices.Clone(seq)
	for i, r := range seq {
		if r.Endpoint == s.Endpoint && s.Earlier == (i < len(seq)-1) {
			seq[i] = change(r)
		}
	}
	return seq
}

func (s Site) apply(seq workload.Sequence, edits ...workload.Edit) workload.Sequence {
	for _, edit := range edits {
		seq = s.Map(seq, edit.Apply)
	}
	return seq
}

// Removal is a way to do without earlier requests.
type Removal uint8

// The removals.
const (
	// NoRemoval marks a change that is an edit.
	NoRemoval Removal = iota
	// AllEarlier leaves only the requests that supply the last one.
	AllEarlier
	// Repeats leaves the last request to each endpoint.
	Repeats
)

// Change is one way to alter a sequence: a removal, or else an edit at a site.
type Change struct {
	Removal Removal
	Site
	workload.Edit
}

// Apply returns the changed sequence.
func (c Change) Apply(w workload.Workload, seq workload.Sequence) workload.Sequence {
	if c.Removal == NoRemoval {
		return c.apply(seq, c.Edit)
	}
	return without(w, seq, func(i int, r workload.Request) bool {
		at := places(seq, r.Endpoint)
		return c.Removal == AllEarlier || i != at[len(at)-1]
	})
}

// Describe says how the changed sequence differs, as "with limit=9".
func (c Change) Describe(w workload.Workload) string {
	switch {
	case c.Removal == AllEarlier:
		return "without the earlier requests"
	case c.Removal == Repeats:
		return "with each earlier request once"
	case c.Earlier:
		return c.Text + " in " + w[c.Endpoint].Name
	}
	return c.Text
}

// Size returns the size that the change alters, adds or leaves out, if there is one.
func (c Change) Size(w workload.Workload, seq workload.Sequence) (workload.Size, bool) {
	if c.Removal != NoRemoval {
		return workload.Size{}, false
	}
	if c.Adds {
		seq = c.apply(seq, c.Edit)
	}
	return w[c.Endpoint].SizeOf(c.Request(seq), c.Edit)
}

// Choice returns the plain choice of a sequence that the change alters or leaves out, or the empty string.
func (c Change) Choice(w workload.Workload, seq workload.Sequence) string {
	if c.Removal != NoRemoval {
		return ""
	}
	return w[c.Endpoint].Choice(c.Request(seq), c.Key)
}
