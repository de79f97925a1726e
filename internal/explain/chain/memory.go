package chain

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gaprof/gaprof/internal/result"
)

// fillArguments takes code that was not read to write through the pointers that it is given, as Scan and a builder's methods do.
func (fl *flow) fillArguments(step *fact, call ssa.CallInstruction, given ssa.Value) {
	for _, arg := range call.Common().Args {
		mayPoint := false
		switch t := arg.Type().Underlying().(type) {
		case *types.Pointer:
			mayPoint = true
		case *types.Interface:
			mayPoint = t.Empty()
		case *types.Slice:
			mayPoint = types.IsInterface(t.Elem())
		}
		if mayPoint && arg != given {
			fl.fill(step, arg, call, false)
		}
	}
}

// fill marks all that names the memory behind a pointer, a map or a slice.
func (fl *flow) fill(step *fact, target ssa.Value, since ssa.Instruction, isCertain bool) {
	w := write{fl, isCertain, map[ssa.Value]bool{}}
	w.back(step, target, since, false)
}

// write is one write to memory. A field stands for that field of every struct, so only a write that is certain marks one.
type write struct {
	*flow
	isCertain bool
	met       map[ssa.Value]bool
}

// back goes from a value to where it came from. If holds is set, the write went through a pointer that v holds.
func (w write) back(step *fact, v ssa.Value, since ssa.Instruction, holds bool) {
	if v == nil || w.met[v] || isConstant(v) {
		return
	}
	w.met[v] = true
	switch v := v.(type) {
	case *ssa.FieldAddr, *ssa.Field, *ssa.Global:
		if w.isCertain {
			w.share(step, v, since)
		}
	case *ssa.IndexAddr:
		w.back(step, v.X, since, false)
	case *ssa.Slice:
		w.back(step, v.X, since, !w.isCertain)
	case *ssa.MakeInterface:
		if _, isPointer := v.X.Type().Underlying().(*types.Pointer); isPointer {
			w.back(step, v.X, since, false)
		}
	case *ssa.UnOp:
		if v.Op == token.MUL {
			w.back(step, v.X, since, true)
		}
	case *ssa.FreeVar:
		w.mark(step, v, since)
		for _, closure := range w.closures[v.Parent()] {
			w.back(step, closure.Bindings[slices.Index(v.Parent().FreeVars, v)], closure, holds)
		}
	case *ssa.Parameter:
		w.mark(step, v, since)
		for call, stack := range w.returns(step.stack, v.Parent()) {
			arg := arguments(call, v.Parent())[slices.Index(v.Parent().Params, v)]
			w.back(step.then(call, result.StepFlow, plainCost).in(stack), arg, call, false)
		}
	default:
		w.mark(step, v, since)
		if holds {
			for _, pointer := range stored(v) {
				w.back(step, pointer, since, false)
			}
		}
	}
}

// share marks a global or a field wherever it is used.
func (w write) share(step *fact, v ssa.Value, since ssa.Instruction) {
	field, _ := fieldOf(v)
	if field == nil {
		w.mark(step.then(nil, "", storedCost).in(nil), v, since)
		return
	}
	for _, user := range w.uses[field] {
		if mayFollow(user, since) {
			w.mark(step.then(user, result.StepFlow, storedCost).in(nil), user.(ssa.Value), nil)
		}
	}
}

// stored returns what is put into a variable, or into the elements of an array.
func stored(holder ssa.Value) (values []ssa.Value) {
	if holder.Referrers() == nil {
		return nil
	}
	for _, user := range *holder.Referrers() {
		if store, ok := user.(*ssa.Store); ok && store.Addr == holder {
			values = append(values, store.Val)
		} else if element, ok := user.(*ssa.IndexAddr); ok {
			values = append(values, stored(element)...)
		}
	}
	return values
}
