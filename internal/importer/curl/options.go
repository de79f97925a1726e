package curl

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

var (
	longNames = map[byte]string{
		'X': "request", 'H': "header", 'd': "data", 'F': "form", 'u': "user", 'b': "cookie", 'G': "get", 'I': "head",
		'T': "upload-file",
	}
	// The options that take a value. Those that do not shape the request are listed so that their value is not
	// taken for a URL.
	shortWithValue = "XHdFubTAcCDeEKmoPQrtUwxyYz"
	longWithValue  = draft.NewVocabulary(`request header data data-raw data-binary data-ascii data-urlencode json form
		form-string user cookie upload-file url url-query oauth2-bearer user-agent referer output output-dir write-out
		max-time connect-timeout retry retry-delay retry-max-time proxy proxy-user proxy-header noproxy cacert capath cert
		cert-type key key-type pass ciphers resolve connect-to cookie-jar dump-header config range limit-rate max-redirs
		max-filesize interface unix-socket aws-sigv4 stderr trace trace-ascii netrc-file continue-at time-cond tls-max
		speed-limit speed-time keepalive-time pinnedpubkey socks5 socks5-hostname proto proto-redir request-target variable`)
)

// command gathers the options of one curl command.
type command struct {
	sink              *draft.Sink
	request           draft.Request
	urls, data, query []string
	get, json         bool
	// implied is the method that the options other than -X call for.
	implied string
}

// parseArguments returns a request for each URL of a command.
func parseArguments(args []string, sink *draft.Sink) ([]*draft.Request, error) {
	c := command{sink: sink}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, needsValue := c.option(arg)
		if needsValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if err := c.apply(name, value); err != nil {
			return nil, err
		}
	}
	return c.requests(), nil
}

// option returns the long name of an argument's option, and its value or whether the next argument is that.
// It applies the switches that lead a group such as -sGd.
func (c *command) option(arg string) (name, value string, needsValue bool) {
	if name, ok := strings.CutPrefix(arg, "--"); ok {
		name, value, attached := strings.Cut(name, "=")
		return name, value, longWithValue[name] && !attached
	}
	if !strings.HasPrefix(arg, "-") {
		return "url", arg, false
	}
	for i := 1; i < len(arg); i++ {
		if strings.IndexByte(shortWithValue, arg[i]) >= 0 {
			return longNames[arg[i]], arg[i+1:], i+1 == len(arg)
		}
		_ = c.apply(longNames[arg[i]], "") // a switch cannot fail
	}
	return "", "", false
}

func (c *command) apply(name, value string) error {
	switch name {
	case "url":
		c.urls = append(c.urls, value)
	case "request":
		c.request.Method = value
	case "get":
		c.get = true
	case "head":
		c.implied = "HEAD"
	case "header":
		if header, text, ok := strings.Cut(value, ":"); ok {
			c.header(strings.TrimSpace(header), strings.TrimSpace(text))
		}
	case "user":
		c.header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(value)))
	case "oauth2-bearer":
		c.header("Authorization", "Bearer "+value)
	case "cookie":
		c.header("Cookie", value)
	case "url-query":
		return c.encode(&c.query, value)
	case "data-urlencode":
		return c.encode(&c.data, value)
	case "data-raw":
		c.data = append(c.data, value)
	case "json":
		c.json = true
		return c.body(value)
	case "data", "data-ascii", "data-binary":
		return c.body(value)
	case "upload-file":
		c.implied = "PUT"
		return c.body("@" + value)
	case "form", "form-string":
		return c.form(value, name == "form")
	}
	return nil
}

func (c *command) header(name, value string) {
	c.request.Headers = append(c.request.Headers, draft.Pair{Name: name, Value: value})
}

func (c *command) body(value string) error {
	if name, ok := strings.CutPrefix(value, "@"); ok {
		data, err := c.sink.ReadFile(name)
		if err != nil {
			return err
		}
		value = strings.TrimSpace(string(data))
	}
	c.data = append(c.data, value)
	return nil
}

// form adds a part. With files, @FILE uploads a file and <FILE sends its text.
func (c *command) form(arg string, files bool) error {
	name, value, _ := strings.Cut(arg, "=")
	field := draft.Pair{Name: name, Value: value}
	if files {
		value, field.Type, _ = strings.Cut(value, ";type=")
		field.Type, _, _ = strings.Cut(field.Type, ";")
		isRead := strings.HasPrefix(value, "<")
		field.File = strings.HasPrefix(value, "@")
		if field.File || isRead {
			value, _, _ = strings.Cut(value[1:], ";")
		}
		field.Value = strings.Trim(value, `"`)
		if isRead {
			data, err := c.sink.ReadFile(field.Value)
			if err != nil {
				return err
			}
			field.Value = string(data)
		}
	}
	c.request.Form, c.request.Multipart = append(c.request.Form, field), true
	return nil
}

// encode adds to a list the pair that is written as VALUE, [NAME]=VALUE or [NAME]@FILE.
func (c *command) encode(list *[]string, arg string) error {
	name, value := "", arg
	if before, after, ok := strings.Cut(arg, "="); ok {
		name, value = before, after
	} else if before, file, ok := strings.Cut(arg, "@"); ok {
		data, err := c.sink.ReadFile(file)
		if err != nil {
			return err
		}
		name, value = before, string(data)
	}
	*list = append(*list, strings.TrimPrefix(name+"="+url.QueryEscape(value), "="))
	return nil
}

func (c *command) requests() []*draft.Request {
	if c.json && c.request.Header("Content-Type") == "" {
		c.header("Content-Type", "application/json")
	}
	switch {
	case c.get:
		c.query = append(c.query, c.data...)
	case len(c.data) > 0 || c.request.Multipart:
		c.request.Body, c.implied = strings.Join(c.data, "&"), cmp.Or(c.implied, "POST")
	}
	c.request.Method = cmp.Or(c.request.Method, c.implied, "GET")
	var requests []*draft.Request
	for i, address := range c.urls {
		// After the first URL, a bare word is more likely the value of an option that is unknown here.
		if i > 0 && !strings.ContainsAny(address, "/:") {
			continue
		}
		request := c.request
		address, request.Root = c.sink.Vars.Rooted(address)
		request.URL = draft.Absolute(address)
		if len(c.query) > 0 {
			request.URL = draft.AddQuery(request.URL, strings.Join(c.query, "&"))
		}
		requests = append(requests, &request)
	}
	return requests
}
