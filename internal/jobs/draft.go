package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/crawl"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// importTimeout ends the reading of a packed log that unpacks without end, and stays under a proxy's usual minute.
const importTimeout = 45 * time.Second

// targetLine tells a campaign from the files that one is made of.
var targetLine = regexp.MustCompile(`(?mi)^target *:`)

var notInName = regexp.MustCompile(`[^\pL\pN._-]+`)

// Validate says what keeps a campaign from being stored. It sends nothing.
func (s *Service) Validate(source string) error {
	_, err := s.check("", source)
	return err
}

// DraftFromFiles does what `gaprof init` does, with uploaded files by their names. One that is a campaign is the draft itself.
// The files reach no other file, variable or URL, and nothing is sent or stored. An empty name means the target's host.
func (s *Service) DraftFromFiles(ctx context.Context, name, target string, files map[string][]byte) (result.Draft, error) {
	names := slices.Sorted(maps.Keys(files))
	if len(names) == 1 && len(files[names[0]]) <= MaxSource {
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), files[names[0]])
		if err == nil && targetLine.Match(text) {
			return result.Draft{Source: string(text), Summary: names[0] + " is a campaign already."}, nil
		}
	}
	app, name, err := s.draftTarget(name, target)
	if err != nil {
		return result.Draft{}, err
	}
	if err := s.importing.Acquire(ctx, 1); err != nil {
		return result.Draft{}, err
	}
	defer s.importing.Release(1)
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	imported, err := importer.Import(ctx, names, importer.Options{Target: app, Uploads: files})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return result.Draft{}, fault.Input("the files take more than %v to read; give them to `gaprof init`, and paste what it writes", importTimeout)
	case err != nil:
		return result.Draft{}, fault.Input("%w", err)
	}
	return draftOf(imported, name), nil
}

// CanLogIn reports whether the operator has offered the variables with which a crawl fills a login form.
func (s *Service) CanLogIn() bool {
	return slices.Contains(s.config.Confine.Env, crawl.UserVariable) && slices.Contains(s.config.Confine.Env, crawl.PasswordVariable)
}

// orderCrawl gives a crawl a campaign that has only its target. It so waits its turn at the app, and is held to its worker's allowance, as any job is.
func (s *Service) orderCrawl(o *store.Order) error {
	app, name, err := s.draftTarget(o.Campaign, o.Target)
	if err != nil {
		return err
	}
	if o.Login != "" && !s.CanLogIn() {
		return fault.Input("the server stores no password; to log in, its operator sets %s and %s, and starts it with `--allow-env %[1]s,%[2]s`", crawl.UserVariable, crawl.PasswordVariable)
	}
	o.Campaign, o.Source = name, fmt.Sprintf("{target: %q, requests: [{get: /}]}", app)
	return nil
}

// crawl does what `gaprof init --crawl` does, and keeps the draft with the job.
func (t *turn) crawl(ctx context.Context, app *url.URL) error {
	deadline := time.Now().Add(crawl.DefaultTime)
	found, err := crawl.Campaign(ctx, crawl.Options{
		Target: app, Login: t.Login, Settings: importer.Settings{Exclude: t.Exclude}, Confine: t.text.confine,
		Progress: func(pages int) {
			t.progress.Store(&result.Progress{Run: 1, Runs: 1, Requests: pages, SecondsLeft: result.Round(max(0, time.Until(deadline).Seconds()))})
		},
	})
	if err != nil {
		return err
	}
	return t.db.SaveOutcome(ctx, result.Outcome{Draft: new(draftOf(found, t.Campaign))})
}

func draftOf(imported *importer.Result, name string) result.Draft {
	summary := imported.Summary()
	for _, source := range imported.Sources {
		for _, warning := range source.Warnings {
			summary += source.File + ": " + warning + "\n"
		}
	}
	return result.Draft{Source: string(imported.Campaign(name)), Summary: strings.TrimSpace(summary)}
}

// draftTarget checks the address of an app against what the operator allows, and returns it with the name for its campaign.
func (s *Service) draftTarget(name, target string) (*url.URL, string, error) {
	if target == "" {
		return nil, "", fault.Input("give the app's address, such as https://staging.example.com")
	}
	app, err := campaign.ParseAddress(target)
	if err != nil {
		return nil, "", fault.Input("the app's address: %w", err)
	}
	name = cmp.Or(name, strings.Trim(notInName.ReplaceAllString(app.Host, "-"), "-"))
	if !validName.MatchString(name) {
		return nil, "", fault.Input(badName, name)
	}
	return app, name, s.config.Confine.Check(app)
}
