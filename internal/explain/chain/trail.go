package chain

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/token"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// effect is what the traces show a parameter to do to the hotspot.
type effect int

const (
	unknownEffect effect = iota
	moreCalls
	slowerCalls
)

// query is a parameter to follow.
type query struct {
	name string
	// inBody says that a struct's field may be filled from it by its name alone.
	inBody bool
	effect effect
}

// An end other than a loop in the hotspot explains less, and so counts as this much further away.
const lesserEnd, unlikelyEnd = 10, 40

// maxText is how much of a source line is shown.
const maxText = 160

// mere are packages whose calls only convert or report a value. No trail ends in one.
var mere = []string{"errors", "fmt", "log", "log/slog", "math", "net/url", "strconv", "unicode/utf8"}

// trail finds the cheapest way from where a parameter is read to where it makes the hotspot work.
func (p *program) trail(q query) result.Trail {
	var end, furthest *fact
	least := 0
	fl := &flow{program: p, done: map[visit]bool{}}
	fl.reach = func(step *fact) {
		if distance, arrives := p.distance(step, q.effect); arrives && (end == nil || distance < least) {
			end, least = step, distance
		}
		if isTrivial := step.role == result.StepLibrary && p.isMere(step.at); furthest == nil || (!isTrivial && p.isFurther(step, furthest)) {
			furthest = step
		}
	}
	read := fl.read(q)
	fl.spread()
	trail := result.Trail{Parameter: q.name, Steps: p.steps(cmp.Or(end, furthest, read))}
	switch hotspot := phrase.Method(p.methods[p.hotspot]); {
	case read == nil:
		trail.Lost = "no line that ran reads it by its name or by a struct tag"
	case end != nil:
	case furthest != nil && furthest.role == result.StepLibrary:
		trail.Lost = fmt.Sprintf("it goes into code that was not read, and no way from there to %s was found", hotspot)
	default:
		trail.Lost = fmt.Sprintf("no way from there to %s was found; reflection and what the app stores are not followed", hotspot)
	}
	return trail
}

func (p *program) isMere(at ssa.Instruction) bool {
	return slices.Contains(mere, packageOf(at.(ssa.CallInstruction)))
}

// isFurther prefers, as the last that is seen of a parameter, a call of a library that it is not guessed to reach, and then the later one.
func (p *program) isFurther(step, than *fact) bool {
	isSure := step.cost < decidedCost+libraryCost
	return isSure && (step.role == result.StepLibrary || than.role != result.StepLibrary || p.isMere(than.at))
}

// distance reports whether a trail may end with a step, and how well.
func (p *program) distance(step *fact, e effect) (distance int, arrives bool) {
	fn, isCall := step.at.Parent(), step.role == result.StepCall
	isInside := p.isHotspot(fn)
	for f := step.stack; f != nil; f = f.outer {
		isInside = isInside || p.isHotspot(f.call.Parent())
	}
	if !isCall && (!isInside || (step.role == result.StepLibrary && p.isMere(step.at))) {
		return 0, false
	}
	distance = step.cost
	if (isCall && e == slowerCalls) || (!isCall && e == moreCalls) {
		distance += unlikelyEnd
	}
	if step.role != result.StepLoop || !p.isHotspot(fn) {
		distance += lesserEnd
	}
	decider := step
	if isCall {
		decider = step.before
	}
	var decided []*ssa.BasicBlock
	if branch, ok := decider.at.(*ssa.If); ok {
		// An early return, or an earlier case of a switch, decides on more than the branch that means the call.
		decided = p.graph(branch.Parent()).decidedBy(branch)
		if !isLoop(branch) {
			distance += 2 * lesserEnd * len(decided) / len(branch.Parent().Blocks)
		}
	}
	if !isCall && p.passesOn(fn, fn.Blocks) && !p.passesOn(fn, decided) {
		distance += unlikelyEnd
	}
	return distance, true
}

