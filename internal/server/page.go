package server

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/gaprof/gaprof/internal/report/html"
	"github.com/gaprof/gaprof/internal/store"
)

//go:embed pages
var pageFiles embed.FS

// What only the dashboard needs, beside the style and the script of a report.
var (
	//go:embed assets/dashboard.css
	ownStyle string
	//go:embed assets/dashboard.js
	ownScript string
)

var pageTemplates = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"campaignLink": campaignLink, "progress": progress, "acceptForm": newAcceptForm}
	return template.Must(html.Templates().Funcs(funcs).ParseFS(pageFiles, "pages/*.html"))
})

var (
	assets = map[string]string{"gaprof.css": html.Style + ownStyle, "gaprof.js": html.Script + ownScript, "gaprof.svg": html.Icon}
	// assetVersion is part of their addresses, so that a browser may keep them for good.
	assetVersion = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, assets)))
)

func (s *Server) pages(mux *http.ServeMux) {
	for pattern, handle := range map[string]pageHandler{
		"GET /":                             notFoundPage,
		"GET /{$}":                          s.overviewPage,
		"GET /runs":                         s.runsPage,
		"GET /runs/{id}":                    s.runPage,
		"GET /runs/{id}/report":             s.downloadReport,
		"GET /runs/{id}/findings/{finding}": s.findingPage,
		"GET /findings":                     s.findingsPage,
		"GET /findings/{finding}":           s.findingPage,
		"POST /findings/{finding}/accept":   s.postAcceptance,
		"POST /findings/{finding}/withdraw": s.postWithdrawal,
		"GET /gates":                        s.gatesPage,
		"GET /comparisons":                  s.comparisonsPage,
		"GET /comparisons/{id}":             s.comparisonPage,
		"GET /campaigns":                    s.addCampaignPage,
		"POST /campaigns":                   s.postCampaign,
		"POST /drafts/crawl":                s.postCrawl,
		"POST " + uploadPath:                s.postUpload,
		"GET /campaigns/{name}":             s.campaignPage,
		"GET /campaigns/{name}/lag":         s.lagPage,
		"GET /campaigns/{name}/edit":        s.editCampaignPage,
		"POST /campaigns/{name}/edit":       s.postCampaign,
		"POST /campaigns/{name}/delete":     s.postCampaignDeletion,
		"POST /campaigns/{name}/launch":     s.postLaunch,
		"POST /campaigns/{name}/schedule":   s.postSchedule,
		"POST /schedules/{id}/delete":       s.postScheduleDeletion,
		"GET /jobs":                         s.jobsPage,
		"GET /jobs/{id}":                    s.jobPage,
		"POST /jobs/{id}/cancel":            s.postCancellation,
		"GET /signin":                       s.signInPage,
		"POST /signin":                      s.postSignIn,
		"POST /signout":                     s.postSignOut,
	} {
		mux.Handle(pattern, s.show(handle))
	}
	// A refused form is shown at the address that it was sent to. Whatever leads back there gets the form's own page.
	for _, form := range []string{"/campaigns/{name}/launch", "/campaigns/{name}/schedule", "/campaigns/{name}/delete", "/findings/{finding}/accept", "/findings/{finding}/withdraw", "/jobs/{id}/cancel"} {
		mux.HandleFunc("GET "+form, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, path.Dir(r.URL.EscapedPath()), http.StatusSeeOther)
		})
	}
	mux.Handle("GET /drafts/", http.RedirectHandler("/campaigns", http.StatusSeeOther))
	mux.HandleFunc("GET /static/{name}", serveAsset)
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		problem(w, http.StatusNotFound, "there is no such route; "+apiPrefix+"/openapi.json lists them")
	})
}

// page is what a handler answers with: a template with its data, or a redirect. The zero page says that it has answered by itself.
type page struct {
	template string
	data     any
	// status is 200 if zero.
	status   int
	redirect string
	// isOutside says that the visitor has not been let in, and so gets no navigation.
	isOutside bool

	Title string
	// Tab is the address of the entry in the navigation that the page belongs to.
	Tab string
	// Live has the browser fetch the page again every so often.
	Live bool
}

// pageHandler's page is ignored if it returns an error.
type pageHandler func(http.ResponseWriter, *http.Request) (page, error)

func (s *Server) show(handle pageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			s.render(w, r, errorPage(http.StatusBadRequest, fmt.Errorf("cannot read the request: %w", err)))
			return
		}
		switch p, err := handle(w, r); {
		case err != nil:
			s.render(w, r, errorPage(statusOf(err), err))
		case p.redirect != "":
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
		case p.template != "":
			s.render(w, r, p)
		}
	}
}

func (s *Server) render(w http.ResponseWriter, r *http.Request, p page) {
	var main strings.Builder
	if err := pageTemplates().ExecuteTemplate(&main, p.template, p.data); err != nil {
		s.log.Error("cannot render a page", "path", r.URL.Path, "error", err)
		http.Error(w, "cannot render this page; the server's log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_ = pageTemplates().ExecuteTemplate(w, "layout", map[string]any{ // fails only if the client has gone
		"Page": p, "Main": template.HTML(main.String()), "Version": assetVersion, "Tabs": tabs,
		"IsSignedIn": !p.isOutside, "HasToken": s.config.Token != "",
	})
}

var tabs = []struct{ Name, Link string }{
	{"Overview", "/"}, {"Findings", "/findings"}, {"Gates", "/gates"}, {"Runs", "/runs"}, {"Jobs", "/jobs"}, {"Comparisons", "/comparisons"},
}

func errorPage(status int, err error) page {
	title := map[int]string{http.StatusNotFound: "Not found", http.StatusServiceUnavailable: "The server cannot answer now"}[status]
	title = cmp.Or(title, "That did not work")
	return page{template: "error-page", data: map[string]any{"Title": title, "Error": err}, status: status, Title: title}
}

func notFoundPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	return page{}, store.Refuse(store.ErrNotFound, "there is no page %q", r.URL.Path)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if assets[name] == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	_, _ = io.WriteString(w, assets[name]) // fails only if the client has gone
}

// back returns to the page that a form was on.
func back(r *http.Request) page { return page{redirect: formPage(r)} }

// formPage is the address of the page that a form was on. A form that had to be sent again carries it as a field.
func formPage(r *http.Request) string { return local(cmp.Or(r.PostFormValue("back"), r.Referer())) }

// unless drops an error of a kind which says that a form's work is done already, as after a second click.
func unless(kind, err error) error {
	if errors.Is(err, kind) {
		return nil
	}
	return err
}

// local returns the path and query of an address, in a form that cannot lead to another site.
func local(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "/"
	}
	return (&url.URL{Path: path.Join("/", u.Path), RawPath: u.RawPath, RawQuery: u.RawQuery}).String()
}
