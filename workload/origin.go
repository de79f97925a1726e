package workload

import (
	"net/url"
	"strings"
)

// Origin returns an address's origin as a browser writes it: in lower case, and without the scheme's default port.
func Origin(address *url.URL) string {
	defaultPort := ":80"
	if address.Scheme == "https" {
		defaultPort = ":443"
	}
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort)
}
