package draft

import (
	"net/url"
	"strings"
)

// Absolute gives a scheme to a URL that starts with its host, as curl and Postman do.
func Absolute(address string) string {
	address = strings.TrimSpace(address)
	if i := strings.IndexAny(address, "/?"); address == "" || i == 0 || i > 0 && strings.HasPrefix(address[i-1:], "://") {
		return address
	}
	return "http://" + address
}

// AddQuery appends encoded parameters to a URL, and drops its fragment, which is never sent.
func AddQuery(address, query string) string {
	address, _, _ = strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		return address + "&" + query
	}
	return address + "?" + query
}

// Unescape decodes a key or a value of a query. Text that is not validly escaped stays as it is.
func Unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}
