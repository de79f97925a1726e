package crawl

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/workload"
)

// client sends single requests to the target's origin, as a run will send them: each with the login's cookies alone.
type client struct {
	generator *loadgen.Generator
	header    workload.Object
	session   measure.Session
}

func newClient(c *campaign.Campaign, timeout time.Duration, maxBody int64) (*client, error) {
	generator, err := loadgen.New(loadgen.Config{
		Target: &url.URL{Scheme: c.Target.Scheme, Host: c.Target.Host}, Timeout: timeout, TLS: c.TLS, Host: c.Host, MaxBody: maxBody,
	})
	return &client{generator: generator, header: c.Header}, err
}

// anonymous returns a client without the login.
func (c *client) anonymous() *client { return &client{generator: c.generator} }

// response is a reply, with what the crawl asks of it.
type response struct {
	loadgen.Reply
	// asksForLogin is set if the app turned the request away, or showed its login page.
	asksForLogin bool
	// cookies are all that the client has after it.
	cookies loadgen.Cookies
}

func (r response) mediaType() string { return http.Header(r.Response.Header).Get("Content-Type") }

func (r response) isOK() bool { return r.Err == nil && r.Status >= 200 && r.Status < 300 }

// get follows no redirect. Its error is the context's.
func (c *client) get(ctx context.Context, u *url.URL) (response, error) {
	return c.send(ctx, u, workload.Definition{Method: http.MethodGet, Header: c.header})
}

// send sends a request to the path and the query of an address on the origin.
func (c *client) send(ctx context.Context, u *url.URL, d workload.Definition) (response, error) {
	d.Path = workload.Text{workload.Const{Value: u.RequestURI()}}
	e, err := workload.Compile(d)
	if err != nil {
		return response{Reply: loadgen.Reply{Err: err}}, context.Cause(ctx)
	}
	visitor := c.generator.Open(ctx, c.session.Cookies)
	defer visitor.Close()
	reply, err := visitor.Send(workload.Workload{e}.Visit(workload.Sequence{{Values: e.Least()}}, c.session.Saved), 0, nil)
	return response{Reply: reply, asksForLogin: measure.IsTurnedAway(e, reply), cookies: visitor.Cookies()}, err
}
