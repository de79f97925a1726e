package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/sites"
)

// maxSourceText keeps a site's text to about a line of a terminal.
const maxSourceText = 120

// prober gives the branches and loops of one function their counters. It leaves conditions
// as they are, and puts statements into the arms. It does not enter closures.
type prober struct {
	*source
	calls *callGraph
	// values allows the probes that compare values.
	values bool
	sites  []sites.Site
}

// region is a function's body or a loop's, without the loops in it.
type region struct {
	// site is the loop's, or -1, and depth counts the loops around the region's statements.
	site, depth int
	arms        int
	loop        ast.Stmt
	traits      sites.Trait
	// copied says that it lies in the copy of a loop, and stores that its stores are watched.
	copied, stores bool
}

// code is how a probe in r names a site. Package tracer reads it.
func (r *region) code(site int) int64 { return int64(site)<<24 | int64(r.depth)<<8 }

func (p *prober) add(kind sites.Kind, r *region, head int, from, to token.Pos) int {
	text := strings.Join(strings.Fields(string(p.Text[p.lines.Offset(from):p.lines.Offset(to)])), " ")
	if runes := []rune(text); len(runes) > maxSourceText {
		text = string(runes[:maxSourceText-1]) + "…"
	}
	p.sites = append(p.sites, sites.Site{Kind: kind, Line: p.lines.Position(from).Line, Region: r.site, Head: head, Text: text})
	return len(p.sites) - 1
}

// arm adds a site, and returns its probe.
func (p *prober) arm(kind sites.Kind, r *region, head int, from, to token.Pos) string {
	const noBit = 64
	bit := int64(r.arms)
	r.arms++
	if r.arms > sites.PathArms {
		bit = noBit
	}
	return fmt.Sprintf(counterProbe, "take", r.code(p.add(kind, r, head, from, to))|bit)
}

func (p *prober) statements(list []ast.Stmt, r *region) {
	worked := r.traits&sites.Conditional == 0
	for _, stmt := range list {
		if !worked && isWork(unlabelled(stmt), r.loop) {
			p.insert(stmt.Pos(), fmt.Sprintf(counterProbe, "hit", r.code(0)))
			worked = true
		}
		if body := loopBody(unlabelled(stmt)); body != nil {
			p.loop(stmt, body, r)
		} else {
			p.statement(unlabelled(stmt), r)
		}
	}
}

func (p *prober) statement(stmt ast.Stmt, r *region) {
	switch stmt := stmt.(type) {
	case *ast.BlockStmt:
		p.statements(stmt.List, r)
	case *ast.IfStmt:
		p.branch(stmt, r)
	case *ast.SwitchStmt:
		p.watchCalls(r, stmt.Init, stmt.Tag)
		p.cases(stmt, stmt.Body, r)
	case *ast.TypeSwitchStmt:
		p.cases(stmt, stmt.Body, r)
	case *ast.SelectStmt:
		p.cases(stmt, stmt.Body, r)
	default:
		afterStore := p.watchStore(stmt, r)
		p.watchStatement(stmt, r)
		afterStore()
	}
}

func (p *prober) branch(stmt *ast.IfStmt, r *region) {
	p.watchCalls(r, stmt.Init, stmt.Cond)
	head := len(p.sites)
	onTrue, onFalse := p.arm(sites.True, r, head, stmt.If, stmt.Body.Lbrace), p.arm(sites.False, r, head, stmt.If, stmt.Body.Lbrace)
	if steers(stmt.Body) || stmt.Else != nil && steers(stmt.Else) {
		p.sites[head].Traits = sites.Steers
	}
	p.insert(stmt.Body.Lbrace+1, onTrue)
	p.statements(stmt.Body.List, r)
	switch otherwise := stmt.Else.(type) {
	case nil:
		p.insert(stmt.End(), " else {"+onFalse+"}")
	case *ast.BlockStmt:
		p.insert(otherwise.Lbrace+1, onFalse)
		p.statements(otherwise.List, r)
	default:
		p.insert(otherwise.Pos(), "{"+onFalse)
		p.statements([]ast.Stmt{otherwise}, r)
		p.insert(otherwise.End(), "}")
	}
}

