package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

type diagnosis struct {
	verdict, problem, fix string
	// quote says that the request and the response's text would help.
	quote bool
}

// judge says how an endpoint's best attempt went.
func (c *Check) judge(i int) result.Checked {
	e, a := c.Campaign.Workload[i], c.latest[i]
	line := result.Checked{Endpoint: e.Name}
	if a.seq == nil || a.reply().Outcome == traces.Skipped {
		d := unsent(e, a)
		line.Verdict, line.Problem, line.Fix = d.verdict, d.problem, d.fix
		return line
	}
	reply, d := a.reply(), c.diagnose(e, a)
	sent := a.record.Visit.Transcript()
	address := sent[len(sent)-1].Shown.URL
	redact := func(text string) string { return c.lab.Redact(text, address, a.record.Visit, a.replies) }
	line.Status, line.MS, line.TimedOut = reply.Status, result.MS(reply.Time), reply.Outcome == traces.TimedOut
	line.Verdict, line.Problem, line.Fix, line.Trace = d.verdict, phrase.Clip(redact(d.problem), 2*shownRunes), c.Campaign.Redact(d.fix), a.record.Last().IsExact() || a.record.Last().Profile != nil
	if d.quote {
		line.URL, line.Excerpt = shorten(address), excerpt(reply.Response, redact)
	}
	return line
}

func unsent(e *workload.Endpoint, a attempt) diagnosis {
	lacking := slices.DeleteFunc(e.Needs(), func(name string) bool { return a.seq != nil && a.record.Visit.Saved(name) != nil })
	if len(lacking) > 0 {
		return diagnosis{verdict: result.Blocked, problem: "not sent, since no request saved " + slots(lacking), fix: "Fix the request that should save it."}
	}
	return diagnosis{
		verdict: result.Broken, problem: "not sent: its values make a path that is excluded, or has an empty segment",
		fix: "Change the values in its path, or narrow `exclude`.",
	}
}

func slots(names []string) string { return "{" + strings.Join(names, "}, {") + "}" }

func (c *Check) diagnose(e *workload.Endpoint, a attempt) diagnosis {
	reply := a.reply()
	got := measure.Describe(reply)
	unsaved := []string{}
	for _, save := range e.Save {
		if a.record.Visit.Saved(save.Name) == nil {
			unsaved = append(unsaved, save.Name)
		}
	}
	switch {
	case reply.Outcome == traces.TimedOut:
		return diagnosis{result.Broken, got, "Even plain values are too slow, or the response never ends. Raise `timeout`, or list it under `exclude`.", false}
	case reply.Err != nil:
		return diagnosis{result.Broken, got, "See the app's log" + measure.Hint(reply.Err) + ".", false}
	case measure.IsTurnedAway(e, reply):
		if reply.Redirect != nil {
			got = "redirected to the login at " + reply.Redirect.Path
		}
		return diagnosis{result.Broken, got, c.loginFix(), false}
	case reply.Outcome == traces.Failed:
		return c.refused(e, reply)
	case reply.Redirect != nil && reply.Status >= 300 && (reply.Outcome == traces.Empty || (e.Expect == nil && !isDoneWrite(e, reply.Status))):
		return c.redirected(e, reply)
	case reply.Outcome == traces.Empty && e.Expect != nil:
		return diagnosis{result.Broken, got + ", but `expect` is not met", "Compare `expect` with the response, and see that the app has data for these values.", true}
	case len(unsaved) > 0:
		return diagnosis{result.Broken, got + ", but `save` found nothing for " + slots(unsaved), "Compare `save` with the response, and see that the app has data for these values.", true}
	case reply.Outcome == traces.Empty:
		return diagnosis{result.Doubtful, got + ", but empty", "Give the app data, or the request values that match some: empty responses earn nothing in the search.", false}
	}
	return diagnosis{verdict: result.Working}
}

// isDoneWrite reports whether a redirect says that a write was carried out, and not that it has to go elsewhere.
// A 302 does so only after a POST: other methods are meant to be sent again.
func isDoneWrite(e *workload.Endpoint, status int) bool {
	return e.Write && (status == http.StatusSeeOther || status == http.StatusFound && e.Method == http.MethodPost)
}

func (c *Check) hasCredentials() bool {
	return len(c.Campaign.Login) > 0 || slices.ContainsFunc(c.Campaign.Header, func(f workload.Field) bool { return secret.Named(f.Key) })
}

func (c *Check) loginFix() string {
	if c.hasCredentials() {
		return "The app does not take the campaign's credentials here. Check `auth.headers`, and that this user may use the endpoint."
	}
	return "It needs a login. Add `auth:` with `login`, `basic` or `headers`."
}

