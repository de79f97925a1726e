package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// The app's origin is chosen from the start of a recording: this many requests, or this many bytes of them.
const (
	leadRequests = 10_000
	leadBytes    = 16 << 20
)

// recording takes the requests of one source. It holds back the first ones until it knows which origin is the app.
type recording struct {
	*importing
	source   *Source
	lead     []*draft.Request
	leadSize int
	decided  bool
	host     string
	// based is set when the recorded paths start with the target's base path.
	based bool
}

func (r *recording) add(request *draft.Request) {
	if r.decided {
		r.take(request)
		return
	}
	r.lead = append(r.lead, request)
	r.leadSize += len(request.URL) + len(request.Body)
	if len(r.lead) == leadRequests || r.leadSize > leadBytes {
		r.flush()
	}
}

// flush chooses the app's origin, and takes the requests that waited for that.
func (r *recording) flush() {
	if r.decided {
		return
	}
	r.decided, r.host = true, r.mainHost(r.lead)
	base := strings.TrimSuffix(r.Target.EscapedPath(), "/")
	r.based = base != "" && slices.ContainsFunc(r.lead, func(request *draft.Request) bool {
		host := r.hostOf(request)
		return (host == r.host || host == "") && strings.HasPrefix(splitURL(request.URL).path+"/", base+"/")
	})
	for _, request := range r.lead {
		r.take(request)
	}
	r.lead = nil
}

// end takes what is left once the source is read.
func (r *recording) end() {
	r.flush()
	for _, variable := range r.vars.Names()[len(r.sourceOf):] {
		r.sourceOf[variable] = r.source
	}
}

// address is a URL in pieces, still escaped. Recorded URLs are often too careless for net/url.
type address struct {
	scheme, user, host, path, query string
}

func splitURL(text string) (a address) {
	text, _, _ = strings.Cut(text, "#")
	text, a.query, _ = strings.Cut(text, "?")
	if !strings.HasPrefix(text, "/") {
		var found bool
		a.scheme, text, found = strings.Cut(text, "://")
		if !found {
			return address{scheme: "none"}
		}
		authority, rest, _ := strings.Cut(text, "/")
		at := strings.LastIndexByte(authority, '@')
		a.scheme, a.user, a.host, text = strings.ToLower(a.scheme), authority[:max(at, 0)], hostOf(authority[at+1:]), "/"+rest
	}
	a.path = text
	return a
}

// hostOf returns a host without a default port. http and https count as one origin: apps redirect between them.
func hostOf(host string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host), ":80"), ":443")
}

// validPort is false where a slash in a password has cut a URL's host short, and the "host" must not be shown.
func validPort(vars *draft.Vars, host string) bool {
	i := strings.LastIndexByte(host, ':')
	return i < 0 || strings.HasSuffix(host, "]") || isDigits(host[i+1:]) || vars.Marked(host[i+1:])
}

var (
	codeExtensions  = draft.NewVocabulary(".css .js .mjs .map .wasm .woff .woff2 .ttf .otf .eot .ico .webmanifest")
	mediaExtensions = draft.NewVocabulary(".png .jpg .jpeg .gif .svg .webp .avif .bmp .mp3 .mp4 .webm .ogg")
	cacheBusters    = draft.NewVocabulary("_ v ver version t ts cb hash rev nocache")
)

// isAsset reports whether a URL is a static file. An image with parameters, or a map's tile, is made on request.
func isAsset(a address, mediaType string) bool {
	extension := strings.ToLower(path.Ext(a.path))
	if codeExtensions[extension] || strings.Contains(mediaType, "css") || strings.Contains(mediaType, "javascript") && a.query == "" ||
		strings.Contains(mediaType, "font") {
		return true
	}
	if !mediaExtensions[extension] {
		return false
	}
	name, _, hasValue := strings.Cut(a.query, "=")
	isTile := isDigits(strings.TrimSuffix(path.Base(a.path), path.Ext(a.path))) && isDigits(path.Base(path.Dir(a.path)))
	return !isTile && (!hasValue || cacheBusters[name] && !strings.Contains(a.query, "&"))
}

