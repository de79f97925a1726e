package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"

	"github.com/gaprof/gaprof/internal/agent/sites"
)

// forEffect matches functions that are called for what they do, however alike their results.
var forEffect = regexp.MustCompile(`^(Write|Read|Fprint|Print|Exec|Send|Copy|Flush|Next|Scan|Wait|New)([A-Z].*|f|ln)?$`)

// watchStatement watches the calls of a simple statement in a list.
func (p *prober) watchStatement(stmt ast.Stmt, r *region) {
	assignment, ok := stmt.(*ast.AssignStmt)
	if !ok || !p.values || r.loop == nil || len(assignment.Lhs) == 1 || len(assignment.Rhs) > 1 {
		p.watchCalls(r, stmt)
		return
	}
	// No function can pass on several results of unknown types, so they are read from their variables.
	var results []*ast.Ident
	for _, target := range assignment.Lhs {
		if variable(target).IsValid() && !isError(target) {
			results = append(results, target.(*ast.Ident))
		}
	}
	call, ok := assignment.Rhs[0].(*ast.CallExpr)
	if !ok || len(results) == 0 || !isWatchable(call) {
		p.watchCalls(r, stmt)
		return
	}
	w := watcher{p, r, stmt}
	code, calling := w.site(call)
	p.insert(stmt.Pos(), "_ = "+calling+";")
	w.arguments(call, code)
	p.insert(stmt.End(), fmt.Sprintf("; if %s { _gaprof_returned(_gaprof_p, %d%s) }", watching, code, listed(results)))
}

// watchCalls watches the calls in simple statements and expressions of a loop. Any of them may be nil.
func (p *prober) watchCalls(r *region, nodes ...ast.Node) {
	if !p.values || r.loop == nil {
		return
	}
	for _, node := range nodes {
		w := watcher{p, r, node}
		switch node := node.(type) {
		case *ast.AssignStmt:
			w.each(node.Rhs, len(node.Lhs) == len(node.Rhs) && !isForEffect(node))
		case *ast.ExprStmt:
			w.expression(node.X, false)
		case *ast.ReturnStmt:
			w.each(node.Results, false)
		case ast.Expr:
			w.expression(node, true)
		}
	}
}

// watcher wraps the calls of one statement or condition, and their arguments. The compiler reads variables
// as late as it can, and a wrapper reads at once. So nothing is wrapped that a later call might still change.
type watcher struct {
	*prober
	region *region
	whole  ast.Node
}

func (w watcher) each(list []ast.Expr, single bool) {
	for _, expr := range list {
		w.expression(expr, single)
	}
}

// expression takes an expression that is known to have a single value, which is used, or else is not.
// It stays out of types, keys and shift counts, which may have to be constant.
func (w watcher) expression(expr ast.Expr, single bool) {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.CallExpr:
		w.call(expr, single)
	case *ast.BinaryExpr:
		w.expression(expr.X, true)
		if expr.Op != token.SHL && expr.Op != token.SHR {
			w.expression(expr.Y, true)
		}
	case *ast.UnaryExpr:
		w.expression(expr.X, true)
	case *ast.SelectorExpr:
		w.expression(expr.X, true)
	case *ast.IndexExpr:
		w.each([]ast.Expr{expr.X, expr.Index}, true)
	case *ast.KeyValueExpr:
		w.expression(expr.Value, true)
	case *ast.CompositeLit:
		w.each(expr.Elts, true)
	}
}

func (w watcher) call(call *ast.CallExpr, single bool) {
	if isUnsafe(call) {
		return
	}
	mayConvert := len(call.Args) == 1 && !w.calls.declares(calledName(call.Fun)) && !isTyped(call.Fun)
	if !single || !isWatchable(call) || mayConvert && callsAfter(w.whole, call.End()) {
		w.expression(call.Fun, true)
		for _, argument := range call.Args {
			w.expression(argument, w.isSingle(call, argument))
		}
		return
	}
	code, calling := w.site(call)
	w.insert(call.Pos(), fmt.Sprintf("_gaprof_result(%s, _gaprof_p, %d, ", calling, code))
	w.arguments(call, code)
	w.insert(call.End(), ")")
}

// site adds a call's site, and returns its code and the expression that must precede the call.
func (w watcher) site(call *ast.CallExpr) (code int64, calling string) {
	code = w.region.code(w.add(sites.Call, w.region, 0, call.Pos(), call.End()))
	unseen := variablesOf(call.Fun)
	for _, argument := range call.Args {
		if !w.canWrap(call, argument) {
			unseen = append(unseen, variablesOf(argument)...)
		}
	}
	return code, fmt.Sprintf("%s && _gaprof_calling(_gaprof_p, %d%s)", watching, code, listed(unseen))
}

func (w watcher) arguments(call *ast.CallExpr, code int64) {
	w.expression(call.Fun, true)
	for _, argument := range call.Args {
		wraps := w.canWrap(call, argument)
		if wraps {
			w.insert(argument.Pos(), fmt.Sprintf("_gaprof_argument(_gaprof_p, %d, ", code))
		}
		w.expression(argument, w.isSingle(call, argument))
		if wraps {
			w.insert(argument.End(), ")")
		}
	}
}

func (w watcher) canWrap(call *ast.CallExpr, argument ast.Expr) bool {
	return isTyped(argument) && w.isSingle(call, argument) && !callsAfter(call, argument.End())
}

// isSingle reports whether an argument cannot be a call with several results.
func (w watcher) isSingle(call *ast.CallExpr, argument ast.Expr) bool {
	inner, ok := ast.Unparen(argument).(*ast.CallExpr)
	if !ok || len(call.Args) > 1 || isBuiltin(inner) && !w.calls.declares(calledName(inner.Fun)) && !isTyped(inner.Fun) {
		return true
	}
	name, ok := inner.Fun.(*ast.Ident)
	return ok && !variable(name).IsValid() && w.calls.results[name.Name] == 1 || slices.Contains(singleTakers, calledName(call.Fun)) && isBuiltin(call)
}

var singleTakers = []string{"len", "int", "int64", "float64", "string"}

// isWatchable reports whether a call is one of a named function, whose arguments the probes can tell apart.
func isWatchable(call *ast.CallExpr) bool {
	switch call.Fun.(type) {
	case *ast.Ident, *ast.SelectorExpr:
	default:
		return false
	}
	for node := range ast.Preorder(call) {
		if _, ok := node.(*ast.FuncLit); ok {
			return false
		}
	}
	return !isBuiltin(call) && !isUnsafe(call) && !forEffect.MatchString(calledName(call.Fun))
}

// callsAfter reports whether root has a call or a receive that starts after a position.
func callsAfter(root ast.Node, at token.Pos) bool {
	for node := range ast.Preorder(root) {
		if node.Pos() < at {
			continue
		}
		if call, ok := node.(*ast.CallExpr); ok && !slices.Contains(freeCalls, calledName(call.Fun)) {
			return true
		}
		if receive, ok := node.(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
			return true
		}
	}
	return false
}
