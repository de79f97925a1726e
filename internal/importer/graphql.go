package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// maxGraphQLTokens bounds the parser's recursion.
const maxGraphQLTokens = 20_000

var pagingArguments = draft.NewVocabulary("first last limit offset skip take")

// operation is one GraphQL operation of a recorded request.
type operation struct {
	draft.Operation
	name string
	// identity tells it from other operations with that name.
	identity  string
	variables *tree.Node
	changes   bool
}

// isPersistedMiss reports whether the app has asked for the text of a persisted query. The client's next request has it.
func isPersistedMiss(response draft.Response) bool {
	const maxLength = 4096 // it holds one error and no data
	return len(response.Body) < maxLength && strings.Contains(response.Body, "PersistedQueryNotFound")
}

// recogniseGraphQL makes the sample a GraphQL request if it is one: in JSON, alone or in a batch, or in a query or a form.
func (r *recording) recogniseGraphQL(s *sample) {
	switch {
	case s.encoding == draft.JSON && s.json.Is(tree.List):
		var batch []operation
		for _, item := range s.json.Items {
			op, ok := r.readOperation(item, s.method)
			if !ok {
				return
			}
			batch = append(batch, op)
		}
		if batch != nil {
			s.setOperations(batch, true)
		}
	case s.encoding == draft.JSON:
		if op, ok := r.readOperation(s.json, s.method); ok {
			s.setOperations([]operation{op}, false)
		}
	case s.encoding == "" && s.method == "GET":
		r.recogniseInFields(s, inQuery)
	case s.encoding == draft.Form:
		r.recogniseInFields(s, inForm)
	}
}

var graphQLRoutes = draft.NewVocabulary("graphql gql")

// recogniseInFields reads an operation from a query or a form. A form is then sent as JSON, which every server takes.
func (r *recording) recogniseInFields(s *sample, in location) {
	if s.field(spot{in, "query"}) == nil && s.field(spot{in, "variables"}) == nil && s.field(spot{in, "extensions"}) == nil {
		return
	}
	members := &tree.Node{Kind: tree.Map}
	var others []field
	for _, f := range s.fields {
		if f.in == in && (slices.Contains(draft.PersistedKeys, f.name) || slices.Contains([]string{"query", "operationName", "variables"}, f.name)) {
			members.Keys, members.Items = append(members.Keys, f.name), append(members.Items, &tree.Node{Kind: tree.String, Text: f.values[0]})
		} else {
			others = append(others, f)
		}
	}
	// On its own, query={word} may as well be a search.
	isEvident := len(members.Keys) > 1 || graphQLRoutes.In(s.route()) || strings.Count(members.Str("query"), "{") > 1
	fitsJSON := !slices.ContainsFunc(others, func(f field) bool { return f.in == inForm })
	if !isEvident || !fitsJSON {
		return
	}
	if op, ok := r.readOperation(members, s.method); ok {
		s.fields = others
		s.setOperations([]operation{op}, false)
	}
}

// readGraphQL makes the sample a GraphQL request, and reports false if the text is no GraphQL document.
func (s *sample) readGraphQL(text string, vars *draft.Vars) bool {
	op, ok := parseOperation(text, "", nil, vars)
	if ok {
		s.setOperations([]operation{op}, false)
	}
	return ok
}

// setOperations gives the sample its operations. The variables of a batch go under each one's index.
func (s *sample) setOperations(operations []operation, isBatch bool) {
	s.encoding, s.json, s.body = draft.GraphQL, &tree.Node{Kind: tree.Map}, ""
	var names []string
	for i, op := range operations {
		s.json.Keys, s.json.Items = append(s.json.Keys, strconv.Itoa(i)), append(s.json.Items, op.variables)
		s.operations, names = append(s.operations, op.Operation), append(names, op.name)
		s.body, s.changes = s.body+op.identity, s.changes || op.changes
	}
	s.operation = strings.Join(slices.Compact(names), "+")
	if isBatch {
		s.body = batchMark + s.body
	} else {
		s.json = operations[0].variables
	}
}

