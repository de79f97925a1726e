package campaign

import (
	"context"
	"fmt"
	"net/url"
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
		options.Fetch = func(_ context.Context, address string) (data []byte, _ error) {
			access := newReader(c, nil)
			access.names(access.top())
			access.auth(access.top())
			if access.err() != nil {
				fetchErr = access.err()
			} else {
				data, fetchErr = o.Fetch(c, address)
			}
			return data, fetchErr
		}
	}
	imported, err := importer.Import(context.Background(), sources, options)
	if err != nil && fetchErr != nil {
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
	r.merge(adopt(theirs, n.Line))
	if o.Confine != nil {
		r.confineVariables(c.root)
	}
	return r.err()
}

// merge adds the campaign that `gaprof init` would write to the user's, whose own keys and names win.
func (r *reader) merge(theirs *yaml.Node) {
	root := r.c.root
	mergeCredentials(root, theirs)
	isOwn := namesOf(root)
	removeFunc(lookup(theirs, "values"), isOwn)
	fillIn(child(root, "values", yaml.MappingNode), lookup(theirs, "values"), false)

	own := entries(root)
	for _, key := range []string{"requests", "writes"} {
		list := child(root, key, yaml.SequenceNode)
		*list = yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: listOf(new(*list))}
		for _, entry := range listOf(lookup(theirs, key)) {
			i := slices.IndexFunc(own, func(mine *yaml.Node) bool { return r.sameRoute(mine, entry) })
			if i < 0 {
				list.Content = append(list.Content, entry)
				continue
			}
			giveWay(entry, own[i], isOwn)
			override(own[i], entry)
			renameSlots(own[i], entry, namesOf(root))
			own = slices.Delete(own, i, i+1) // other imported entries of this route stay as they are
		}
	}
}

// namesOf returns a test for the names that a campaign now has under its own `values`, or saves.
func namesOf(root *yaml.Node) func(name string) bool {
	places := []*yaml.Node{lookup(root, "values")}
	for _, entry := range slices.Concat(entries(root), listOf(lookup(lookup(root, "auth"), "login"))) {
		places = append(places, lookup(entry, "save"))
	}
	names := map[string]bool{}
	for _, n := range places {
		for name := range pairs(n) {
			names[name.Value] = true
		}
	}
	return func(name string) bool { return names[name] }
}

// mergeCredentials adds the imported headers and login. A user who has a way to log in keeps to that alone.
func mergeCredentials(root, theirs *yaml.Node) {
	auth, headers := lookup(root, "auth"), lookup(theirs, "headers")
	if slices.ContainsFunc([]string{"login", "basic", "headers"}, func(key string) bool { return !isNull(lookup(auth, key)) }) {
		for _, entry := range append(entries(theirs), theirs) {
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

// adopt has faults in imported entries reported at the line of `import`.
func adopt(n *yaml.Node, line int) *yaml.Node {
	n.Line = line
	for _, c := range n.Content {
		adopt(c, line)
	}
	return n
}

func (r *reader) sameRoute(mine, theirs *yaml.Node) bool {
	method, path := route(mine)
	theirMethod, theirPath := route(theirs)
	if path == nil || theirPath == nil || method != theirMethod || withoutSlotNames(r.relative(path)) != withoutSlotNames(theirPath.Value) {
		return false
	}
	// Entries that share a route, as GraphQL operations do, are told apart by name.
	name, theirName := lookup(mine, "name"), lookup(theirs, "name")
	return theirName == nil || (name != nil && name.Value == theirName.Value) || (name == nil && lookup(theirs, "graphql") == nil)
}

// giveWay takes from an imported entry what the user's path settles: slots with the user's own names, and a query behind it.
func giveWay(theirs, mine *yaml.Node, isOwn func(name string) bool) {
	_, path := route(mine)
	removeFunc(lookup(theirs, "values"), func(name string) bool { return isOwn(name) && strings.Contains(path.Value, "{"+name+"}") })
	_, query, _ := strings.Cut(path.Value, "?")
	typed, _ := url.ParseQuery(query) // it holds the pairs that are sound
	removeFunc(lookup(theirs, "query"), typed.Has)
	if required := lookup(theirs, "required"); required != nil {
		required.Content = slices.DeleteFunc(required.Content, func(key *yaml.Node) bool { return typed.Has(key.Value) })
	}
}

// override completes the user's entry from the imported one, key by key and one level down.
func override(mine, theirs *yaml.Node) {
	hasBody := slices.ContainsFunc(bodyKeys, func(key string) bool { return lookup(mine, key) != nil })
	for key, value := range pairs(theirs) {
		switch own := lookup(mine, key.Value); {
		case own == nil && (!hasBody || !slices.Contains(bodyKeys, key.Value)):
			mine.Content = append(mine.Content, key, value)
		case own != nil && key.Value != "expect" && !isOneValue(own) && !isOneValue(value):
			fillIn(own, value, key.Value == "headers")
		}
	}
}

// isOneValue tells a slot or an operator, such as {$string: 1..9}, from a mapping of fields, such as {$top: 5}.
func isOneValue(n *yaml.Node) bool {
	for key := range pairs(n) {
		if strings.HasPrefix(key.Value, "$") && isOperator(key.Value) {
			return true
		}
	}
	return isBareSlot(n)
}

// renameSlots gives the imported meaning to each slot of a path that the user only copied from the description.
func renameSlots(mine, theirs *yaml.Node, isDefined func(name string) bool) {
	_, path := route(mine)
	_, theirPath := route(theirs)
	theirSlots := slotPattern.FindAllString(theirPath.Value, -1)
	path.Value = slotPattern.ReplaceAllStringFunc(path.Value, func(slot string) string {
		if len(theirSlots) == 0 {
			return slot
		}
		imported, name := theirSlots[0], strings.Trim(slot, "{}")
		theirSlots = theirSlots[1:]
		if isDefined(name) || hasKey(lookup(mine, "values"), name) {
			return slot
		}
		return imported
	})
}
