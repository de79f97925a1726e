package chain

import (
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gaprof/gaprof/internal/result"
)

// The slice takes the cheapest way. A step costs more the less certain it is that the parameter really takes it.
const (
	plainCost   = 1
	storedCost  = 3
	libraryCost = 5
	decidedCost = 12
	// maxCost ends a trail that has become a chain of guesses, and maxFacts a slice that takes in the whole program.
	maxCost, maxFacts = 120, 500_000
)

// fact says that a value depends on the parameter.
type fact struct {
	value ssa.Value
	// since, if set, is the instruction that put the parameter into the value.
	since ssa.Instruction
	stack *frame
	// at is the instruction that is shown for this step, if any.
	at     ssa.Instruction
	role   string
	before *fact
	cost   int
}

// frame is a call that the slice has entered, and must leave by the same way.
type frame struct {
	call  ssa.CallInstruction
	outer *frame
}

// then returns the next step, which has no value yet.
func (f *fact) then(at ssa.Instruction, role string, cost int) *fact {
	return &fact{stack: f.stack, at: at, role: role, before: f, cost: f.cost + cost}
}

// in returns the same step within another call.
func (f *fact) in(stack *frame) *fact {
	moved := *f
	moved.stack = stack
	return &moved
}

// flow spreads one parameter through a program.
type flow struct {
	*program
	// queue has the open facts by their cost.
	queue [maxCost][]*fact
	done  map[visit]bool
	// reach is told of each branch that the parameter decides, and of each call that it enters or decides.
	reach func(step *fact)
}

type visit struct {
	value ssa.Value
	since ssa.Instruction
	call  ssa.CallInstruction
}

// mark says that a step makes a value depend on the parameter. Errors, contexts and the request go everywhere, and are left out.
func (fl *flow) mark(step *fact, v ssa.Value, since ssa.Instruction) {
	if step.cost < maxCost && !isPlumbing(v.Type()) {
		f := *step
		f.value, f.since = v, since
		fl.queue[f.cost] = append(fl.queue[f.cost], &f)
	}
}

func isPlumbing(t types.Type) bool {
	for pointer, ok := t.(*types.Pointer); ok; pointer, ok = t.(*types.Pointer) {
		t = pointer.Elem()
	}
	named, ok := t.(*types.Named)
	return ok && (named.Obj().Pkg() == nil || named.Obj().Pkg().Path() == "context" || named.Obj().Pkg().Path() == "net/http")
}

func (fl *flow) spread() {
	for cost := range fl.queue {
		for i := 0; i < len(fl.queue[cost]) && len(fl.done) < maxFacts; i++ {
			f := fl.queue[cost][i]
			key := visit{value: f.value, since: f.since}
			if f.stack != nil {
				key.call = f.stack.call
			}
			if fl.done[key] {
				continue
			}
			fl.done[key] = true
			users := fl.uses[f.value]
			if referrers := f.value.Referrers(); referrers != nil {
				users = *referrers
			}
			for _, user := range users {
				// A closure sees what is later put into its variables.
				if _, captures := user.(*ssa.MakeClosure); captures || mayFollow(user, f.since) {
					fl.use(f, user)
				}
			}
		}
	}
}

func (fl *flow) use(f *fact, user ssa.Instruction) {
	step := f.then(user, result.StepFlow, plainCost)
	switch user := user.(type) {
	case *ssa.Store:
		if user.Val == f.value {
			fl.fill(step, user.Addr, user, true)
		}
	case *ssa.MapUpdate:
		if user.Map != f.value {
			fl.fill(step, user.Map, user, true)
		}
	case *ssa.Send:
		fl.fill(step, user.Chan, nil, true)
	case *ssa.MakeClosure:
		fl.mark(f.then(nil, "", 0), user.Fn.(*ssa.Function).FreeVars[slices.Index(user.Bindings, f.value)], nil)
	case *ssa.Return:
		fl.leave(step, user, slices.Index(user.Results, f.value))
	case *ssa.If:
		fl.branch(f, user)
	case ssa.CallInstruction:
		fl.call(f, user)
	case *ssa.MakeSlice:
		if user.Len == f.value { // a capacity changes nothing
			fl.mark(step, user, nil)
		}
	case *ssa.Phi, *ssa.Extract, *ssa.MakeInterface, *ssa.ChangeType, *ssa.Convert, *ssa.UnOp:
		fl.mark(f.then(nil, "", 0), user.(ssa.Value), nil)
	case ssa.Value:
		fl.mark(step, user, nil)
	}
}

