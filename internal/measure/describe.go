package measure

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Describe says in a few words how a request ended.
func Describe(reply loadgen.Reply) string {
	switch {
	case reply.Outcome == traces.Skipped:
		return "not sent"
	case reply.Outcome == traces.TimedOut:
		return fmt.Sprintf("no response within %v", reply.Time.Round(10*time.Millisecond))
	case reply.Err != nil:
		return reply.Err.Error()
	}
	return strings.TrimSpace(fmt.Sprint(reply.Status, " ", http.StatusText(reply.Status)))
}

// Hint says what to try about an error of the connection, starting with a semicolon, or nothing.
func Hint(err error) string {
	switch {
	case err == nil:
	case errors.As(err, &x509.UnknownAuthorityError{}):
		return "; name the certificate's authority with `tls: {ca: FILE}`"
	case errors.As(err, &x509.HostnameError{}):
		return "; use a name of the certificate in `target`, or in a Host header"
	case errors.As(err, &x509.CertificateInvalidError{}):
		return "; renew the target's certificate, or accept it with `tls: {insecure: true}`"
	case errors.As(err, &tls.RecordHeaderError{}):
		return "; the target does not speak TLS, so start it with http://"
	case isAlert(err, "certificate required", "bad certificate", "unknown certificate", "expired certificate", "handshake failure"):
		return "; give a client certificate that the target accepts, with `tls: {cert: FILE, key: FILE}`"
	}
	return ""
}

// isAlert reads the text, since crypto/tls does not export the type of the alerts that it receives.
func isAlert(err error, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(err.Error(), "remote error: tls: "+name) })
}

// outline names a request by its endpoint and its numbers. Other values may be secret.
func outline(e *workload.Endpoint, values []int64) string {
	const most = 6
	words := []string{e.Name}
	for i, p := range e.Parameters {
		if p.Ordered() && e.Active(values, i) && len(words) <= most {
			words = append(words, p.Name+"="+p.Format(values[i]))
		}
	}
	return strings.Join(words, " ")
}

// Redact takes the secrets out of a text from the app: the campaign's, the login's, those that an inspected visit
// sent or was given, and those that their name or look gives away. What shown, the text beside it, has anyway is kept.
func (l *Lab) Redact(text, shown string, visit *workload.Visit, replies []loadgen.Reply) string {
	var known secret.Known
	u := l.users[0]
	for _, value := range u.saved {
		known.Add("", fmt.Sprint(value))
	}
	for i := range replies {
		for _, save := range visit.Endpoint(i).Save {
			if save.Secret {
				for _, value := range visit.Saved(save.Name) {
					known.Add("", fmt.Sprint(value))
				}
			}
		}
	}
	for _, reply := range slices.Concat(replies, u.replies) {
		for _, value := range credentialsIn(reply) {
			known.Add("", value)
		}
	}
	return l.campaign.RedactOutput(known.Replace(l.campaign.Redact(text)), shown)
}

func credentialsIn(reply loadgen.Reply) (values []string) {
	for _, line := range reply.Response.Header["Set-Cookie"] {
		if cookie := workload.ParseSetCookie(line); cookie != nil {
			values = append(values, strings.Trim(cookie.Value, `"`))
		}
	}
	for _, value := range reply.Message.Header["Authorization"] {
		values = append(values, value[strings.LastIndex(value, " ")+1:])
	}
	return values
}
