package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// signs returns what the harm package needs to know of a request.
func (s *sample) signs(vars *draft.Vars) harm.Request {
	r := harm.Request{Title: s.title, Status: s.status, Location: s.location, Path: make([]string, len(s.segments))}
	r.Control.Confirms = s.confirms
	for i, segment := range s.segments {
		r.Path[i] = vars.Replace(segment, harm.Record)
	}
	for _, f := range s.fields {
		if f.in != inQuery {
			continue
		}
		for _, value := range f.values {
			r.Parameters = append(r.Parameters, harm.Parameter{Name: vars.Show(f.name), Value: vars.Replace(value, harm.Record)})
		}
	}
	return r
}

var isOperation = regexp.MustCompile(`^[A-Za-z][A-Za-z_.-]{0,30}$`)

// classify finds whether the request may change data, and which of several things on its path it does.
func (im *importing) classify(s *sample) {
	if s.encoding == draft.GraphQL {
		return
	}
	for _, f := range s.fields {
		value := f.values[len(f.values)-1]
		switch {
		case f.in == inHeader:
			s.doubt = cmp.Or(s.doubt, harm.JudgeHeader(f.name, value))
		case harm.IsAction(f.name) && isOperation.MatchString(value):
			s.operation = value
		case f.name == "query" && strings.HasPrefix(value, "mutation"):
			s.doubt = harm.Verdict{Sign: harm.ParameterWord, Word: "mutation"}
		}
	}
	for key, value := range s.json.Pairs() {
		if harm.IsAction(key) && isOperation.MatchString(value.Str()) {
			s.operation = value.Text
		}
	}
	if !draft.Safe(s.method) {
		s.changes, s.doubt = true, harm.Verdict{}
		return
	}
	if !s.doubt.Harmful() {
		s.doubt = im.verdicts.Judge(s.signs(im.vars))
	}
	s.changes = s.doubt.Harmful()
	if s.doubt.Sign == harm.ParameterWord {
		s.operation = cmp.Or(s.operation, s.doubt.Word)
	}
}

// settleRedirects weighs each endpoint that was only redirected against the same route's other requests. If those
// gave content with the same keys, the redirect was one to a login or the like, and its endpoint is dropped. If
// they gave none, as in a list of URLs, the redirect speaks for them too.
func (p *sampler) settleRedirects() {
	for key, g := range p.groups {
		if g.first.doubt.Sign != harm.Redirect {
			continue
		}
		read := *g.first
		read.changes, read.doubt = false, harm.Verdict{}
		readKey, _ := p.shapes.key(&read)
		other := p.groups[readKey]
		if other == nil || !other.hasKeysOf(g) {
			continue
		}
		if !other.content {
			other.doubt = g.first.doubt
		}
		other.count += g.count
		delete(p.groups, key)
	}
}

func (g *group) hasKeysOf(other *group) bool {
	for at := range other.spots {
		if at.in == inQuery && g.spots[at] == nil {
			return false
		}
	}
	return true
}

// maxControls is how many kinds of link and form are weighed, of those with a sign and of those without.
const maxControls = 10_000

// controls gathers what the links and forms of recorded pages say about the requests that they send.
type controls struct {
	kinds map[string]*control
	// doubted are the kinds with a sign, in the order of the recording.
	doubted []*control
}

// control stands for the links, or the forms, that differ only in their ids.
type control struct {
	// offer is the first one with a sign, and verdict that sign.
	offer   offer
	verdict harm.Verdict
	// labels holds up to two texts of those without a sign, and plain is set if there is any such.
	labels []string
	plain  bool
	// shown is set if one leads to the page that it stands on, which is therefore content.
	shown bool
}

