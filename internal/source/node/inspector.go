package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	dialTimeout = 5 * time.Second
	// callTimeout leaves room for a large app to start its profiler. Node answers even from within a loop that does not end.
	callTimeout = 15 * time.Second
	// maxMessage is over an hour of samples.
	maxMessage = 128 << 20
)

// inspector is one session of the Chrome DevTools protocol. Calls take turns.
type inspector struct {
	socket  transport
	answers chan message
	// gone is closed when the session has ended.
	gone chan struct{}

	mu     sync.Mutex
	lastID int
}

// message is a response or, with a Method, an event.
type message struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  *struct{ Message string }
}

type params map[string]any

// client goes nowhere but to the address that it is given.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// host is what Node wants in the Host header. It refuses names, such as that of a container.
const host = "localhost"

func dialInspector(ctx context.Context, address *url.URL) (*inspector, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	path, err := socketPath(ctx, address)
	if err != nil {
		return nil, err
	}
	socket, _, err := websocket.Dial(ctx, address.JoinPath(path).String(), &websocket.DialOptions{HTTPClient: client, Host: host}) //nolint:bodyclose // Dial does
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessage)
	return newInspector(webSocket{socket}), nil
}

func newInspector(socket transport) *inspector {
	i := &inspector{socket: socket, answers: make(chan message, 1), gone: make(chan struct{})}
	go i.read()
	return i
}

// socketPath asks for the path of the session's socket, which is new each time the app starts.
func socketPath(ctx context.Context, address *url.URL) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.JoinPath("json/list").String(), nil)
	if err != nil {
		return "", err
	}
	request.Host = host
	response, err := client.Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // without the URL, which the caller names
	}
	defer response.Body.Close()
	var targets []struct{ ID, Type string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&targets) != nil || len(targets) == 0 || targets[0].Type != "node" {
		return "", errors.New("what answers there is no Node inspector, which has a port of its own")
	}
	return url.PathEscape(targets[0].ID), nil
}

func (i *inspector) read() {
	defer close(i.gone)
	defer i.socket.close()
	for {
		var m message
		data, err := i.socket.receive()
		// An app that exits waits for its inspector's sessions to end.
		if err != nil || json.Unmarshal(data, &m) != nil || m.Method == "NodeRuntime.waitingForDisconnect" {
			return
		}
		if m.Method == "" {
			select {
			case <-i.answers: // its caller has given up
			default:
			}
			i.answers <- m
		}
	}
}

// call runs a method of the protocol, and decodes its response into result unless that is nil.
func (i *inspector) call(ctx context.Context, method string, p params, result any) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("the Node inspector did not answer %s in %s", method, callTimeout))
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx) // a write would close the socket, which Close still needs
	}
	i.lastID++
	request, err := json.Marshal(struct {
		ID     int    `json:"id"`
		Method string `json:"method"`
		Params params `json:"params,omitempty"`
	}{i.lastID, method, p})
	if err != nil {
		return err
	}
	if err := i.socket.send(ctx, request); err != nil {
		return errGone
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-i.gone:
			return errGone
		case m := <-i.answers:
			switch {
			case m.ID != i.lastID:
			case m.Error != nil:
				return fmt.Errorf("the Node inspector refused %s: %s", method, m.Error.Message)
			case result == nil:
				return nil
			default:
				return json.Unmarshal(m.Result, result)
			}
		}
	}
}

var errGone = errors.New("the Node inspector hung up")

// remote is a value in the app.
type remote struct {
	ObjectID    string
	Value       json.RawMessage
	Description string
}

// run is call for the methods that run JavaScript.
func (i *inspector) run(ctx context.Context, method string, p params) (remote, error) {
	var answer struct {
		Result           remote
		ExceptionDetails *struct{}
	}
	err := i.call(ctx, method, p, &answer)
	if err == nil && answer.ExceptionDetails != nil {
		err = fmt.Errorf("gaprof's script failed in the app, which needs Node 18 or later: %.200s", answer.Result.Description)
	}
	return answer.Result, err
}

func (i *inspector) isGone() bool {
	select {
	case <-i.gone:
		return true
	default:
		return false
	}
}

// close ends the session, and with it the profiler.
func (i *inspector) close() {
	i.socket.close()
	<-i.gone
}
