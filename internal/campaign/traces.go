package campaign

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The kinds of trace source, which are also their keys under `traces`.
const (
	Agent  = "agent"
	Pprof  = "pprof"
	OTLP   = "otlp"
	JVM    = "jvm"
	Node   = "node"
	Python = "python"
)

// Traces says where the traces of requests come from. The zero value is a black box.
type Traces struct {
	Kind string
	// Addresses has the agent of each replica, or the one URL of another kind, or the address that OTLP is received on.
	Addresses []string
	// PID, if not zero, is the process to attach to.
	PID   int
	Token string
	// App and Library correct the source's guess at which code is the app's own. Each is a part of a method's name or file.
	App, Library []string
	// Landmarks are methods whose latency is reported beside that of handlers and queries.
	Landmarks []string
	// Sampler is nil unless the campaign names one beside an agent or OTLP.
	Sampler *Traces
}

func (r *reader) traces(n *yaml.Node) {
	exact, samplers := []string{Agent, OTLP}, []string{Pprof, JVM, Node, Python}
	s, t := r.section(n, "traces", slices.Concat(exact, samplers, []string{"token", "app", "library", "landmarks"})...), &r.c.Traces
	*t = r.oneOf(s, exact, "keep one of them, with a sampler if you like")
	sampler := r.oneOf(s, samplers, "keep one sampler")
	if t.Kind == "" {
		*t = sampler
	} else if sampler.Kind != "" {
		t.Sampler = &sampler
	}
	t.Token = r.text(s["token"], "traces.token")
	r.c.env.hide("AGENT_TOKEN", t.Token)
	for key, dest := range map[string]*[]string{"app": &t.App, "library": &t.Library, "landmarks": &t.Landmarks} {
		for _, item := range listOf(s[key]) {
			if text := strings.TrimSpace(r.text(item, "traces."+key)); text != "" {
				*dest = append(*dest, text)
			}
		}
	}
	sampler.App, sampler.Library = t.App, t.Library
	if sampler.Kind != "" && r.c.Users > 1 {
		r.fail(s[sampler.Kind], "traces."+sampler.Kind, "takes samples of the whole process, which belong to a request only if it is alone; set `users: 1`")
	}
}

// oneOf reads the source that a section names of some kinds. It is the zero value if there is none.
func (r *reader) oneOf(s map[string]*yaml.Node, kinds []string, remedy string) (t Traces) {
	for _, kind := range kinds {
		if len(listOf(s[kind])) == 0 {
			continue
		}
		if t.Kind != "" {
			r.fail(s[kind], "traces."+kind, "stands beside `%s`; %s", t.Kind, remedy)
			break
		}
		t.Kind = kind
		r.source(s[kind], &t)
	}
	return t
}

// source reads the value of the key that names the source.
func (r *reader) source(n *yaml.Node, t *Traces) {
	key := "traces." + t.Kind
	if t.Kind == Agent {
		for _, agent := range listOf(n) {
			t.Addresses = append(t.Addresses, r.url(agent, key).String())
		}
		return
	}
	before := len(r.problems)
	text := strings.TrimSpace(r.text(n, key))
	pid, err := strconv.Atoi(text)
	switch {
	case len(r.problems) > before:
	case t.Kind == Python || (t.Kind == JVM && !strings.Contains(text, ":")):
		t.PID = pid
		if err != nil || pid < 1 {
			r.fail(n, key, "%q is no process id; write it like `%s: 4242`", text, t.Kind)
		}
	case t.Kind == OTLP:
		address := strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
		_, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			r.fail(n, key, "%q is no address to listen on; write it like 127.0.0.1:4318", text)
		}
		t.Addresses = []string{address}
	default:
		t.Addresses = []string{r.url(n, key).String()}
	}
}
