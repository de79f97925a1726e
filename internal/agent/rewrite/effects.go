package rewrite

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// isWork reports whether a statement of a loop does something that outlasts the iteration. What it
// does in its own arms does not count. A call whose result is only tested is taken for part of the test.
func isWork(stmt, loop ast.Stmt) bool {
	switch stmt := stmt.(type) {
	case *ast.AssignStmt:
		return isForEffect(stmt) || slices.ContainsFunc(stmt.Lhs, func(target ast.Expr) bool {
			return !isBlank(target) && !declaredIn(target, loopBody(loop))
		})
	case *ast.IncDecStmt:
		return !declaredIn(stmt.X, loopBody(loop))
	case *ast.BranchStmt:
		return stmt.Tok != token.FALLTHROUGH && (stmt.Tok != token.CONTINUE || stmt.Label != nil)
	case *ast.IfStmt:
		return isWork(stmt.Init, loop) || isAttempt(stmt)
	case *ast.SwitchStmt:
		return isWork(stmt.Init, loop)
	case nil, *ast.BlockStmt, *ast.DeclStmt, *ast.EmptyStmt, *ast.TypeSwitchStmt:
		return false
	}
	return true
}

// isForEffect reports whether an assignment takes the error of a call, or none of its results.
func isForEffect(stmt *ast.AssignStmt) bool {
	_, isCall := ast.Unparen(stmt.Rhs[0]).(*ast.CallExpr)
	return isCall && (slices.ContainsFunc(stmt.Lhs, isError) || !slices.ContainsFunc(stmt.Lhs, func(e ast.Expr) bool { return !isBlank(e) }))
}

// isAttempt recognises `if !yield(x) { return }` and `if save(x) != nil`, whose conditions are the work.
func isAttempt(stmt *ast.IfStmt) bool {
	switch cond := ast.Unparen(stmt.Cond).(type) {
	case *ast.BinaryExpr:
		_, isCall := cond.X.(*ast.CallExpr)
		return isCall && cond.Op == token.NEQ && calledName(cond.Y) == "nil"
	case *ast.UnaryExpr:
		if _, isCall := cond.X.(*ast.CallExpr); isCall && len(stmt.Body.List) == 1 {
			switch exit := stmt.Body.List[0].(type) {
			case *ast.ReturnStmt:
				return len(exit.Results) == 0
			case *ast.BranchStmt:
				return exit.Tok == token.BREAK
			}
		}
	}
	return false
}

func isBlank(expr ast.Expr) bool { return calledName(expr) == "_" }

func isError(expr ast.Expr) bool {
	name := calledName(expr)
	return name == "err" || strings.HasSuffix(name, "Err")
}

// isConditional reports whether a loop has the trait of that name.
func isConditional(loop ast.Stmt, body *ast.BlockStmt) bool {
	for _, stmt := range body.List {
		if isWork(unlabelled(stmt), loop) {
			return false
		}
		if inStatements(stmt, func(s ast.Stmt) bool { _, jumps := s.(*ast.BranchStmt); return jumps && !isWork(s, loop) }) {
			break // A continue may skip the rest.
		}
	}
	return inStatements(body, func(s ast.Stmt) bool { return isWork(unlabelled(s), loop) }) && !keepsBest(body)
}

// keepsBest recognises `if x > best { best = x }`. Finding a maximum takes a look at everything, and rarely a store.
func keepsBest(body *ast.BlockStmt) bool {
	return inStatements(body, func(stmt ast.Stmt) bool {
		branch, ok := stmt.(*ast.IfStmt)
		if !ok {
			return false
		}
		for node := range ast.Preorder(branch.Cond) {
			if test, ok := node.(*ast.BinaryExpr); ok && slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, test.Op) &&
				inStatements(branch.Body, func(s ast.Stmt) bool { return replaces(s, test) }) {
				return true
			}
		}
		return false
	})
}

// replaces reports whether stmt gives a new value, not made from the old one, to something that test reads.
func replaces(stmt ast.Stmt, test ast.Expr) bool {
	assignment, ok := stmt.(*ast.AssignStmt)
	return ok && assignment.Tok == token.ASSIGN && slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		return reads(test, locationOf(target)) && !reads(assignment.Rhs[len(assignment.Rhs)-1], locationOf(target))
	})
}

// steers reports whether an arm holds a call, a loop or a jump.
func steers(arm ast.Stmt) bool {
	return callsAfter(arm, arm.Pos()) || inStatements(arm, func(stmt ast.Stmt) bool {
		switch stmt.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.BranchStmt, *ast.ReturnStmt:
			return true
		}
		return false
	})
}

// inStatements reports whether is holds for a statement under root, outside closures.
func inStatements(root ast.Node, is func(ast.Stmt) bool) (found bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		if stmt, ok := node.(ast.Stmt); ok && !found {
			switch stmt.(type) {
			case *ast.CaseClause, *ast.CommClause:
			default:
				found = is(stmt)
			}
		}
		_, isExpr := node.(ast.Expr)
		return !found && !isExpr
	})
	return found
}

// reads reports whether anything under root may read a location. Storing into it, and taking its length, do not.
func reads(root ast.Node, target location) (found bool) {
	inIndexes := func(expr ast.Expr) bool {
		p := locationOf(expr)
		return p.root == nil && reads(expr, target) || slices.ContainsFunc(p.indexes, func(e ast.Expr) bool { return reads(e, target) })
	}
	inAny := func(list ...ast.Expr) bool {
		return slices.ContainsFunc(list, func(e ast.Expr) bool { return reads(e, target) })
	}
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if node.Tok == token.ASSIGN {
				found = found || slices.ContainsFunc(node.Lhs, inIndexes) || inAny(node.Rhs...)
				return false
			}
		case *ast.RangeStmt:
			if node.Value == nil {
				found = found || inIndexes(node.X) || reads(node.Body, target)
				return false
			}
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok {
				found = found || inAny(method.X) || inAny(node.Args...)
				return false
			} else if calledName(node.Fun) == "len" {
				found = found || slices.ContainsFunc(node.Args, inIndexes)
				return false
			}
		case ast.Expr:
			if p := locationOf(node); p.root != nil {
				found = found || p.overlaps(target) || inIndexes(node)
				return false
			}
		}
		return !found
	})
	return found
}
