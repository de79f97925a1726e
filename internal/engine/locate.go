package engine

import (
	"context"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/explain/locate"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

// locator gives findings and notes their line, with its text.
type locator struct {
	app locate.App
	// codes has the line of each finding or note by its id, and texts that of each statement's site.
	codes map[string]*result.Code
	texts map[result.Site]string
}

// newLocator takes a nil app in a simulation.
func newLocator(app *App, c *campaign.Campaign) *locator {
	l := &locator{app: locate.App{Redact: c.Redact}, codes: map[string]*result.Code{}, texts: map[result.Site]string{}}
	if app != nil {
		l.app.Lab = app.Lab
		l.app.Agent, _ = app.Source.(*agent.Client)
	}
	return l
}

// examine looks for a finding's line. A finding that is proved again keeps a loop or a call that was measured for it.
func (l *locator) examine(ctx context.Context, f result.Finding) {
	known := l.codes[f.ID]
	isMeasured := known != nil && (known.Role == result.CodeLoop || known.Role == result.CodeCall)
	if !isMeasured || f.IsInSQL() {
		l.codes[f.ID] = l.app.Code(ctx, f)
	}
	for _, s := range f.SQL {
		if s.Site == nil {
			continue
		}
		if _, isRead := l.texts[*s.Site]; !isRead {
			l.texts[*s.Site] = l.app.Text(ctx, s.Site.File, s.Site.Line)
		}
	}
}

// recheck drops the line of a finding from an earlier run if the app's source now has another text there.
func (l *locator) recheck(ctx context.Context, f *result.Finding) {
	if f.Code == nil || f.Code.Source == "" {
		return
	}
	if now := l.app.Text(ctx, f.Code.File, f.Code.Line); now != "" && now != f.Code.Source {
		f.Code = nil
	}
}

// complete fills in what has been found. The caller owns the finding's list of statements.
func (l *locator) complete(f *result.Finding) {
	if code := l.codes[f.ID]; code != nil {
		f.Code = code
	}
	for i, s := range f.SQL {
		if s.Site != nil && l.texts[*s.Site] != "" {
			f.SQL[i].Source = l.texts[*s.Site]
		}
	}
}

// CurlTarget says where the curl lines of a campaign go. The app is nil in a simulation.
func CurlTarget(c *campaign.Campaign, app *App) curl.Target {
	target := curl.Target{URL: c.Address, Flags: c.CurlFlags}
	if app != nil {
		lines, cookies := app.Login()
		target.HasSession = lines != nil && cookies
	}
	return target
}
