package campaign

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/importer"
)

// Confinement is what an operator allows a campaign that came over the network. Such a campaign never
// runs a command, attaches to a process, listens on a port or reads a file, and has no secret typed into it.
type Confinement struct {
	// Targets are the addresses that may be dialled. With none, those are loopback's.
	Targets []Allowance
	// Env names the environment variables that may be read.
	Env []string
}

// A confined campaign may use these keys and sources. They are listed, rather than the others, so that a new one starts out refused.
var (
	harmlessKeys = []string{
		"name", "target", "traces", "database", "budget", "threshold", "timeout", "settle", "users", "rate", "search",
		"tls", "headers", "auth", "import", "allow", "exclude", "requests", "writes", "values",
	}
	harmlessTraces = []string{Agent, Pprof, "token", "app", "library", "landmarks"}
	harmlessTLS    = []string{"insecure"}
)

const offerIt = "only a campaign file that the operator has named to `gaprof serve` may do that"

// confine refuses what reaches beyond the network. It comes before the settings, which read files.
func (r *reader) confine() {
	refuse := func(n *yaml.Node, outer string, harmless []string, does string) {
		for key, value := range pairs(n) {
			if !slices.Contains(harmless, strings.ToLower(key.Value)) && !isNull(value) {
				r.fail(key, within(outer, key.Value), "%s; %s", does, offerIt)
			}
		}
	}
	top := r.top()
	r.confineVariables(r.c.root)
	if r.err() != nil {
		return // the checks below would mislead about a mistyped key, or a value that is not there
	}
	refuse(r.c.root, "", harmlessKeys, "needs a command on the server")
	refuse(top["traces"], "traces", harmlessTraces, "is not `agent` or `pprof`, and other sources attach to a process or listen on a port")
	refuse(top["tls"], "tls", harmlessTLS, "is not `insecure`, and the other keys read a file of the server's")
	for _, source := range listOf(top["import"]) {
		if !importer.IsURL(r.text(source, "import")) {
			r.fail(source, "import", "reads a file of the server's; import a URL on the target, or paste what `gaprof init` makes of the file")
		}
	}
	dials := func(n *yaml.Node, key string) {
		u := r.url(n, key)
		if err := r.c.env.confine.Check(u); err != nil && u.Host != "" {
			r.fail(n, key, "%v", err)
		}
	}
	if top["target"] != nil {
		dials(top["target"], "target")
	}
	for _, step := range listOf(lookup(top["auth"], "login")) {
		r.stepOrigin(step) // refuses one that is not allowed
	}
	for key, value := range pairs(top["traces"]) {
		if kind := strings.ToLower(key.Value); kind == Agent || kind == Pprof {
			for _, address := range listOf(value) {
				dials(address, "traces."+kind)
			}
		}
	}
}

// confineVariables refuses a variable that is not offered even where it has a default,
// since `gaprof replay` reads a run's stored campaign with no confinement.
func (r *reader) confineVariables(n *yaml.Node) {
	for _, reference := range variablePattern.FindAllString(n.Value, -1) {
		for _, name := range variableName.FindAllStringSubmatch(reference, -1) {
			if !r.c.env.offers(name[1]) {
				r.fail(n, "${"+name[1]+"}", "this server does not offer that environment variable; its operator can with --allow-env")
			}
		}
	}
	for _, child := range n.Content {
		r.confineVariables(child)
	}
}

var variableName = regexp.MustCompile(`\$\{(\w+)`)

var comment = regexp.MustCompile(`(^|\s)#.*`)

// refuseSecrets names each place where a secret has been typed. A server keeps such a campaign as it is, comments included.
func (r *reader) refuseSecrets(data []byte) {
	typed := newEnvironment(Options{})
	lifted := flatten(r.c.root, 0, new(2*maxNodes))
	typed.lift(lifted)
	var walk func(n *yaml.Node)
	walk = func(n *yaml.Node) {
		if slices.ContainsFunc(notIdentifier.Split(n.Value, -1), func(word string) bool { return typed.overlay[word] != "" }) {
			r.fail(n, "secret", "one is typed here, and the server stores none; write \"${NAME}\", and have the operator offer that variable with --allow-env")
		}
		for _, child := range n.Content {
			walk(child)
		}
	}
	walk(lifted)
	for name, value := range typed.overlay {
		r.c.env.hide(name, value)
	}
	for i, line := range strings.Split(string(data), "\n") {
		if text := comment.FindString(line); findSecrets(text) != nil {
			r.fail(&yaml.Node{Line: i + 1}, "comment", "seems to hold a secret, and the server stores none; remove it")
		}
	}
}
