package loadgen

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// ImpliedHeader returns what a visitor adds to the header of a request, so that another client can send the same.
//
// Frameworks refuse a write whose Origin or Referer is not their own, and some accept a session cookie only with such
// a Referer. Both name the address that the app believes it has. hasCookies says whether the request carries any.
func ImpliedHeader(method string, address *url.URL, header http.Header, hasCookies bool) http.Header {
	implied := http.Header{}
	// A part of a compressed body cannot be unpacked.
	if method != http.MethodHead && header.Get("Range") == "" {
		implied["Accept-Encoding"] = []string{"gzip"}
	}
	isWrite := !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, method)
	if isWrite || hasCookies {
		own := workload.Origin(&url.URL{
			Scheme: cmp.Or(header.Get("X-Forwarded-Proto"), address.Scheme),
			Host:   cmp.Or(header.Get("X-Forwarded-Host"), header.Get("Host"), address.Host),
		})
		implied["Referer"] = []string{cmp.Or(header.Get("Origin"), own) + "/"}
		if isWrite {
			implied["Origin"] = []string{own}
		}
	}
	for name := range header {
		delete(implied, name)
	}
	return implied
}

// IsSuppressed reports whether a request's header stands only to keep an implied one off the wire, which it does by being empty.
func IsSuppressed(name string, header http.Header) bool {
	return (name == "Origin" || name == "Referer") && header.Get(name) == ""
}
