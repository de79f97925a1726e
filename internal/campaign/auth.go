package campaign

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

// stage says how much is known when a request is sent.
type stage int

const (
	duringLogin stage = iota
	afterLogin
	afterLookups
)

// auth reads the login and the canary, and returns the headers of the search's requests.
func (r *reader) auth(top section) workload.Object {
	s := r.section(top["auth"], "auth", "login", "headers", "canary", "basic")
	for _, step := range listOf(s["login"]) {
		for name := range pairs(lookup(step, "save")) {
			r.loginSaves[name.Value] = true
			r.distinct(name)
		}
	}
	common := r.headers(top["headers"], place{key: "headers"}, r.basic(s["basic"]))
	all := r.headers(s["headers"], place{key: "auth.headers", inAuth: true}, common)
	if name := r.unknownAt(afterLookups, all, nil); name != "" {
		r.fail(cmp.Or(top["headers"], s["headers"]), "headers", "{%s} is not saved yet when the first request is sent; "+
			"save it in the login, or move the header to the requests that need it", name)
	}

	r.c.Login, r.c.Canary = nil, nil
	saved := map[string]bool{}
	for i, step := range listOf(s["login"]) {
		at := place{key: "auth.login", inAuth: true, steps: saved}
		if s["login"] != step {
			at.key = fmt.Sprintf("auth.login[%d]", i)
		}
		headers := common
		if origin := r.stepOrigin(step); origin != "" && origin != workload.Origin(r.c.Target) {
			headers = nil // they are the target's, and may hold its credentials
		}
		d, _ := r.early(step, at, duringLogin, headers)
		for _, save := range d.Save {
			saved[save.Name] = true
		}
		r.c.Login = append(r.c.Login, r.compile(step, at.key, d))
	}

	r.c.Header = r.knownAt(afterLogin, all)
	if n := s["canary"]; n != nil {
		d, _ := r.early(n, place{key: "auth.canary", inAuth: true}, afterLogin, all)
		r.c.Canary = r.compile(n, "auth.canary", d)
	}
	return all
}

// wholeURL matches the origin of a URL whose host is written out: no slot may choose where credentials go.
var wholeURL = regexp.MustCompile(`(?i)^(https?://[^/?#{}\\]+)($|[/?])`)

// loginOrigin returns the origin of a login step's path if that is a whole URL, and else "".
func (r *reader) loginOrigin(path *yaml.Node, key string) string {
	match := wholeURL.FindStringSubmatch(strings.TrimSpace(r.text(path, key)))
	if match == nil {
		return ""
	}
	address, err := ParseAddress(match[1])
	if err != nil {
		r.fail(path, key, "%v", err)
		return ""
	}
	if confine := r.c.env.confine; confine != nil && !confine.allows(address) {
		r.fail(path, key, "%s is not among the addresses that this server may contact; its operator can add it with --allow-target", address.Host)
	}
	return workload.Origin(address)
}

// stepOrigin is loginOrigin for a whole step.
func (r *reader) stepOrigin(step *yaml.Node) string {
	_, path := route(step)
	if path == nil || strings.HasPrefix(strings.TrimSpace(path.Value), "/") {
		return ""
	}
	return r.loginOrigin(path, "auth.login")
}

// early reads a request that is sent before the search. It gets those of the headers whose values are known by then.
func (r *reader) early(n *yaml.Node, at place, when stage, headers workload.Object, extraKeys ...string) (workload.Definition, section) {
	d, s := r.entry(n, at, r.knownAt(when, headers), extraKeys...)
	if name := r.unknownAt(when, workload.List{d.Path, d.Query, d.Header, d.Body}, at.steps); name != "" {
		r.fail(n, at.key, "{%s} is not saved yet when this is sent; save it in an earlier step of the login", name)
	}
	return d, s
}

func (r *reader) knownAt(when stage, headers workload.Object) workload.Object {
	return slices.DeleteFunc(slices.Clone(headers), func(f workload.Field) bool { return r.unknownAt(when, f.Value, nil) != "" })
}

// unknownAt returns a name in v that has no value yet, if there is one. steps are the names that have been saved.
func (r *reader) unknownAt(when stage, v workload.Value, steps map[string]bool) string {
	switch v := v.(type) {
	case workload.Saved:
		if !steps[string(v)] {
			return string(v)
		}
	case workload.Login:
		if when < afterLogin {
			return string(v)
		}
	case workload.Named:
		if v.Shared && when < afterLookups && isLookup(r.values[v.Name]) {
			return v.Name
		}
	}
	for _, part := range parts(v) {
		if name := r.unknownAt(when, part, steps); name != "" {
			return name
		}
	}
	return ""
}

func (r *reader) basic(n *yaml.Node) workload.Object {
	if n == nil {
		return nil
	}
	s := r.section(n, "auth.basic", "user", "password")
	if s["user"] == nil {
		r.fail(n, "auth.basic", "needs `user`, and usually `password`")
	}
	user, password := r.text(s["user"], "auth.basic.user"), r.text(s["password"], "auth.basic.password")
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	secret := workload.Secret{Name: "BASIC_AUTH", Value: encoded}
	r.c.env.hide(secret.Name, encoded)
	r.c.env.hide("PASSWORD", password)
	return workload.Object{{Key: "Authorization", Value: workload.Text{workload.Const{Value: "Basic "}, secret}}}
}
