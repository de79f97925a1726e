package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// maxReplyBytes is twice what an agent keeps in memory, which it encodes to a fraction.
const maxReplyBytes = 128 << 20

// replica is the side port of one process of the app.
type replica struct {
	base, token string
	http        *http.Client
	// app and foundIn are what the agent said, and the mode that it had, when it was dialled.
	app     App
	foundIn Mode

	mu    sync.Mutex
	table methodTable
}

func newReplica(address, token string, client *http.Client) (*replica, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		// The address is not shown, because it may hold a password.
		return nil, errors.New("the agent's address must be a URL like http://127.0.0.1:7171, with no password or query")
	}
	return &replica{base: strings.TrimRight(u.String(), "/"), token: token, http: client}, nil
}

func (r *replica) greet(ctx context.Context) (err error) {
	r.app, r.foundIn, err = r.status(ctx)
	return err
}

func (r *replica) setMode(ctx context.Context, mode Mode) error {
	return r.tell(ctx, wire.PathMode, url.Values{"mode": {string(mode)}})
}

func (r *replica) collect(ctx context.Context, ids []uint64, methods *methodSet) ([]record, error) {
	r.mu.Lock()
	table := r.table
	r.mu.Unlock()
	hex := make([]string, len(ids))
	for i, id := range ids {
		hex[i] = strconv.FormatUint(id, 16)
	}
	reply, err := r.call(ctx, wire.PathCollect, url.Values{
		"ids":      {strings.Join(hex, ".")},
		"instance": {table.instance},
		"known":    {strconv.Itoa(len(table.methods))},
	})
	if err != nil {
		return nil, err
	}
	found, table, err := decode(reply, len(ids), table, methods)
	if err != nil {
		return nil, fmt.Errorf("the agent at %s: %w", r.base, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if table.instance != r.table.instance || len(table.methods) > len(r.table.methods) {
		r.table = table
	}
	return found, nil
}

func (r *replica) tell(ctx context.Context, path string, form url.Values) error {
	_, err := r.call(ctx, path, form)
	return err
}

func (r *replica) call(ctx context.Context, path string, form url.Values) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base+path, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set(wire.VersionHeader, wire.Version)
	// This entry is not sent. It lets net/http try again on a connection that a restart of the app has closed.
	req.Header["Idempotency-Key"] = nil
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := r.http.Do(req)
	if err != nil {
		return nil, r.unreachable(ctx, err)
	}
	defer resp.Body.Close()
	if err := r.check(resp); err != nil {
		return nil, err
	}
	reply := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), 1<<20)+bytes.MinRead))
	if _, err := reply.ReadFrom(io.LimitReader(resp.Body, maxReplyBytes+1)); err != nil {
		return nil, fmt.Errorf("the reply of the agent at %s was cut off: %w", r.base, err)
	}
	if reply.Len() > maxReplyBytes {
		return nil, fmt.Errorf("the reply of the agent at %s is larger than %d MB", r.base, maxReplyBytes>>20)
	}
	return reply.Bytes(), nil
}

func (r *replica) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("calling the agent at %s: %w", r.base, ctx.Err())
	}
	if wrapper := new(url.Error); errors.As(err, &wrapper) {
		err = wrapper.Err
	}
	return fmt.Errorf("cannot reach the agent at %s: %w; start the app with GAPROF_AGENT set to that host and port, "+
		"under gaprof exec or, if it is in Go, after gaprof build", r.base, err)
}

// check returns an error unless resp is an agent's consent.
func (r *replica) check(resp *http.Response) error {
	switch version := resp.Header.Get(wire.VersionHeader); {
	case version == "":
		return fmt.Errorf("%s is not a gaprof agent (it answered with status %d); give the address that the app has in GAPROF_AGENT, not the app's own", r.base, resp.StatusCode)
	case version != wire.Version:
		return fmt.Errorf("the agent at %s comes from another release of gaprof (it speaks protocol %.16q, and this one %q); "+
			"build the app again with this release's gaprof build, or start it again with its gaprof exec", r.base, version, wire.Version)
	case resp.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("the agent at %s needs the right token; set traces.token to the app's GAPROF_AGENT_TOKEN", r.base)
	case resp.StatusCode != http.StatusOK:
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 256)) // The status is enough if the reason is cut off.
		return fmt.Errorf("the agent at %s refused with status %d: %q", r.base, resp.StatusCode, bytes.TrimSpace(reason))
	}
	return nil
}