// IsAsset reports whether a URL is a static file. The media type of its response may be empty.
func IsAsset(u *url.URL, mediaType string) bool {
	return isAsset(address{path: u.EscapedPath(), query: u.RawQuery}, mediaType)
}

func (r *recording) take(request *draft.Request) {
	s, reason := r.parse(request)
	if reason == "" {
		r.observe(request, s)
		if !r.sampler.add(s) {
			reason = fmt.Sprintf("past the limit of %d endpoints, or of the memory for their values", maxShapes)
		}
	}
	if reason != "" {
		r.source.skip(request.Place, reason)
		return
	}
	r.source.imported()
}

// parse returns a request in the form that templates are made from, or the reason to skip it.
func (r *recording) parse(request *draft.Request) (*sample, string) {
	a, host := splitURL(request.URL), r.hostOf(request)
	method, sendable := draft.Method(request.Method)
	switch status := request.Response.Status; {
	case a.scheme != "" && a.scheme != "http" && a.scheme != "https", request.Header("Upgrade") != "" && status == 101:
		return nil, "not an HTTP request"
	case !validPort(r.vars, a.host):
		return nil, "not a valid URL"
	case host != "" && r.host != "" && host != r.host:
		return nil, "another origin: " + r.vars.Show(host)
	case !sendable:
		return nil, "a campaign cannot send this method"
	case draft.Safe(method) && isAsset(a, request.Response.Type):
		return nil, "a static asset"
	case method == "OPTIONS" && request.Header("Access-Control-Request-Method") != "":
		return nil, "a CORS preflight"
	case isPersistedMiss(request.Response):
		return nil, "the app did not know this persisted query yet"
	case status == 404 || status == 405:
		return nil, fmt.Sprintf("the app answered %d", status)
	}
	if a.host == "" && request.Root != "" {
		r.source.warn(request.Root + " has no value, so the target takes its place; give the target its base path, if it has one")
	}
	if a.user != "" {
		r.credential("Authorization", "Basic")
		_, password, _ := strings.Cut(a.user, ":")
		r.secrets.remember("password", draft.Unescape(password))
	}
	s, reason := r.locate(method, a)
	if reason != "" {
		return nil, reason
	}
	s.title, s.status, s.location = request.Title, request.Response.Status, request.Response.Location
	s.confirms = request.Confirms
	s.readHeaders(request)
	return s, s.readBody(request, r.vars)
}

// locate returns a sample with the path and the query of an address.
func (r *recording) locate(method string, a address) (*sample, string) {
	if r.based {
		rest, ok := strings.CutPrefix(a.path+"/", strings.TrimSuffix(r.Target.EscapedPath(), "/")+"/")
		if !ok {
			return nil, "outside the target's base path"
		}
		a.path = "/" + strings.TrimSuffix(rest, "/")
	}
	s := &sample{method: method, source: r.source}
	return s, s.readURL(a)
}

// relativePath takes from the start of a described path what the target's base path ends with, so that a base
// path that both name is joined once.
func relativePath(parts []draft.Part, target *url.URL) []draft.Part {
	lead := ""
	for len(parts) > 0 && parts[0].Slot+parts[0].Env == "" {
		lead, parts = lead+parts[0].Text, parts[1:]
	}
	for base := strings.TrimSuffix(target.EscapedPath(), "/"); base != ""; {
		if rest, ok := strings.CutPrefix(lead, base); ok && (strings.HasPrefix(rest, "/") || rest == "" && len(parts) == 0) {
			lead = cmp.Or(rest, "/")
			break
		}
		next := strings.IndexByte(base[1:], '/')
		if next < 0 {
			break
		}
		base = base[next+1:]
	}
	return append([]draft.Part{{Text: lead}}, parts...)
}
