package measure

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gaprof/gaprof/traces"
)

const (
	tokenLogin = "auth:\n  login: {post: /login, save: {token: {header: Token}}}\n  headers: {Authorization: '{token}'}\n"
	canary     = "  canary: {get: /me, expect: {regex: mine}}\n"
)

// shortTokens is an app whose tokens last for 30 requests.
func shortTokens(turnAway http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	left := map[string]int{}
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch token := r.Header.Get("Authorization"); {
		case r.URL.Path == "/signin":
		case r.URL.Path == "/login":
			token = fmt.Sprint("token", len(left))
			left[token] = 30
			w.Header().Set("Token", token)
		case left[token] == 0:
			turnAway(w, r)
		default:
			left[token]--
			fmt.Fprint(w, "mine")
		}
	}
}

func unauthorized(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }

func forbidden(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }

func showLogin(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, `<html><title>Anmelden</title><form action="/session"><input name="u"><input type="Password" name="p"></form>`)
}

func TestLostLoginIsRenewedAndItsResponsesDiscarded(t *testing.T) {
	redirect := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/signin?next=/a", http.StatusFound) }
	for name, c := range map[string]struct {
		canary, keys string
		turnAway     http.HandlerFunc
	}{
		"401": {"", "", unauthorized}, "401 with canary": {canary, "", unauthorized}, "404 with canary": {canary, "", http.NotFound},
		"redirect": {"", "", redirect}, "followed redirect": {"", ", follow: true", redirect},
		"403": {"", "", forbidden}, "404": {"", "", http.NotFound}, "login page": {"", "", showLogin}, "login page with canary": {canary, "", showLogin},
		"redirect to the front page": {"", "", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }},
		"page without a form":        {"", "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sitzung abgelaufen") }},
		"empty 200":                  {canary, ", expect: {regex: mine}", func(http.ResponseWriter, *http.Request) {}},
	} {
		for _, users := range []int{1, 3} {
			b := started(t, fmt.Sprintf("users: %d\n%s%srequests: [{get: /a%s}]", users, tokenLogin, c.canary, c.keys), shortTokens(c.turnAway))
			got := b.outcomes(t, b.times(50, 0, 0, 0, 0))
			if got[traces.Useful]+got[traces.Skipped] != 200 || got[traces.Useful] < 160 || got[traces.Skipped] == 0 || b.seen("/login") > 8+users {
				t.Errorf("%s, %d users: got %v with %d logins", name, users, got, b.seen("/login"))
			}
			for range 10 {
				if record, err := b.Repeat(t.Context(), b.seq(0, 0, 0, 0, 0, 0, 0)); err != nil || record.Last().Outcome != traces.Useful {
					t.Errorf("%s: repeating gave %v, %v", name, record.Steps, err)
				}
			}
		}
	}
}

func TestOwn401CausesFewLogins(t *testing.T) {
	for _, extra := range []string{"", canary} {
		var n atomic.Int32
		b := started(t, tokenLogin+extra+"requests: [{get: /a, save: {id: {regex: mine}}}, {get: '/b/{id}'}, {get: /sometimes}]", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Token", "token")
			if strings.HasPrefix(r.URL.Path, "/b") || (r.URL.Path == "/sometimes" && n.Add(1)%4 != 0) {
				unauthorized(w, r)
			}
			fmt.Fprint(w, "mine")
		})
		if got := b.outcomes(t, b.times(100, 0, 2, 1)); got[traces.Failed] < 160 || b.seen("/login") > 6 {
			t.Errorf("got %v with %d logins", got, b.seen("/login"))
		}
	}
}

func TestCredentialsThatEndForGoodStopTheRun(t *testing.T) {
	for auth, want := range map[string]string{"": "now asks for a login", canary: "no longer holds"} {
		var n atomic.Int32
		b := started(t, "auth:\n  basic: {user: ann, password: sesame}\n"+auth+twoReads, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user+password != "annsesame" || n.Add(1) > 10 {
				unauthorized(w, r)
			}
			fmt.Fprint(w, "mine")
		})
		_, err := b.Measure(t.Context(), b.times(50, 0))
		wantError(t, err, want)
	}
}

func TestOwn403CausesNoLogin(t *testing.T) {
	b := started(t, tokenLogin+"requests: [{get: /a}, {get: /admin}, {get: /b}]", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Token", "token")
		if r.URL.Path == "/admin" {
			forbidden(w, r)
		}
	})
	got := b.outcomes(t, b.times(100, 0, 1, 1, 2))
	if got[traces.Failed] != 200 || b.seen("/login") != 1 || b.seen("/") > 405 || b.Lockout().Lost != nil {
		t.Errorf("got %v from %d requests with %d logins", got, b.seen("/"), b.seen("/login"))
	}
}

