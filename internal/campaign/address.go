package campaign

import (
	"net/url"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/secret"
)

// address writes the target without the values of the variables in its path. Its origin stays readable. So does the
// path of a variable that holds the whole URL, if that is as plain as /api/v1.
func (r *reader) address(n *yaml.Node, target *url.URL) string {
	origin := len(target.Scheme + "://" + target.Host)
	written := strings.TrimSpace(n.Value)
	var shown strings.Builder
	start, end, hidesSome := 0, 0, false
	for _, span := range variablePattern.FindAllStringIndex(written, -1) {
		name, value := r.variable(n, "target", written[span[0]:span[1]])
		start += span[0] - end
		shown.WriteString(written[end:span[0]])
		inOrigin := min(len(value), max(0, origin-start))
		path := strings.Trim(value[inOrigin:], "/")
		if name == "" || path == "" || (inOrigin > 0 && secret.IsOrdinary(path)) {
			shown.WriteString(value)
		} else {
			r.c.env.hide(name, value)
			r.c.env.hide(name, path)
			shown.WriteString(pathReference(name, value[:inOrigin]))
			hidesSome = true
		}
		start, end = start+len(value), span[1]
	}
	if !hidesSome {
		return target.String()
	}
	return strings.TrimRight(shown.String()+written[end:], "/")
}

// pathReference returns the part of a variable's value that is in the origin, and then the rest as a shell finds it.
func pathReference(name, inOrigin string) string {
	switch {
	case inOrigin == "":
		return "${" + name + "}"
	case strings.Contains(inOrigin, "//"):
		return inOrigin + "/${" + name + "#*//*/}"
	}
	return inOrigin + "/${" + name + "#*/}"
}
