package chain

import (
	"cmp"
	"go/token"
	"go/types"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gaprof/gaprof/traces"
)

// program is the functions that may have run, and the ways between them.
type program struct {
	files   *token.FileSet
	ran     run
	hotspot *ssa.Function
	// functions are in the order of their names. Each has a method, though the agent traces none that makes no call.
	functions []*ssa.Function
	methods   map[*ssa.Function]*traces.Method
	callees   map[ssa.CallInstruction][]*ssa.Function
	callers   map[*ssa.Function][]ssa.CallInstruction
	closures  map[*ssa.Function][]*ssa.MakeClosure
	// uses has the instructions that name a field, by its *types.Var, or a global, by its *ssa.Global.
	uses   map[any][]ssa.Instruction
	graphs map[*ssa.Function]*graph
}

func newProgram(l *loader, ran run, hotspot string) *program {
	p := &program{
		files: l.program.Fset, ran: ran, methods: map[*ssa.Function]*traces.Method{}, uses: map[any][]ssa.Instruction{}, graphs: map[*ssa.Function]*graph{},
		callees: map[ssa.CallInstruction][]*ssa.Function{}, callers: map[*ssa.Function][]ssa.CallInstruction{}, closures: map[*ssa.Function][]*ssa.MakeClosure{},
	}
	for pkg, s := range l.sources {
		for _, object := range s.info.Defs {
			if declared, ok := object.(*types.Func); ok {
				p.admit(l.program.FuncValue(declared), l.traced[pkg])
			}
		}
		p.admit(s.pkg.Func("init"), l.traced[pkg])
	}
	slices.SortFunc(p.functions, func(a, b *ssa.Function) int { return cmp.Compare(a.String(), b.String()) })
	for _, fn := range p.functions {
		if p.methods[fn].Name == hotspot && fn.Synthetic == "" {
			p.hotspot = fn
		}
		p.index(fn)
	}
	return p
}

// admit takes in a function and its closures, as far as they ran or could have run unseen.
func (p *program) admit(fn *ssa.Function, traced []*traces.Method) {
	if fn == nil || fn.Blocks == nil {
		return
	}
	at := p.files.Position(fn.Pos())
	i := slices.IndexFunc(traced, func(m *traces.Method) bool {
		isNamed := fn.Parent() != nil || strings.HasSuffix(strings.TrimSuffix(m.Name, "[...]"), "."+fn.Name())
		return m.Line == at.Line && path.Base(m.File) == filepath.Base(at.Filename) && isNamed
	})
	switch {
	case fn.Synthetic != "" && p.methods[fn.Parent()] != nil: // the body of a range over a function
		p.methods[fn] = p.methods[fn.Parent()]
	case i >= 0:
		p.methods[fn] = traced[i]
	case isLeaf(fn) && (fn.Parent() == nil || p.methods[fn.Parent()] != nil):
		p.methods[fn] = &traces.Method{Name: fn.String(), File: path.Join(path.Dir(traced[0].File), filepath.Base(at.Filename))}
	}
	if p.methods[fn] != nil {
		p.functions = append(p.functions, fn)
	}
	for _, closure := range fn.AnonFuncs {
		p.admit(closure, traced)
	}
}

func instructions(blocks []*ssa.BasicBlock) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, block := range blocks {
			for _, instruction := range block.Instrs {
				if !yield(instruction) {
					return
				}
			}
		}
	}
}

func isLeaf(fn *ssa.Function) bool {
	for instruction := range instructions(fn.Blocks) {
		if call, ok := instruction.(ssa.CallInstruction); ok && builtin(call) == "" {
			return false
		}
	}
	return true
}

func builtin(call ssa.CallInstruction) string {
	if b, ok := call.Common().Value.(*ssa.Builtin); ok {
		return b.Name()
	}
	return ""
}

