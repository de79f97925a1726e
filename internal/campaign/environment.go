package campaign

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	variablePattern = regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`)
	secretName      = regexp.MustCompile(`(?i)pass(word|wd|phrase)?$|secret|token$|jwt|csrf|xsrf|session(_?id)?$|(api|access|private)[-_]?key|authorization|cookie|credential|^(pwd|pin|otp)$`)
	urlPassword     = regexp.MustCompile(`(://[^\s/:@]*:)([^\s/@$]+)@`)
	notIdentifier   = regexp.MustCompile(`\W+`)
)

// environment gives the values of ${NAME}, and remembers which of them are secret.
type environment struct {
	overlay map[string]string
	secrets map[string]string // name by value
}

func newEnvironment(overlay map[string]string) *environment {
	e := &environment{overlay: map[string]string{}, secrets: map[string]string{}}
	maps.Copy(e.overlay, overlay)
	return e
}

func (e *environment) lookup(name string) (string, bool) {
	value, ok := e.overlay[name]
	if !ok {
		value, ok = os.LookupEnv(name)
	}
	if secretName.MatchString(name) {
		e.hide(name, value)
	}
	return value, ok
}

// hide has redact replace a value. Very short ones would garble other text, and guard nothing.
func (e *environment) hide(name, value string) {
	if len(value) >= 4 {
		e.secrets[value] = name
	}
}

func (e *environment) redact(text string) string {
	longestFirst := slices.SortedFunc(maps.Keys(e.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, value := range longestFirst {
		replacements = append(replacements, value, "${"+e.secrets[value]+"}")
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// lift moves the secrets that were typed into a campaign to the environment,
// and leaves ${NAME} in their place. The names depend on the file alone.
func (e *environment) lift(root *yaml.Node) {
	names := map[string]string{} // by value
	taken := map[string]int{}
	move := func(key, value string) string {
		if names[value] == "" {
			name := "GAPROF_" + strings.ToUpper(notIdentifier.ReplaceAllString(key, "_"))
			if taken[name]++; taken[name] > 1 {
				name += "_" + strconv.Itoa(taken[name])
			}
			names[value], e.overlay[name] = name, value
			e.hide(name, value)
		}
		return "${" + names[value] + "}"
	}
	var walk func(n *yaml.Node, key string, secret bool)
	walk = func(n *yaml.Node, key string, secret bool) {
		if constant := lookup(n, "$const"); secret && constant != nil && constant.Kind == yaml.ScalarNode {
			*n = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: move(key, constant.Value), Style: yaml.DoubleQuotedStyle, Line: n.Line}
		} else if n.Kind == yaml.ScalarNode {
			liftScalar(n, key, secret, move)
		}
		for k, value := range pairs(n) {
			if name := strings.ToLower(k.Value); name != "save" && name != "expect" && name != "pick" && name != "$const" {
				isCredentials := n == lookup(lookup(root, "auth"), "headers")
				walk(value, k.Value, isCredentials || secretName.MatchString(name))
			}
		}
		if n.Kind == yaml.SequenceNode {
			for _, element := range n.Content {
				walk(element, key, secret)
			}
		}
	}
	walk(root, "", false)
}

func liftScalar(n *yaml.Node, key string, secret bool, move func(key, value string) string) {
	tag := n.ShortTag()
	switch {
	case n.Value == "" || tag == "!!null" || tag == "!!bool":
	case secret && !templatePattern.MatchString(n.Value) && !rangePattern.MatchString(n.Value):
		if n.Value = move(key, n.Value); tag == "!!str" {
			n.Style = yaml.DoubleQuotedStyle
		}
		n.Tag = "!!str"
	default:
		n.Value = urlPassword.ReplaceAllStringFunc(n.Value, func(match string) string {
			parts := urlPassword.FindStringSubmatch(match)
			return parts[1] + move(key+"_password", parts[2]) + "@"
		})
	}
}
