package server

import (
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
)

var errWrongToken = errors.New("that is not this server's token")

// admit passes a request on if it has the token or a session. A browser that has neither is asked to sign in.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, next http.Handler) {
	isForm := r.Method == http.MethodPost && wantsPage(r) && !strings.HasPrefix(r.URL.Path, apiPrefix)
	switch isSignedIn, err := s.isSignedIn(r); {
	case isSignedIn:
		next.ServeHTTP(w, r)
	case isForm:
		s.admitForm(w, r, next, err)
	case err != nil && wantsPage(r):
		s.render(w, r, errorPage(statusOf(err), err))
	case err != nil:
		problem(w, statusOf(err), err.Error())
	case r.Method == http.MethodGet && wantsPage(r):
		http.Redirect(w, r, "/signin?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		problem(w, http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`, or sign in at /signin")
	}
}

// admitForm loses nothing that was typed. It returns the form within the sign-in page, and passes it on when it comes back with the token.
// failure is the database's, if that could not say whether the browser is signed in.
func (s *Server) admitForm(w http.ResponseWriter, r *http.Request, next http.Handler, failure error) {
	if err := readWithoutFiles(r); err != nil {
		s.render(w, r, errorPage(http.StatusBadRequest, err))
		return
	}
	hasToken := s.isToken(r.PostFormValue("token"))
	if hasToken {
		failure = s.signIn(w, r)
	}
	switch {
	case failure != nil:
		s.render(w, r, holdForm(r, statusOf(failure), failure))
	case hasToken:
		next.ServeHTTP(w, r)
	case r.PostForm.Has("token"):
		s.render(w, r, holdForm(r, http.StatusUnauthorized, errWrongToken))
	default:
		s.render(w, r, holdForm(r, http.StatusUnauthorized, nil))
	}
}

// readWithoutFiles parses a form, and keeps only its text. A page cannot send a file again, and a stranger's must not fill the memory.
func readWithoutFiles(r *http.Request) error {
	const maxField = 4096
	if err := r.ParseForm(); err != nil {
		return err
	}
	parts, err := r.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		r.MultipartForm = nil // the call has marked the request as one that is read in parts
		return nil
	}
	for err == nil {
		var part *multipart.Part
		if part, err = parts.NextPart(); err == nil && part.FileName() == "" && len(r.PostForm) < maxHeldFields {
			text, _ := io.ReadAll(io.LimitReader(part, maxField)) // the next part fails too
			r.PostForm.Set(part.FormName(), string(text))
		}
	}
	return unless(io.EOF, err)
}

// maxHeldFields is more than a form with files has.
const maxHeldFields = 10

// holdForm returns a page that keeps a form's fields and sends them again. With the status 401, it also asks for the token.
func holdForm(r *http.Request, status int, why error) page {
	fields := maps.Clone(r.PostForm)
	fields.Set("back", formPage(r))
	fields.Del("token")
	data := signInForm{Action: local(r.URL.RequestURI()), Fields: fields, IsHeld: true, NeedsToken: status == http.StatusUnauthorized, Error: why}
	return data.page(status)
}

// signInForm is sent to Action with its hidden Fields.
type signInForm struct {
	Action string
	Fields url.Values
	// IsHeld says that the fields are those of another form, which has not been acted on.
	IsHeld, NeedsToken bool
	Error              error
}

func (f signInForm) page(status int) page {
	title := "Sign in"
	if !f.NeedsToken {
		title = "The server cannot answer now"
	}
	return page{template: "signin-page", data: f, status: status, Title: title, isOutside: true}
}

func askForToken(r *http.Request, status int, why error) page {
	return signInForm{Action: "/signin", Fields: url.Values{"next": {r.FormValue("next")}}, NeedsToken: true, Error: why}.page(status)
}

func (s *Server) signInPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	isSignedIn, err := s.isSignedIn(r)
	if isSignedIn {
		return page{redirect: local(r.FormValue("next"))}, nil
	}
	return askForToken(r, http.StatusOK, nil), err
}

func (s *Server) postSignIn(w http.ResponseWriter, r *http.Request) (page, error) {
	if !s.isToken(r.PostFormValue("token")) {
		return askForToken(r, http.StatusUnauthorized, errWrongToken), nil
	}
	return page{redirect: local(r.FormValue("next"))}, s.signIn(w, r)
}

func (s *Server) postSignOut(w http.ResponseWriter, r *http.Request) (page, error) {
	return page{redirect: "/signin"}, s.signOut(w, r)
}
