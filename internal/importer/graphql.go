package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// maxGraphQLTokens bounds the parser's recursion.
const maxGraphQLTokens = 20_000

var pagingArguments = draft.NewVocabulary("first last limit offset skip take")

// readGraphQL makes the sample a GraphQL request, and reports false if the text is no GraphQL document.
func (s *sample) readGraphQL(text, name string, variables *tree.Node, vars *draft.Vars) bool {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err != nil || len(doc.Operations) == 0 {
		return false
	}
	op := cmp.Or(doc.Operations.ForName(name), doc.Operations[0])
	doc.Operations = ast.OperationList{op}
	if variables.Is(tree.String) {
		variables, _ = tree.JSON([]byte(variables.Text)) // unreadable variables count as none
	}
	l := lifter{op: op, fragments: doc.Fragments, spread: map[*ast.FragmentDefinition]bool{}, vars: vars, variables: &tree.Node{Kind: tree.Map}}
	for key, value := range variables.Pairs() {
		l.add(key, value)
	}
	for _, definition := range op.VariableDefinitions {
		if draft.Secret(definition.Variable) {
			definition.DefaultValue = nil
		}
	}
	l.selections(op.SelectionSet)
	// A server refuses a document with a fragment that only the other operations used.
	doc.Fragments = slices.DeleteFunc(doc.Fragments, func(f *ast.FragmentDefinition) bool { return !l.spread[f] })
	var out strings.Builder
	formatter.NewFormatter(&out, formatter.WithIndent("")).FormatQueryDocument(doc)
	s.encoding, s.json = draft.GraphQL, l.variables
	s.body = vars.Show(strings.TrimSpace(strings.ReplaceAll(out.String(), "\n", " ")))
	s.operation, s.changes = cmp.Or(op.Name, firstField(op), string(op.Operation)), op.Operation != ast.Query
	return true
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
	case !isText || !l.vars.Marked(v.Raw) && !draft.Secret(name) && !tokenLike.MatchString(v.Raw):
		return
	}
	name = draft.Unused(name, func(n string) bool {
		return l.op.VariableDefinitions.ForName(n) != nil || slices.Contains(l.variables.Keys, n)
	})
	l.add(name, &tree.Node{Kind: kind, Text: v.Raw})
	l.op.VariableDefinitions = append(l.op.VariableDefinitions, &ast.VariableDefinition{Variable: name, Type: ast.NonNullNamedType(typeName, nil)})
	v.Kind, v.Raw = ast.Variable, name
}
