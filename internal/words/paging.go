package words

import (
	"regexp"
	"strings"
)

var (
	cursorName = regexp.MustCompile(`^(next|after|start|page|paging|pagination)?cursor(mark)?$|^(next)?(page|paging|pagination|continuation)token$|` +
		`^(nexttoken|continuation|continue|marker|startingafter|scrollid)$`)
	nextName = regexp.MustCompile(`^(next|after|end)(page)?(cursor(mark)?|token|marker)$|^(next|after|continue|continuation(token)?|cursor|scrollid|marker)$|` +
		`^(page|pagination)token$`)
	positionName = regexp.MustCompile(`^(page(number|no|after|offset)?|offset|skip|skiptoken|start|startat|startindex|after|afterid|sinceid|maxid)$`)
	nextLinkName = regexp.MustCompile(`^(odata)?next(page)?(url|uri|link|href|path)?$`)
)

// squeezed spells pageToken, page_token and X-Page-Token the same.
func squeezed(name string) string {
	parts := Split(name)
	if len(parts) > 1 && parts[0] == "x" {
		parts = parts[1:]
	}
	return strings.Join(parts, "")
}

// IsCursor reports whether a request's parameter of that name takes a place in a list, which only the app can make.
func IsCursor(name string) bool { return cursorName.MatchString(squeezed(name)) }

// IsPosition reports whether a key of that name, in the address of a next page, says where that page starts.
func IsPosition(name string) bool { return positionName.MatchString(squeezed(name)) }

// IsNextCursor reports whether a response's field or header of that name may hold the cursor of the next page.
func IsNextCursor(name string) bool { return nextName.MatchString(squeezed(name)) }

// IsNextLink reports whether a response's field of that name may hold the address of the next page.
func IsNextLink(name string) bool { return nextLinkName.MatchString(squeezed(name)) }