// batchMark starts the body of a sample that is a batch, as no document can.
const batchMark = "["

// decoded returns a member that is an object, or the JSON text of one. Anything else counts as an empty object.
func decoded(member *tree.Node) *tree.Node {
	if member.Is(tree.String) {
		member, _ = tree.JSON([]byte(member.Text))
	}
	if !member.Is(tree.Map) || depth(member) > maxBodyDepth {
		return &tree.Node{Kind: tree.Map}
	}
	return member
}

// readOperation reads the members of a GraphQL request, and reports false if they are none.
func (r *recording) readOperation(members *tree.Node, method string) (operation, bool) {
	name, variables := members.Str("operationName"), decoded(members.Get("variables"))
	persisted := decoded(members.Get("extensions")).Get("persistedQuery")
	hash := persisted.Str("sha256Hash")
	// The text is better than its hash, which staging may never have been told.
	if text := cmp.Or(members.Str("query"), r.responses.persisted[hash]); text != "" {
		if hash != "" && len(r.responses.persisted) < maxShapes {
			r.responses.persisted[hash] = text
		}
		return parseOperation(text, name, variables, r.vars)
	}
	// Without its text, only a GET is known to be no mutation.
	op := operation{name: name, variables: variables, changes: method != "GET"}
	for _, key := range draft.PersistedKeys {
		switch id := members.Get(key); {
		case key == "extensions" && hash != "":
			query := draft.Object([]draft.Field{{Name: "version", Value: draft.Scalar("1")}, {Name: "sha256Hash", Value: draft.Text(r.vars.Show(hash))}})
			op.Persisted = append(op.Persisted, draft.Field{Name: key, Value: draft.Object([]draft.Field{{Name: "persistedQuery", Value: query}})})
			op.identity += hash
		case key != "extensions" && id.Scalar() && isOnlyOperation(members):
			op.Persisted = append(op.Persisted, draft.Field{Name: key, Value: draft.Literal(id)})
			op.identity += id.Text
		}
	}
	if op.Persisted != nil && name != "" {
		op.Persisted = slices.Insert(op.Persisted, 0, draft.Field{Name: "operationName", Value: draft.Text(r.vars.Show(name))})
	}
	return op, op.Persisted != nil
}

// isOnlyOperation reports whether an object with an id has variables, and nothing that a GraphQL request would not have.
func isOnlyOperation(members *tree.Node) bool {
	return members.Get("variables") != nil && !slices.ContainsFunc(members.Keys, func(key string) bool {
		return key != "variables" && key != "operationName" && key != "query" && !slices.Contains(draft.PersistedKeys, key)
	})
}

// graphQL gives the endpoint the operations of its samples, with variables like those that were recorded.
func (t *templater) graphQL(bodies []*tree.Node) {
	e, first := t.e, t.samples[0]
	e.Name, e.Body = t.vars.Show(first.operation), t.json(bodies, "", "", 0)
	for _, op := range first.operations {
		op.Query = t.secrets.redact(op.Query)
		e.Operations = append(e.Operations, op)
	}
	if strings.HasPrefix(first.body, batchMark) {
		batch := &draft.Value{Kind: draft.KindList}
		for i := range e.Operations {
			batch.Items = append(batch.Items, cmp.Or(draft.Find(e.Body.Fields, strconv.Itoa(i)), draft.Object(nil)))
		}
		e.Body = batch
	}
}

func (w *renderer) graphQL(e *draft.Endpoint) *yaml.Node {
	write := func(op draft.Operation, variables *draft.Value) *yaml.Node {
		n := mapping()
		put(n, "query", optional(op.Query))
		for _, f := range op.Persisted {
			put(n, f.Name, frozen(f.Value))
		}
		put(n, "variables", w.fields(variables.Fields, true))
		return n
	}
	if e.Body.Kind != draft.KindList {
		return write(e.Operations[0], e.Body)
	}
	batch := sequence()
	for i, op := range e.Operations {
		batch.Content = append(batch.Content, write(op, e.Body.Items[i]))
	}
	return batch
}