func (c *Check) refused(e *workload.Endpoint, reply loadgen.Reply) diagnosis {
	d := diagnosis{verdict: result.Broken, problem: measure.Describe(reply), quote: true}
	switch status := reply.Status; {
	case status < 400 && e.GraphQL:
		d.problem, d.fix = d.problem+", but no GraphQL result without errors", "Correct the query or its variables."
	case status < 400:
		d.problem, d.fix = d.problem+", which is not the status under `expect`", "Correct `expect`, or the request."
	case status == http.StatusBadRequest && c.Campaign.Target.Scheme == "http" && strings.Contains(string(reply.Response.Body), "HTTPS"):
		d.fix = "The target speaks TLS. Start `target` with https://."
	case status == http.StatusForbidden && !c.hasCredentials():
		d.fix = c.loginFix()
	case status == http.StatusForbidden:
		d.fix = "Log in as a user who may do this, send the CSRF token if it needs one, or list it under `exclude`."
	case status == http.StatusNotFound:
		d.fix = "Check the path. If it holds an id, take one that exists, with `save` or with `pick` under `values`."
	case status == http.StatusMethodNotAllowed:
		d.fix = "Check the method."
		if allowed := http.Header(reply.Response.Header).Get("Allow"); allowed != "" {
			d.problem += "; the app allows " + shorten(allowed)
		}
	case status == http.StatusUnsupportedMediaType:
		d.fix = "Send the body as the app wants it: `json`, `form`, or with a Content-Type under `headers`."
	case status == http.StatusTooManyRequests:
		d.fix = "Set `rate` below the app's limit, or lift the limit on staging."
	case status >= 500:
		d.fix = "The app fails on plain values. See its log, or list the endpoint under `exclude`."
	default:
		d.fix = "Give it values that the app accepts, and name under `required` the fields that must not be left out. " +
			"A run also tries the values that the app's message names."
	}
	return d
}

func (c *Check) redirected(e *workload.Endpoint, reply loadgen.Reply) diagnosis {
	to, target := reply.Redirect, c.Campaign.Target
	d := diagnosis{verdict: result.Doubtful, problem: fmt.Sprintf("%s, to %s", measure.Describe(reply), to.Path)}
	if reply.Outcome == traces.Empty {
		d.verdict = result.Broken
	}
	switch {
	case to.Scheme != target.Scheme || !strings.EqualFold(to.Host, target.Host):
		d.problem += fmt.Sprintf(" at %s://%s", to.Scheme, shorten(to.Host))
		d.fix = "gaprof never follows a redirect to another origin. If that is the app's address, make it the `target`."
	case e.Write && reply.Status == http.StatusFound:
		d.fix = "If the write belongs at that path, name it. If the app redirects once it is done, say so with `expect: {status: 302}`."
	case e.Follow:
		d.fix = "It was not followed further: the path is excluded, or the redirects go round in a circle."
	default:
		d.fix = "Only the redirect is measured. Name the path that it leads to, or add `follow: true`."
	}
	return d
}

// advise adds what concerns the whole campaign.
func (c *Check) advise(r *result.Check) {
	var answered, untraced, notFound []string
	for _, e := range r.Endpoints {
		if e.Status != 0 {
			answered = append(answered, e.Endpoint)
		}
		if e.Status != 0 && e.Status < 400 && !e.Trace {
			untraced = append(untraced, e.Endpoint)
		}
		if e.Status == http.StatusNotFound {
			notFound = append(notFound, e.Endpoint)
		}
	}
	r.Advice = []string{}
	if 2*len(notFound) > len(answered) {
		r.Advice = append(r.Advice, c.basePathAdvice())
	}
	switch anyTrace := slices.ContainsFunc(r.Endpoints, func(e result.Checked) bool { return e.Trace }); {
	case !r.Traced:
		r.Advice = append(r.Advice, "The campaign has no `traces`, so findings will name no method. Add one line: `traces: {agent: URL}` for a Go app built by `gaprof build` or a Ruby, Python or Node app under `gaprof exec`; or pprof: URL, jvm: PID or otlp: ADDRESS.")
	case untraced != nil && !anyTrace:
		r.OK, r.Advice = false, append(r.Advice, "No trace came: "+c.lab.About().Hint+".")
	case untraced != nil:
		r.Advice = append(r.Advice, fmt.Sprintf("No trace came for %s. See that every replica of the app is traced, and whether a cache or another app answers.",
			shorten(strings.Join(untraced, ", "))))
	}
	if c.Campaign.Canary == nil && c.hasCredentials() {
		r.Advice = append(r.Advice, "The login has no `auth.canary`, so its loss is noticed only by refusals or a login page, and not by empty lists. Add one, such as {get: /me, expect: $.id}.")
	}
}

func (c *Check) basePathAdvice() string {
	_, address, _ := strings.Cut(c.Campaign.Address, "://")
	if _, base, ok := strings.Cut(address, "/"); ok {
		return fmt.Sprintf("Most endpoints answer 404. The base path /%s of `target` goes before every path: see that it is right, and that the paths do not repeat it.", base)
	}
	return "Most endpoints answer 404. If the app lives under a base path, such as /api, add that to `target`."
}
