package campaign

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Limits on a run.
const (
	// MaxRequests is the largest budget.
	MaxRequests = 10_000_000
	maxUsers    = 256
)

func (r *reader) top() section {
	return r.section(r.c.root, "", "name", "target", "traces", "database", "budget", "threshold", "timeout", "settle", "users", "rate",
		"search", "tls", "headers", "auth", "reset", "start", "options", "import", "allow", "exclude", "requests", "writes", "values")
}

// settings reads all but the requests.
func (r *reader) settings() {
	c, top := r.c, r.top()
	if name := r.text(top["name"], "name"); name != "" {
		c.Name = name
	}
	if top["target"] != nil {
		c.Target = r.url(top["target"], "target")
		c.Address = r.address(top["target"], c.Target)
	} else if len(r.problems) == 0 {
		r.fail(c.root, "target", "is missing; add the app's address, such as `target: http://127.0.0.1:8080`")
	}
	budget := r.section(top["budget"], "budget", "time", "requests")
	r.duration(budget["time"], "budget.time", time.Second, &c.Time)
	r.integer(budget["requests"], "budget.requests", 1, MaxRequests, &c.Requests)
	threshold := r.section(top["threshold"], "threshold", "ms", "ratio")
	ms := float64(c.Threshold.Gap) / float64(time.Millisecond)
	r.number(threshold["ms"], "threshold.ms", 0.1, 600_000, &ms)
	c.Threshold.Gap = time.Duration(ms * float64(time.Millisecond))
	r.number(threshold["ratio"], "threshold.ratio", 1, 1000, &c.Threshold.Ratio)
	r.duration(top["timeout"], "timeout", time.Millisecond, &c.Timeout)
	r.duration(top["settle"], "settle", 0, &c.Settle)
	r.integer(top["users"], "users", 1, maxUsers, &c.Users)
	r.number(top["rate"], "rate", 0.01, 100_000, &c.Rate)
	r.traces(top["traces"])
	r.database(top["database"])
	r.start(top["start"], top["options"])
	r.search(top["search"])
	r.tls(top["tls"])
	c.Host = r.text(lookup(top["headers"], "host"), "headers.Host")
	c.Reset = r.command(top["reset"], "reset")
	c.exclude = r.patterns(top["exclude"], "exclude")
}

func (r *reader) search(n *yaml.Node) {
	s, search := r.section(n, "search", "population", "length", "crossover", "mutation", "offspring"), &r.c.Search
	r.integer(s["population"], "search.population", 4, 1000, &search.Population)
	r.integer(s["length"], "search.length", 1, 200, &search.Length)
	for key, dest := range map[string]*float64{"crossover": &search.Crossover, "mutation": &search.Mutation, "offspring": &search.Offspring} {
		r.number(s[key], "search."+key, 0, 1, dest)
		if s[key] != nil && *dest == 0 {
			*dest = -1
		}
	}
}

func (r *reader) url(n *yaml.Node, key string) *url.URL {
	before := len(r.problems)
	u, err := ParseAddress(r.text(n, key))
	if err == nil {
		return u
	}
	if len(r.problems) == before {
		r.fail(n, key, "%v", err)
	}
	return &url.URL{}
}

// ParseAddress reads the URL of an app or of its source of traces. Its error continues a sentence that names the setting.
func ParseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	switch {
	case err == nil && u.User != nil:
		return nil, errors.New("holds a login; move it to `auth: {basic: {user: NAME, password: \"${PASSWORD}\"}}`")
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return nil, fmt.Errorf("%q is no address; write it like http://127.0.0.1:8080", text)
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("may have a path, but no query or fragment; move those to a request")
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return u, nil
}

func (r *reader) tls(n *yaml.Node) {
	if n == nil {
		return
	}
	s := r.section(n, "tls", "ca", "cert", "key", "insecure")
	config := &tls.Config{InsecureSkipVerify: r.flag(s["insecure"], "tls.insecure")}
	if config.InsecureSkipVerify {
		r.c.CurlFlags = append(r.c.CurlFlags, "--insecure")
	}
	if ca := r.file(s["ca"], "tls.ca", "--cacert"); ca != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			r.fail(s["ca"], "tls.ca", "holds no certificate; it must be a PEM file")
		}
	}
	cert, key := r.file(s["cert"], "tls.cert", "--cert"), r.file(s["key"], "tls.key", "--key")
	if s["key"] == nil {
		key = cert // one file may hold both
	}
	if cert != nil && key != nil {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			r.fail(s["cert"], "tls.cert", "%v; `cert` and `key` must be the PEM files of one pair", err)
		}
		config.Certificates = []tls.Certificate{pair}
	} else if s["key"] != nil && s["cert"] == nil {
		r.fail(s["key"], "tls.key", "needs `cert` beside it")
	}
	r.c.TLS = config
}

// file reads one of the TLS files, which curl takes through flag.
func (r *reader) file(n *yaml.Node, key, flag string) []byte {
	if n == nil {
		return nil
	}
	path := r.text(n, key)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.c.Path), path)
	}
	r.c.CurlFlags = append(r.c.CurlFlags, flag, path)
	data, err := os.ReadFile(path)
	if err != nil {
		r.fail(n, key, "%v; a relative path starts at the campaign's folder", err)
	}
	return data
}
