package rewrite

import (
	"fmt"
	"go/ast"
	"strings"
)

// declaredName spells a function as the runtime does, without its package: F, T.M, (*T).M or (*T[...]).M.
func declaredName(fn *ast.FuncDecl) string {
	name := fn.Name.Name
	if fn.Type.TypeParams != nil {
		name += "[...]"
	}
	if fn.Recv == nil || len(fn.Recv.List) == 0 {
		return name
	}
	receiver := ast.Unparen(fn.Recv.List[0].Type)
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		return "(*" + typeName(pointer.X) + ")." + name
	}
	return typeName(receiver) + "." + name
}

func typeName(expr ast.Expr) string {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.IndexExpr:
		return typeName(expr.X) + "[...]"
	case *ast.IndexListExpr:
		return typeName(expr.X) + "[...]"
	}
	return "?"
}

// symbolPrefix escapes an import path as the linker does, which includes the dots of its last element.
func symbolPrefix(importPath string) string {
	var prefix strings.Builder
	slash := strings.LastIndexByte(importPath, '/')
	for i, c := range []byte(importPath) {
		if c <= ' ' || c == '.' && i > slash || c == '%' || c == '"' || c >= 0x7f {
			fmt.Fprintf(&prefix, "%%%02x", c)
		} else {
			prefix.WriteByte(c)
		}
	}
	return prefix.String()
}