func (fl *flow) call(f *fact, call ssa.CallInstruction) {
	common, step := call.Common(), f.then(call, result.StepFlow, plainCost)
	if common.Value == f.value && fl.leads(call) {
		fl.reach(f.then(call, result.StepCall, plainCost))
	}
	for _, callee := range fl.callees[call] {
		args := arguments(call, callee)
		for i, arg := range args {
			if arg == f.value {
				fl.mark(step.in(&frame{call, f.stack}), callee.Params[i], nil)
			}
		}
	}
	if callee := staticCallee(common); len(fl.callees[call]) > 0 || (callee != nil && callee.Blocks != nil && callee.Synthetic == "") {
		return // the latter did not run
	}
	if v := call.Value(); v != nil {
		fl.mark(step, v, nil)
	}
	switch builtin(call) {
	case "copy":
		fl.fill(step, common.Args[0], call, true)
	case "":
		step = f.then(call, result.StepLibrary, libraryCost)
		fl.reach(step)
		fl.fillArguments(step, call, f.value)
		for _, callback := range handedOver(call) {
			for _, parameter := range callback.Params {
				fl.mark(step, parameter, nil)
			}
		}
	}
}

// arguments has the value for each parameter of a callee, or nil for the receiver of a method value.
func arguments(call ssa.CallInstruction, callee *ssa.Function) []ssa.Value {
	common := call.Common()
	if common.IsInvoke() {
		return append([]ssa.Value{common.Value}, common.Args...)
	}
	return append(make([]ssa.Value, len(callee.Params)-len(common.Args)), common.Args...)
}

// returns yields the calls that a function goes back to, each with the stack that is left.
func (fl *flow) returns(stack *frame, fn *ssa.Function) iter.Seq2[ssa.CallInstruction, *frame] {
	return func(yield func(ssa.CallInstruction, *frame) bool) {
		if stack != nil && slices.Contains(fl.callees[stack.call], fn) {
			yield(stack.call, stack.outer)
			return
		}
		for _, call := range fl.callers[fn] {
			if !yield(call, stack) {
				return
			}
		}
	}
}

// leave marks one result of a function in its callers, or all of them if which is -1.
func (fl *flow) leave(step *fact, end *ssa.Return, which int) {
	for call, stack := range fl.returns(step.stack, end.Parent()) {
		v, next := call.Value(), step.then(call, result.StepFlow, plainCost).in(stack)
		if v == nil {
			continue
		}
		if len(end.Results) == 1 || which < 0 {
			fl.mark(next, v, nil)
			continue
		}
		for _, user := range *v.Referrers() {
			if part, ok := user.(*ssa.Extract); ok && part.Index == which {
				fl.mark(next, part, nil)
			}
		}
	}
}

// branch follows the parameter into the calls that a branch decides on, and into what is set or returned on its sides.
func (fl *flow) branch(f *fact, branch *ssa.If) {
	blocks := fl.graph(branch.Parent()).decidedBy(branch)
	if len(blocks) == 0 {
		return
	}
	step := f.then(branch, result.StepBranch, plainCost)
	if isLoop(branch) {
		step.role = result.StepLoop
	}
	fl.reach(step)
	for instruction := range instructions(blocks) {
		decided := step.then(instruction, result.StepFlow, decidedCost)
		switch instruction := instruction.(type) {
		case ssa.CallInstruction:
			if fl.leads(instruction) {
				fl.reach(step.then(instruction, result.StepCall, plainCost))
			}
		case *ssa.Store:
			if isLoop(branch) || isConstant(instruction.Val) {
				fl.fill(decided, instruction.Addr, instruction, true)
			}
		case *ssa.Return:
			fl.leave(decided, instruction, -1)
		}
	}
	for _, block := range blocks {
		for _, next := range block.Succs {
			if !slices.Contains(blocks, next) || next.Dominates(branch.Block()) {
				fl.markChoices(step.then(nil, "", decidedCost), next)
			}
		}
	}
}

// markChoices marks the variables whose value depends on the way by which a block was entered.
func (fl *flow) markChoices(step *fact, block *ssa.BasicBlock) {
	for _, instruction := range block.Instrs {
		if phi, ok := instruction.(*ssa.Phi); ok {
			fl.mark(step, phi, nil)
		}
	}
}
