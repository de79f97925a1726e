package loadgen

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

// hop is one request of a step: the first, or one that follows a redirect.
type hop struct {
	method  string
	address *url.URL
	// header has neither the jar's cookies nor what is implied, since both depend on the address.
	header http.Header
	body   []byte
}

// destination returns where a response redirects to, or nil.
func (h hop) destination(status int, header http.Header) *url.URL {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		return nil
	}
	location := header.Get("Location")
	to, err := h.address.Parse(location)
	if location == "" || err != nil {
		return nil
	}
	if host := h.header.Get("Host"); host != "" && strings.EqualFold(to.Host, host) {
		to.Scheme, to.Host = h.address.Scheme, h.address.Host // the app's own name for the target
	}
	to.User = nil
	return to
}

// redirected returns the request that follows a redirect (RFC 9110, section 15.4), and false if it is not safe to send.
func (h hop) redirected(e *workload.Endpoint, to *url.URL, status int) (hop, bool) {
	next := hop{h.method, to, h.header.Clone(), h.body}
	if workload.Origin(to) != workload.Origin(h.address) {
		next.header = http.Header{}
	}
	isAmbiguous := status == http.StatusMovedPermanently || status == http.StatusFound
	switch {
	case h.method == http.MethodHead:
	case status == http.StatusSeeOther, isAmbiguous && h.method == http.MethodPost:
		next.method, next.body = http.MethodGet, nil
		next.header.Del("Content-Type")
	case isAmbiguous && h.method != http.MethodGet && h.method != http.MethodOptions:
		return next, h.hasMoved(e, to, status)
	}
	return next, true
}

// hasMoved tells a write that has to go elsewhere from one that is done. Many apps respond to a finished DELETE or PATCH
// with a 302 to the page to show next, such as the list or the parent record, and the write must not be repeated there.
func (h hop) hasMoved(e *workload.Endpoint, to *url.URL, status int) bool {
	before, after := strings.TrimSuffix(h.address.Path, "/"), strings.TrimSuffix(to.Path, "/")
	isParent := strings.HasPrefix(before, after+"/")
	switch {
	case isParent, h.address.Path == to.Path, h.address.RawQuery != to.RawQuery:
		return false
	case path.Base(before) == path.Base(after):
		return true
	}
	// Under another name it may be another record.
	hasSlot := slices.ContainsFunc(e.Path, func(part workload.Value) bool {
		_, isConst := part.(workload.Const)
		return !isConst
	})
	namesRecord := hasSlot || strings.ContainsAny(path.Base(before)+path.Base(after), "0123456789")
	return !namesRecord && (h.method != http.MethodDelete || status == http.StatusMovedPermanently)
}
