package jobs

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// MaxSource is the most bytes of a campaign that the service stores. Each of its jobs keeps a copy.
const MaxSource = 4 << 20

// validName keeps a name fit for a URL's path, a file's name and a line of text.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM ._-]{0,99}$`)

const badName = "%q cannot be a campaign's name; use up to 100 letters, digits, spaces, dots, dashes and underscores, and start with a letter or digit"

// text is a campaign as it was typed, with what it may do.
type text struct {
	path string
	data []byte
	// confine is nil for a file of the operator's.
	confine *campaign.Confinement
}

func (t text) inspect() (*campaign.Campaign, error) {
	return campaign.Inspect(t.path, t.data, campaign.Options{Confine: t.confine})
}

func (s *Service) confined(name, source string) text {
	return text{name + ".yaml", []byte(source), &s.config.Confine}
}

func trusted(path string) (text, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return text{}, fault.Input("cannot read the campaign: %w", err)
	}
	return text{path: path, data: data}, nil
}

func inspectFile(path string) (*campaign.Campaign, error) {
	t, err := trusted(path)
	if err != nil {
		return nil, err
	}
	return t.inspect()
}

func (s *Service) offerFiles() error {
	s.files = map[string]string{}
	for _, path := range s.config.Files {
		c, err := inspectFile(path)
		if err != nil {
			return err
		}
		if other, taken := s.files[c.Name]; taken {
			return fault.Input("%s and %s are both named %q; give one another `name`", other, path, c.Name)
		}
		s.files[c.Name] = path
		s.offered = append(s.offered, result.Campaign{Name: c.Name, Target: c.Address, Offered: true})
	}
	return nil
}

// Campaigns returns all that can be launched, by name and without their sources.
func (s *Service) Campaigns(ctx context.Context) ([]result.Campaign, error) {
	all, err := s.Store.Campaigns(ctx)
	all = append(slices.DeleteFunc(all, func(c result.Campaign) bool { return s.files[c.Name] != "" }), s.offered...)
	slices.SortFunc(all, func(a, b result.Campaign) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

// Campaign returns one with its source. That of an operator's file is shown as a run stores it, without comments or secrets.
func (s *Service) Campaign(ctx context.Context, name string) (result.Campaign, error) {
	if s.files[name] == "" {
		return s.Store.Campaign(ctx, name)
	}
	c, err := inspectFile(s.files[name])
	if err != nil {
		return result.Campaign{}, err
	}
	return result.Campaign{Name: name, Target: c.Address, Source: string(c.Source), Offered: true}, nil
}

// AddCampaign checks a campaign and stores it. It sends nothing. An empty name means the campaign's own.
func (s *Service) AddCampaign(ctx context.Context, name, source string) (result.Campaign, error) {
	c, err := s.check(strings.TrimSpace(name), source)
	if err != nil {
		return c, err
	}
	return c, s.Store.AddCampaign(ctx, c)
}

// EditCampaign checks a campaign, and stores it in the place of the one of that name. Jobs keep the one that they were launched with.
// seen is the Updated of the version that was edited, and the edit is a conflict if that is no longer the stored one. Zero means any.
func (s *Service) EditCampaign(ctx context.Context, name, source string, seen time.Time) (result.Campaign, error) {
	c, err := s.check(name, source)
	if err != nil {
		return c, err
	}
	c.Updated, err = s.Store.EditCampaign(ctx, c, seen)
	return c, err
}

// DeleteCampaign deletes a campaign and its schedules, and cancels its jobs. Its runs and findings stay.
func (s *Service) DeleteCampaign(ctx context.Context, name string) error {
	if err := s.changeable(name); err != nil {
		return err
	}
	return s.Store.DeleteCampaign(ctx, name)
}

func (s *Service) changeable(name string) error {
	if s.files[name] != "" {
		return store.Refuse(store.ErrConflict, "the campaign %q is a file of the operator's, and can be changed only there", name)
	}
	return nil
}

func (s *Service) check(name, source string) (result.Campaign, error) {
	var none result.Campaign
	switch {
	case len(source) > MaxSource:
		return none, fault.Input("the campaign is larger than %d MB; split it, or have the operator name its file to `gaprof serve`", MaxSource>>20)
	case !utf8.ValidString(source):
		return none, fault.Input("the campaign is not UTF-8 text; save it as that")
	case name != "" && !validName.MatchString(name):
		return none, fault.Input(badName, name)
	}
	c, err := s.confined(cmp.Or(name, "campaign"), source).inspect()
	switch {
	case err != nil:
		return none, err
	case name != "" && c.Name != name:
		return none, fault.Input("%s: its `name` is %q, not %q; findings and baselines go by the name, so remove that line or make the two agree", c.Path, c.Name, name)
	case !validName.MatchString(c.Name):
		return none, fault.Input(badName, c.Name)
	}
	return result.Campaign{Name: c.Name, Target: c.Address, Source: source, Updated: time.Now().UTC().Truncate(time.Millisecond)}, s.changeable(c.Name)
}
