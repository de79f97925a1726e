package collection

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// IsBruno reports whether a document is Bruno's: the file that marks a collection's folder, a collection that was
// exported as one file, or one request in YAML.
func IsBruno(doc *tree.Node) bool {
	isExport := doc.Get("items").Is(tree.List) && doc.Get("version").Scalar() && doc.Get("name").Scalar()
	return isMarker(doc) || isExport || doc.Get("info", "type").Scalar() && cmp.Or(doc.Get("http", "url"), doc.Get("graphql", "url")) != nil
}

func isMarker(doc *tree.Node) bool {
	return doc.Get("opencollection").Scalar() || doc.Str("type") == "collection" && doc.Get("version").Scalar()
}

// ReadBruno passes each request of a collection to the sink.
func ReadBruno(doc *tree.Node, sink *draft.Sink) error {
	root, _ := brunoItem(doc)
	var environments []environment
	for _, n := range slices.Concat(doc.Each("environments"), doc.Each("config", "environments")) {
		environments = append(environments, environment{n.Str("name"), variables(n.Each("variables"))})
	}
	if isMarker(doc) && doc.Get("items") == nil {
		f := brunoFolder{sink: sink, extension: ".bru"}
		if doc.Get("opencollection") != nil {
			f.extension = ".yml"
		} else {
			root, _ = f.settings("collection.bru")
		}
		if err := f.fill(root, ".", 0); err != nil {
			return fmt.Errorf("cannot list its folder: %w; name a collection on this machine, or export it as one file", err)
		}
		environments = f.environments()
	}
	if root.request != nil { // its own variables must win over an environment's
		root = &item{children: []*item{root}}
	}
	send(root, environments, sink)
	return nil
}

// ReadBru reads one file in Bruno's language: a request, or an environment.
func ReadBru(data []byte, sink *draft.Sink) error {
	f, err := parseBru(data)
	if err != nil {
		return err
	}
	it, _ := f.item()
	if it.request == nil {
		for _, v := range f.environment() {
			sink.Variable(v)
		}
		return nil
	}
	it.place = draft.Titled(1, it.title)
	send(&item{children: []*item{it}}, nil, sink)
	return nil
}

// brunoFolder reads a collection that has a file for each request.
type brunoFolder struct {
	sink      *draft.Sink
	extension string
}

// maxFolderDepth is how deep the folders of a collection are read.
const maxFolderDepth = 32

// fill adds the requests and the folders in a folder, in the order in which Bruno runs them.
func (f brunoFolder) fill(folder *item, name string, depth int) error {
	entries, err := f.sink.List(name)
	if depth > maxFolderDepth {
		err = fmt.Errorf("nested deeper than the limit of %d folders", maxFolderDepth)
	}
	if err != nil {
		return err
	}
	order := map[*item]int{}
	for _, entry := range entries {
		child, seq := f.entry(path.Join(name, entry.Name()), entry.IsDir(), depth)
		if child != nil {
			folder.children, order[child] = append(folder.children, child), seq
		}
	}
	slices.SortStableFunc(folder.children, func(a, b *item) int { return cmp.Compare(order[a], order[b]) })
	return nil
}

// entry returns the item of a file or a folder, or nil if it holds no request.
func (f brunoFolder) entry(name string, isFolder bool, depth int) (it *item, seq int) {
	base := strings.TrimSuffix(path.Base(name), f.extension)
	var err error
	switch {
	case isFolder && (name == "environments" || base == "node_modules"):
		return nil, 0
	case isFolder:
		it, seq = f.settings(name + "/folder" + f.extension)
		err = f.fill(it, name, depth+1)
	case path.Ext(name) != f.extension || base == "folder" || name == "collection.bru" || name == "opencollection.yml":
		return nil, 0
	default:
		it, seq, err = f.read(name)
	}
	if err != nil {
		it = &item{request: &request{}, skip: err.Error()}
	}
	if it.request == nil && f.extension == ".bru" && !isFolder {
		it.request = &request{} // it is skipped for lack of a URL
	}
	it.place = draft.Titled(1, name)
	return it, seq
}

func (f brunoFolder) read(name string) (it *item, seq int, err error) {
	if f.extension == ".yml" {
		doc, err := f.sink.Document(name)
		it, seq = brunoItem(doc)
		return it, seq, err
	}
	file, err := f.bru(name)
	it, seq = file.item()
	return it, seq, err
}

func (f brunoFolder) bru(name string) (bruFile, error) {
	data, err := f.sink.Part(name)
	if err != nil {
		return nil, err
	}
	return parseBru(data)
}

