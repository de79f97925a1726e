package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"github.com/gaprof/gaprof/internal/agent/sites"
)

// inner is what a loop inside another does to the world outside it.
type inner struct {
	loop, outer ast.Stmt
	// traits are those that no statement has ruled out yet.
	traits sites.Trait
	// targets are what it stores into. Of these, outputs are the variables that can be read when it is over.
	targets []location
	outputs []*ast.Ident
}

// innerTraits returns which of Unread and Observed hold for a loop, and the probe that must follow it.
func innerTraits(loop, outer ast.Stmt, code int64) (traits sites.Trait, finished string) {
	in := inner{loop: loop, outer: outer, traits: sites.Unread | sites.Observed}
	inStatements(loop, func(stmt ast.Stmt) bool {
		in.add(stmt)
		return in.traits == 0
	})
	if len(in.targets) == 0 {
		return 0, ""
	}
	if in.traits&sites.Unread != 0 && slices.ContainsFunc(in.targets, in.mayBeRead) {
		in.traits &^= sites.Unread
	}
	if in.traits&sites.Observed == 0 {
		return in.traits, ""
	}
	inputs := slices.DeleteFunc(variablesOf(loop), func(name *ast.Ident) bool {
		return slices.ContainsFunc(in.targets, location{root: name}.overlaps) || !declaredIn(name, outer) && !assigns(outer, name)
	})
	return in.traits, fmt.Sprintf("if %s { _gaprof_finished(_gaprof_p, %d, %d%s%s) };", watching, code, len(inputs), listed(inputs), listed(in.outputs))
}

func (in *inner) add(stmt ast.Stmt) {
	switch stmt := stmt.(type) {
	case *ast.AssignStmt:
		if isForEffect(stmt) {
			in.traits = 0
		}
		for _, target := range stmt.Lhs {
			in.addStore(target, stmt.Tok == token.ASSIGN, isSeen(stmt))
		}
	case *ast.IncDecStmt:
		in.addStore(stmt.X, false, false)
	case *ast.ExprStmt:
		// A method may change a receiver that is new in each outer iteration, such as a strings.Builder.
		call, ok := stmt.X.(*ast.CallExpr)
		if ok && len(locationOf(call.Fun).fields) > 0 && locationOf(call.Fun).root != nil && in.isFresh(locationOf(call.Fun).root) {
			in.addStore(call.Fun, false, false)
		} else {
			in.traits = 0
		}
	case *ast.IfStmt:
		if isAttempt(stmt) {
			in.traits = 0
		}
	case *ast.GoStmt, *ast.DeferStmt, *ast.SendStmt, *ast.SelectStmt:
		in.traits = 0
	}
}

// addStore takes a store that replaces its target or else updates it, and whose value a probe may see.
func (in *inner) addStore(expr ast.Expr, replaces, seen bool) {
	if isBlank(expr) || declaredIn(expr, in.loop) {
		return
	}
	target := locationOf(expr)
	if target.root == nil || declaredIn(target.root, in.loop) || slices.ContainsFunc(target.indexes, in.isHidden) {
		in.traits = 0
		return
	}
	in.targets = append(in.targets, target)
	if !replaces || declaredIn(target.root, in.outer) {
		in.traits &^= sites.Unread
	}
	switch {
	case variable(expr).IsValid() || in.isFresh(target.root):
		if !slices.ContainsFunc(in.outputs, func(name *ast.Ident) bool { return name.Name == target.root.Name }) {
			in.outputs = append(in.outputs, target.root)
		}
	case !replaces || !seen:
		in.traits &^= sites.Observed
	}
}

func (in *inner) isFresh(name *ast.Ident) bool {
	return declaredIn(name, loopBody(in.outer)) && !declaredIn(name, in.loop)
}

// isHidden reports whether an index may change while its variables stay the same.
func (in *inner) isHidden(index ast.Expr) bool {
	for node := range ast.Preorder(index) {
		switch node := node.(type) {
		case *ast.CallExpr:
			if !isBuiltin(node) && !slices.ContainsFunc(variablesOf(node), func(name *ast.Ident) bool { return declaredIn(name, in.loop) }) {
				return true
			}
		case *ast.SelectorExpr:
			if root := locationOf(node).root; root != nil && variable(root).IsValid() && !declaredIn(root, in.outer) && assigns(in.outer, root) {
				return true
			}
		}
	}
	return false
}

// mayBeRead reports whether the outer loop can see a target: by naming it, or by calling what can.
func (in *inner) mayBeRead(target location) bool {
	return reads(in.outer, target) || inStatements(in.outer, func(stmt ast.Stmt) bool {
		switch stmt := stmt.(type) {
		case *ast.ExprStmt, *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			return true
		case *ast.AssignStmt:
			return isForEffect(stmt)
		}
		return false
	})
}

// assigns reports whether a statement under root stores into a variable, or into a part of it.
func assigns(root ast.Node, name *ast.Ident) bool {
	is := func(target ast.Expr) bool { return locationOf(target).overlaps(location{root: name}) }
	return inStatements(root, func(stmt ast.Stmt) bool {
		switch stmt := stmt.(type) {
		case *ast.AssignStmt:
			return slices.ContainsFunc(stmt.Lhs, is)
		case *ast.IncDecStmt:
			return is(stmt.X)
		case *ast.RangeStmt:
			return is(stmt.Key) || is(stmt.Value)
		}
		return false
	})
}

// isSeen reports whether an assignment's value is one that watchStore wraps, or has no variable.
func isSeen(stmt *ast.AssignStmt) bool {
	return len(stmt.Lhs) == 1 && (isTyped(stmt.Rhs[0]) || len(variablesOf(stmt.Rhs[0])) == 0)
}

// watchStore notes where a statement stores, and what. The caller adds the probes inside the statement, and then calls done.
func (p *prober) watchStore(stmt ast.Stmt, r *region) (done func()) {
	done = func() {}
	assignment, ok := stmt.(*ast.AssignStmt)
	if !ok || !r.stores || assignment.Tok == token.DEFINE {
		return done
	}
	targets := slices.DeleteFunc(slices.Clone(assignment.Lhs), func(e ast.Expr) bool { return isBlank(e) || declaredIn(e, r.loop) })
	for _, target := range targets {
		var indexes []*ast.Ident
		for _, index := range locationOf(target).indexes {
			indexes = append(indexes, variablesOf(index)...)
		}
		if _, isName := target.(*ast.Ident); !isName || assignment.Tok == token.ASSIGN {
			// The line takes the place of a site, which a store does not have.
			code := r.code(p.lines.Position(target.Pos()).Line)
			p.insert(stmt.Pos(), fmt.Sprintf("if %s { _gaprof_store(_gaprof_p, %d%s) };", watching, code, listed(indexes)))
		}
	}
	if value := assignment.Rhs[0]; len(assignment.Lhs) == 1 && len(targets) == 1 && !variable(targets[0]).IsValid() && isTyped(value) {
		p.insert(value.Pos(), fmt.Sprintf("_gaprof_value(_gaprof_p, %d, ", r.code(0)))
		done = func() { p.insert(value.End(), ")") }
	}
	return done
}
