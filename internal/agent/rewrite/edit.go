// Package rewrite changes Go source on its way to the compiler. Instrument adds
// probes to a package of the app, and a Host takes the agent into a package of the
// standard library, or into a library that bypasses one.
//
// Every change is spliced into an existing line, or put under a line directive, so
// that panics, profiles and log lines keep their positions. The package reads and writes no files.
package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
)

// File is a Go source file.
type File struct {
	// Path is where the compiler would have read it. An added file has only a name.
	Path string
	Text []byte
}

// Result is what to compile in place of a package's files.
type Result struct {
	// Changed holds the new text of some of the files, by path.
	Changed map[string][]byte
	// Added files must be compiled before the others, or they would change the order in which variables are initialised.
	Added []File
}

// Then makes a further change to the files that r was made from, and returns the sum of the two.
func (r Result) Then(files []File, change func([]File) (Result, error)) (Result, error) {
	files = slices.Clone(files)
	for i, file := range files {
		if text, ok := r.Changed[file.Path]; ok {
			_, files[i].Text, _ = bytes.Cut(text, []byte("\n")) // The first line is the directive that edited adds.
		}
	}
	next, err := change(files)
	maps.Copy(r.Changed, next.Changed)
	return Result{Changed: r.Changed, Added: slices.Concat(r.Added, next.Added)}, err
}

// source is a parsed file with the edits to make in it.
type source struct {
	File
	syntax *ast.File
	lines  *token.File
	edits  []edit
}

type edit struct {
	from, to int
	text     string
}

func parse(file File) (*source, error) {
	// A byte order mark is allowed only at the very start, where a line directive will go.
	file.Text = bytes.TrimPrefix(file.Text, []byte("\ufeff"))
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, file.Path, file.Text, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	return &source{File: file, syntax: syntax, lines: fset.File(syntax.Pos())}, nil
}

func parseAll(files []File) ([]*source, error) {
	sources := make([]*source, len(files))
	for i, file := range files {
		var err error
		if sources[i], err = parse(file); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (s *source) insert(at token.Pos, text string) { s.replace(at, at, text) }

func (s *source) replace(from, to token.Pos, text string) {
	s.edits = append(s.edits, edit{s.lines.Offset(from), s.lines.Offset(to), text})
}

// edited returns the text with its edits, under a directive that gives it the original's name.
func (s *source) edited() []byte {
	return s.splice(fmt.Appendf(nil, "//line %s:1:1\n", s.Path), 0, len(s.Text), s.edits)
}

// splice appends a part of the text, with edits that lie within it. Those at one place keep their order.
func (s *source) splice(out []byte, from, to int, edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	for _, e := range edits {
		out = append(append(out, s.Text[from:e.from]...), e.text...)
		from = e.to
	}
	return append(out, s.Text[from:to]...)
}

func changed(sources []*source) map[string][]byte {
	texts := map[string][]byte{}
	for _, s := range sources {
		if len(s.edits) > 0 {
			texts[s.Path] = s.edited()
		}
	}
	return texts
}
