package loadgen

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	maxRedirects = 10
	// maxResends is how often a read is sent again because its idle connection was closed.
	maxResends = 2
)

// Gate is asked before each request goes out, redirects included. It may wait,
// and may add to the request's header. An error keeps the request from being sent.
type Gate func(header http.Header) error

// Reply is what came of one step of a visit.
type Reply struct {
	// Measurement has no Trace. With redirects followed, it sums them up.
	traces.Measurement
	// Message is what was sent.
	Message  workload.Message
	Response workload.Response
	// Redirect is where the last redirect pointed, followed or not. It is nil if there was none.
	Redirect *url.URL
	// Err says why no whole response arrived.
	Err error
}

// Visitor sends one request at a time, with its own cookies. It is not safe for concurrent use.
type Visitor struct {
	// Exempt frees the visitor from Config.Forbid, and lets it send an endpoint that has an Origin, as a login may need.
	Exempt bool

	generator *Generator
	jar       *jar
	exchange  *exchange
	targets   chan vegeta.Target
	// started is when vegeta's worker took the latest target.
	started time.Time
	results <-chan *vegeta.Result
}

// Open returns a Visitor that starts with the given cookies. Cancelling ctx ends its request in flight.
func (g *Generator) Open(ctx context.Context, cookies Cookies) *Visitor {
	v := &Visitor{generator: g, jar: newJar(&g.config, cookies), targets: make(chan vegeta.Target), exchange: g.newExchange(ctx)}
	client := &http.Client{
		Transport:     v.exchange,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// An Attacker works once, so each visitor has its own. Client must come first: it undoes earlier options.
	attacker := vegeta.NewAttacker(vegeta.Client(client), vegeta.Workers(1), vegeta.MaxWorkers(1), vegeta.MaxBody(g.config.MaxBody))
	v.results = attacker.Attack(v.next, vegeta.Rate{}, 0, "")
	return v
}

// next is the Targeter. It closes vegeta's open loop by waiting for each request.
// vegeta counts that wait as latency, so a request's time is taken from started.
// Waiting in the Pacer would avoid that, at the price of one more goroutine to wake.
func (v *Visitor) next(t *vegeta.Target) error {
	target, open := <-v.targets
	if !open {
		return vegeta.ErrNoTargets
	}
	*t, v.started = target, time.Now()
	return nil
}

// Cookies returns what the visitor has been given, for other visitors to start with.
func (v *Visitor) Cookies() Cookies { return v.jar.all }

// Close ends the visitor's goroutines.
func (v *Visitor) Close() {
	close(v.targets)
	for range v.results { //nolint:revive // draining waits for the attack to end
	}
	v.exchange.release()
}

// Send sends step i of a visit, and gives the visit the response. The outcome is
// Skipped if the step cannot or must not be sent. The error is the gate's or the context's.
func (v *Visitor) Send(visit *workload.Visit, i int, gate Gate) (Reply, error) {
	message, ok := visit.Message(i)
	reply := Reply{Message: message}
	e := visit.Endpoint(i)
	first, valid := v.firstHop(e, message)
	if !ok || !valid || !v.permits(e, first) {
		return reply, nil
	}
	cookies, err := v.follow(e, first, gate, &reply)
	if err != nil {
		return Reply{Message: message}, err
	}
	var timeout net.Error
	switch {
	case errors.As(reply.Err, &timeout) && timeout.Timeout() && v.exchange.connected.Load():
		reply.Outcome = traces.TimedOut
	case reply.Err != nil:
		reply.Outcome = traces.Failed
	default:
		if cookies != nil {
			reply.Response.Header["Set-Cookie"] = cookies
		}
		reply.Outcome, reply.Content = visit.Response(i, reply.Response), traces.ContentOf(reply.Response.Body)
	}
	return reply, nil
}

// firstHop returns the request for a message, and false if its address is no URL.
func (v *Visitor) firstHop(e *workload.Endpoint, message workload.Message) (hop, bool) {
	full := message.URL
	if e.Origin == "" {
		full = v.generator.base + full
	}
	address, err := url.Parse(full)
	return hop{message.Method, address, maps.Clone(message.Header), message.Body}, err == nil
}

// follow sends a request and the redirects that its endpoint follows, and returns all their Set-Cookie headers.
func (v *Visitor) follow(e *workload.Endpoint, h hop, gate Gate, reply *Reply) (cookies []string, err error) {
	config := &v.generator.config
	for redirects := 0; ; redirects++ {
		if config.Host != "" && h.header.Get("Host") == "" && config.isTarget(h.address) {
			h.header.Set("Host", config.Host)
		}
		if err := v.hit(h, gate, reply); err != nil {
			return nil, err
		}
		header := http.Header(reply.Response.Header)
		v.jar.receive(h.address, h.header.Get("Host"), header)
		cookies = append(cookies, header["Set-Cookie"]...)
		to := h.destination(reply.Status, header)
		if to == nil {
			return cookies, nil
		}
		reply.Redirect = to
		next, isSafe := h.redirected(e, to, reply.Status)
		if !e.Follow || !isSafe || redirects == maxRedirects || !v.permits(e, next) {
			return cookies, nil
		}
		h = next
	}
}

// target returns a request as it goes on the wire, with the visitor's cookies and the implied headers.
func (v *Visitor) target(h hop) vegeta.Target {
	header := maps.Clone(h.header)
	if pairs := v.jar.pairs(h.address); pairs != nil {
		header.Set("Cookie", strings.Join(slices.Concat(header["Cookie"], pairs), "; "))
	}
	maps.Copy(header, ImpliedHeader(h.method, h.address, header, header["Cookie"] != nil))
	maps.DeleteFunc(header, func(name string, _ []string) bool { return IsSuppressed(name, header) })
	return vegeta.Target{Method: h.method, URL: h.address.String(), Header: header, Body: h.body}
}

// hit makes one exchange, and adds it to the reply.
func (v *Visitor) hit(h hop, gate Gate, reply *Reply) error {
	target := v.target(h)
	x := v.exchange
	var result *vegeta.Result
	for resends := 0; result == nil || (errors.Is(x.err, errDropped) && resends <= maxResends); resends++ {
		if err := v.admit(gate, target.Header); err != nil {
			return err
		}
		x.begin(v.generator.transportTo(h.address))
		v.targets <- target
		result = <-v.results
	}
	if x.err != nil && x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	reply.Err = x.err
	if x.err == nil && result.Code == 0 {
		reply.Err = errors.New("the request or its response is not valid HTTP")
	}
	reply.Status, reply.Time, reply.Bytes = x.status, reply.Time+result.End().Sub(v.started), reply.Bytes+x.bytes
	reply.Response = workload.Response{Status: x.status, Header: x.header, Body: result.Body, Cut: x.cut || x.bytes > int64(len(result.Body))}
	return nil
}

// admit waits for the rate and the gate.
func (v *Visitor) admit(gate Gate, header http.Header) error {
	if err := v.awaitRate(); err != nil || gate == nil {
		return err
	}
	asked := time.Now()
	if err := gate(header); err != nil {
		return err
	}
	// Visitors that the gate held back together would otherwise leave together.
	if time.Since(asked).Seconds()*v.generator.config.Rate > 1 {
		return v.awaitRate()
	}
	return nil
}

func (v *Visitor) awaitRate() error {
	ctx := v.exchange.ctx
	if v.generator.config.Rate > 0 && v.generator.limiter.Wait(ctx) != nil {
		<-ctx.Done() // the limiter gives up early on a turn that lies past the deadline
	}
	return context.Cause(ctx)
}

func (v *Visitor) permits(e *workload.Endpoint, h hop) bool {
	config := &v.generator.config
	if !config.isTarget(h.address) {
		return v.Exempt && workload.Origin(h.address) == e.Origin
	}
	return v.Exempt || !config.forbids(h.method, h.address)
}
