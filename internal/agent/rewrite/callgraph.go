package rewrite

import "go/ast"

// callGraph says which functions of a package call which, by bare name and
// without types. That is enough to tell recursion, direct or through an
// interface, from a dispatcher that is re-entered through function values.
type callGraph struct {
	callees map[string]map[string]bool
	// callers counts, for each name, the other functions that call it with no receiver or package before it.
	callers map[string]int
	// results has the number of results of each function that is no method.
	results map[string]int
}

func newCallGraph(sources []*source) *callGraph {
	g := &callGraph{callees: map[string]map[string]bool{}, callers: map[string]int{}, results: map[string]int{}}
	for _, s := range sources {
		for _, decl := range s.syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				g.add(fn)
			}
		}
	}
	return g
}

func (g *callGraph) add(fn *ast.FuncDecl) {
	callees := g.callees[fn.Name.Name]
	if callees == nil {
		callees = map[string]bool{}
		g.callees[fn.Name.Name] = callees
	}
	if fn.Recv == nil {
		g.results[fn.Name.Name] = fn.Type.Results.NumFields()
	}
	plain := map[string]bool{fn.Name.Name: true}
	ast.Inspect(fn, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpr); ok {
			callees[calledName(call.Fun)] = true
			if name, ok := call.Fun.(*ast.Ident); ok && !plain[name.Name] {
				plain[name.Name] = true
				g.callers[name.Name]++
			}
		}
		return true
	})
}

// isHelper reports whether a function is evidently shared: three others call it,
// or all that it is told is how long to take. A run may see only one of its callers.
func (g *callGraph) isHelper(fn *ast.FuncDecl) bool {
	if parameters := fn.Type.Params; parameters.NumFields() == 1 && calledName(parameters.List[0].Type) == "Duration" {
		return true
	}
	return fn.Recv == nil && g.callers[fn.Name.Name] >= 3
}

func calledName(expr ast.Expr) string {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.IndexExpr:
		return calledName(expr.X)
	case *ast.IndexListExpr:
		return calledName(expr.X)
	}
	return ""
}

func (g *callGraph) declares(name string) bool { return g.callees[name] != nil }

// onCycle reports whether a function of this name can reach one of the same name.
func (g *callGraph) onCycle(name string) bool {
	seen := map[string]bool{}
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		callees := g.callees[pending[0]]
		if callees[name] {
			return true
		}
		for callee := range callees {
			if g.declares(callee) && !seen[callee] {
				seen[callee] = true
				pending = append(pending, callee)
			}
		}
	}
	return false
}
