package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tracerGuest is the guest that lives in package runtime, and that the other guests call.
const tracerGuest = "tracer"

// guestPrefix keeps the names of a guest apart from those of its host, and unexported.
const guestPrefix = "gaprof_"

// adopt turns the files of the guests, which are ordinary packages, into files of the host.
func (h Host) adopt(agent map[string][]File) ([]File, error) {
	var sources []*source
	for _, guest := range h.guests {
		parsed, err := parseAll(agent[guest])
		if err != nil {
			return nil, err
		}
		sources = append(sources, parsed...)
	}
	tracer, err := parseAll(agent[tracerGuest])
	if err != nil {
		return nil, err
	}
	added := []File{{Path: guestPrefix + "links.go", Text: h.links(tracer)}}
	own := topLevelNames(sources)
	for _, s := range sources {
		h.rename(s, own, h.mergeImports(s, agent))
		added = append(added, File{Path: guestPrefix + strings.ReplaceAll(s.Path, "/", "_"), Text: s.edited()})
	}
	return added, nil
}

func topLevelNames(sources []*source) map[string]bool {
	names := map[string]bool{}
	for _, s := range sources {
		ast.Inspect(s.syntax, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil && node.Name.Name != "init" {
					names[node.Name.Name] = true
				}
			case *ast.TypeSpec:
				names[node.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names[name.Name] = true
				}
			case *ast.File, *ast.GenDecl:
				return true
			}
			return false
		})
	}
	return names
}

// mergeImports removes the imports of the host and of the agent's packages. It
// returns what takes the place of each qualifier.
func (h Host) mergeImports(s *source, agent map[string][]File) map[string]string {
	qualifiers := map[string]string{}
	for _, spec := range s.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		name, replacement := path.Base(imported), `_ "unsafe"`
		switch {
		case imported == h.Path:
			qualifiers[name] = ""
		case agent[name] != nil:
			qualifiers[name] = guestPrefix
		case imported == "sync/atomic" && h.Path == "runtime":
			replacement = `"internal/runtime/atomic"`
		default:
			qualifiers[name] = name + "."
			continue
		}
		s.replace(spec.Pos(), spec.End(), replacement)
	}
	return qualifiers
}

// rename prefixes every identifier that is spelt like one of the guests' own
// names. That includes fields and locals, which is harmless as long as no guest
// names something at the top level like a member of a foreign type that it uses.
func (h Host) rename(s *source, own map[string]bool, qualifiers map[string]string) {
	s.replace(s.syntax.Name.Pos(), s.syntax.Name.End(), h.name)
	for _, decl := range s.syntax.Decls {
		ast.Inspect(decl, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.SelectorExpr:
				if prefix, ok := qualifiers[types.ExprString(node.X)]; ok {
					s.replace(node.Pos(), node.Sel.Pos(), prefix)
					return false
				}
			case *ast.Ident:
				if own[node.Name] {
					s.insert(node.Pos(), guestPrefix)
				}
			}
			return true
		})
	}
}

var exportedName = regexp.MustCompile(`\b[A-Z]\w*`)

// links returns the file that ties a host to the tracer's exported names. In
// package runtime it lets the linker hand them out. Elsewhere it declares the
// functions, from their own signatures, and the types as opaque. It also has the host's offers and support.
func (h Host) links(tracer []*source) []byte {
	out := fmt.Appendf(nil, "package %s\n\nimport _ \"unsafe\"\n\n", h.name)
	for _, name := range h.offers {
		out = fmt.Appendf(out, "//go:linkname %s%s\n", guestPrefix, name)
	}
	home := slices.Contains(h.guests, tracerGuest)
	for _, s := range tracer {
		ast.Inspect(s.syntax, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if name := guestPrefix + node.Name.Name; node.Recv != nil || !node.Name.IsExported() {
					break
				} else if home {
					out = fmt.Appendf(out, "//go:linkname %s\n", name)
				} else {
					signature := exportedName.ReplaceAllString(types.ExprString(node.Type), guestPrefix+"$0")
					out = fmt.Appendf(out, "//go:linkname %s runtime.%[1]s\nfunc %[1]s%s\n", name, strings.TrimPrefix(signature, "func"))
				}
			case *ast.TypeSpec:
				if !home && node.Name.IsExported() {
					out = fmt.Appendf(out, "type %s%s struct{ _ uintptr }\n", guestPrefix, node.Name.Name)
				}
			case *ast.ValueSpec:
				if home && node.Names[0].IsExported() {
					out = fmt.Appendf(out, "//go:linkname %s%s\n", guestPrefix, node.Names[0].Name)
				}
			case *ast.File, *ast.GenDecl:
				return true
			}
			return false
		})
	}
	return append(out, h.support...)
}
