package collection

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// bruFile is a file in Bruno's own language: the text of each block, by its name.
type bruFile map[string]string

var (
	bruBlock = regexp.MustCompile(`^([a-z][\w:-]*)\s*([{\[])\s*([}\]]?)$`)
	bruStart = regexp.MustCompile(`(?i)^(meta\s*\{|vars\s*\{|vars:secret\s*\[)$`)
	bruPair  = regexp.MustCompile(`^(~?)(?:"((?:[^"\\]|\\.)*)"|([^\s:]+))\s*:\s*(.*)$`)
	bruFiles = regexp.MustCompile(`^@file\(([^)|]*)`)
	bruType  = regexp.MustCompile(`\s*@contentType\(([^)]*)\)$`)
)

// IsBru reports whether a line is the first of a request or an environment in Bruno's language.
func IsBru(line string) bool { return bruStart.MatchString(line) }

// parseBru splits a file into its blocks. A block ends at the first line that starts with its closing bracket.
func parseBru(data []byte) (bruFile, error) {
	f := bruFile{}
	lines := strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		m := bruBlock.FindStringSubmatch(strings.ToLower(strings.TrimSpace(lines[i])))
		if m == nil || m[3] != "" {
			continue
		}
		start, closing := i, map[string]string{"{": "}", "[": "]"}[m[2]]
		for i++; i < len(lines) && !strings.HasPrefix(lines[i], closing); i++ {
			lines[i] = strings.TrimPrefix(lines[i], "  ")
		}
		if i == len(lines) {
			return nil, fmt.Errorf("line %d: the block %.40s is not closed; end it with %s at the start of a line", start+1, m[1], closing)
		}
		f[m[1]] = strings.Join(lines[start+1:i], "\n")
	}
	return f, nil
}

// pairs returns the entries of a block that are switched on. It is nil only if the file has no such block.
func (f bruFile) pairs(block string) (all []draft.Pair) {
	text, exists := f[block]
	if exists {
		all = []draft.Pair{}
	}
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if strings.Count(line, "'''") == 1 { // a value or an annotation of several lines
			var more, end string
			more, text, _ = strings.Cut(text, "'''")
			end, text, _ = strings.Cut(text, "\n")
			line = strings.Replace(line, "'''", "\x00", 1) + end
			if m := bruPair.FindStringSubmatch(strings.TrimSpace(line)); m != nil && m[1] == "" {
				all = append(all, draft.Pair{Name: m[2] + m[3], Value: strings.TrimSpace(more)})
			}
		} else if m := bruPair.FindStringSubmatch(strings.TrimSpace(line)); m != nil && m[1] == "" && !strings.Contains(m[3], "(") {
			all = append(all, draft.Pair{Name: strings.ReplaceAll(m[2], `\"`, `"`) + strings.TrimPrefix(m[3], "@"), Value: m[4]})
		}
	}
	return all
}

func (f bruFile) value(block, name string) string { return valueOf(f.pairs(block), name) }

func (f bruFile) variables(block string) (vars []draft.Variable) {
	for _, p := range f.pairs(block) {
		vars = append(vars, draft.Variable{Name: p.Name, Value: p.Value})
	}
	return vars
}

// environment returns the variables of an environment's file, which names its secrets and does not hold them.
func (f bruFile) environment() []draft.Variable {
	vars := f.variables("vars")
	for name := range strings.FieldsSeq(strings.ReplaceAll(f["vars:secret"], ",", " ")) {
		if name[0] != '~' && name[0] != '@' {
			vars = append(vars, draft.Variable{Name: name, Secret: true})
		}
	}
	return vars
}

// item returns the request of a file, or the settings of a folder or a collection, and its place in their order.
func (f bruFile) item() (it *item, seq int) {
	it = &item{title: f.value("meta", "name"), vars: f.variables("vars:pre-request"), headers: f.pairs("headers")}
	mode := f.value("auth", "mode")
	for block := range strings.FieldsSeq("get post put patch delete head options trace connect http grpc ws") {
		if _, ok := f[block]; !ok {
			continue
		}
		it.request, mode = f.request(block), cmp.Or(f.value(block, "auth"), "none")
		if block == "grpc" || block == "ws" {
			it.skip = notHTTP
		}
	}
	it.auth = newAuth(mode, func(key string) string { return f.value("auth:"+mode, key) })
	for _, p := range f.pairs("vars:post-response") {
		it.save(p.Name, extractor(p.Value, nil))
	}
	it.readScript(f["script:pre-request"] + "\n" + f["script:post-response"] + "\n" + f["tests"])
	seq, _ = strconv.Atoi(f.value("meta", "seq")) // without one it comes first
	return it, seq
}

func (f bruFile) request(block string) *request {
	r := &request{method: cmp.Or(f.value(block, "method"), block), url: f.value(block, "url"), pathValues: f.pairs("params:path")}
	// The URL is what Bruno sends. The list of parameters only repeats its query, unless someone has typed just the list.
	if !strings.Contains(r.url, "?") {
		r.query = append(f.pairs("params:query"), f.pairs("query")...)
	}
	switch mode := strings.ToLower(strings.ReplaceAll(f.value(block, "body"), "-", "")); mode {
	case "formurlencoded":
		r.form = f.pairs("body:form-urlencoded")
	case "multipartform":
		r.multipart, r.form = true, f.pairs("body:multipart-form")
		for i, p := range r.form {
			if m := bruType.FindStringSubmatch(p.Value); m != nil {
				p.Value, p.Type = strings.TrimSuffix(p.Value, m[0]), m[1]
			}
			if m := bruFiles.FindStringSubmatch(p.Value); m != nil {
				p.File, p.Value = true, m[1]
			}
			r.form[i] = p
		}
	case "graphql":
		r.graphQL, r.body, r.variables = true, f["body:graphql"], f["body:graphql:vars"]
	case "file":
		r.missesFile = true
	case "json":
		r.body, r.mediaType = cmp.Or(f["body:json"], f["body"]), mediaTypes[mode]
	default:
		r.body, r.mediaType = f["body:"+mode], mediaTypes[mode]
	}
	return r
}
