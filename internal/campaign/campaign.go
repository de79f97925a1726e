// Package campaign reads and checks the campaign file. Every fault is reported
// with its file, line, key and remedy, before anything is sent.
package campaign

import (
	"crypto/tls"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

const maxFileBytes = 16 << 20

// Campaign is an app, what may be sent to it, and a budget.
type Campaign struct {
	Name string
	// Path is the file that the campaign came from. Relative paths in it start at that file's folder.
	Path string
	// Source is the campaign as it may be stored: imports merged, ${NAME} unexpanded, and no secret.
	Source []byte

	Target *url.URL
	// Address is the Target as it may be shown and stored: a variable that reaches into its path stays ${NAME}.
	Address  string
	Traces   Traces
	Database Database
	// TLS is nil for the system's defaults.
	TLS *tls.Config
	// CurlFlags give curl the same settings.
	CurlFlags []string
	// Host is the campaign's Host header, if it has one.
	Host string

	Time     time.Duration
	Requests int
	// Threshold is the least distance between a finding and its twin.
	Threshold mining.Threshold
	Timeout   time.Duration
	Settle    time.Duration
	Users     int
	// Rate is in requests a second, and 0 for no limit.
	Rate   float64
	Search Search
	// Reset is a shell command, or empty.
	Reset string
	// Start is how gaprof starts the app itself, if it does.
	Start Start

	// Header is for a request that is sent after the login. It lacks those that rest on a Lookup.
	Header workload.Object
	// Login is the steps of the login, in order.
	Login workload.Workload
	// Canary is nil if there is none.
	Canary *workload.Endpoint
	// Lookups must be sent before the search, and their values given to Bind.
	Lookups []Lookup
	// Workload is what the search may send.
	Workload workload.Workload
	// Off says, for each endpoint that is listed but not in the Workload, why.
	Off   []Off
	bound binding
	added []workload.Addition
	// allowed has the endpoints that `allow` names.
	allowed map[*workload.Endpoint]bool
	// Warnings are doubts that do not stop a run.
	Warnings []string

	exclude []pattern
	only    []pattern
	root    *yaml.Node
	env     *environment
}

// Search holds the settings of the genetic algorithm. Zero means the strategy's own default,
// and a rate or a share that the campaign sets to 0 is negative.
type Search struct {
	Population, Length  int
	Crossover, Mutation float64
	// Offspring is the share of requests that evolution gets.
	Offspring float64
}

// Lookup is a request whose response gives the choices of a value.
type Lookup struct {
	Name string
	// Endpoint saves the choices under Name.
	Endpoint *workload.Endpoint
}

// Allows reports whether `allow` names an endpoint, which may then write.
func (c *Campaign) Allows(e *workload.Endpoint) bool { return c.allowed[e] }

// Off is an endpoint that will not be sent.
type Off struct {
	Endpoint, Reason string
}

// Options say how to read a campaign. The zero value reads the process's environment.
type Options struct {
	// Env has variables that win over the process's.
	Env map[string]string
	// Only, if not empty, keeps the endpoints that match one of these patterns, and those that supply them.
	Only []string
	// Fetch reads an imported description from the target. Of c, all but the Workload is set.
	Fetch func(c *Campaign, url string) ([]byte, error)
	// Confine, if set, holds a campaign from someone else to what an operator allows.
	Confine *Confinement
}

// Load reads the campaign in a file.
func Load(path string, o Options) (*Campaign, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, o)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Input("cannot read the campaign: %w; `gaprof init` writes one", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fault.Input("cannot read the campaign: %w", err)
	}
	return data, nil
}

// Parse reads a campaign that was found at path.
func Parse(path string, data []byte, o Options) (*Campaign, error) {
	r, err := open(path, data, o)
	if err != nil {
		return nil, err
	}
	return r.read(o)
}

// Inspect checks as much of a campaign as can be checked without a request. If it has imports, that is only its settings.
func Inspect(path string, data []byte, o Options) (*Campaign, error) {
	r, err := open(path, data, o)
	if err != nil {
		return nil, err
	}
	if isNull(lookup(r.c.root, "import")) {
		return r.read(o)
	}
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	r.c.Source, err = encodeDocument(path, r.c.root)
	return r.c, err
}

// open parses a campaign as it was typed, and takes its secrets out.
func open(path string, data []byte, o Options) (*reader, error) {
	root, err := parseDocument(path, data)
	if err != nil {
		return nil, err
	}
	r, err := begin(path, root, newEnvironment(o), o)
	if err != nil {
		return nil, err
	}
	if o.Confine == nil {
		r.c.env.lift(root)
	} else {
		r.refuseSecrets(data)
	}
	return r, r.err()
}

func begin(path string, root *yaml.Node, env *environment, o Options) (*reader, error) {
	c := &Campaign{
		Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Path: path,
		Time: 5 * time.Minute, Requests: 20_000, Threshold: mining.Threshold{Gap: 8 * time.Millisecond, Ratio: 2},
		Timeout: 10 * time.Second, Settle: 30 * time.Second, Users: 1,
		root: root, env: env,
	}
	for _, glob := range o.Only {
		p, err := parsePattern(glob)
		if err != nil {
			return nil, fault.Input("--only: %w", err)
		}
		c.only = append(c.only, p)
	}
	return newReader(c, nil), nil
}

func (r *reader) readSettings() error {
	if r.c.env.confine != nil {
		r.confine()
		if r.err() != nil {
			return r.err()
		}
	}
	r.settings()
	return r.err()
}

func (r *reader) read(o Options) (*Campaign, error) {
	c := r.c
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	if err := r.mergeImports(o); err != nil {
		return nil, err
	}
	if err := c.Bind(nil); err != nil {
		return nil, err
	}
	var err error
	if c.Source, err = encodeDocument(c.Path, c.root); err != nil {
		return nil, err
	}
	return c, nil
}

// Restore reads the Source of a campaign that was loaded from path. Secrets
// that were typed into that file are not in the source, and are read from it again, unless it is confined.
func Restore(path string, source []byte, o Options) (*Campaign, error) {
	typed := newEnvironment(o)
	if o.Confine == nil {
		if data, err := readFile(path); err == nil {
			if root, err := parseDocument(path, data); err == nil {
				typed.lift(root)
			}
		}
	}
	root, err := parseDocument(path, source)
	if err != nil {
		return nil, err
	}
	r, err := begin(path, root, typed, o)
	if err != nil {
		return nil, err
	}
	return r.read(o)
}

// Bind builds the Workload, with the choices that each Lookup found, and then with the additions.
func (c *Campaign) Bind(picked map[string][]any) error {
	r := newReader(c, picked)
	r.endpoints()
	if err := r.err(); err != nil {
		return err
	}
	for _, a := range c.added {
		// It is kept even if it is refused now: a value needs its list, which a Lookup may not have filled yet.
		_ = c.apply(a)
	}
	return nil
}

// Excludes reports whether the campaign forbids a request. The path is relative to the target.
func (c *Campaign) Excludes(method, path string) bool {
	return excludes(c.exclude, "", method, path)
}

// Environ returns the environment for the campaign's commands.
func (c *Campaign) Environ() []string {
	environ := os.Environ()
	for name, value := range c.env.overlay {
		environ = append(environ, name+"="+value)
	}
	return environ
}
