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

	"github.com/gaprof/gaprof/internal/agent/wire"
)

const maxCallBytes = 1 << 20

// SidePort is the HTTP side of an agent. It refuses all callers but gaprof, and passes gaprof's calls on.
type SidePort struct {
	// Token is GAPROF_AGENT_TOKEN, and may be empty.
	Token string
	// Dispatch returns the reply to a call. The caller is shown its errors.
	Dispatch func(call string, form url.Values) ([]byte, error)
}

// Open listens on GAPROF_AGENT's address, unless that would expose a port that has no token.
func (p SidePort) Open(addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; give a host and a port, such as 127.0.0.1:7171", err)
	}
	if p.Token == "" && !resolved.IP.IsLoopback() {
		return nil, errors.New("any address but loopback needs GAPROF_AGENT_TOKEN; set it, or use 127.0.0.1")
	}
	return net.Listen("tcp", resolved.String())
}

// Serve serves calls until the listener is closed.
func (p SidePort) Serve(listener net.Listener) error {
	server := &http.Server{Handler: p, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: keepFor}
	return server.Serve(listener)
}

// ServeHTTP serves one call.
func (p SidePort) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set(wire.VersionHeader, wire.Version)
	if status, reason := p.refusal(req); status != 0 {
		http.Error(w, reason, status)
		return
	}
	req.Body = http.MaxBytesReader(w, req.Body, maxCallBytes)
	var reply []byte
	err := req.ParseForm()
	if err == nil {
		reply, err = p.Dispatch(req.URL.Path, req.PostForm)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = w.Write(reply) // A caller that has gone away needs no reply.
}

// refusal returns the status and reason with which to turn req away, or 0.
func (p SidePort) refusal(req *http.Request) (status int, reason string) {
	switch {
	case req.Header.Get("Origin") != "":
		return http.StatusForbidden, "web pages may not call the gaprof agent"
	case req.Method != http.MethodPost || req.Header.Get(wire.VersionHeader) != wire.Version:
		return http.StatusBadRequest, "this is the side port of a gaprof agent, protocol " + wire.Version + "; name it in the campaign under traces.agent"
	case p.Token == "" && !namesLoopback(req.Host):
		// A page whose DNS name has been pointed at loopback still sends that name.
		return http.StatusForbidden, "without GAPROF_AGENT_TOKEN the agent answers only to localhost or a loopback address"
	case p.Token != "" && !sameSecret(req.Header.Get("Authorization"), "Bearer "+p.Token):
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