// settings reads the file of a folder's own headers, variables and scripts, which it need not have.
func (f brunoFolder) settings(name string) (it *item, seq int) {
	it, seq, err := f.read(name)
	f.warn(name, err)
	it.request = nil
	return it, seq
}

func (f brunoFolder) warn(name string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.sink.Warn(fmt.Sprintf("%s is left out: %v", name, err))
	}
}

func (f brunoFolder) environments() (all []environment) {
	entries, err := f.sink.List("environments")
	f.warn("environments", err)
	for _, entry := range entries {
		title, isOne := strings.CutSuffix(entry.Name(), f.extension)
		name := "environments/" + entry.Name()
		switch {
		case isOne && f.extension == ".yml":
			doc, err := f.sink.Document(name)
			f.warn(name, err)
			all = append(all, environment{title, variables(doc.Each("variables"))})
		case isOne:
			file, err := f.bru(name)
			f.warn(name, err)
			all = append(all, environment{title, file.environment()})
		}
	}
	return all
}

// brunoItem reads a collection, a folder or a request in Bruno's YAML, or in the JSON that it exports.
func brunoItem(n *tree.Node) (it *item, seq int) {
	if n == nil {
		return &item{}, 0
	}
	info := cmp.Or(n.Get("info"), n)
	sent := cmp.Or(n.Get("http"), n.Get("graphql"), n.Get("root", "request"), n.Get("request"))
	it = &item{place: draft.Titled(n.Line, info.Str("name")), headers: pairs(sent.Each("headers"))}
	it.title = it.place.Name
	it.readBrunoRuntime(cmp.Or(n.Get("runtime"), sent))
	mode := cmp.Or(sent.Str("auth"), sent.Str("auth", "type"), sent.Str("auth", "mode"))
	switch kind := info.Str("type"); {
	case strings.HasPrefix(kind, "http"), strings.HasPrefix(kind, "graphql"):
		it.request, mode = brunoRequest(sent, strings.HasPrefix(kind, "graphql")), cmp.Or(mode, "none")
	case strings.HasPrefix(kind, "grpc"), strings.HasPrefix(kind, "w"):
		it.request, it.skip = &request{}, notHTTP
	}
	it.auth = newAuth(mode, func(key string) string { return cmp.Or(sent.Str("auth", mode, key), sent.Str("auth", key)) })
	order := map[*item]int{}
	for _, n := range n.Each("items") {
		child, seq := brunoItem(n)
		it.children, order[child] = append(it.children, child), seq
	}
	slices.SortStableFunc(it.children, func(a, b *item) int { return cmp.Compare(order[a], order[b]) })
	seq, _ = strconv.Atoi(info.Str("seq")) // without one it comes first
	return it, seq
}

// readBrunoRuntime notes an item's variables and scripts.
func (it *item) readBrunoRuntime(n *tree.Node) {
	it.vars = variables(slices.Concat(n.Each("variables"), n.Each("vars", "req")))
	for _, p := range pairs(n.Each("vars", "res")) {
		it.save(p.Name, extractor(p.Value, nil))
	}
	for _, action := range n.Each("actions") {
		if action.Str("type") == "set-variable" && !disabled(action) {
			it.save(action.Str("variable", "name"), extractor(action.Str("selector", "expression"), nil))
		}
	}
	for _, script := range n.Each("scripts") {
		it.readScript(script.Str("code"))
	}
	it.readScript(n.Str("script", "req") + "\n" + n.Str("script", "res") + "\n" + n.Str("tests"))
}

func brunoRequest(n *tree.Node, isGraphQL bool) *request {
	r := &request{method: n.Str("method"), url: n.Str("url")}
	for _, p := range n.Each("params") {
		if p.Str("type") == "path" {
			r.pathValues = append(r.pathValues, pairs(p.Each())...)
		} else if !strings.Contains(r.url, "?") {
			r.query = append(r.query, pairs(p.Each())...)
		}
	}
	body := n.Get("body")
	mode := cmp.Or(body.Str("mode"), body.Str("type"))
	content := cmp.Or(body.Get("data"), body.Get(mode), body)
	mode = strings.ToLower(strings.ReplaceAll(mode, "-", ""))
	switch {
	case isGraphQL || mode == "graphql":
		r.method, r.graphQL, r.body, r.variables = cmp.Or(r.method, "POST"), true, content.Str("query"), content.Str("variables")
	case mode == "formurlencoded" || mode == "multipartform":
		r.multipart, r.form = mode == "multipartform", pairs(content.Each())
	case mode == "file":
		r.missesFile = true
	default:
		r.body, r.mediaType = content.Str(), mediaTypes[mode]
	}
	return r
}
