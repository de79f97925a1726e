package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	uploadPath = "/drafts/files"
	// maxUpload holds a browser's recording of a long visit. uploadTimeout lets that much arrive at 2 Mbit/s.
	maxUpload     = 64 << 20
	uploadTimeout = 5 * time.Minute
)

// draftForm is a form that drafts a campaign, with what was typed into it if that was refused.
type draftForm struct {
	url.Values
	Problems []problemAt
}

// addView is the page with the ways to make a campaign.
type addView struct {
	Crawl, Files draftForm
	Editor       editor
	// CanLogIn says that the server has credentials for a crawl.
	CanLogIn bool
}

func (s *Server) addPage(v addView, status int) page {
	v.Editor.IsNew, v.CanLogIn = true, s.service.CanLogIn()
	return page{template: "add-page", data: v, status: status, Title: "Add a campaign", Tab: "/"}
}

func (s *Server) addCampaignPage(http.ResponseWriter, *http.Request) (page, error) {
	return s.addPage(addView{}, http.StatusOK), nil
}

// draftEditor opens a draft, and says what has to change before it can be saved.
func (s *Server) draftEditor(d result.Draft) editor {
	return editor{Campaign: result.Campaign{Source: d.Source}, IsNew: true, Summary: d.Summary, Problems: problemsOf(s.service.Validate(d.Source))}
}

func (s *Server) postCrawl(_ http.ResponseWriter, r *http.Request) (page, error) {
	job, err := s.service.LaunchOnce(r.Context(), result.Launch{
		Kind: result.CrawlJob, Campaign: typed(r, "name"), Target: typed(r, "target"), Login: typed(r, "login"),
		Exclude: append([]string(nil), strings.Fields(typed(r, "exclude"))...), // nil if there are none, as in a stored launch
	})
	if err != nil {
		return s.addPage(addView{Crawl: draftForm{r.PostForm, problemsOf(err)}}, statusOf(err)), nil
	}
	return page{redirect: "/jobs/" + job.ID}, nil
}

// failedCrawlPage shows why a crawl failed above its form, so that it can be tried with other values.
func (s *Server) failedCrawlPage(job result.Job) page {
	fields := url.Values{"name": {job.Campaign}, "target": {job.Target}, "login": {job.Login}, "exclude": {strings.Join(job.Exclude, " ")}}
	return s.addPage(addView{Crawl: draftForm{fields, []problemAt{{Text: "The crawl failed: " + job.Reason}}}}, http.StatusOK)
}

// postUpload drafts a campaign from uploaded files. It stores nothing.
func (s *Server) postUpload(w http.ResponseWriter, r *http.Request) (page, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // else the usual limit holds
	var draft result.Draft
	files, err := readUploads(r)
	if err == nil {
		draft, err = s.service.DraftFromFiles(r.Context(), typed(r, "name"), typed(r, "target"), files)
	}
	if err != nil {
		return s.addPage(addView{Files: draftForm{r.PostForm, problemsOf(err)}}, statusOf(err)), nil
	}
	return s.draftEditor(draft).page(http.StatusOK), nil
}

// readUploads returns the content of a form's files by their names. They stay in memory, since a recording holds credentials.
func readUploads(r *http.Request) (map[string][]byte, error) {
	err := r.ParseMultipartForm(maxUpload)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, fault.Input("the files are larger than %d MB; pack them with gzip, or give them to `gaprof init` and paste what it writes", maxUpload>>20)
	case errors.Is(err, http.ErrNotMultipart), err == nil && len(r.MultipartForm.File["files"]) == 0:
		return nil, fault.Input("choose a file")
	case err != nil:
		return nil, fault.Input("the upload did not arrive whole: %w; try again", err)
	}
	files := map[string][]byte{}
	for i, header := range r.MultipartForm.File["files"] {
		name := header.Filename
		if files[name] != nil {
			name = fmt.Sprintf("%d-%s", i+1, name)
		}
		file, err := header.Open()
		if err != nil {
			return nil, err
		}
		files[name], err = io.ReadAll(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return files, nil
}
