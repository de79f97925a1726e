package server

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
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
		r.Body = http.MaxBytesReader(w, r.Body, bodyLimit(r))
		switch {
		case !s.answersAs(r.Host):
			forbid(w, r, "this server does not answer under that host name; its operator can add it with --url")
		case !s.isOwnOrigin(r):
			forbid(w, r, "this request comes from a page of another site; if that is this server's own address, its operator can add it with --url")
		case needsNoToken(r):
			next.ServeHTTP(w, r)
		default:
			s.admit(w, r, next)
		}
	})
}

func bodyLimit(r *http.Request) int64 {
	if r.URL.Path == uploadPath && strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return maxUpload
	}
	return maxBody
}

func needsNoToken(r *http.Request) bool {
	route := path.Clean(r.URL.Path)
	isOpen := slices.Contains([]string{"/healthz", "/signin", "/signout"}, route) || strings.HasPrefix(route, "/static/")
	return isOpen && r.URL.RawPath == ""
}

// wantsPage reports whether a browser will show the response to a person.
func wantsPage(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// forbid gives a person plain text, since a page's style sheet would be refused too.
func forbid(w http.ResponseWriter, r *http.Request, why string) {
	if wantsPage(r) {
		http.Error(w, "gaprof: "+why, http.StatusForbidden)
		return
	}
	problem(w, http.StatusForbidden, why)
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