func (p *program) index(fn *ssa.Function) {
	seen := slices.DeleteFunc(slices.Clone(p.functions), func(other *ssa.Function) bool {
		return !p.ran.calls[[2]string{p.methods[fn].Name, p.methods[other].Name}]
	})
	for instruction := range instructions(fn.Blocks) {
		if field, _ := fieldOf(instruction); field != nil {
			p.uses[field] = append(p.uses[field], instruction)
		}
		for _, operand := range instruction.Operands(nil) {
			if global, ok := (*operand).(*ssa.Global); ok {
				p.uses[global] = append(p.uses[global], instruction)
			}
		}
		switch instruction := instruction.(type) {
		case *ssa.MakeClosure:
			closure := instruction.Fn.(*ssa.Function)
			p.closures[closure] = append(p.closures[closure], instruction)
		case ssa.CallInstruction:
			p.callees[instruction] = p.resolve(instruction.Common(), seen)
			for _, callee := range p.callees[instruction] {
				p.callers[callee] = append(p.callers[callee], instruction)
			}
		}
	}
}

// resolve returns the functions of the program that a call may enter. A dynamic one enters those that the caller was seen to.
func (p *program) resolve(call *ssa.CallCommon, seen []*ssa.Function) []*ssa.Function {
	if callee := staticCallee(call); callee != nil {
		return slices.DeleteFunc([]*ssa.Function{callee}, func(fn *ssa.Function) bool { return p.methods[fn] == nil })
	}
	return slices.DeleteFunc(slices.Clone(seen), func(fn *ssa.Function) bool {
		if call.IsInvoke() {
			return fn.Name() != call.Method.Name() || len(fn.Params) != len(call.Args)+1
		}
		_, isBuiltin := call.Value.(*ssa.Builtin)
		return isBuiltin || !types.Identical(fn.Signature, call.Signature())
	})
}

func staticCallee(call *ssa.CallCommon) *ssa.Function {
	if callee := call.StaticCallee(); callee != nil {
		return cmp.Or(callee.Origin(), callee)
	}
	return nil
}

// fieldOf returns the field that an instruction reads or takes the address of, and its tag.
func fieldOf(instruction any) (*types.Var, string) {
	var holder types.Type
	var i int
	switch instruction := instruction.(type) {
	case *ssa.Field:
		holder, i = instruction.X.Type(), instruction.Field
	case *ssa.FieldAddr:
		if pointer, ok := instruction.X.Type().Underlying().(*types.Pointer); ok {
			holder, i = pointer.Elem(), instruction.Field
		}
	}
	if holder != nil {
		if fields, ok := holder.Underlying().(*types.Struct); ok {
			return fields.Field(i).Origin(), fields.Tag(i)
		}
	}
	return nil, ""
}

// entered returns the functions that a call enters or hands over.
func (p *program) entered(call ssa.CallInstruction) []*ssa.Function {
	return slices.DeleteFunc(slices.Concat(p.callees[call], handedOver(call)), func(fn *ssa.Function) bool { return p.methods[fn] == nil })
}

// leads reports whether a call is on the way to the hotspot.
func (p *program) leads(call ssa.CallInstruction) bool {
	isLead := func(fn *ssa.Function) bool { return p.ran.leads[p.methods[fn].Name] }
	return isLead(call.Parent()) && slices.ContainsFunc(p.entered(call), func(fn *ssa.Function) bool {
		return isLead(fn) && fn.Synthetic == "" && (fn == p.hotspot || !p.isHotspot(call.Parent()))
	})
}

// isHotspot reports whether a function is the hotspot, or lies in its body.
func (p *program) isHotspot(fn *ssa.Function) bool {
	return fn != nil && (fn == p.hotspot || p.isHotspot(fn.Parent()))
}

// handedOver returns the functions that are a call's arguments.
func handedOver(call ssa.CallInstruction) (all []*ssa.Function) {
	for _, arg := range call.Common().Args {
		if converted, ok := arg.(*ssa.ChangeType); ok {
			arg = converted.X
		}
		if closure, ok := arg.(*ssa.MakeClosure); ok {
			arg = closure.Fn
		}
		if fn, ok := arg.(*ssa.Function); ok {
			all = append(all, fn)
		}
	}
	return all
}