func TestFixedCredentialsThatExpireAreNoticedWithoutACanary(t *testing.T) {
	for name, turnAway := range map[string]http.HandlerFunc{"401": unauthorized, "403": forbidden, "login page": showLogin} {
		var n atomic.Int32
		b := started(t, twoReads, func(w http.ResponseWriter, r *http.Request) {
			if n.Add(1) > 10 {
				turnAway(w, r)
			}
		})
		_, err := b.Measure(t.Context(), b.times(100, 0, 1))
		wantError(t, err, "login was lost", "GET /a")
		if b.seen("/") > 40 {
			t.Errorf("%s: %d requests were sent", name, b.seen("/"))
		}
	}
}

func TestOneRouteThatClosesIsNoLostLogin(t *testing.T) {
	var n atomic.Int32
	b := started(t, twoReads, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b" && n.Add(1) > 10 {
			forbidden(w, r)
		}
	})
	b.outcomes(t, b.times(100, 0, 1))
	if lockout := b.Lockout(); lockout.IsLogin || !slices.Equal(lockout.Lost, []string{"GET /b"}) {
		t.Errorf("got %+v", lockout)
	}
}

func TestRouteThatNeedsAnEarlierWriteIsNotLockedOut(t *testing.T) {
	b := started(t, "requests: [{post: /enter}, {get: /inside}]", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.SetCookie(w, &http.Cookie{Name: "in", Value: "1"})
		} else if len(r.Cookies()) == 0 {
			unauthorized(w, r)
		}
	})
	b.outcomes(t, append(b.times(1, 0, 1), b.times(40, 1)...))
	if lockout := b.Lockout(); lockout.Lost != nil {
		t.Errorf("got %+v", lockout)
	}
}

func TestPageWithAPasswordFieldNeedNotBeALogin(t *testing.T) {
	const form, article = `<form action="/login"><input type="password"></form>`, "<p>A paragraph of the page's own content.</p>"
	for page, want := range map[string]bool{
		form: true, "<title>Sign in</title>" + form + strings.Repeat(article, 20): true,
		"<title>News</title>" + form + strings.Repeat(article, 20):               false,
		`<title>Confirm</title><form action="/sudo"><input type="password">`:     false,
		`<title>Sign in later</title><input type=password><input type=password>`: false,
	} {
		if _, isLogin := readLoginForm([]byte(page)); isLogin != want {
			t.Errorf("want %v for %s", want, page)
		}
	}
}

func TestLoginPage(t *testing.T) {
	for want, paths := range map[bool]string{
		true:  "/login /users/sign_in /Account/LogOn /login.php /oauth2/start /sso /session/new /sessions /wp-login.php",
		false: "/authors/5 /lessons/1 /sessions/12 /catalog-index /blog-on-go /accessories /",
	} {
		for path := range strings.FieldsSeq(paths) {
			if loginPath.MatchString(path) != want {
				t.Errorf("%s: want %v", path, want)
			}
		}
	}
}

// privateApp wants a client certificate and a Host header. One certificate, in dir, serves as all three.
func privateApp(t *testing.T, dir string) *httptest.Server {
	app := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "app.test" || r.TLS.ServerName != "app.test" {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
		fmt.Fprint(w, "mine")
	}))
	app.TLS, app.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	app.StartTLS()
	t.Cleanup(app.Close)
	key, _ := x509.MarshalPKCS8PrivateKey(app.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: app.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(filepath.Join(dir, "own.pem"), both, 0o600); err != nil {
		t.Fatal(err)
	}
	return app
}

func TestTLS(t *testing.T) {
	dir := t.TempDir()
	app := privateApp(t, dir)
	for settings, want := range map[string]string{
		"tls: {ca: own.pem, cert: own.pem}\nauth: {login: {post: /login}, canary: {get: /me}}": "",
		"tls: {ca: own.pem}":            "give a client certificate",
		"tls: {cert: own.pem}":          "tls: {ca: FILE}",
		"auth: {login: {post: /login}}": "tls: {ca: FILE}",
	} {
		l, _ := New(parse(t, dir, app.URL, "headers: {Host: app.test}\n"+twoReads+settings), func(string) {})
		err := l.Start(t.Context(), false)
		var records []Record
		if err == nil {
			records, err = l.Measure(t.Context(), (&bed{Lab: l}).times(20, 0))
		}
		l.Close()
		if want != "" {
			wantError(t, err, want)
		} else if err != nil || records[19].Last().Outcome != traces.Useful {
			t.Errorf("got %v, %v", records, err)
		}
	}
}
