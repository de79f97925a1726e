// Package draft is what the reader of each format hands to the importer: requests as they were recorded, or endpoints
// as they were described. It holds the words that the readers share, and knows no format and no YAML.
package draft

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Sink receives what a reader finds. For each entry of its file a reader calls exactly one of Request, Endpoint,
// Variable and Skip. Reasons and warnings must not quote values, which may be credentials.
type Sink struct {
	// Name is that of the source's file, without its folder. TargetHost is the app's host and port.
	Name, TargetHost string

	Request func(*Request)
	// Variable takes an entry of an environment file.
	Variable func(Variable)
	// Later puts off the reading of a collection until the variables of all environment files are known.
	Later    func(read func(environment []Variable))
	Endpoint func(*Endpoint)
	Skip     func(at Place, reason string)
	Warn     func(message string)
	// Credential notes a header that the described app takes as a credential, and the scheme that starts its value.
	Credential func(header, scheme string)
	// ReadFile reads a file that the source names, if it lies in the source's own folder.
	ReadFile func(name string) ([]byte, error)
	// Part, Document and List read the other files of a source that has several: as text, as JSON or YAML, and as
	// a folder. A name has slashes, and starts at the source's folder. The errors do not repeat it.
	Part     func(name string) ([]byte, error)
	Document func(name string) (*tree.Node, error)
	List     func(name string) ([]fs.DirEntry, error)
	// Vars and Links are shared by all the sources of one import.
	Vars  *Vars
	Links *Links
}

// Variable is a named value of a collection or of an environment.
type Variable struct {
	Name, Value string
	// Secret is set if its file marks it so. Global is set if a collection's own variable wins over it.
	Secret, Global bool
}

// Place locates an entry in its file.
type Place struct {
	Line int
	// Name tells entries on one line apart. It may be empty.
	Name string
}

// Titled returns the place of an entry with a title. Tools make a title of the URL, credentials included, and that is left out.
func Titled(line int, title string) Place {
	if strings.ContainsAny(title, "?@=") {
		title = ""
	}
	return Place{line, title}
}

func (p Place) String() string {
	switch {
	case p.Name == "":
		return fmt.Sprintf("line %d", p.Line)
	case p.Line == 0: // a crawled page is in no file
		return p.Name
	}
	return fmt.Sprintf("line %d (%s)", p.Line, p.Name)
}

// Pair is a header or a form field, decoded.
type Pair struct {
	Name, Value string
	// File marks a file part of a multipart body. Value is then the file's name, and Type its media type.
	File bool
	Type string
	// Secret marks a header that is a credential whatever its name.
	Secret bool
}

// Request is one recorded or scripted request. Any text in it may hold marks from Vars.
type Request struct {
	Place  Place
	Method string
	// Title is the name that the source gives the request, if it gives one.
	Title string
	// Confirms is set if the source has its user confirm the request before it is sent.
	Confirms bool
	// Root names the variable that stood for the host of the URL, if one did.
	Root string
	// URL is absolute, or starts with a slash when the source names no host.
	URL     string
	Headers []Pair
	// Form holds the fields of a form, where the source gives them one by one. Otherwise Body holds the body.
	Form      []Pair
	Multipart bool
	Body      string
	// Saves are the variables that the source's scripts take from the response.
	Saves []Save
	// Response is the zero value where the source records none.
	Response Response
}

// Header returns the first value of a header, in any letter case.
func (r *Request) Header(name string) string {
	for _, h := range r.Headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value
		}
	}
	return ""
}

// Response is what the app replied to a recorded request.
type Response struct {
	Status   int
	Type     string
	Body     string
	Location string
	// Headers has a Set-Cookie of its own for each cookie.
	Headers []Pair
}

// Extractor takes a value from a response, as a campaign's `save` does.
type Extractor struct {
	JSONPath, Header, Cookie, CSS, Attr, Regex string
	// Key lists, apart by spaces, the keys that may name a record. After is the collection that may stand before such a name.
	Key, After string
	// Decode undoes percent-escapes. Optional says that a useful response may lack the value.
	Decode, Optional bool
}

// Save gives a name to what an extractor takes.
type Save struct {
	Name string
	From Extractor
}

// Encoding says how a body is sent. Its values are the keys of a campaign entry.
type Encoding string

// The encodings of a body.
const (
	JSON      Encoding = "json"
	Form      Encoding = "form"
	Multipart Encoding = "multipart"
	Raw       Encoding = "body"
	GraphQL   Encoding = "graphql"
)

// Endpoint is an entry of a campaign before it is written.
type Endpoint struct {
	Name   string
	Method string
	// Path is escaped, and starts at the root of the app's host.
	Path     []Part
	Query    []Field
	Required []string
	Headers  []Field
	Encoding Encoding
	// Body holds the variables when the encoding is GraphQL. For a batch, it is a list with those of each operation.
	Body       *Value
	Operations []Operation
	// Status, if not 0, is the one that a useful response has.
	Status int
	// Follow says that redirects are followed.
	Follow bool
	// Returns are the named parts of a described POST's response, if it may be a login.
	Returns []Save
	// Values are the names local to this entry.
	Values []Field
	Saves  []Save
	// Write is whether the request may change the app's data.
	Write bool
	// IsAdded marks an endpoint that only supplies another, and is no entry of its source.
	IsAdded bool
	// Title is what its source calls it, such as an operation's summary.
	Title string
	// Doubt says why a request whose method only reads counts as a write.
	Doubt harm.Verdict
	// Omitted names the parameters that a read goes without, since they ask for a change.
	Omitted []string
	Comment string
}

// Route returns the path with its slots in braces.
func (e *Endpoint) Route() string {
	var b strings.Builder
	for _, p := range e.Path {
		b.WriteString(p.Text)
		if p.Slot+p.Env != "" {
			b.WriteString("{" + p.Slot + p.Env + "}")
		}
	}
	return b.String()
}

// Walk calls visit on every value of the endpoint. The path is visited as a template that shares its parts.
func (e *Endpoint) Walk(visit func(*Value)) {
	visit(Template(e.Path...))
	for _, fields := range [][]Field{e.Query, e.Headers, e.Values} {
		for _, f := range fields {
			f.Value.Walk(visit)
		}
	}
	e.Body.Walk(visit)
}

// Largest returns about how many bytes the endpoint's request can grow to.
func (e *Endpoint) Largest() float64 {
	return Object(slices.Concat(e.Query, e.Headers, e.Values)).largest() + e.Body.largest()
}

// Method returns a method in upper case, and whether a campaign can send it.
func Method(text string) (string, bool) {
	switch m := strings.ToUpper(strings.TrimSpace(text)); m {
	case "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE":
		return m, true
	}
	return "", false
}

// Safe reports whether HTTP defines a method as one that changes nothing.
func Safe(method string) bool { return method == "GET" || method == "HEAD" || method == "OPTIONS" }

// MaxEndpoints is the most endpoints that a campaign may have.
const MaxEndpoints = 5000
