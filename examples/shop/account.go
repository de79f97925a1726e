package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
)

// customer is the shop's only account.
const customer = "ann"

func (s *Store) login(r *http.Request) (object, error) {
	var body struct{ User, Password string }
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	if body.User != customer || !hmac.Equal([]byte(body.Password), []byte(s.password)) {
		return nil, problem{http.StatusUnauthorized, "wrong user or password"}
	}
	return object{"token": s.token()}, nil
}

// token is a signature, so that logins take no memory. It holds until the shop restarts.
func (s *Store) token() string {
	mac := hmac.New(sha256.New, s.signingKey)
	mac.Write([]byte(customer))
	return hex.EncodeToString(mac.Sum(nil))
}

// private makes an endpoint that needs a login.
func (s *Store) private(response func(*http.Request) (object, error)) endpoint {
	return endpoint{"facts", func(r *http.Request) (object, error) {
		if !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token())) {
			return nil, problem{http.StatusUnauthorized, "log in first"}
		}
		return response(r)
	}}
}

func showAccount(*http.Request) (object, error) {
	return object{"id": 1, "user": customer}, nil
}
