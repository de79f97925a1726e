package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// cookiePrefix is followed by the server's port. A browser shares cookies among all ports of a host, so each server needs its own name.
	cookiePrefix = "gaprof_session_"
	sessionFor   = 30 * 24 * time.Hour
)

// isToken compares digests, so that its time tells nothing of the token, not even its length.
func (s *Server) isToken(token string) bool {
	return hmac.Equal([]byte(s.sign(strings.TrimSpace(token))), []byte(s.sign(s.config.Token)))
}

func (s *Server) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.config.Token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// cookieValue is a session's secret with its signature, so that only a cookie that was made with this token costs a query.
func (s *Server) cookieValue(secret string) string { return secret + "." + s.sign("cookie "+secret) }

// sessionID is what the database knows of a cookie.
func (s *Server) sessionID(cookie *http.Cookie) string { return s.sign("session " + cookie.Value) }

// sessions returns the cookies of a request that hold a session of this server.
func (s *Server) sessions(r *http.Request) (own []*http.Cookie, err error) {
	for _, cookie := range r.Cookies() {
		secret, _, _ := strings.Cut(cookie.Value, ".")
		if !strings.HasPrefix(cookie.Name, cookiePrefix) || !hmac.Equal([]byte(cookie.Value), []byte(s.cookieValue(secret))) {
			continue
		}
		isLive, err := s.db.HasSession(r.Context(), s.sessionID(cookie))
		if err != nil {
			return nil, err
		}
		if isLive {
			own = append(own, cookie)
		}
	}
	return own, nil
}

func (s *Server) isSignedIn(r *http.Request) (bool, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if s.config.Token == "" || (strings.EqualFold(scheme, "Bearer") && s.isToken(token)) {
		return true, nil
	}
	own, err := s.sessions(r)
	return len(own) > 0, err
}

// signIn gives the browser a session.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) error {
	// The Origin has the scheme and the port as the browser sees them, also behind a proxy.
	seen, err := url.Parse(cmp.Or(r.Header.Get("Origin"), "http://"+r.Host))
	if err != nil {
		return err
	}
	// It is Lax, so that a link in a chat opens its page.
	cookie := &http.Cookie{
		Name: cookiePrefix + cmp.Or(seen.Port(), seen.Scheme), Value: s.cookieValue(rand.Text()), Path: "/", Expires: time.Now().Add(sessionFor),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: seen.Scheme == "https",
	}
	if err := s.db.AddSession(r.Context(), s.sessionID(cookie), cookie.Expires); err != nil {
		return err
	}
	http.SetCookie(w, cookie)
	return nil
}

// signOut ends the browser's sessions, so that a copy of its cookie is worth nothing.
func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	own, err := s.sessions(r)
	for _, cookie := range own {
		if err := s.db.DeleteSession(r.Context(), s.sessionID(cookie)); err != nil {
			return err
		}
		http.SetCookie(w, &http.Cookie{Name: cookie.Name, Path: "/", MaxAge: -1})
	}
	return err
}
