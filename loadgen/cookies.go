package loadgen

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
)

// Cookies are those that a visitor received, such as a login's. The zero value is none.
type Cookies struct {
	answers []setCookies
}

// Empty reports whether no answer has set a cookie.
func (c Cookies) Empty() bool { return len(c.answers) == 0 }

type setCookies struct {
	from    *url.URL
	cookies []*http.Cookie
}

// jar is a cookie jar that can be copied, which the standard one cannot: it remembers what it was given.
type jar struct {
	*cookiejar.Jar
	received Cookies
}

func newJar(start Cookies) *jar {
	standard, _ := cookiejar.New(nil) // fails on no input
	for _, answer := range start.answers {
		standard.SetCookies(answer.from, answer.cookies)
	}
	return &jar{standard, Cookies{slices.Clip(start.answers)}}
}

func (j *jar) SetCookies(from *url.URL, cookies []*http.Cookie) {
	j.Jar.SetCookies(from, cookies)
	j.received.answers = append(j.received.answers, setCookies{from, cookies})
}
