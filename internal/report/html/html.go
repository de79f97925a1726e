// Package html renders runs, findings and comparisons as pages: for one self-contained file, and as
// templates that the dashboard sets in its own frame. Text from users and from the app stays text.
// Pages are whole without their script, and need no inline script or style.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
)

//go:embed templates
var templates embed.FS

var (
	//go:embed assets/gaprof.css
	baseStyle string
	//go:embed assets/finding.css
	findingStyle string
)

// The style sheet, the script and the icon of every page.
var (
	Style = baseStyle + findingStyle
	//go:embed assets/gaprof.js
	Script string
	//go:embed assets/gaprof.svg
	Icon string
)

// Templates returns a new set of the templates, to which the caller may add. "run-head" and "run" take a Run,
// "finding-head" and "finding" a Finding, and "comparison" a result.Comparison.
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(funcs).ParseFS(templates, "templates/*.html"))
}

// Report writes a run and each of its findings as one file that loads nothing. The gate is nil if the run had none.
func Report(w io.Writer, run *result.Run, gate *result.Gate) error {
	// A browser hashes the text after it has dropped the carriage returns that a checkout may have added.
	style, script := strings.ReplaceAll(Style, "\r", ""), strings.ReplaceAll(Script, "\r", "")
	return Templates().ExecuteTemplate(w, "report", map[string]any{
		"Run":    Run{Run: run, Gate: gate, Link: "#run", FindingLink: "#finding-"},
		"Style":  template.CSS(style),
		"Script": template.JS(script),
		"Icon":   template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(Icon))),
		"Policy": fmt.Sprintf("default-src 'none'; img-src data:; style-src '%s'; script-src '%s'", hash(style), hash(script)),
	})
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
