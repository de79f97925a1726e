package loadgen

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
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
	Message workload.Message
	Answer  workload.Answer
	// Redirect is where the last redirect pointed, followed or not. It is nil if there was none.
	Redirect *url.URL
	// Err says why no whole answer arrived.
	Err error
}

// Visitor sends one request at a time, with its own cookies. It is not safe for concurrent use.
type Visitor struct {
	// Exempt frees the visitor from Config.Forbid, as a login may need. It stays on the target's origin.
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
	v := &Visitor{generator: g, jar: newJar(cookies), targets: make(chan vegeta.Target), exchange: g.newExchange(ctx)}
	client := &http.Client{
		Transport: v.exchange, Jar: v.jar,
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
func (v *Visitor) Cookies() Cookies { return v.jar.received }

// Close ends the visitor's goroutines.
func (v *Visitor) Close() {
	close(v.targets)
	for range v.results { //nolint:revive // draining waits for the attack to end
	}
	v.exchange.release()
}

// Send sends step i of a visit, and gives the visit the answer. The outcome is
// Skipped if the step cannot or must not be sent. The error is the gate's or the context's.
func (v *Visitor) Send(visit *workload.Visit, i int, gate Gate) (Reply, error) {
	message, ok := visit.Message(i)
	reply := Reply{Message: message}
	full := v.generator.base + message.URL
	address, err := url.Parse(full)
	if !ok || err != nil || !v.permits(message.Method, address) {
		return reply, nil //nolint:nilerr // what cannot be written as a URL is skipped
	}
	target := vegeta.Target{Method: message.Method, URL: full, Header: maps.Clone(message.Header), Body: message.Body}
	if host := v.generator.config.Host; host != "" && target.Header.Get("Host") == "" {
		target.Header.Set("Host", host)
	}
	cookies := []string(nil)
	for hop := 0; ; hop++ {
		if err := v.hit(target, gate, &reply); err != nil {
			return Reply{Message: message}, err
		}
		cookies = append(cookies, reply.Answer.Header["Set-Cookie"]...)
		to := v.destination(target, reply.Answer)
		if to == nil {
			break
		}
		reply.Redirect, target = to, redirected(target, to, reply.Status)
		if !visit.Endpoint(i).Follow || hop == maxRedirects || !v.permits(target.Method, to) {
			break
		}
	}
	var timeout net.Error
	switch {
	case errors.As(reply.Err, &timeout) && timeout.Timeout() && v.exchange.connected.Load():
		reply.Outcome = traces.TimedOut
	case reply.Err != nil:
		reply.Outcome = traces.Failed
	default:
		if cookies != nil {
			reply.Answer.Header["Set-Cookie"] = cookies
		}
		reply.Outcome = visit.Answer(i, reply.Answer)
	}
	return reply, nil
}

// hit makes one exchange, and adds it to the reply.
func (v *Visitor) hit(target vegeta.Target, gate Gate, reply *Reply) error {
	x := v.exchange
	var result *vegeta.Result
	for resends := 0; result == nil || (errors.Is(x.err, errDropped) && resends <= maxResends); resends++ {
		if err := v.admit(gate, target.Header); err != nil {
			return err
		}
		x.begin()
		v.targets <- target
		result = <-v.results
	}
	if x.err != nil && x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	if reply.Err = x.err; x.err == nil && result.Code == 0 {
		reply.Err = errors.New("the request or its answer is not valid HTTP")
	}
	reply.Status, reply.Time, reply.Bytes = x.status, reply.Time+result.End().Sub(v.started), reply.Bytes+x.bytes
	reply.Answer = workload.Answer{Status: x.status, Header: x.header, Body: result.Body, Cut: x.cut || x.bytes > int64(len(result.Body))}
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

// destination returns where an answer redirects to, or nil.
func (v *Visitor) destination(target vegeta.Target, answer workload.Answer) *url.URL {
	switch answer.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		return nil
	}
	location := http.Header(answer.Header).Get("Location")
	from, _ := url.Parse(target.URL) // it was written from a URL
	to, err := from.Parse(location)
	if location == "" || err != nil {
		return nil
	}
	if host := target.Header.Get("Host"); host != "" && strings.EqualFold(to.Host, host) {
		to.Scheme, to.Host = from.Scheme, from.Host // the app's own name for the target
	}
	to.User = nil
	return to
}

// redirected returns the request that follows a redirect.
func redirected(target vegeta.Target, to *url.URL, status int) vegeta.Target {
	keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if target.URL = to.String(); !keepsMethod && target.Method != http.MethodHead {
		target.Method, target.Body = http.MethodGet, nil
		target.Header.Del("Content-Type")
	}
	return target
}

func (v *Visitor) permits(method string, address *url.URL) bool {
	config := &v.generator.config
	return config.isTarget(address) && (v.Exempt || !config.forbids(method, address))
}
