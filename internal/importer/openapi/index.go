package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/tree"
)

// index finds what a reference names: in its own file, in another that is read when it is first needed, or under an
// $id or an $anchor of any file read so far.
type index struct {
	// load reads a file, named relative to the description's folder.
	load  func(name string) (*tree.Node, error)
	main  *file
	files map[string]*file
	// named holds the nodes with an $id, a $self or an $anchor, by their absolute URI.
	named map[string]*tree.Node
	// scopes holds the scope of each reference, but for those whose scope is the main file's.
	scopes  map[*tree.Node]*scope
	targets map[reference]*tree.Node
	// isPlain is set while every reference has been a pointer into the main file.
	isPlain bool
}

// file is one document of a description, or the reason that it could not be read.
type file struct {
	scope
	name string
	err  error
}

// scope is what a reference is relative to: its file, or the nearest schema around it with an $id.
type scope struct {
	file *file
	root *tree.Node
	base *url.URL
}

type reference struct {
	from *scope
	text string
}

func newIndex(name string, doc *tree.Node, load func(string) (*tree.Node, error)) *index {
	x := &index{
		load: load, files: map[string]*file{}, named: map[string]*tree.Node{}, scopes: map[*tree.Node]*scope{},
		targets: map[reference]*tree.Node{}, isPlain: true,
	}
	x.add(name, doc, nil)
	return x
}

func (x *index) add(name string, doc *tree.Node, err error) *file {
	f := &file{name: name, err: err}
	f.scope = scope{f, doc, &url.URL{Scheme: "file", Path: "/" + name}}
	x.files[name] = f
	if x.main == nil {
		x.main = f
	}
	if self, err := f.base.Parse(doc.Str("$self")); err == nil {
		f.base = self
	}
	if doc != nil {
		x.named[f.base.String()] = doc
		x.walk(doc, &f.scope)
	}
	return f
}

// walk notes the names that a node and those in it have, and the scope of their references.
func (x *index) walk(n *tree.Node, s *scope) {
	if id := n.Get("$id"); id.Is(tree.String) {
		if base, err := s.base.Parse(id.Text); err == nil {
			x.named[base.String()] = n
			if base.Fragment == "" { // older drafts spell an anchor as an $id
				s = &scope{s.file, n, base}
			}
		}
	}
	for key, item := range n.Pairs() {
		switch {
		case !item.Is(tree.String):
		case key == "$anchor" || key == "$dynamicAnchor":
			x.named[s.base.String()+"#"+item.Text] = n
		case s != &x.main.scope && (key == "$ref" || key == "$dynamicRef" || key == "operationRef"):
			x.scopes[item] = s
		}
	}
	for _, item := range n.Items {
		if len(item.Items) > 0 {
			x.walk(item, s)
		}
	}
}

// refOf returns the text node of a node's reference, or nil. A $dynamicRef is taken for the $ref that it is at first.
func refOf(n *tree.Node) *tree.Node {
	for _, key := range []string{"$ref", "$dynamicRef"} {
		if ref := n.Get(key); ref.Is(tree.String) {
			return ref
		}
	}
	return nil
}

// refName returns the name of the schema that a reference ends in: Pet for #/components/schemas/Pet and models/Pet.yaml.
func refName(ref string) string {
	name := ref[strings.LastIndexAny(ref, "/#")+1:]
	if !strings.Contains(ref, "#") {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func (x *index) scopeOf(ref *tree.Node) *scope {
	if s := x.scopes[ref]; s != nil {
		return s
	}
	return &x.main.scope
}

// lookUp returns the node that a reference names.
func (x *index) lookUp(ref *tree.Node) (*tree.Node, error) {
	from := x.scopeOf(ref)
	n, err := x.find(reference{from, ref.Text}, 0)
	if err == nil {
		return n, nil
	}
	where := fmt.Sprintf("line %d", ref.Line)
	if from.file != x.main {
		where += " of " + from.file.name
	}
	return nil, fmt.Errorf("the $ref on %s names %w", where, err)
}

// find follows a reference. depth counts the references whose pointers led through this one.
func (x *index) find(ref reference, depth int) (*tree.Node, error) {
	if n := x.targets[ref]; n != nil {
		return n, nil
	}
	address, fragment, _ := strings.Cut(ref.text, "#")
	x.isPlain = x.isPlain && address == "" && strings.HasPrefix(fragment, "/") && ref.from == &x.main.scope
	in, err := x.resource(ref.from, address)
	if err != nil {
		return nil, err
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	n := x.named[in.base.String()+"#"+fragment]
	// Many descriptions have an $id and still point from the top of their file.
	for _, root := range []*tree.Node{in.root, in.file.root} {
		if n == nil {
			n = x.point(root, fragment, depth)
		}
	}
	if n == nil {
		return nil, fmt.Errorf("%.80s, which does not exist", shown(address)+"#"+fragment)
	}
	x.targets[ref] = n
	return n, nil
}

// shown returns an address without what may be a credential.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "another file"
	}
	return u.Host + u.Path
}

var errRemote = errors.New("which is never fetched; download it beside the description, or bundle the description into one file")

// resource returns the schema or the file at an address, which is empty for the reference's own.
func (x *index) resource(from *scope, address string) (*scope, error) {
	if address == "" {
		return from, nil
	}
	relative, err := url.Parse(strings.ReplaceAll(address, `\`, "/"))
	if err != nil {
		return nil, errors.New("no valid address")
	}
	absolute := from.base.ResolveReference(relative)
	if n := x.named[absolute.String()]; n != nil && (absolute.Scheme != "file" || n.Get("$id") != nil) {
		return &scope{from.file, n, absolute}, nil
	}
	name := path.Join(path.Dir(from.file.name), relative.Path)
	if relative.IsAbs() || relative.Host != "" || path.IsAbs(relative.Path) {
		// With a $self, the files beside the description have addresses beside its own.
		folder, _ := path.Split(x.main.base.String())
		rest, isBeside := strings.CutPrefix(absolute.String(), folder)
		if !isBeside || absolute.Scheme == "file" {
			return nil, fmt.Errorf("%.80s, %w", shown(address), errRemote)
		}
		name = path.Clean(rest)
	}
	f := x.files[name]
	if f == nil {
		doc, err := x.load(name)
		f = x.add(name, doc, err)
	}
	if f.err != nil {
		return nil, fmt.Errorf("%.80s: %w", name, f.err)
	}
	return &f.scope, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// maxPointerRefs is through how many references a pointer may lead, as one does where `schemas` is a file of its own.
const maxPointerRefs = 4

// point follows a JSON pointer, and returns nil if it leads nowhere.
func (x *index) point(n *tree.Node, pointer string, depth int) *tree.Node {
	pointer = strings.TrimPrefix(pointer, "/")
	if pointer == "" {
		return n
	}
	key, rest, _ := strings.Cut(pointer, "/")
	next := n.Get(pointerEscapes.Replace(key))
	if i, err := strconv.Atoi(key); err == nil && n.Is(tree.List) && i >= 0 && i < len(n.Items) {
		next = n.Items[i]
	}
	if next != nil {
		return x.point(next, rest, depth)
	}
	if ref := refOf(n); ref != nil && depth < maxPointerRefs {
		n, _ = x.find(reference{x.scopeOf(ref), ref.Text}, depth+1)
		if n != nil { // the caller reports the outer reference
			return x.point(n, pointer, depth+1)
		}
	}
	return nil
}
