package crawl

import (
	"context"
	"slices"

	"github.com/gaprof/gaprof/internal/measure"
)

// renewLogin logs in again if the page that the login led to is refused too, and reports whether it did. The link
// that was fetched last may have ended the login, and is then left out.
func (c *crawler) renewLogin(ctx context.Context, previous *link) (bool, error) {
	const maxRenewals = 3
	if len(c.campaign.Login) == 0 || c.renewals == maxRenewals {
		return false, nil
	}
	proof := c.root()
	if c.home != nil {
		proof = c.home
	}
	if r, err := c.client.get(ctx, proof); err != nil || !r.asksForLogin {
		return false, err
	}
	c.renewals++
	if previous != nil {
		previous.refusal = endsLogin
	}
	var err error
	c.client.session, err = measure.OpenSession(ctx, *c.campaign)
	return true, err
}

// findCanary looks among the quickest pages for one that a stranger is refused. With it, a run notices a wrong
// password or a lost login, also where the app shows most pages to anyone.
func (c *crawler) findCanary(ctx context.Context) error {
	const maxCandidates = 12
	if c.found.Login == nil {
		return nil
	}
	var candidates []*link
	for _, r := range c.site.fold() {
		if i := slices.IndexFunc(r.usable, func(l *link) bool { return l.hasContent() && len(l.query) == 0 }); i >= 0 && r.slots() == 0 {
			candidates = append(candidates, r.usable[i])
		}
	}
	slices.SortStableFunc(candidates, func(a, b *link) int { return int(a.visit.took - b.visit.took) })
	for _, l := range candidates[:min(len(candidates), maxCandidates)] {
		r, err := c.client.anonymous().get(ctx, l.url)
		if err != nil || r.Err != nil {
			return err
		}
		if r.asksForLogin || r.Status >= 300 && r.Status < 500 {
			c.found.Canary = c.step("GET", l.url)
			c.found.Canary.Follow = false
			break
		}
	}
	return nil
}
