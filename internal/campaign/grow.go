package campaign

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/hint"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/words"
	"github.com/gaprof/gaprof/workload"
)

// binding is what the latest Bind read, so that one more entry can be read as if the file had it.
type binding struct {
	reader  reader
	headers workload.Object
	allow   []pattern
}

// Added returns the additions that the campaign has taken, in order.
func (c *Campaign) Added() []workload.Addition { return slices.Clone(c.added) }

// With returns a copy of the campaign that has a workload of its own, with these additions in the place of any others.
// Those that it does not take are left out, as after an edit of the file.
func (c *Campaign) With(added []workload.Addition) (*Campaign, error) {
	own := *c
	own.added = slices.Clone(added)
	return &own, own.Bind(c.bound.reader.picked)
}

// Grow adds an endpoint or a value to the end of the workload, or says why it must not be sent.
// No request may be in flight. An addition comes from the app, so it is trusted less than the file is.
func (c *Campaign) Grow(a workload.Addition) error {
	if err := c.apply(a); err != nil {
		return errors.New(c.Redact(err.Error()))
	}
	c.added = append(slices.Clip(c.added), a)
	return nil
}

func (c *Campaign) apply(a workload.Addition) error {
	// Additions are stored, and a variable in one would send the environment to the app.
	text := a.Entry + a.Value
	isPrivate := secret.IsPrivate(a.Name, text) && text != hint.Email
	if variablePattern.MatchString(text) || c.Redact(text) != text || isPrivate {
		return errors.New("it holds a secret, private data or a variable")
	}
	if a.Entry != "" {
		return c.addEndpoint(a.Entry)
	}
	i := slices.IndexFunc(c.Workload, func(e *workload.Endpoint) bool { return e.Name == a.Endpoint })
	if i < 0 {
		return fmt.Errorf("the campaign does not send %s", a.Endpoint)
	}
	e := c.Workload[i]
	if a.NextPage {
		return c.addNextPages(e, a.Name)
	}
	verdict := harm.Judge(harm.Request{Parameters: []harm.Parameter{{Name: a.Name, Value: a.Value}}})
	switch isInPath := e.InPath(a.Name); {
	case e.Write && (isInPath || idKey.MatchString(a.Name)):
		return fmt.Errorf("%s would change a record that the campaign does not name", e.Name)
	case verdict.Harmful():
		return fmt.Errorf("it may do harm: %s", verdict.Reason())
	case isInPath && harm.IsCommand(a.Value):
		return errors.New("it may do harm: it is a command, and no record")
	}
	return e.Learn(a.Name, a.Value)
}

// addNextPages keeps to the route of a read that the campaign sends already.
func (c *Campaign) addNextPages(e *workload.Endpoint, key string) error {
	pages, err := e.NextPages(key)
	switch {
	case err != nil:
		return err
	case e.Write || c.allowed[e]:
		return fmt.Errorf("%s may change data", e.Name)
	case !words.IsCursor(key) && !words.IsPosition(key):
		return errors.New("the key names no place in a list")
	case len(c.Workload) >= maxEndpoints || slices.ContainsFunc(c.Workload, func(other *workload.Endpoint) bool { return other.Name == pages.Name }):
		return fmt.Errorf("the campaign has %s already, or no room for it", pages.Name)
	}
	c.Workload = append(slices.Clip(c.Workload), pages)
	return nil
}

func (c *Campaign) addEndpoint(entry string) error {
	n, err := parseDocument("the added entry", []byte(entry))
	if err != nil {
		return err
	}
	if hasKey(n, "existing") {
		return errors.New("only the campaign's file can allow changes to existing records")
	}
	r := c.bound.reader
	r.c, r.saves, r.expansions = c, maps.Clone(r.saves), maps.Clone(r.expansions)
	for _, e := range c.Workload {
		for _, save := range e.Save {
			r.saves[save.Name] = true
		}
	}
	for name := range pairs(lookup(n, "save")) {
		r.distinct(name)
	}
	l := r.listed(n, "added", false, c.bound.allow, c.bound.headers)
	if err := r.err(); err != nil {
		return err
	}
	if reason := c.objection(l); reason != "" {
		return fmt.Errorf("%s is not added: %s", l.Name, reason)
	}
	c.Workload = append(slices.Clip(c.Workload), l.Endpoint)
	c.allowed[l.Endpoint] = l.matches(c.bound.allow)
	return nil
}

// objection says why an entry that was read without fault is not added, and is "" if it is.
func (c *Campaign) objection(l *listed) string {
	isKnown := slices.ContainsFunc(c.Workload, func(e *workload.Endpoint) bool { return e.Name == l.Name }) ||
		slices.ContainsFunc(c.Off, func(off Off) bool { return off.Endpoint == l.Name })
	isAllowed, verdict := l.matches(c.bound.allow), harm.Judge(signsOf(l))
	switch {
	case l.off != "":
		return l.off
	case isKnown:
		return "the campaign has it already"
	case len(c.Workload) >= maxEndpoints:
		return fmt.Sprintf("the campaign has %d endpoints already", maxEndpoints)
	case len(c.only) > 0 && !l.matches(c.only):
		return "not matched by --only"
	case l.Write && !isAllowed:
		return "a write; name it under `allow` to send it"
	case verdict.Harmful() && !isAllowed:
		return verdict.Reason() + "; name it under `allow` to send it"
	case !c.Workload.CanSupply(l.Endpoint):
		return "it needs a value that no request saves"
	}
	return ""
}

// signsOf describes an entry by its route and every constant of its query.
func signsOf(l *listed) (r harm.Request) {
	path, _, _ := strings.Cut(l.route, "?")
	for segment := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segment = decoded
		}
		if strings.HasPrefix(segment, "{") {
			segment = harm.Record
		}
		r.Path = append(r.Path, segment)
	}
	var add func(name string, v workload.Value)
	add = func(name string, v workload.Value) {
		p := harm.Parameter{Name: name}
		if constant, ok := v.(workload.Const); ok {
			p.Value = fmt.Sprint(constant.Value)
		}
		r.Parameters = append(r.Parameters, p)
		for _, part := range parts(v) {
			add(name, part)
		}
	}
	for _, field := range l.Query {
		add(field.Key, field.Value)
	}
	return r
}
