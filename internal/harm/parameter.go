package harm

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// actionNames pick what a request does, so any verb counts as their value.
	actionNames = newSet(`action act op operation cmd command do task method func function fn subaction doaction bulkaction`)
	// textNames hold what a user searches for or sorts by, which may be any word.
	textNames = newSet(`q s query search keyword term text tag label category sort sortby order orderby group groupby field
		column include expand select filter f c`)
	// viewNames choose among views of the same data. Only a destructive verb counts as their value.
	viewNames = newSet(`page per limit offset size count start end from to since until before after cursor dir direction
		status state view tab folder scope format lang locale year month day date utf skip top max min`)
	// returnNames hold the page to go to afterwards, which the app passes on and does not fetch.
	returnNames = newSet(`next return returnto returnurl redirect redirectto back backurl continue goto referer referrer
		destination origin utm`)
	urlNames   = newSet(`url uri href webhook imageurl feedurl`)
	hostNames  = newSet(`host hostname server proxy endpoint feed src link site remote target`)
	stateNames = newSet(`status statuses state`)
	// modifiers make a filter of the verb after them: can_delete, include_archive.
	modifiers = newSet(`can is has allow include exclude show hide with without no only on`)

	noncePattern = regexp.MustCompile(`(?i)nonce|csrf|xsrf|authenticity_?token|verification_?token|^(_token|sesskey|sectok|` +
		`form_?(key|hash|token)|(atl|security)_?token)$`)
	// statementPattern matches SQL that changes data, as a database's console takes it.
	statementPattern = regexp.MustCompile(`(?i)^\s*((drop|alter|create|truncate) (table|database|index)|delete from|insert into|update \S+ set)\s`)
	// base64 spells "http:" and "https:" as aHR0cDo and aHR0cHM6.
	urlPattern  = regexp.MustCompile(`^((?i:https?|s?ftps?|wss?|file|gopher|feed|webcal):(/|$)|aHR0c(Do|HM6))`)
	hostPattern = regexp.MustCompile(`^(//)?(([\w-]+\.)+[a-zA-Z]{2,}|\d+(\.\d+){3}|localhost)(:\d+)?(/|$)`)
	// filePattern matches the endings that make a file's name of what looks like a host.
	filePattern = regexp.MustCompile(`(?i)^[^/]*\.(png|jpe?g|gif|svg|webp|pdf|html?|php|xml|json|csv|txt)$`)
)

// IsAction reports whether a parameter of that name picks what the request does.
func IsAction(name string) bool { return actionNames[strings.Join(split(name), "")] }

func (s set) hasAny(words []string) bool { return slices.ContainsFunc(words, s.hasSingular) }

// choosesView reports whether a parameter only pages, sorts, filters or searches, or says where to go afterwards.
func choosesView(name []string) bool {
	return textNames.hasAny(name) && !idWords[last(name)] || viewNames.hasAny(name) && !idWords[last(name)] || returnNames.hasAny(name)
}

func judgeParameter(p Parameter, about context) Verdict {
	name := split(p.Name)
	isAction := actionNames[strings.Join(name, "")] || last(name) == "action"
	if v := judgeMethod(p.Value); v.Harmful() && (isAction || slices.Contains(name, "method")) {
		return v
	}
	if verb := commandInName(phrase(p.Name), p.Value); verb != "" {
		return Verdict{ParameterWord, verb}
	}
	if verb := commandInValue(name, p.Value, isAction, about); verb != "" {
		return Verdict{ParameterWord, verb}
	}
	// A signed API has a nonce in every request.
	if noncePattern.MatchString(p.Name) && !slices.Contains(name, "oauth") {
		return Verdict{Nonce, p.Name}
	}
	if IsFetched(p) {
		return Verdict{FetchesURL, p.Name}
	}
	return Verdict{}
}

// commandInName returns the verb of a name such as delete, remove_item or add-to-cart, or "".
func commandInName(words []string, value string) string {
	if len(words) == 0 || len(words) > 1 && modifiers[words[0]] {
		return ""
	}
	// Words such as clear_filters and close_date are about the view.
	if rest := words[1:]; textNames.hasAny(rest) && !objects.hasAny(rest) || reports.hasAny(rest) && classOf(words[0]) != destructive {
		return ""
	}
	first, c := words[0], classOf(words[0])
	isSwitch := value == "0" || value == "1"
	switch {
	case c == destructive && !reports.hasAny(words[1:]), c == destructive && len(words) == 2 && !viewNames[words[1]]:
		return first
	case classOf(last(words)) == destructive:
		return last(words)
	case len(words) > 1 && c > thing && c != noun && objects.hasSingular(words[1]):
		return first
	case len(words) > 1:
	case c == command && first != "accept", c == form && first != "submit" && isRecord(value):
		return first
	case c == place && isRecord(value) && !isSwitch && !isYear(value):
		return first
	}
	return ""
}

// commandInValue returns the verb of a value such as trash in action=trash, or logout in route=account/logout, or "".
func commandInValue(name []string, value string, isAction bool, about context) string {
	if isAction {
		words := phrase(value)
		if i := slices.IndexFunc(words, func(word string) bool { return classOf(word) > state }); i >= 0 && (i == 0 || !isQuestion(words)) {
			return words[i]
		}
		return ""
	}
	if m := statementPattern.FindString(value); m != "" {
		return split(m)[0]
	}
	// Without a record to change, a state is what a list is filtered by.
	if stateNames.hasSingular(last(name)) && !about.queryRecord && !about.pathRecord {
		return ""
	}
	isRoute := strings.Contains(value, "/") && !holdsURL(value)
	isText := strings.ContainsAny(value, " \n") && !slices.Contains(name, "submit") && !slices.Contains(name, "commit")
	if isText || returnNames.hasAny(name) || textNames.hasAny(name) && !isRoute || holdsURL(value) {
		return ""
	}
	about.titledRead = viewNames.hasAny(name) && !isRoute && last(name) != "page"
	about.arguments = false // the parameter itself is none
	route, _, _ := strings.Cut(value, "?")
	if v := judgePath(strings.Split(route, "/"), about); v.Sign == PathWord {
		return v.Word
	}
	return ""
}

// IsFetched reports whether a parameter holds a URL that the app may fetch.
func IsFetched(p Parameter) bool {
	name, value := split(p.Name), strings.TrimSpace(p.Value)
	isHost := func() bool { return hostPattern.MatchString(value) && !filePattern.MatchString(value) }
	switch {
	case returnNames.hasAny(name):
		return false
	case urlNames.hasSingular(last(name)) && !modifiers[name[0]]:
		return value == "" || value == Record || isHost() || holdsURL(value)
	case hostNames[last(name)] && isHost():
		return true
	}
	isSearch := len(name) == 1 && textNames[name[0]]
	return holdsURL(value) && !isSearch
}

// holdsURL reports whether text is an absolute URL: plain, escaped once more, or in base64.
func holdsURL(text string) bool {
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	return (strings.Contains(text, ":") || strings.HasPrefix(text, "aHR0c")) && urlPattern.MatchString(text)
}

// IsWayBack reports whether a parameter only holds the page to go to afterwards.
func IsWayBack(p Parameter) bool {
	return returnNames.hasAny(split(p.Name)) && (strings.HasPrefix(p.Value, "/") || holdsURL(p.Value))
}
