package server

import "net/http"

func (s *Server) signInPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	if s.isSignedIn(r) {
		return page{redirect: local(r.FormValue("next"))}, nil
	}
	return signInForm(r, http.StatusOK), nil
}

func (s *Server) postSignIn(w http.ResponseWriter, r *http.Request) (page, error) {
	if s.signIn(w, r, r.PostFormValue("token")) {
		return page{redirect: local(r.FormValue("next"))}, nil
	}
	return signInForm(r, http.StatusUnauthorized), nil
}

func signInForm(r *http.Request, status int) page {
	data := map[string]any{"Next": r.FormValue("next"), "IsWrong": status != http.StatusOK}
	return page{template: "signin-page", data: data, status: status, Title: "Sign in"}
}

func postSignOut(w http.ResponseWriter, _ *http.Request) (page, error) {
	http.SetCookie(w, &http.Cookie{Name: cookieName, Path: "/", MaxAge: -1})
	return page{redirect: "/signin"}, nil
}
