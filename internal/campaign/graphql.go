package campaign

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/workload"
)

var (
	// graphQLNoise is the strings and comments of a query, which may hold any word.
	graphQLNoise    = regexp.MustCompile(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*`)
	graphQLMutation = regexp.MustCompile(`(^|\})[\s,]*mutation\b`)
	// graphQLStart matches enough of a document to tell it from the text of a search.
	graphQLStart = regexp.MustCompile(`^\s*((query|mutation)\s*\w*\s*(\(\s*\$|\{)|\{\s*\w+\s*[({])`)
)

// graphQL reads one operation, or a list of them that is sent as a batch.
func (r *reader) graphQL(d *workload.Definition, n *yaml.Node, at place) {
	d.GraphQL, d.Write = true, false
	if n.Kind != yaml.SequenceNode {
		operation := r.operation(d, n, at)
		if d.Method == "GET" {
			d.Query = append(d.Query, operation...)
		} else {
			d.Body = operation
		}
		return
	}
	if d.Method == "GET" || len(n.Content) == 0 {
		r.fail(n, at.key, "is a batch, which needs `post` and at least one operation")
	}
	var batch workload.List
	for i, item := range n.Content {
		inner := at
		inner.key = fmt.Sprintf("%s[%d]", at.key, i)
		batch = append(batch, r.operation(d, item, inner))
	}
	d.Body = batch
}

// operation reads one GraphQL operation, of which only the variables vary, and marks d as a write if it may be one.
func (r *reader) operation(d *workload.Definition, n *yaml.Node, at place) (operation workload.Object) {
	fixed := slices.Concat([]string{"query", "operationName"}, draft.PersistedKeys)
	known := []string{"variables"}
	for _, key := range fixed {
		known = append(known, strings.ToLower(key))
	}
	s := r.section(n, at.key, known...)
	isPersisted := slices.ContainsFunc(draft.PersistedKeys, func(key string) bool { return s[strings.ToLower(key)] != nil })
	switch query := s["query"]; {
	case query == nil && isPersisted:
		// Its text is on the server, and servers refuse a mutation by GET.
		d.Write = d.Write || d.Method != "GET"
	case query == nil || query.Kind != yaml.ScalarNode:
		r.fail(n, at.key, "needs `query`, the GraphQL text in quotes, or for a persisted query `extensions` or its id")
		return nil
	case isLifted(query):
		d.Write = d.Write || isMutation(r.text(query, at.key))
	default:
		d.Write = d.Write || isMutation(query.Value)
	}
	for _, key := range fixed {
		if value := s[strings.ToLower(key)]; value != nil {
			operation = append(operation, workload.Field{Key: key, Value: r.constant(value, at.key)})
		}
	}
	if s["variables"] != nil {
		at.inJSON = true
		operation = append(operation, workload.Field{Key: "variables", Value: r.object(s["variables"], at.in("variables"))})
	}
	return operation
}

func isMutation(query string) bool {
	return graphQLMutation.MatchString(graphQLNoise.ReplaceAllString(query, " "))
}

// holdsGraphQL recognises an operation that was written under `json`, `form` or `query`, whose errors are errors too.
func holdsGraphQL(v workload.Value) bool {
	switch v := v.(type) {
	case workload.List:
		return slices.ContainsFunc(v, holdsGraphQL)
	case workload.Object:
		return slices.ContainsFunc(v, func(f workload.Field) bool {
			constant, _ := f.Value.(workload.Const)
			text, _ := constant.Value.(string)
			extensions, _ := f.Value.(workload.Object)
			isPersisted := slices.ContainsFunc(extensions, func(f workload.Field) bool { return f.Key == "persistedQuery" })
			return f.Key == "query" && graphQLStart.MatchString(text) || f.Key == "extensions" && isPersisted
		})
	}
	return false
}
