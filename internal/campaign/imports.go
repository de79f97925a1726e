package campaign

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
)

// mergeImports replaces `import` by the entries that it stands for, so that a
// stored campaign needs none of those files again.
func (r *reader) mergeImports(o Options) error {
	c := r.c
	n := remove(c.root, "import")
	var sources []string
	for _, source := range listOf(n) {
		sources = append(sources, r.text(source, "import"))
	}
	if sources == nil || r.err() != nil {
		return r.err()
	}
	options := importer.Options{Target: c.Target, Dir: filepath.Dir(c.Path)}
	var fetchErr error
	if o.Fetch != nil {
		options.Fetch = func(_ context.Context, url string) (data []byte, _ error) {
			access := newReader(c, nil)
			access.names(access.top())
			if access.auth(access.top()); access.err() != nil {
				fetchErr = access.err()
			} else {
				data, fetchErr = o.Fetch(c, url)
			}
			return data, fetchErr
		}
	}
	imported, err := importer.Import(context.Background(), sources, options)
	if fetchErr != nil {
		return fetchErr
	}
	if err != nil {
		return fault.Input("%s:%d: import: %w", c.Path, n.Line, err)
	}
	for _, source := range imported.Sources {
		if len(source.Skipped) > 0 {
			first := source.Skipped[0]
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %d of %d entries skipped, the first at %s: %s",
				source.File, source.Entries-source.Imported, source.Entries, first.Where, first.Reason))
		}
	}
	theirs, err := parseDocument(c.Path, imported.Campaign(c.Name))
	if err != nil {
		return err
	}
	merge(c.root, adopt(theirs, n.Line))
	if o.Confine != nil {
		r.confineVariables(c.root)
	}
	return r.err()
}

// merge adds the campaign that `gaprof init` would write to the user's, whose own keys win.
func merge(root, theirs *yaml.Node) {
	mergeCredentials(root, theirs)
	for _, entry := range savers(root) {
		for name := range pairs(lookup(entry, "save")) {
			remove(lookup(theirs, "values"), name.Value) // a script's variable, which the user's own request sets
		}
	}
	fillIn(child(root, "values", yaml.MappingNode), lookup(theirs, "values"), false)

	own := slices.Concat(listOf(lookup(root, "requests")), listOf(lookup(root, "writes")))
	for _, key := range []string{"requests", "writes"} {
		list := child(root, key, yaml.SequenceNode)
		*list = yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: listOf(new(*list))}
		for _, entry := range listOf(lookup(theirs, key)) {
			if i := slices.IndexFunc(own, func(mine *yaml.Node) bool { return sameRoute(mine, entry) }); i >= 0 {
				override(own[i], entry, root)
				own = slices.Delete(own, i, i+1) // other imported entries of this route stay as they are
			} else {
				list.Content = append(list.Content, entry)
			}
		}
	}
}

// mergeCredentials adds the imported headers and login. A user who has a way to log in keeps to that alone.
func mergeCredentials(root, theirs *yaml.Node) {
	auth, headers := lookup(root, "auth"), lookup(theirs, "headers")
	if slices.ContainsFunc([]string{"login", "basic", "headers"}, func(key string) bool { return !isNull(lookup(auth, key)) }) {
		for _, entry := range slices.Concat([]*yaml.Node{theirs}, listOf(lookup(theirs, "requests")), listOf(lookup(theirs, "writes"))) {
			remove(lookup(entry, "headers"), "authorization")
			remove(lookup(entry, "headers"), "cookie")
			for key := range pairs(lookup(auth, "headers")) {
				remove(lookup(entry, "headers"), key.Value)
			}
		}
	} else if login := lookup(theirs, "auth"); login != nil {
		fillIn(child(root, "auth", yaml.MappingNode), login, true)
	}
	if headers != nil {
		fillIn(child(root, "headers", yaml.MappingNode), headers, true)
	}
}

// savers returns the entries that can save a name.
func savers(root *yaml.Node) []*yaml.Node {
	return slices.Concat(listOf(lookup(root, "requests")), listOf(lookup(root, "writes")), listOf(lookup(lookup(root, "auth"), "login")))
}

// adopt has faults in imported entries reported at the line of `import`.
func adopt(n *yaml.Node, line int) *yaml.Node {
	n.Line = line
	for _, c := range n.Content {
		adopt(c, line)
	}
	return n
}

// child returns the value of a key, which it adds if need be.
func child(n *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	if isNull(lookup(n, key)) {
		remove(n, key)
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: n.Line}, &yaml.Node{Kind: kind, Line: n.Line})
	}
	return lookup(n, key)
}

// fillIn adds to a mapping the keys of another that it lacks.
func fillIn(mine, theirs *yaml.Node, foldCase bool) {
	has := map[string]bool{}
	for key := range pairs(mine) {
		has[key.Value] = true
	}
	for key, value := range pairs(theirs) {
		if mine.Kind == yaml.MappingNode && !has[key.Value] && (!foldCase || lookup(mine, key.Value) == nil) {
			mine.Content = append(mine.Content, key, value)
		}
	}
}

func sameRoute(mine, theirs *yaml.Node) bool {
	method, path := route(mine)
	theirMethod, theirPath := route(theirs)
	if path == nil || theirPath == nil || method != theirMethod || withoutSlotNames(path.Value) != withoutSlotNames(theirPath.Value) {
		return false
	}
	// Entries that share a route, as GraphQL operations do, are told apart by name.
	name, theirName := lookup(mine, "name"), lookup(theirs, "name")
	return theirName == nil || (name != nil && name.Value == theirName.Value) || (name == nil && lookup(theirs, "graphql") == nil)
}

// override completes the user's entry from the imported one, key by key and one level down.
func override(mine, theirs, root *yaml.Node) {
	hasBody := slices.ContainsFunc(bodyKeys, func(key string) bool { return lookup(mine, key) != nil })
	for key, value := range pairs(theirs) {
		switch own := lookup(mine, key.Value); {
		case own == nil && (!hasBody || !slices.Contains(bodyKeys, key.Value)):
			mine.Content = append(mine.Content, key, value)
		case own != nil && key.Value != "expect" && !hasOperator(own) && !hasOperator(value):
			fillIn(own, value, key.Value == "headers")
		}
	}
	// A slot that the user only copied from the description keeps the imported meaning.
	_, path := route(mine)
	_, theirPath := route(theirs)
	theirSlots := slotPattern.FindAllString(theirPath.Value, -1)
	path.Value = slotPattern.ReplaceAllStringFunc(path.Value, func(slot string) string {
		if len(theirSlots) == 0 {
			return slot
		}
		imported := theirSlots[0]
		if theirSlots = theirSlots[1:]; defines(root, mine, strings.Trim(slot, "{}")) {
			return slot
		}
		return imported
	})
}

func hasOperator(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) > 0 && strings.HasPrefix(n.Content[0].Value, "$")
}

func defines(root, entry *yaml.Node, name string) bool {
	places := []*yaml.Node{lookup(root, "values"), lookup(entry, "values")}
	for _, other := range savers(root) {
		places = append(places, lookup(other, "save"))
	}
	return slices.ContainsFunc(places, func(n *yaml.Node) bool { return lookup(n, name) != nil })
}
