package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// Limits on one recorded request.
const (
	maxSegments  = 40
	maxFields    = 300
	maxBodyBytes = 1 << 20
	maxBodyDepth = 24
)

// location is the part of a request that holds a field.
type location uint8

const (
	inQuery location = iota
	inHeader
	inForm
	inPath
	inJSON
)

// spot names a place in a request. In a path the name is a segment's index, and in JSON the keys that lead to it.
type spot struct {
	in   location
	name string
}

// field is a parameter with its values, decoded.
type field struct {
	spot
	values []string
	// offered is what a page allows for the field, or the file that was uploaded in it.
	offered *draft.Value
}

// sample is a recorded request, taken apart.
type sample struct {
	source *Source
	method string
	// segments are decoded, and spelt has them as they were sent.
	segments, spelt []string
	fields          []field
	encoding        draft.Encoding
	// body is the text of a raw body. For GraphQL it tells the operations from others, and their variables are in json.
	body       string
	json       *tree.Node
	operations []draft.Operation
	// operation tells apart the requests to one path that do different things.
	operation string
	changes   bool
	// doubt says why a request whose method only reads may change data. It comes from its address, from its title
	// in the source, and from the status and the Location of its response.
	doubt           harm.Verdict
	title, location string
	confirms        bool
	saves           []draft.Save
	// given holds the earlier responses that gave values of this request.
	given map[spot]*origin
	// tokens are those among them that a login could supply.
	tokens []token
	// status is that of the recorded response, or 0.
	status int
	// order is the request's position in the recordings, and size about the bytes that it takes.
	order, size int
	// answered is set when the recording shows a success, and signed when the request had a credential.
	answered, signed bool
}

var sessionSuffix = regexp.MustCompile(`(?i);\w*sess\w*=[^/]*`)

func (s *sample) readURL(a address) (reason string) {
	if strings.Contains(a.path, ";") {
		a.path = sessionSuffix.ReplaceAllString(a.path, "")
	}
	s.size = len(a.path) + len(a.query)
	s.segments = strings.Split(strings.TrimLeft(a.path, "/"), "/")
	if len(s.segments) > maxSegments {
		return fmt.Sprintf("its path has more than the limit of %d segments", maxSegments)
	}
	s.spelt = slices.Clone(s.segments)
	for i, segment := range s.spelt {
		if decoded, err := url.PathUnescape(segment); err == nil {
			s.segments[i] = decoded
		}
		if s.segments[i] == ".." {
			return "its path climbs out of the app"
		}
	}
	s.readPairs(inQuery, a.query)
	s.fields = slices.DeleteFunc(s.fields, func(f field) bool { return f.name == "_" || strings.HasPrefix(f.name, "utm_") })
	return ""
}

func (s *sample) readPairs(in location, encoded string) {
	for pair := range strings.SplitSeq(encoded, "&") {
		name, value, _ := strings.Cut(pair, "=")
		s.addField(spot{in, draft.Unescape(name)}, draft.Unescape(value), nil)
	}
}

func (s *sample) field(at spot) *field {
	for i := range s.fields {
		if s.fields[i].spot == at {
			return &s.fields[i]
		}
	}
	return nil
}

func (s *sample) addField(at spot, value string, offered *draft.Value) {
	if f := s.field(at); f != nil {
		f.values = append(f.values, value)
	} else if at.name != "" && len(s.fields) < maxFields {
		s.fields = append(s.fields, field{at, []string{value}, offered})
	}
	s.size += 100
}

// plumbing matches the headers that a client, a proxy or a tracer sets by itself.
var plumbing = regexp.MustCompile(`^(Sec-|If-|Proxy-|X-Forwarded-|X-B3-|X-Datadog-|X-Amzn-|X-Vegeta-|Cf-|Accept-(Encoding|Language|Charset)$)|` +
	`^(Host|Authority|Connection|Keep-Alive|Content-(Length|Encoding|Type)|Transfer-Encoding|Expect|Te|Upgrade.*|User-Agent|` +
	`Referer|Origin|Cache-Control|Pragma|Priority|Purpose|Dnt|Range|Via|Forwarded|Alt-Used|Postman-Token|Traceparent|Tracestate|` +
	`Baggage|Sentry-Trace|X-Real-Ip|X-(Request|Correlation)-Id|X-Client-Data|Idempotency-Key)$`)

// isCredential reports whether a header belongs to the visitor, not to the request.
func isCredential(h draft.Pair) bool {
	return h.Secret || !plumbing.MatchString(http.CanonicalHeaderKey(h.Name)) && (secret.NamedForAccess(h.Name) || secret.Is(h.Name, h.Value))
}