// note records a link or a form whose address alone shows no harm.
func (c *controls) note(o offer, page *sample, labels []string, verdict harm.Verdict) {
	identity := o.kind()
	k := c.kinds[identity]
	if k == nil {
		if len(c.doubted) >= maxControls || !verdict.Harmful() && len(c.kinds) >= maxControls {
			return
		}
		k = &control{}
		c.kinds[identity] = k
	}
	k.shown = k.shown || !o.form && len(o.fields) == 0 && slices.Equal(o.segments, page.segments)
	switch {
	case verdict.Harmful() && !k.verdict.Harmful():
		k.offer, k.verdict, c.doubted = o, verdict, append(c.doubted, k)
	case verdict.Harmful():
		if k.verdict.Sign == harm.ScriptedMethod { // the easiest sign to outweigh gives way to any other
			k.verdict = verdict
		}
	default:
		k.plain = true
		if len(labels) > 0 && len(labels[0]) > 1 && len(k.labels) < 2 && !slices.Contains(k.labels, labels[0]) {
			k.labels = append(k.labels, labels[0])
		}
	}
}

// kind returns what links or forms that differ only in their ids have in common.
func (o offer) kind() string {
	parts := []string{strconv.FormatBool(o.form)}
	for _, segment := range o.segments {
		if IsIdentifier(segment) {
			segment = harm.Record
		}
		parts = append(parts, segment)
	}
	for _, f := range o.fields {
		if f.in == inQuery && (o.form || draft.IsID(f.name)) {
			parts = append(parts, "?"+f.name)
		} else if f.in == inQuery {
			parts = append(parts, "?"+f.name+"="+f.values[0])
		}
	}
	return strings.Join(parts, "/")
}

// outweighed reports whether other links show that the address is a page. A link's text may be a record's title,
// such as "Remove the old API", and a link that is sent as DELETE often shares its URL with the record's page.
func (k *control) outweighed() bool {
	segments := k.offer.segments
	// Two links to /users/7/flip may be the two sides of one switch, so there one harmless text proves nothing.
	mayAct := len(k.offer.fields) > 0 || slices.ContainsFunc(segments[:len(segments)-1], IsIdentifier)
	return k.shown || k.plain && k.verdict.Sign == harm.ScriptedMethod || len(k.labels) > 1 || len(k.labels) == 1 && !mayAct
}

// hold marks the reads that could send what a link or a form with a sign sends.
func (c *controls) hold(p *sampler) {
	for _, g := range p.groups {
		if g.first.changes || g.first.encoding == draft.GraphQL {
			continue
		}
		_, varying := p.shapes.key(g.first)
		for _, k := range c.doubted {
			if !g.doubt.Harmful() && g.hasPath(k.offer.segments, varying) && g.hasQuery(k.offer) && !k.outweighed() {
				g.doubt = k.verdict
			}
		}
	}
}

func (g *group) hasPath(segments []string, varying uint64) bool {
	if len(segments) != len(g.first.segments) {
		return false
	}
	for i, segment := range segments {
		same := strings.EqualFold(segment, g.first.segments[i])
		if !same && (varying&(1<<i) == 0 || !g.maySend(spot{inPath, strconv.Itoa(i)}, segment)) {
			return false
		}
	}
	return true
}

// hasQuery reports whether the group could send a link's whole query, or any field of a form.
func (g *group) hasQuery(o offer) bool {
	query := slices.DeleteFunc(slices.Clone(o.fields), func(f field) bool { return f.in != inQuery })
	if o.form && len(query) > 0 {
		return slices.ContainsFunc(query, func(f field) bool { return g.spots[f.spot] != nil })
	}
	return !slices.ContainsFunc(query, func(f field) bool { return !g.maySend(f.spot, f.values[0]) })
}

// maySend reports whether a value was seen at a spot, or is a number, which widening may reach.
func (g *group) maySend(at spot, value string) bool {
	name, _ := Stem(value)
	return g.spots[at] != nil && (IsIdentifier(name) || slices.Contains(g.spots[at].seen, value))
}

// shareDoubt passes between a description and a recording of one route the signs that only one of them can show.
func shareDoubt(described, recorded *draft.Endpoint) {
	if described.Doubt.Sign == harm.TitleWord {
		recorded.Hold(described.Doubt)
	}
	hasKeys := !slices.ContainsFunc(recorded.Query, func(f draft.Field) bool { return draft.Find(described.Query, f.Name) == nil })
	switch recorded.Doubt.Sign {
	case harm.ScriptedMethod, harm.Confirmation, harm.LabelWord, harm.Redirect:
		if hasKeys {
			described.Hold(recorded.Doubt)
		}
	case harm.Nonce:
		described.Hold(recorded.Doubt)
	default:
	}
}