// cases gives a switch a default if it has none, so that its arms add up to the times it was reached.
func (p *prober) cases(stmt ast.Stmt, body *ast.BlockStmt, r *region) {
	_, complete := stmt.(*ast.SelectStmt)
	head, opening := len(p.sites), len(p.edits)
	p.insert(body.Lbrace+1, "")
	for _, clause := range body.List {
		colon, list, isDefault := clauseOf(clause)
		complete = complete || isDefault
		p.insert(colon+1, p.arm(sites.Case, r, head, clause.Pos(), colon+1))
		if steers(clause) {
			p.sites[len(p.sites)-1].Traits = sites.Steers
		}
		p.statements(list, r)
	}
	if !complete {
		p.edits[opening].text = "default:" + p.arm(sites.Case, r, head, stmt.Pos(), body.Lbrace)
		p.sites[len(p.sites)-1].Text += " { default: }"
	}
}

// loop takes a loop with its labels. Where it can, it leaves the loop as it is, and puts the probes into
// a copy that runs only while they are on: even an untaken branch slows a tight loop.
func (p *prober) loop(stmt ast.Stmt, body *ast.BlockStmt, outer *region) {
	loop, first := unlabelled(stmt), len(p.edits)
	copies := !outer.copied && p.canCopy(stmt)
	site := p.add(sites.Loop, outer, 0, loop.Pos(), body.Lbrace)
	r := &region{site: site, depth: outer.depth + 1, loop: loop, copied: outer.copied || copies}
	var finished string
	if p.values && outer.loop != nil {
		r.traits, finished = innerTraits(loop, outer.loop, outer.code(site))
		r.stores = outer.stores || r.traits != 0
	}
	if isConditional(loop, body) {
		r.traits |= sites.Conditional
	}
	p.sites[site].Traits = r.traits

	p.insert(body.Lbrace+1, loopProbe+fmt.Sprintf(counterProbe, "iterate", outer.code(site)))
	if counted, ok := loop.(*ast.ForStmt); ok {
		p.watchCalls(r, counted.Cond)
	}
	p.statements(body.List, r)
	if ranged, ok := loop.(*ast.RangeStmt); ok {
		p.watchCalls(outer, ranged.X)
	}
	// A statement after `for {}` could leave the function without a terminating one. The next probe ends such a loop.
	if endless, ok := loop.(*ast.ForStmt); !ok || endless.Cond != nil {
		p.insert(loop.End(), ";"+finished+strings.TrimSuffix(fmt.Sprintf(counterProbe, "leave", outer.code(site)), ";"))
	}
	if copies {
		p.moveToCopy(loop, first)
	}
}

// canCopy reports whether a second copy of a loop would declare nothing that has an identity, and keep its file.
func (p *prober) canCopy(loop ast.Stmt) bool {
	for node := range ast.Preorder(loop) {
		switch node.(type) {
		case *ast.LabeledStmt, *ast.FuncLit, *ast.TypeSpec:
			return false
		}
	}
	return p.lines.Position(loop.Pos()).Filename == p.lines.Position(loop.End()-1).Filename
}

// moveToCopy applies the edits from first on to a copy of the loop.
func (p *prober) moveToCopy(loop ast.Stmt, first int) {
	at := p.lines.Position(loop.Pos())
	text := fmt.Appendf(nil, "} else {/*line :%d:%d*/", at.Line, max(at.Column, 1))
	text = p.splice(text, p.lines.Offset(loop.Pos()), p.lines.Offset(loop.End()), p.edits[first:])
	p.edits = p.edits[:first]
	p.insert(loop.Pos(), "if _gaprof_p == nil {")
	for node := range ast.Preorder(loop) {
		if body := loopBody(node); body != nil {
			p.insert(body.Lbrace+1, loopProbe)
		}
	}
	p.insert(loop.End(), string(text)+"}")
}

func unlabelled(stmt ast.Stmt) ast.Stmt {
	if labelled, ok := stmt.(*ast.LabeledStmt); ok {
		return unlabelled(labelled.Stmt)
	}
	return stmt
}

// loopBody returns nil for anything but a loop.
func loopBody(node ast.Node) *ast.BlockStmt {
	switch node := node.(type) {
	case *ast.ForStmt:
		return node.Body
	case *ast.RangeStmt:
		return node.Body
	}
	return nil
}

func clauseOf(clause ast.Stmt) (colon token.Pos, body []ast.Stmt, isDefault bool) {
	if c, ok := clause.(*ast.CommClause); ok {
		return c.Colon, c.Body, c.Comm == nil
	}
	c := clause.(*ast.CaseClause)
	return c.Colon, c.Body, c.List == nil
}
