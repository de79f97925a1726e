package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// editor is the form of a campaign's source. Its Updated is that of the version that the text started from.
type editor struct {
	result.Campaign
	IsNew bool
	// Summary says where a draft came from.
	Summary string
	// IsRefused says that the text was sent and not saved.
	IsRefused bool
	Problems  []problemAt
	// Theirs is the version that someone else has saved meanwhile, or nil.
	Theirs *result.Campaign
}

// problemAt is one thing that is wrong with a campaign. Line is 0 if it has none.
type problemAt struct {
	Line int
	Text string
}

// located matches a line of an error that names a line of a campaign.
var located = regexp.MustCompile(`^[^:]*\.yaml:(\d+): (.*)`)

func problemsOf(err error) (all []problemAt) {
	if err == nil {
		return nil
	}
	for text := range strings.Lines(err.Error()) {
		p := problemAt{Text: text}
		if parts := located.FindStringSubmatch(text); parts != nil {
			p.Line, _ = strconv.Atoi(parts[1]) // it is all digits
			p.Text = parts[2]
		}
		all = append(all, p)
	}
	return all
}

// Gutter numbers the source's lines and some to come, and says of each whether it has a problem.
func (e editor) Gutter() map[int]bool {
	const spare = 100
	lines := map[int]bool{}
	for n := range strings.Count(e.Source, "\n") + spare {
		lines[n+1] = false
	}
	for _, p := range e.Problems {
		if p.Line > 0 {
			lines[p.Line] = true
		}
	}
	return lines
}

var nameLine = regexp.MustCompile(`(?mi)^name *:`)

// AsksForName reports whether a new campaign needs a field for its name. A draft has its name in its text.
func (e editor) AsksForName() bool { return e.Name != "" || !nameLine.MatchString(e.Source) }

// Rows is the height of the form in a browser that cannot fit it to its text.
func (e editor) Rows() int { return strings.Count(e.Source, "\n") + 10 }

// theirLine is a line of the version that someone else has saved.
type theirLine struct {
	Text    string
	Differs bool
}

// TheirLines marks the lines of Theirs that the form's text lacks.
func (e editor) TheirLines() (lines []theirLine) {
	mine := map[string]int{}
	for text := range strings.SplitSeq(e.Source, "\n") {
		mine[text]++
	}
	for text := range strings.SplitSeq(e.Theirs.Source, "\n") {
		lines = append(lines, theirLine{text, mine[text] <= 0})
		mine[text]--
	}
	return lines
}

func (e editor) page(status int) page {
	return page{template: "editor-page", data: e, status: status, Title: cmp.Or(e.Name, "Add a campaign"), Tab: "/"}
}

func (s *Server) editCampaignPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	c, err := s.service.Campaign(r.Context(), r.PathValue("name"))
	return editor{Campaign: c}.page(http.StatusOK), err
}

// postCampaign adds or edits a campaign. If that fails for whatever reason, the form comes back with all that was typed.
func (s *Server) postCampaign(_ http.ResponseWriter, r *http.Request) (page, error) {
	e := editor{IsNew: r.PathValue("name") == "", IsRefused: true}
	e.Name, e.Source = cmp.Or(r.PathValue("name"), typed(r, "name")), strings.ReplaceAll(r.PostFormValue("source"), "\r\n", "\n")
	e.Updated, _ = time.Parse(time.RFC3339Nano, typed(r, "updated")) // a new campaign has none
	name, err := s.save(r.Context(), &e)
	if err != nil {
		e.Problems = problemsOf(err)
		return e.page(statusOf(err)), nil
	}
	if typed(r, "then") != result.CheckJob {
		return page{redirect: campaignLink(name)}, nil
	}
	job, err := s.service.LaunchOnce(r.Context(), result.Launch{Campaign: name, Kind: result.CheckJob})
	return page{redirect: "/jobs/" + job.ID}, err
}

// save stores an editor's text, and returns the campaign's name. If someone else has changed or deleted
// the campaign, it readies the editor so that sending it again stores the text all the same.
func (s *Server) save(ctx context.Context, e *editor) (name string, err error) {
	var c result.Campaign
	if e.IsNew {
		c, err = s.service.AddCampaign(ctx, e.Name, e.Source)
	} else {
		c, err = s.service.EditCampaign(ctx, e.Name, e.Source, e.Updated)
	}
	if errors.Is(err, store.ErrNotFound) {
		e.IsNew = true
		return "", store.Refuse(store.ErrConflict, "someone has deleted the campaign %q since you opened it; save again to add it anew", e.Name)
	}
	if !errors.Is(err, store.ErrConflict) {
		return c.Name, err
	}
	switch stored, readErr := s.service.Campaign(ctx, c.Name); {
	case readErr != nil || stored.Offered:
	case stored.Source == e.Source: // as after a second click
		return c.Name, nil
	case !e.IsNew:
		e.Theirs, e.Updated = &stored, stored.Updated
	}
	return "", err
}
