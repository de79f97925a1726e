package chain

import (
	"go/constant"
	"go/token"
	"go/types"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// graph is a function's control flow without the ways on which it fails. With
// those, every check of a parameter would decide all that comes after it.
type graph struct {
	next [][]*ssa.BasicBlock
	// after has the post-dominators of each block, as bits.
	after []*big.Int
}

func (p *program) graph(fn *ssa.Function) *graph {
	if p.graphs[fn] != nil {
		return p.graphs[fn]
	}
	g := &graph{}
	all := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), uint(len(fn.Blocks))), big.NewInt(1))
	for _, block := range fn.Blocks {
		g.next, g.after = append(g.next, successors(block)), append(g.after, all)
	}
	for changed := true; changed; {
		changed = false
		for i := range slices.Backward(fn.Blocks) {
			after := new(big.Int)
			if len(g.next[i]) > 0 {
				after.Set(all)
			}
			for _, next := range g.next[i] {
				after.And(after, g.after[next.Index])
			}
			after.SetBit(after, i, 1)
			if after.Cmp(g.after[i]) != 0 {
				g.after[i], changed = after, true
			}
		}
	}
	p.graphs[fn] = g
	return g
}

// successors leaves out the side of a branch that fails, unless both do.
func successors(block *ssa.BasicBlock) []*ssa.BasicBlock {
	branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If)
	if !ok || isLoop(branch) {
		return block.Succs
	}
	failsIf, failsElse := fails(block.Succs[0]), fails(block.Succs[1])
	if test, ok := branch.Cond.(*ssa.BinOp); ok && isError(test.X.Type()) && isConstant(test.Y) {
		failsIf, failsElse = test.Op == token.NEQ, test.Op == token.EQL
	}
	switch {
	case failsIf == failsElse:
		return block.Succs
	case failsIf:
		return block.Succs[1:]
	}
	return block.Succs[:1]
}

// fails reports whether a block panics, or returns after making an error or naming an error's HTTP status.
func fails(block *ssa.BasicBlock) bool {
	end, returns := block.Instrs[len(block.Instrs)-1].(*ssa.Return)
	if !returns {
		return len(block.Succs) == 0
	}
	if n := len(end.Results); n > 0 && isError(end.Results[n-1].Type()) {
		switch err := end.Results[n-1].(type) {
		case *ssa.MakeInterface:
			return true
		case *ssa.Call:
			if pkg := packageOf(err); pkg == "fmt" || pkg == "errors" || (n > 1 && isConstant(end.Results[0])) {
				return true
			}
		}
	}
	return slices.ContainsFunc(block.Instrs, func(instruction ssa.Instruction) bool {
		call, ok := instruction.(*ssa.Call)
		return ok && slices.ContainsFunc(call.Call.Args, func(arg ssa.Value) bool {
			number, ok := arg.(*ssa.Const)
			return ok && number.Value != nil && number.Value.Kind() == constant.Int && slices.Contains(refusals, number.Value.String())
		})
	})
}

// refusals are the statuses with which handlers turn down a value.
var refusals = []string{"400", "401", "403", "404", "409", "413", "422"}

func isConstant(v ssa.Value) bool {
	_, ok := v.(*ssa.Const)
	return ok
}

func isError(t types.Type) bool { return t == types.Universe.Lookup("error").Type() }

// packageOf returns the import path of what a call calls, if that is known.
func packageOf(call ssa.CallInstruction) string {
	var callee types.Object
	if fn := staticCallee(call.Common()); fn != nil {
		callee = fn.Object()
	} else if call.Common().IsInvoke() {
		callee = call.Common().Method
	}
	if callee == nil || callee.Pkg() == nil {
		return ""
	}
	return callee.Pkg().Path()
}

// decidedBy returns the blocks that a branch decides on, in their order: those before its sides meet again. A mere check decides on none.
func (g *graph) decidedBy(branch *ssa.If) []*ssa.BasicBlock {
	from := branch.Block()
	if len(g.next[from.Index]) < 2 {
		return nil
	}
	return reachable(from, func(b *ssa.BasicBlock) []*ssa.BasicBlock {
		return slices.DeleteFunc(slices.Clone(g.next[b.Index]), func(next *ssa.BasicBlock) bool { return g.after[from.Index].Bit(next.Index) == 1 })
	})
}

// reachable returns the blocks that one step or more lead to, in their order.
func reachable(from *ssa.BasicBlock, next func(*ssa.BasicBlock) []*ssa.BasicBlock) (found []*ssa.BasicBlock) {
	isFound := make([]bool, len(from.Parent().Blocks))
	for open := []*ssa.BasicBlock{from}; len(open) > 0; open = open[1:] {
		for _, b := range next(open[0]) {
			if !isFound[b.Index] {
				isFound[b.Index], open, found = true, append(open, b), append(found, b)
			}
		}
	}
	slices.SortFunc(found, func(a, b *ssa.BasicBlock) int { return a.Index - b.Index })
	return found
}

// mayFollow reports whether an instruction can run after another. Between functions that is not known, and taken to be so.
func mayFollow(later, earlier ssa.Instruction) bool {
	if earlier == nil || later.Parent() != earlier.Parent() {
		return true
	}
	block := earlier.Block()
	return (block == later.Block() && slices.Index(block.Instrs, earlier) < slices.Index(block.Instrs, later)) ||
		slices.Contains(reachable(block, func(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Succs }), later.Block())
}

// isLoop reports whether a branch is the condition of a for statement. go/ssa labels each block with the syntax that it came from.
func isLoop(branch *ssa.If) bool {
	label := branch.Block().Succs[0].Comment
	return label == "for.body" || (strings.HasPrefix(label, "range") && strings.HasSuffix(label, ".body"))
}

// branchPosition is that of a comparison, or else of the last expression before the branch. A range's own tests have none, so it takes that of what is ranged over.
func branchPosition(branch *ssa.If) token.Pos {
	block := branch.Block()
	if test, ok := branch.Cond.(*ssa.BinOp); ok && test.Pos().IsValid() && !isLoop(branch) {
		return test.Pos()
	}
	if body := block.Succs[0]; isLoop(branch) && body.Comment != "for.body" {
		block = body.Idom()
		if body.Comment != "rangeint.body" {
			block = block.Idom()
		}
	}
	for ; block != nil; block = block.Idom() {
		for _, instruction := range slices.Backward(block.Instrs) {
			if ref, ok := instruction.(*ssa.DebugRef); ok {
				return ref.Pos()
			}
		}
	}
	return token.NoPos
}
