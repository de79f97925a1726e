// Package importer turns the files that a team already has into the requests of a campaign.
//
// A subpackage reads each format and hands what it finds to a draft.Sink. Descriptions arrive as endpoints.
// Recordings arrive as requests, of which this package keeps a bounded sample and makes templates. It sends nothing,
// and no credential that it reads reaches its result. The campaign package depends on it, never the reverse.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// Options says where the sources are and which app they describe.
type Options struct {
	// Target is the app. Imported paths are relative to it.
	Target *url.URL
	// Dir is the base of relative file names. Empty means the working directory.
	Dir string
	// Fetch reads a source that is a URL on the target. Nil refuses such sources.
	Fetch func(ctx context.Context, url string) ([]byte, error)
	// Crawl is what a crawl has found, beside the sources. It may be nil.
	Crawl *Crawl
	// Settings are written into the campaign.
	Settings Settings
	// Uploads, unless nil, has the content of every source by its name. Nothing else is read then: no file and no URL.
	Uploads map[string][]byte
}

// Result is what the sources hold. Its JSON is that of `init --json`.
type Result struct {
	Sources []Source `json:"sources"`
	// Held are the reads that may do harm, and are off until `allow` names them.
	Held []Held `json:"held"`

	target    *url.URL
	endpoints []*draft.Endpoint
	headers   []draft.Field
	values    []draft.Field
	// guessed holds the names among values that no source defines.
	guessed map[string]bool
	login   *login
	// canary and exports come from a crawl.
	canary   *draft.Endpoint
	exports  []*draft.Endpoint
	settings Settings
}

// Import reads the sources, which are files or URLs on the target. An odd entry is skipped and accounted for in
// the result; a source that cannot be read at all is an error. So is finding no endpoint, but the result then
// says what was skipped.
func Import(ctx context.Context, sources []string, o Options) (*Result, error) {
	if o.Target == nil || o.Target.Host == "" {
		return nil, errors.New("the target must be a URL, such as http://127.0.0.1:8080")
	}
	im := newImport(o)
	for _, name := range sources {
		if err := im.read(ctx, name); err != nil {
			return nil, fmt.Errorf("%s: %w", printable(withoutCredentials(name)), cmp.Or(ctx.Err(), err))
		}
	}
	for _, read := range im.later {
		read()
	}
	im.readCrawl()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r := im.finish()
	if len(r.endpoints) > 0 {
		return r, nil
	}
	for _, s := range r.Sources {
		if len(s.Skipped) > 0 {
			return r, fmt.Errorf("%s: nothing to import: every entry was skipped, the first at %s: %s", printable(s.File), s.Skipped[0].Where, s.Skipped[0].Reason)
		}
	}
	return r, errors.New("nothing to import: the sources hold no requests; name a file that does")
}

// importing is the state of one Import.
type importing struct {
	Options
	sources   []*Source
	vars      *draft.Vars
	links     *draft.Links
	secrets   *secrets
	sampler   *sampler
	responses *responses
	controls  *controls
	verdicts  harm.Cache
	described []*draft.Endpoint
	// environment holds the variables of the environment files, and later the collections that wait for all of them.
	environment []draft.Variable
	later       []func()
	// credentials are the headers that every request gets once their variables are set.
	credentials []draft.Field
	login       *recordedLogin
	// saved holds the variables that a script takes from a response, and sourceOf where each variable first stood.
	saved    map[string]bool
	sourceOf map[string]*Source
}

func newImport(o Options) *importing {
	vars := draft.NewVars()
	return &importing{
		Options: o, vars: vars, links: draft.NewLinks(vars), secrets: newSecrets(vars),
		sampler: newSampler(vars), responses: newResponses(), saved: map[string]bool{}, sourceOf: map[string]*Source{},
		controls: &controls{kinds: map[string]*control{}},
	}
}

// finish makes the result of all that was read.
func (im *importing) finish() *Result {
	r := &Result{target: im.Target, guessed: map[string]bool{}, settings: im.Settings}
	recorded, recordedLogin := im.templates() // before the scrubbing, since it finds more credentials
	for _, e := range im.described {
		e.Path = relativePath(e.Path, im.Target)
		im.secrets.scrub(e)
	}
	r.endpoints, r.login = merge(merge(im.described, im.crawledEndpoints()), recorded), recordedLogin
	if len(r.endpoints) > draft.MaxEndpoints {
		im.sources[0].warn(fmt.Sprintf("only the first %d endpoints of all the sources are kept", draft.MaxEndpoints))
		r.endpoints = r.endpoints[:draft.MaxEndpoints]
	}
	if r.login == nil {
		r.login = describedLogin(im.described, im.credentials)
	}
	im.finishCrawl(r)
	im.resolveVariables(r)
	for _, e := range r.endpoints {
		e.Guard(r.values)
	}
	im.hoistGuesses(r)
	r.headers = slices.Concat(im.credentials, hoistHeaders(r.endpoints, r.login))
	for _, e := range r.endpoints {
		fit(e)
	}
	nameTwins(r.endpoints)
	r.Held = held(r.endpoints)
	for _, s := range im.sources {
		r.Sources = append(r.Sources, s.finished())
	}
	return r
}
