package port

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

const maxCallBytes = 1 << 20

// ServeHTTP answers a call of the side port.
func (a *Agent) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set(wire.VersionHeader, wire.Version)
	if status, reason := a.refusal(req); status != 0 {
		http.Error(w, reason, status)
		return
	}
	req.Body = http.MaxBytesReader(w, req.Body, maxCallBytes)
	var reply []byte
	err := req.ParseForm()
	if err == nil {
		reply, err = a.dispatch(req.URL.Path, req.PostForm)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = w.Write(reply) // A caller that has gone away needs no answer.
}

// refusal returns the status and reason with which to turn req away, or 0.
func (a *Agent) refusal(req *http.Request) (status int, reason string) {
	switch {
	case req.Header.Get("Origin") != "":
		return http.StatusForbidden, "web pages may not call the gaprof agent"
	case req.Method != http.MethodPost || req.Header.Get(wire.VersionHeader) != wire.Version:
		return http.StatusBadRequest, "this is the side port of a gaprof agent, protocol " + wire.Version + "; name it in the campaign under traces.agent"
	case a.token == "" && !namesLoopback(req.Host):
		// A page whose DNS name has been pointed at loopback still sends that name.
		return http.StatusForbidden, "without GAPROF_AGENT_TOKEN the agent answers only to localhost or a loopback address"
	case a.token != "" && !sameSecret(req.Header.Get("Authorization"), "Bearer "+a.token):
		return http.StatusUnauthorized, "wrong or missing token"
	}
	return 0, ""
}

func namesLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// sameSecret compares in constant time. net/http does not import crypto/subtle.
func sameSecret(given, want string) bool {
	difference := len(given) ^ len(want)
	for i := range len(given) {
		difference |= int(given[i] ^ want[i%len(want)])
	}
	return difference == 0
}

func (a *Agent) dispatch(call string, form url.Values) ([]byte, error) {
	switch call {
	case wire.PathStatus:
		return []byte(*a.mode.Load()), nil
	case wire.PathMode:
		return nil, a.setMode(form.Get("mode"))
	case wire.PathDelay:
		return nil, a.setDelays(form)
	case wire.PathProbes:
		return nil, a.setProbes(form)
	case wire.PathCollect:
		return a.deliver(form)
	}
	switch group, _, _ := strings.Cut(strings.TrimPrefix(call, "/"), "/"); group {
	case "runtime":
		return a.diagnose(call, form)
	case "source":
		return a.source(call, form)
	}
	return nil, fmt.Errorf("no call %q", call)
}

func (a *Agent) setMode(mode string) error {
	if mode != wire.ModeOff && mode != wire.ModeCounts && mode != wire.ModeTimes {
		return fmt.Errorf("no mode %q; use off, counts or times", mode)
	}
	a.mode.Store(&mode)
	return nil
}

func (a *Agent) setDelays(form url.Values) error {
	each, eachErr := time.ParseDuration(form.Get("each"))
	ttl, ttlErr := time.ParseDuration(form.Get("ttl"))
	methods := form["method"]
	switch {
	case len(methods) > wire.MaxDelayed:
		return fmt.Errorf("at most %d methods can be delayed", wire.MaxDelayed)
	case len(methods) > 0 && (eachErr != nil || ttlErr != nil || each <= 0 || ttl <= 0):
		return errors.New("a delay and its time to live must be positive durations")
	}
	a.delays.Store(&delaySet{methods: methods, each: each, until: time.Now().Add(ttl)})
	return nil
}

func (a *Agent) deliver(form url.Values) ([]byte, error) {
	fields := strings.Split(form.Get("ids"), ".")
	if len(fields) > wire.MaxIDs {
		return nil, fmt.Errorf("at most %d traces can be collected at once", wire.MaxIDs)
	}
	ids := make([]uint64, len(fields))
	for i, field := range fields {
		var err error
		if ids[i], err = strconv.ParseUint(field, 16, 64); err != nil {
			return nil, fmt.Errorf("bad id: %w", err)
		}
	}
	known, err := strconv.Atoi(form.Get("known"))
	if err != nil || form.Get("instance") != a.instance {
		known = 0
	}
	return a.traces.collect(tracer.AppendText(nil, a.instance), known, ids), nil
}
