package workload

import (
	"net/http"
	"strings"
)

// ParseSetCookie reads a Set-Cookie header as a browser does (RFC 6265, section 5.2), and returns nil if it names no
// cookie. net/http refuses names and values that real apps use, such as user[id] or a piece of JSON. The value keeps
// any quotes around it, since it has to go back byte for byte.
func ParseSetCookie(line string) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasValue := strings.Cut(pair, "=")
	name, value = strings.Trim(name, " \t"), strings.Trim(value, " \t")
	cookie, err := http.ParseSetCookie("name=value;" + attributes)
	if err != nil || !hasValue || name == "" {
		return nil
	}
	cookie.Name, cookie.Value, cookie.Raw = name, value, line
	return cookie
}

// cookieValue returns the value that a response last gave to a cookie, without quotes around it.
func cookieValue(header http.Header, name string) (value string, found bool) {
	for _, line := range header["Set-Cookie"] {
		if cookie := ParseSetCookie(line); cookie != nil && cookie.Name == name {
			value, found = cookie.Value, true
		}
	}
	if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
		value = value[1 : len(value)-1]
	}
	return value, found
}
