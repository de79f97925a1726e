package jvm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/gaprof/gaprof/internal/fault"
)

// protocol changes whenever the commands or events do. SidePort.java has the same.
const protocol = "gaprof-jvm/1"

// connect opens a session on the side port of a JVM that was started with -javaagent.
func connect(ctx context.Context, address, token string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fault.Input("traces.jvm must be a process id, or a URL such as http://127.0.0.1:7171")
	}
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// No proxy, and no redirect: the token goes only where the campaign says.
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("traces.jvm: cannot reach the sampler at %s: %w; %s", req.URL.Host, err, enable)
	}
	spoken := resp.Header.Get("Upgrade")
	if conn, ok := resp.Body.(io.ReadWriteCloser); ok && spoken == protocol {
		return conn, nil
	}
	_ = resp.Body.Close()
	switch {
	case !strings.HasPrefix(spoken, "gaprof-jvm/"):
		return nil, fault.Input("traces.jvm: %s is not gaprof's sampler (status %d); %s", req.URL.Host, resp.StatusCode, enable)
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("traces.jvm: wrong or missing token; set `traces.token` to the app's GAPROF_AGENT_TOKEN")
	}
	return nil, fmt.Errorf("traces.jvm: the sampler speaks %q, and this gaprof %q; restart the app with the jar that `gaprof jar` writes", spoken, protocol)
}