// parseOperation reads the named operation of a document, and reports false if the text is no GraphQL document.
func parseOperation(text, name string, variables *tree.Node, vars *draft.Vars) (operation, bool) {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err != nil || len(doc.Operations) == 0 {
		return operation{}, false
	}
	op := cmp.Or(doc.Operations.ForName(name), doc.Operations[0])
	doc.Operations = ast.OperationList{op}
	l := lifter{op: op, fragments: doc.Fragments, spread: map[*ast.FragmentDefinition]bool{}, vars: vars, variables: &tree.Node{Kind: tree.Map}}
	for key, value := range variables.Pairs() {
		l.add(key, value)
	}
	for _, definition := range op.VariableDefinitions {
		if secret.Named(definition.Variable) {
			definition.DefaultValue = nil
		}
	}
	l.selections(op.SelectionSet)
	// A server refuses a document with a fragment that only the other operations used.
	doc.Fragments = slices.DeleteFunc(doc.Fragments, func(f *ast.FragmentDefinition) bool { return !l.spread[f] })
	var out strings.Builder
	formatter.NewFormatter(&out, formatter.WithIndent("")).FormatQueryDocument(doc)
	query := vars.Show(strings.TrimSpace(strings.ReplaceAll(out.String(), "\n", " ")))
	return operation{
		Operation: draft.Operation{Query: query}, identity: query, variables: l.variables,
		name: cmp.Or(op.Name, firstField(op), string(op.Operation)), changes: op.Operation != ast.Query,
	}, true
}

func firstField(op *ast.OperationDefinition) string {
	for _, selection := range op.SelectionSet {
		if f, ok := selection.(*ast.Field); ok {
			return f.Name
		}
	}
	return ""
}

// lifter turns into variables the arguments that must not stay in a document, whose text is never expanded:
// credentials, the source's own variables, and the sizes that a search should vary.
type lifter struct {
	op        *ast.OperationDefinition
	fragments ast.FragmentDefinitionList
	// spread holds the fragments that op reaches.
	spread    map[*ast.FragmentDefinition]bool
	vars      *draft.Vars
	variables *tree.Node
}

func (l *lifter) add(name string, value *tree.Node) {
	l.variables.Keys, l.variables.Items = append(l.variables.Keys, name), append(l.variables.Items, value)
}

func (l *lifter) selections(set ast.SelectionSet) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			for _, argument := range selection.Arguments {
				l.value(argument.Name, argument.Value)
			}
			l.selections(selection.SelectionSet)
		case *ast.InlineFragment:
			l.selections(selection.SelectionSet)
		case *ast.FragmentSpread:
			if f := l.fragments.ForName(selection.Name); f != nil && !l.spread[f] {
				l.spread[f] = true
				l.selections(f.SelectionSet)
			}
		}
	}
}

func (l *lifter) value(name string, v *ast.Value) {
	for _, child := range v.Children {
		l.value(cmp.Or(child.Name, name), child.Value)
	}
	kind, typeName := tree.String, "String"
	switch isText := v.Kind == ast.StringValue || v.Kind == ast.BlockValue; {
	case v.Kind == ast.IntValue && pagingArguments[name]:
		kind, typeName = tree.Number, "Int"
	case v.Kind != ast.Variable && l.vars.Marked(v.Raw) && draft.IsID(name):
		typeName = "ID"
	case v.Kind == ast.EnumValue && l.vars.Marked(v.Raw):
		typeName = "Int"
	case !isText || !l.vars.Marked(v.Raw) && secret.TokensIn(name, v.Raw) == nil:
		return
	}
	name = draft.Unused(name, func(n string) bool {
		return l.op.VariableDefinitions.ForName(n) != nil || slices.Contains(l.variables.Keys, n)
	})
	l.add(name, &tree.Node{Kind: kind, Text: v.Raw})
	l.op.VariableDefinitions = append(l.op.VariableDefinitions, &ast.VariableDefinition{Variable: name, Type: ast.NonNullNamedType(typeName, nil)})
	v.Kind, v.Raw = ast.Variable, name
}