// passesOn reports whether some blocks of a function have the call to which most of its extra time goes.
func (p *program) passesOn(fn *ssa.Function, blocks []*ssa.BasicBlock) bool {
	isExpensive := func(callee *ssa.Function) bool { return p.methods[callee].Name == p.ran.passesOn[p.methods[fn].Name] }
	for instruction := range instructions(blocks) {
		if call, ok := instruction.(ssa.CallInstruction); ok && slices.ContainsFunc(p.entered(call), isExpensive) {
			return true
		}
	}
	return false
}

// read marks where the app takes a parameter from the request: calls and lookups that are given
// its name, and fields that are named or tagged after it. It returns the first of them, or nil.
func (fl *flow) read(q query) (first *fact) {
	leaf := q.name[strings.LastIndex(q.name, ".")+1:]
	isName := func(v ssa.Value) bool {
		text, ok := v.(*ssa.Const)
		return ok && text.Value != nil && text.Value.Kind() == constant.String &&
			(strings.EqualFold(constant.StringVal(text.Value), q.name) || constant.StringVal(text.Value) == leaf)
	}
	tagged := regexp.MustCompile(`(?i):"` + regexp.QuoteMeta(leaf) + `[",]`)
	for _, fn := range fl.functions {
		for instruction := range instructions(fn.Blocks) {
			step := &fact{at: instruction, role: result.StepRead}
			switch instruction := instruction.(type) {
			case *ssa.Call:
				if !slices.ContainsFunc(instruction.Call.Args, isName) || (fl.isMere(instruction) && packageOf(instruction) != "net/url") {
					continue
				}
				if instruction.Call.Signature().Results().Len() == 0 || isError(instruction.Type()) {
					fl.fillArguments(step, instruction, nil)
				}
			case *ssa.Lookup:
				if !isName(instruction.Index) {
					continue
				}
			default:
				field, tag := fieldOf(instruction)
				if field == nil || !field.Exported() {
					continue
				}
				if isNamed := q.inBody && tag == "" && strings.EqualFold(field.Name(), leaf); !isNamed && !tagged.MatchString(tag) {
					continue
				}
				step.cost = libraryCost // a response's field has such a tag too
			}
			fl.mark(step, instruction.(ssa.Value), nil)
			first = cmp.Or(first, step)
		}
	}
	return first
}

// steps returns the lines that lead to a fact. A call that comes back to its line with no decision made is not shown.
func (p *program) steps(last *fact) []result.TrailStep {
	if last == nil {
		return []result.TrailStep{}
	}
	steps := p.steps(last.before)
	at := p.files.Position(position(last.at))
	if !at.IsValid() || p.methods[last.at.Parent()] == nil {
		return steps
	}
	m := p.methods[last.at.Parent()]
	for i, earlier := range slices.Backward(steps) {
		if earlier.File == m.File && earlier.Line == at.Line {
			if last.role != result.StepFlow && (last.role != result.StepLibrary || earlier.Role == result.StepFlow) {
				steps[i].Role = last.role
			}
			return steps[:i+1]
		}
		if earlier.Role == result.StepBranch || earlier.Role == result.StepLoop {
			break
		}
	}
	return append(steps, result.TrailStep{Role: last.role, Method: m.Name, File: m.File, Line: at.Line, Text: sourceLine(at)})
}

func position(at ssa.Instruction) token.Pos {
	if branch, ok := at.(*ssa.If); ok {
		return branchPosition(branch)
	} else if at == nil {
		return token.NoPos
	}
	return at.Pos()
}

func sourceLine(at token.Position) string {
	text, _ := os.ReadFile(at.Filename) // a file that a //line directive names may be missing, and then has no text
	if lines := strings.Split(string(text), "\n"); at.Line <= len(lines) {
		line := []rune(strings.TrimSpace(lines[at.Line-1]))
		return string(line[:min(len(line), maxText)])
	}
	return ""
}
