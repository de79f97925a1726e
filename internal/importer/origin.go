package importer

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/words"
)

// appWords make up the names that collections give to the app's own address, such as baseUrl and api_host.
// A name with another word, such as stripeUrl, may be anybody's.
var appWords = draft.NewVocabulary(`base url uri baseurl apiurl host hostname api server app endpoint domain root address
	site backend target main env local localhost dev staging rest service process`)

func namesApp(variable string) bool {
	return variable != "" && !slices.ContainsFunc(words.Split(variable), func(word string) bool { return !appWords[word] })
}

// hostOf returns the host of a request. A variable without a value is a host of its own, unless its name says that
// it is the app. Like a request with only a path, it then has none.
func (r *recording) hostOf(request *draft.Request) string {
	host := splitURL(request.URL).host
	switch {
	case !r.isUndefined(request, host):
		return host
	case namesApp(request.Root):
		return ""
	}
	return "the variable " + request.Root
}

func (r *recording) isUndefined(request *draft.Request, host string) bool {
	return request.Root != "" && (host == "" || r.vars.Marked(host))
}

// mainHost returns the target's host if it was recorded, and else the one with the most requests that are not for
// assets. Where a variable names the app, only such variables compete: a host that is typed out is a third party's.
// In a browser's recording, only the site of the first page competes: trackers can be busier than the app.
func (r *recording) mainHost(requests []*draft.Request) string {
	target := hostOf(r.Target.Host)
	hasVariable := slices.ContainsFunc(requests, func(request *draft.Request) bool { return namesApp(request.Root) })
	var hosts []string
	counts := map[string]int{}
	page := ""
	for _, request := range requests {
		host := r.hostOf(request)
		if host == target {
			return target
		}
		if host == "" || hasVariable && !namesApp(request.Root) {
			continue
		}
		if _, seen := counts[host]; !seen {
			hosts, counts[host] = append(hosts, host), 0
		}
		if !isAsset(splitURL(request.URL), request.Response.Type) {
			// People keep the address that they use most in a variable, so one counts double.
			counts[host] += 1 + min(len(request.Root), 1)
		}
		if page == "" && request.Response.Status == 200 && strings.Contains(request.Response.Type, "html") {
			page = host
		}
	}
	if page != "" {
		hosts = slices.DeleteFunc(hosts, func(host string) bool { return site(host) != site(page) })
	}
	if len(hosts) > 0 {
		return slices.MaxFunc(hosts, func(a, b string) int { return counts[a] - counts[b] })
	}
	if hasVariable {
		return target
	}
	return ""
}

func site(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	domain, _ := publicsuffix.EffectiveTLDPlusOne(host) // a name such as localhost is a site of its own
	return cmp.Or(domain, host)
}
