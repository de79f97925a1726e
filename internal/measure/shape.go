package measure

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxLoginPage is the size of the largest page that is searched for a login form.
	maxLoginPage = 256 << 10
	// maxLoginText is the most text around a form on a page that is only a login. One with a login box beside its content has more.
	maxLoginText = 300

	// Laravel and IIS have statuses of their own for a session that has expired.
	statusPageExpired  = 419
	statusLoginTimeout = 440
)

var (
	// loginPath matches whole words, so that /authors and /lessons are none.
	loginPath  = regexp.MustCompile(`(?i)(^|[/_.-])(log[-_]?[io]n|sign[-_]?[io]n|o?auth2?|authenticate|authorize|sso|sessions?/new)($|[/_.;?-])|/sessions?/?$`)
	loginTitle = regexp.MustCompile(`(?i)\b(log|sign)[- ]?[io]n\b`)
)

// shape is what a response looks like, apart from its content. A lost login changes it.
type shape struct {
	// asksForLogin is a 401, a redirect to a login page, or a login page in place of the content.
	asksForLogin bool
	// forbidden is a 403 or its like, which a lost login causes as well as a lack of rights.
	forbidden bool
	// hidden is a 404 or a response without its content, with which some apps turn a stranger away.
	hidden bool
	// failed is any other error.
	failed                  bool
	redirect, html, hasForm bool // the form asks for a password
}

func shapeOf(e *workload.Endpoint, reply loadgen.Reply) (s shape) {
	if e.Expect != nil && reply.Outcome == traces.Useful {
		return s
	}
	if reply.Outcome == traces.TimedOut || reply.Err != nil {
		return shape{failed: true}
	}
	switch status := reply.Status; {
	case status == http.StatusUnauthorized, reply.Redirect != nil && loginPath.MatchString(reply.Redirect.Path):
		return shape{asksForLogin: true}
	case status == http.StatusForbidden, status == statusPageExpired, status == statusLoginTimeout:
		return shape{forbidden: true}
	case status == http.StatusNotFound:
		return shape{hidden: true}
	case status >= http.StatusBadRequest:
		return shape{failed: true}
	}
	s.hidden, s.redirect = reply.Outcome != traces.Useful, reply.Redirect != nil
	s.html = strings.HasPrefix(http.DetectContentType(reply.Response.Body), "text/html")
	if s.html {
		path, _, _ := strings.Cut(reply.Message.URL, "?")
		var isLogin bool
		s.hasForm, isLogin = readLoginForm(reply.Response.Body)
		s.asksForLogin = isLogin && !loginPath.MatchString(path)
	}
	return s
}

// readLoginForm reports whether a page asks for one password, and whether logging in is all that the page is for.
func readLoginForm(body []byte) (hasForm, isLogin bool) {
	if len(body) > maxLoginPage || !bytes.Contains(bytes.ToLower(body), []byte("password")) {
		return false, false
	}
	page, err := goquery.NewDocumentFromReader(bytes.NewReader(body))
	if err != nil {
		return false, false
	}
	field := page.Find(`input[type="password" i]`)
	if field.Length() != 1 { // a form with two sets a new password
		return false, false
	}
	page.Find("script, style").Remove()
	isBare := len(strings.Join(strings.Fields(page.Text()), " ")) <= maxLoginText
	postsToLogin := loginPath.MatchString(field.Closest("form").AttrOr("action", ""))
	return true, loginTitle.MatchString(page.Find("title").Text()) || (isBare && postsToLogin)
}

// isOdd reports whether a lost login could cause such a response.
func (s shape) isOdd() bool { return s.isDenial() || s.hidden || s.redirect }

// isDenial reports whether the response speaks of access, and not merely of missing data.
func (s shape) isDenial() bool { return s.asksForLogin || s.forbidden || s.hasForm }

// IsTurnedAway reports whether a reply asks for a login: a 401, a redirect to
// a login page, followed or not, or a login page in place of the content.
func IsTurnedAway(e *workload.Endpoint, reply loadgen.Reply) bool {
	return shapeOf(e, reply).asksForLogin
}
