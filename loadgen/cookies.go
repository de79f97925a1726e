package loadgen

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

// Cookies are those that a visitor received, such as a login's. The zero value is none.
type Cookies struct {
	received []receivedCookie
}

// Empty reports whether no response has set a cookie.
func (c Cookies) Empty() bool { return len(c.received) == 0 }

// Mismatches describes each cookie that gaprof sends back although a browser, or curl, would not.
func (c Cookies) Mismatches() (descriptions []string) {
	for _, r := range c.received {
		if r.mismatch != "" && !slices.Contains(descriptions, r.mismatch) {
			descriptions = append(descriptions, r.mismatch)
		}
	}
	return descriptions
}

type receivedCookie struct {
	from     *url.URL
	cookie   *http.Cookie
	mismatch string
}

// jar sends each cookie back to the origin that set it, whatever its Domain and Secure say: staging is often reached by
// address or behind the proxy that speaks TLS, while the app's cookies name its public address.
// The standard jar sees to paths and expiry. Unlike that one, this can be copied.
type jar struct {
	config  *Config
	origins map[string]*cookiejar.Jar
	all     Cookies
}

func newJar(config *Config, start Cookies) *jar {
	j := &jar{config: config, origins: map[string]*cookiejar.Jar{}, all: Cookies{slices.Clip(start.received)}}
	for _, r := range start.received {
		j.store(r.from, r.cookie)
	}
	return j
}

// receive takes the cookies of a response. host is the request's Host header, if it had one.
func (j *jar) receive(from *url.URL, host string, header http.Header) {
	for _, line := range header["Set-Cookie"] {
		if cookie := workload.ParseSetCookie(line); cookie != nil {
			cookie.Domain = strings.ToLower(strings.TrimPrefix(cookie.Domain, "."))
			j.store(from, cookie)
			j.all.received = append(j.all.received, receivedCookie{from, cookie, mismatch(cookie, from.Scheme, cmp.Or(host, from.Host))})
		}
	}
}

func (j *jar) store(from *url.URL, cookie *http.Cookie) {
	owners := []string{workload.Origin(from)}
	// A login on another origin may set a cookie for the target too, as single sign-on does.
	if !j.config.isTarget(from) && withinDomain(cmp.Or(j.config.Host, j.config.Target.Host), cmp.Or(cookie.Domain, from.Hostname())) {
		owners = append(owners, workload.Origin(j.config.Target))
	}
	// The domain stays part of a cookie's identity, and the value is the whole pair as it goes on the wire.
	stored := &http.Cookie{
		Name: cookie.Domain + ";" + cookie.Name, Value: cookie.Name + "=" + cookie.Value,
		Path: cookie.Path, Expires: cookie.Expires, MaxAge: cookie.MaxAge,
	}
	for _, origin := range owners {
		if j.origins[origin] == nil {
			j.origins[origin], _ = cookiejar.New(nil) // fails on no input
		}
		j.origins[origin].SetCookies(pathOnly(from), []*http.Cookie{stored})
	}
}

// pairs returns the cookies for a request, each as name=value.
func (j *jar) pairs(to *url.URL) (pairs []string) {
	if len(j.origins) == 0 {
		return nil
	}
	if standard := j.origins[workload.Origin(to)]; standard != nil {
		for _, cookie := range standard.Cookies(pathOnly(to)) {
			pairs = append(pairs, cookie.Value)
		}
	}
	return pairs
}

// pathOnly hides the host from a standard jar, which serves one origin.
func pathOnly(address *url.URL) *url.URL {
	return &url.URL{Scheme: "http", Host: "origin", Path: address.Path}
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

func withinDomain(host, domain string) bool {
	return strings.HasSuffix("."+hostname(host), "."+domain)
}

// mismatch says why a browser would refuse a cookie from a host, or returns "".
func mismatch(cookie *http.Cookie, scheme, host string) string {
	// Browsers and curl take these for secure even without TLS.
	isLocal := slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, hostname(host))
	switch {
	case cookie.Domain != "" && !withinDomain(host, cookie.Domain):
		return fmt.Sprintf("the cookie %.60q has the Domain %.60q, which the target is not in; gaprof sends it anyway, "+
			"but a curl line does so only with a Host of that domain under `headers`", cookie.Name, cookie.Domain)
	case cookie.Secure && scheme != "https" && !isLocal:
		return fmt.Sprintf("the cookie %.60q is marked Secure; gaprof sends it anyway, but a curl line does so only to an https target", cookie.Name)
	}
	return ""
}
