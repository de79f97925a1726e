package campaign

import (
	"encoding/base64"
	"fmt"
	"maps"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

// auth reads the login and the canary, and the headers of every request.
func (r *reader) auth(top section) {
	s := r.section(top["auth"], "auth", "login", "headers", "canary", "basic")
	for _, step := range listOf(s["login"]) {
		for name := range pairs(lookup(step, "save")) {
			r.loginSaves[name.Value] = true
		}
	}
	common := r.headers(top["headers"], place{key: "headers", steps: map[string]bool{}}, r.basic(s["basic"]))

	r.c.Login, r.c.Canary = nil, nil
	saved := map[string]bool{}
	for i, step := range listOf(s["login"]) {
		at := place{key: "auth.login", inAuth: true, steps: maps.Clone(saved)}
		if s["login"] != step {
			at.key = fmt.Sprintf("auth.login[%d]", i)
		}
		d, _ := r.entry(step, at, common)
		for _, save := range d.Save {
			saved[save.Name] = true
		}
		r.c.Login = append(r.c.Login, r.compile(step, at.key, d))
	}

	r.c.Header = r.headers(s["headers"], place{key: "auth.headers", inAuth: true}, common)
	if n := s["canary"]; n != nil {
		d, _ := r.entry(n, place{key: "auth.canary", inAuth: true}, r.c.Header)
		r.c.Canary = r.compile(n, "auth.canary", d)
	}
}

func (r *reader) basic(n *yaml.Node) workload.Object {
	if n == nil {
		return nil
	}
	s := r.section(n, "auth.basic", "user", "password")
	if s["user"] == nil {
		r.fail(n, "auth.basic", "needs `user`, and usually `password`")
	}
	pair := r.text(s["user"], "auth.basic.user") + ":" + r.text(s["password"], "auth.basic.password")
	secret := workload.Secret{Name: "BASIC_AUTH", Value: base64.StdEncoding.EncodeToString([]byte(pair))}
	return workload.Object{{Key: "Authorization", Value: workload.Text{workload.Const{Value: "Basic "}, secret}}}
}
