package rewrite

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// The probes have no types, only the parser's scopes. These tell a variable of the same file from a
// constant, a type or a package, which is all that it takes to pass one to a function.

// variable returns where the variable that expr names is declared, or token.NoPos.
//
//nolint:staticcheck // Objects are deprecated for their guess at the keys of literals, which variablesOf leaves out.
func variable(expr ast.Node) token.Pos {
	if name, ok := expr.(*ast.Ident); ok && name.Name != "_" && name.Obj != nil && name.Obj.Kind == ast.Var {
		return name.Obj.Pos()
	}
	return token.NoPos
}

// declaredIn reports whether expr names a variable that node declares.
func declaredIn(expr, node ast.Node) bool {
	at := variable(expr)
	return node.Pos() <= at && at < node.End()
}

// variablesOf lists the variables that node uses and does not declare, each once.
func variablesOf(node ast.Node) (found []*ast.Ident) {
	var key ast.Node // The parser may have taken a field's name for a variable.
	for inner := range ast.Preorder(node) {
		if pair, ok := inner.(*ast.KeyValueExpr); ok {
			key = pair.Key
		}
		at := variable(inner)
		if at.IsValid() && inner != key && !declaredIn(inner, node) && !slices.ContainsFunc(found, func(other *ast.Ident) bool { return variable(other) == at }) {
			found = append(found, inner.(*ast.Ident))
		}
	}
	return found
}

// listed writes names as further arguments of a call.
func listed(names []*ast.Ident) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(", " + name.Name)
	}
	return list.String()
}

// isTyped reports whether expr has a type of its own, whatever its context. A generic function returns such a value unchanged.
func isTyped(expr ast.Expr) bool {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return variable(expr).IsValid()
	case *ast.SelectorExpr:
		return isTyped(expr.X)
	case *ast.IndexExpr:
		return isTyped(expr.X) || isTyped(expr.Index)
	case *ast.SliceExpr, *ast.TypeAssertExpr, *ast.StarExpr, *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		return isTyped(expr.X)
	case *ast.BinaryExpr:
		if expr.Op == token.SHL || expr.Op == token.SHR {
			return isTyped(expr.X)
		}
		return expr.Op.Precedence() != token.EQL.Precedence() && (isTyped(expr.X) || isTyped(expr.Y))
	case *ast.CallExpr:
		return !isUnsafe(expr) && (!isBuiltin(expr) || slices.ContainsFunc(expr.Args, isTyped))
	}
	return false
}

var builtins = strings.Fields(`append clear close complex64 complex128 copy delete error any make new panic print println recover string`)

// isBuiltin goes by the name, so it also holds for a function that hides a built-in one.
func isBuiltin(call *ast.CallExpr) bool {
	name, ok := ast.Unparen(call.Fun).(*ast.Ident)
	return ok && (slices.Contains(freeCalls, name.Name) || slices.Contains(builtins, name.Name))
}

// isUnsafe reports whether the compiler may give a call a meaning that depends on its exact form.
func isUnsafe(call *ast.CallExpr) bool {
	name := calledName(call.Fun)
	return slices.Contains([]string{"uintptr", "Pointer", "Sizeof", "Alignof", "Offsetof"}, name) || strings.HasPrefix(name, "_")
}

// location is the target of a store, or what an expression reads: a name, its fields, and the indexes between them.
type location struct {
	root    *ast.Ident
	fields  []string
	indexes []ast.Expr
}

// locationOf returns a location without a root for an expression of any other form.
func locationOf(expr ast.Expr) (p location) {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		p.root = expr
	case *ast.StarExpr:
		p = locationOf(expr.X)
	case *ast.SelectorExpr:
		p = locationOf(expr.X)
		p.fields = append(p.fields, expr.Sel.Name)
	case *ast.IndexExpr:
		p = locationOf(expr.X)
		p.indexes = append(p.indexes, expr.Index)
	}
	return p
}

// overlaps reports whether one location may be part of the other.
func (p location) overlaps(other location) bool {
	shared := min(len(p.fields), len(other.fields))
	return p.root != nil && other.root != nil && p.root.Name == other.root.Name && variable(p.root) == variable(other.root) &&
		slices.Equal(p.fields[:shared], other.fields[:shared])
}
