package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName = "gaprof_session"
	sessionFor = 30 * 24 * time.Hour
)

var safeHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options": "nosniff",
	"X-Frame-Options":        "DENY",
	// With no-referrer, a form's Origin would be "null".
	"Referrer-Policy": "same-origin",
	"Cache-Control":   "no-store",
}

// guard lets a request through if its Host, Origin and token are right.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safeHeaders {
			w.Header().Set(name, value)
		}
		route := path.Clean(r.URL.Path)
		isOpen := r.URL.RawPath == "" && (route == "/healthz" || route == "/signin" || strings.HasPrefix(route, "/static/"))
		switch {
		case !s.answersAs(r.Host):
			problem(w, http.StatusForbidden, "this server does not answer under that host name; its operator can add it with --url")
		case !s.isOwnOrigin(r):
			problem(w, http.StatusForbidden, "this request comes from a page of another site; if that is this server's own address, its operator can add it with --url")
		case isOpen || s.isSignedIn(r):
			next.ServeHTTP(w, r)
		case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
			http.Redirect(w, r, "/signin?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			problem(w, http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`, or sign in at /signin")
		}
	})
}

// problem answers in the form of the API's errors.
func problem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"title": http.StatusText(status), "status": status, "detail": detail}) // fails only if the client has gone
}

// IsLoopback reports whether a host's name or address can mean only this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}

// answersAs refuses the name of a stranger who has pointed it at this server. An IP address cannot be such a name.
func (s *Server) answersAs(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return IsLoopback(host) || (err == nil && s.config.Token != "") ||
		slices.ContainsFunc(s.config.URLs, func(u *url.URL) bool { return strings.EqualFold(u.Hostname(), host) })
}

// isOwnOrigin refuses what a page of another origin has a browser send, other than by a link.
func (s *Server) isOwnOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return r.Method == http.MethodGet || r.Method == http.MethodHead || slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
	}
	_, host, _ := strings.Cut(origin, "://")
	return strings.EqualFold(host, r.Host) || slices.ContainsFunc(s.config.URLs, func(u *url.URL) bool { return strings.EqualFold(origin, u.Scheme+"://"+u.Host) })
}

func (s *Server) isSignedIn(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if s.config.Token == "" || (strings.EqualFold(scheme, "Bearer") && s.isToken(token)) {
		return true
	}
	return slices.ContainsFunc(r.CookiesNamed(cookieName), func(cookie *http.Cookie) bool {
		expiry, _, _ := strings.Cut(cookie.Value, ".")
		until, _ := strconv.ParseInt(expiry, 10, 64) // what is no number has expired
		return time.Now().Unix() < until && hmac.Equal([]byte(cookie.Value), []byte(s.session(until)))
	})
}

// isToken compares digests, so that its time tells nothing of the token, not even its length.
func (s *Server) isToken(token string) bool {
	return hmac.Equal([]byte(s.sign(strings.TrimSpace(token))), []byte(s.sign(s.config.Token)))
}

// session returns a cookie's value. It does not give the token away, and ends when the token is changed.
func (s *Server) session(until int64) string {
	expiry := strconv.FormatInt(until, 10)
	return expiry + "." + s.sign("session until "+expiry)
}

func (s *Server) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.config.Token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// signIn gives the browser a session if the token is right.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request, token string) bool {
	if !s.isToken(token) {
		return false
	}
	until := time.Now().Add(sessionFor)
	// Lax, so that a link in a chat opens its page. The Origin tells of HTTPS that ends at a proxy.
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: s.session(until.Unix()), Path: "/", Expires: until,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
	return true
}
