package rewrite

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Graft patches the host's files and adds those of its guests. agent holds the
// files of the agent's packages, by package name.
func (h Host) Graft(files []File, agent map[string][]File) (Result, error) {
	sources, err := h.patch(files)
	if err != nil {
		return Result{}, err
	}
	added, err := h.adopt(agent)
	if err != nil {
		return Result{}, err
	}
	return Result{Changed: changed(sources), Added: added}, nil
}

func (h Host) patch(files []File) ([]*source, error) {
	var sources []*source
	missing := slices.Clone(h.patches)
	for _, file := range files {
		if !slices.ContainsFunc(missing, func(p patch) bool { return p.mayApply(file.Text) }) {
			continue
		}
		s, err := parse(file)
		if err != nil {
			return nil, err
		}
		missing = slices.DeleteFunc(missing, func(p patch) bool { return p.apply(s) })
		sources = append(sources, s)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("package %s has no %s", h.Path, missing[0].target)
	}
	return sources, nil
}

// mayApply saves parsing most files of the host.
func (p patch) mayApply(text []byte) bool {
	if p.place == atCall {
		return bytes.Contains(text, []byte(p.target+"("))
	}
	name := p.target[strings.LastIndexByte(p.target, '.')+1:]
	return bytes.Contains(text, []byte(" "+name+"(")) || bytes.Contains(text, []byte("type "+name+" struct"))
}

// apply reports whether s has the target.
func (p patch) apply(s *source) bool {
	if p.place == atCall {
		return p.replaceCalls(s)
	}
	for _, decl := range s.syntax.Decls {
		if at := p.position(decl); at.IsValid() {
			s.insert(at, p.code)
			return true
		}
	}
	return false
}

func (p patch) replaceCalls(s *source) (found bool) {
	for node := range ast.Preorder(s.syntax) {
		if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == p.target {
			s.replace(call.Pos(), call.Lparen+1, p.code)
			found = true
		}
	}
	return found
}

func (p patch) position(decl ast.Decl) token.Pos {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if declaredName(decl) != p.target || decl.Body == nil || len(decl.Body.List) == 0 {
			break
		}
		if p.place == atStart {
			return decl.Body.Lbrace + 1
		}
		if last, ok := decl.Body.List[len(decl.Body.List)-1].(*ast.ReturnStmt); ok {
			return last.Pos()
		}
		return decl.Body.Rbrace
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok && spec.Name.Name == p.target {
				if fields, ok := spec.Type.(*ast.StructType); ok {
					return fields.Fields.Closing
				}
			}
		}
	}
	return token.NoPos
}
