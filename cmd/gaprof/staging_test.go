package main

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

const stagingPassword = "correct-horse-battery"

// stagingApp has the habits of a real one: a form login with CSRF, tokens that
// soon expire into empty responses, refusals, streams, and a redirect to another origin.
type stagingApp struct {
	t         *testing.T
	elsewhere string

	mu     sync.Mutex
	seen   int
	csrf   string
	tokens map[string]int // the requests that each has left
}

// admit deals with all that comes before the app's own endpoints.
func (a *stagingApp) admit(w http.ResponseWriter, r *http.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	session, _ := r.Cookie("sid")
	a.seen++
	switch {
	case r.Host != "app.test":
		a.t.Errorf("%s came with the host %s", r.URL, r.Host)
	case a.seen%97 == 0:
		w.WriteHeader(http.StatusTooManyRequests)
	case a.seen%251 == 0 && r.Method == http.MethodGet:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/login" && r.Method == http.MethodGet:
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: a.csrf})
		fmt.Fprintf(w, `<form><input name="csrf" value="%s"></form>`, a.csrf)
	case r.URL.Path == "/login" && session != nil && r.FormValue("csrf") == session.Value && r.FormValue("password") == stagingPassword:
		token = rand.Text()
		a.tokens[token] = 70
		http.SetCookie(w, &http.Cookie{Name: "jwt", Value: token})
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case a.tokens[token] == 0 || session == nil:
		fmt.Fprint(w, `{"items": []}`)
	default:
		a.tokens[token]--
		return true
	}
	return false
}

func (a *stagingApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !a.admit(w, r) {
		return
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /me", "GET /items":
		slowSort(w, r)
	case "POST /notes", "DELETE /notes/42":
		fmt.Fprint(w, `{"id": 42}`)
	case "GET /out":
		http.Redirect(w, r, a.elsewhere, http.StatusFound)
	case "GET /old":
		http.Redirect(w, r, "/admin/purge", http.StatusFound)
	case "GET /events":
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case "GET /echo":
		http.Error(w, "unknown: "+r.Header.Get("Authorization")+" "+r.Header.Get("Cookie"), http.StatusBadRequest)
	default:
		a.t.Errorf("%s %s was not to be sent", r.Method, r.URL)
	}
}

const stagingCampaign = `threshold: {ms: 30}
users: 2
rate: 500
tls: {ca: own.pem, cert: own.pem}
headers: {Host: app.test}
reset: echo done >> resets
exclude: ["/admin/**"]
auth:
  login:
    - {get: /login, save: {csrf: {css: "input[name=csrf]", attr: value}}}
    - {post: /login, form: {csrf: "{csrf}", password: "${STAGING_PASSWORD}"}, save: {token: {cookie: jwt}}}
  headers: {Authorization: "Bearer {token}"}
  canary: {get: /me, expect: "$.items[0]"}
requests:
  - {get: /items, query: {sort: [name, price, rank, age], page: 1..5}, expect: "$.items[0]"}
  - {post: /notes, save: {note: $.id}}
  - {delete: "/notes/{note}"}
  - {get: /out, follow: true}
  - {get: /old, follow: true}
  - {get: /events}
  - {get: /echo}
  - {get: /admin/users}
writes: [{post: /mail}, {delete: /items/1}]
`

func TestStaging(t *testing.T) {
	t.Setenv("STAGING_PASSWORD", stagingPassword)
	elsewhere := mockApp(t, func(http.ResponseWriter, *http.Request) { t.Error("another origin got a request") })
	app := &stagingApp{t: t, elsewhere: elsewhere.URL, csrf: rand.Text(), tokens: map[string]int{}}
	server := httptest.NewUnstartedServer(app)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	file, db := campaignFile(t, server.URL, stagingCampaign)
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(filepath.Join(filepath.Dir(file), "own.pem"), both, 0o600); err != nil {
		t.Fatal(err)
	}

	ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--requests", "1000", "--json").has(t, "the login was lost")
	f := onlyFinding(t, document[result.Run](t, ran), "sort")
	app.mu.Lock()
	if app.seen > 1000 || len(app.tokens) < 5 {
		t.Errorf("the app saw %d requests and %d logins", app.seen, len(app.tokens))
	}
	app.mu.Unlock()
	all := fmt.Sprint(ran, gaprof(t, 1, "check", file).has(t, "unknown: Bearer", "another origin"), gaprof(t, 0, "report", "--all", "--db", db),
		gaprof(t, 1, "replay", f.ID, "--db", db, "--json"), gaprof(t, 0, "replay", f.ID, "--db", db, "--curl"))
	server.Close()
	stored, _ := filepath.Glob(db + "*")
	for _, name := range append(stored, filepath.Join(filepath.Dir(file), "resets")) {
		data, err := os.ReadFile(name)
		all += string(data)
		if err != nil {
			t.Error(err)
		}
	}
	app.tokens[stagingPassword], app.tokens[app.csrf] = 0, 0
	for secret := range app.tokens {
		if strings.Contains(all, secret) {
			t.Errorf("%s is in the output or the database", secret)
		}
	}
}
