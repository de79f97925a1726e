// Package importer turns the files that a team already has into the requests of a campaign.
package importer

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Options says where the sources are and which app they describe.
type Options struct {
	// Target is the app. Imported paths are relative to it.
	Target *url.URL
	// Dir is the base of relative file names. Empty means the working directory.
	Dir string
	// Fetch reads a source that is a URL on the target. Nil refuses such sources.
	Fetch func(ctx context.Context, url string) ([]byte, error)
}

// Source accounts for every entry of one file.
type Source struct {
	File     string   `json:"file"`
	Format   string   `json:"format"`
	Entries  int      `json:"entries"`
	Imported int      `json:"imported"`
	Skipped  []Skip   `json:"skipped"`
	Warnings []string `json:"warnings"`
}

// Skip is an entry that was left out.
type Skip struct {
	Where  string `json:"where"`
	Reason string `json:"reason"`
}

// Result is what the sources hold.
type Result struct {
	Sources []Source `json:"sources"`

	target *url.URL
	paths  []string
}

// Import reads lists of URLs.
func Import(_ context.Context, sources []string, o Options) (*Result, error) {
	r := &Result{target: o.Target}
	seen := map[string]bool{}
	for _, name := range sources {
		file := name
		if !filepath.IsAbs(file) {
			file = filepath.Join(o.Dir, name)
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		s := Source{File: name, Format: "urls"}
		for i, line := range strings.Fields(string(data)) {
			s.Entries++
			u, err := url.Parse(line)
			if err != nil || !strings.HasPrefix(u.Path, "/") {
				s.Skipped = append(s.Skipped, Skip{fmt.Sprint("entry ", i+1), "not a URL"})
				continue
			}
			s.Imported++
			if path := u.EscapedPath(); !seen[path] {
				seen[path] = true
				r.paths = append(r.paths, path)
			}
		}
		r.Sources = append(r.Sources, s)
	}
	return r, nil
}

// Requests returns a mapping for each endpoint, reads and writes alike, in the syntax of `requests:`.
func (r *Result) Requests() []*yaml.Node {
	var nodes []*yaml.Node
	for _, path := range r.paths {
		nodes = append(nodes, &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: []*yaml.Node{
			{Kind: yaml.ScalarNode, Tag: "!!str", Value: "get"}, {Kind: yaml.ScalarNode, Tag: "!!str", Value: path},
		}})
	}
	return nodes
}

// Values returns the `values:` mapping that the requests need, or nil.
func (r *Result) Values() *yaml.Node { return nil }

// Headers returns the campaign's `headers:` mapping, or nil.
func (r *Result) Headers() *yaml.Node { return nil }

// Campaign returns the text of a campaign file.
func (r *Result) Campaign(name string) []byte {
	out, _ := yaml.Marshal(map[string]any{"name": name, "target": r.target.String(), "requests": r.Requests()})
	return out
}