func (s *sample) readHeaders(request *draft.Request) {
	for _, h := range request.Headers {
		name := http.CanonicalHeaderKey(strings.TrimSpace(h.Name))
		switch {
		case isCredential(h):
			s.signed = true
		case !draft.ValidHeader(name) || plumbing.MatchString(name) || s.field(spot{inHeader, name}) != nil:
		case name == "Accept" && strings.Contains(h.Value, "*/*") && strings.Contains(h.Value, ","):
			// An app may answer a browser with a page and a script with JSON.
			if preferred, _, _ := strings.Cut(h.Value, ","); preferred == "text/html" || preferred == "application/json" {
				s.addField(spot{inHeader, name}, preferred, nil)
			}
		case h.Value != "*/*" && h.Value != "":
			s.addField(spot{inHeader, name}, printable(h.Value), nil)
			s.size += len(h.Value)
		}
	}
	s.saves = request.Saves
}

var formBody = regexp.MustCompile(`^[^\s=&<{\[]+=[^\n]*$`)

func (s *sample) readBody(request *draft.Request, vars *draft.Vars) (reason string) {
	contentType := request.Header("Content-Type")
	if request.Body == "" && request.Form == nil || s.method == "GET" && request.Form != nil {
		return ""
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // without a sound one, the body speaks for itself
	body := strings.TrimSpace(request.Body)
	s.size += 2 * len(body)
	switch {
	case request.Form != nil:
		s.readForm(request.Form, request.Multipart)
	case strings.HasPrefix(mediaType, "multipart/"):
		return s.readMultipart(request.Body, parameters["boundary"])
	case len(body) > maxBodyBytes:
		return fmt.Sprintf("its body is larger than the limit of %d MB", maxBodyBytes>>20)
	case mediaType == "application/graphql" && s.readGraphQL(body, vars):
	case s.readJSON(vars.QuoteBare(body)):
		if depth(s.json) > maxBodyDepth {
			return fmt.Sprintf("its body is nested deeper than the limit of %d levels", maxBodyDepth)
		}
		if mediaType != "" && mediaType != "application/json" && !strings.HasSuffix(mediaType, "urlencoded") {
			s.addField(spot{inHeader, "Content-Type"}, printable(contentType), nil)
		}
	case strings.HasSuffix(mediaType, "urlencoded") || mediaType == "" && formBody.MatchString(body):
		s.encoding = draft.Form
		s.readPairs(inForm, body)
	case !utf8.ValidString(body) || strings.ContainsRune(body, 0):
		return "its body is binary"
	case body != "":
		s.encoding, s.body = draft.Raw, request.Body
		s.addField(spot{inHeader, "Content-Type"}, cmp.Or(printable(contentType), "text/plain"), nil)
	}
	return ""
}

func depth(n *tree.Node) (deepest int) {
	if n == nil {
		return 0
	}
	for _, item := range n.Items {
		deepest = max(deepest, depth(item))
	}
	return deepest + 1
}

// eachScalar visits the scalars of a JSON value, with the keys that lead to each and the last of them.
func eachScalar(n *tree.Node, trail, key string, visit func(trail, key string, n *tree.Node)) {
	if n.Scalar() {
		visit(trail, key, n)
	}
	for k, item := range n.Pairs() {
		eachScalar(item, trail+"."+k, k, visit)
	}
	if n.Is(tree.List) {
		for _, item := range n.Items {
			eachScalar(item, trail, key, visit)
		}
	}
}

func (s *sample) readJSON(body string) bool {
	doc, err := tree.JSON([]byte(body))
	if err != nil || doc.Scalar() {
		return false
	}
	s.encoding, s.json = draft.JSON, doc
	return true
}

func (s *sample) readForm(form []draft.Pair, isMultipart bool) {
	s.encoding = draft.Form
	if isMultipart {
		s.encoding = draft.Multipart
	}
	for _, f := range form {
		if f.File {
			s.addField(spot{inForm, f.Name}, "", draft.File(f.Value, f.Type))
		} else {
			s.addField(spot{inForm, f.Name}, f.Value, nil)
			s.size += len(f.Value)
		}
	}
}

func (s *sample) readMultipart(body, boundary string) (reason string) {
	var form []draft.Pair
	// Pasting a command or saving it as text loses the carriage returns, or some of them.
	parts := multipart.NewReader(strings.NewReader(strings.ReplaceAll(body, "\r\n", "\n")+"\n"), boundary)
	for len(form) < maxFields {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) || err != nil && form != nil {
			break
		} else if err != nil {
			return "its multipart body does not match its boundary"
		}
		f := draft.Pair{Name: part.FormName(), File: part.FileName() != "", Value: part.FileName(), Type: part.Header.Get("Content-Type")}
		if !f.File {
			value, _ := io.ReadAll(io.LimitReader(part, maxBodyBytes)) // a part that was cut short is still a field
			f.Value = string(value)
		}
		form = append(form, f)
	}
	s.readForm(form, true)
	return ""
}
