package importer

import "go.yaml.in/yaml/v4"

// Requests returns a mapping for each endpoint, reads and writes alike, in the syntax of `requests:`.
func (r *Result) Requests() []*yaml.Node {
	nodes := make([]*yaml.Node, len(r.endpoints))
	for i, e := range r.endpoints {
		nodes[i] = entryNode(e)
	}
	return nodes
}

// Values returns the `values:` mapping that the requests need, or nil.
func (r *Result) Values() *yaml.Node { return new(renderer).fields(r.values, false) }

// Headers returns the campaign's `headers:` mapping, or nil. A credential in it is sent once its variable is set.
func (r *Result) Headers() *yaml.Node { return new(renderer).fields(r.headers, false) }

// IsWrite reports whether the request at that index of Requests may change the app's data, as a GET of /logout does.
func (r *Result) IsWrite(i int) bool { return r.endpoints[i].Write }

// Endpoints returns how many reads and writes were found.
func (r *Result) Endpoints() (reads, writes int) { return r.count() }

// Reads returns the names of the endpoints that are sent by default.
func (r *Result) Reads() (names []string) {
	for _, e := range r.endpoints {
		if !e.Write {
			names = append(names, title(e))
		}
	}
	return names
}
