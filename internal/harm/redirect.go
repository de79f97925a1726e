package harm

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// judgeResponse takes a temporary redirect for the end of a change, as in the pattern post, redirect, get.
// A permanent one only says that the page has moved.
func judgeResponse(r Request) Verdict {
	switch r.Status {
	case http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect:
		if !isNavigation(r) {
			return Verdict{Sign: Redirect}
		}
	}
	return Verdict{}
}

// isNavigation reports whether a redirect only leads to the page that was asked for.
func isNavigation(r Request) bool {
	from, about := strings.ToLower(strings.Trim(strings.Join(r.Path, "/"), "/")), contextOf(r)
	if from == "" && !about.arguments {
		return true
	}
	to, err := url.Parse(r.Location)
	if err != nil || r.Location == "" {
		// A log does not say where to. Nothing pages, sorts or searches a command.
		return len(r.Parameters) > 0 && !about.arguments && !about.pathRecord &&
			!slices.ContainsFunc(r.Parameters, func(p Parameter) bool { return returnNames.hasAny(split(p.Name)) })
	}
	to = (&url.URL{Path: "/" + strings.Join(r.Path, "/")}).ResolveReference(to)
	query := to.Query()
	for name, values := range query {
		// A login page that will come back here has not let the request through.
		if returnNames.hasAny(split(name)) && strings.Contains(strings.ToLower(values[0]), "/"+from) && from != "" {
			return true
		}
	}
	dropsArgument := slices.ContainsFunc(r.Parameters, func(p Parameter) bool { return !query.Has(p.Name) && !choosesView(split(p.Name)) })
	return !dropsArgument && isCanonical(from, strings.ToLower(strings.Trim(to.Path, "/")))
}

// isCanonical reports whether a path is another spelling of the one asked for: the same, with a prefix such as a
// language, or made longer by a title or a first page.
func isCanonical(from, to string) bool {
	_, rest, found := strings.Cut("/"+to, "/"+stem(from))
	return found && (rest == "" || strings.ContainsAny(rest[:1], "/-.") && !outcomes.hasAny(split(rest)))
}

// outcomes name the page that follows a change.
var outcomes = newSet(`done success ok thank complete completed confirmed sent finished`)
