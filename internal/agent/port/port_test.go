package port

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*http.Request)
		want   int
	}{
		"the client":        {func(*http.Request) {}, http.StatusOK},
		"localhost":         {func(r *http.Request) { r.Host = "localhost:7171" }, http.StatusOK},
		"IPv6 loopback":     {func(r *http.Request) { r.Host = "[::1]:7171" }, http.StatusOK},
		"a form on a page":  {func(r *http.Request) { r.Header.Del(wire.VersionHeader) }, http.StatusBadRequest},
		"a page's script":   {func(r *http.Request) { r.Header.Set("Origin", "http://page.test") }, http.StatusForbidden},
		"a rebound name":    {func(r *http.Request) { r.Host = "page.test:7171" }, http.StatusForbidden},
		"a preflight":       {func(r *http.Request) { r.Method = http.MethodOptions }, http.StatusBadRequest},
		"another protocol":  {func(r *http.Request) { r.Header.Set(wire.VersionHeader, "0") }, http.StatusBadRequest},
		"a call of no name": {func(r *http.Request) { r.URL.Path = "/" }, http.StatusBadRequest},
	} {
		req := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:7171"+wire.PathMode, strings.NewReader("mode=off"))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set(wire.VersionHeader, wire.Version)
		c.change(req)
		a, reply := newAgent(), httptest.NewRecorder()
		SidePort{Dispatch: a.dispatch}.ServeHTTP(reply, req)
		if obeyed := *a.mode.Load() == wire.ModeOff; reply.Code != c.want || obeyed != (c.want == http.StatusOK) {
			t.Errorf("%s got status %d, obeyed %t", name, reply.Code, obeyed)
		}
	}
}

func observe(a *Agent, id uint64) (finish func()) {
	return a.Observe(&http.Request{Header: http.Header{wire.TraceHeader: {strconv.FormatUint(id, 16)}}})
}

func kept(a *Agent, id uint64) bool {
	records, _ := a.traces.Take(id)
	return len(records) > 0
}

func TestTagIsHiddenFromTheApp(t *testing.T) {
	req := &http.Request{Header: http.Header{wire.TraceHeader: {"not a number"}}}
	if finish := newAgent().Observe(req); finish != nil || len(req.Header) != 0 {
		t.Errorf("traced %t, header %v", finish != nil, req.Header)
	}
}

func TestOnlyFinishedTracesExpire(t *testing.T) {
	a := newAgent()
	observe(a, 1)()
	observe(a, 2)()
	defer observe(a, 3)()
	a.traces.Expire(time.Now())
	if !kept(a, 2) {
		t.Error("a fresh trace expired")
	}
	a.traces.Expire(time.Now().Add(2 * keepFor))
	if kept(a, 1) || !kept(a, 3) || a.traces.size != 0 {
		t.Errorf("after expiry the store holds %v in %d bytes", a.traces.byID, a.traces.size)
	}
}

func TestOldestTracesMakeRoom(t *testing.T) {
	a := newAgent()
	const last = keepBytes / recordBytes
	for id := range uint64(last) {
		observe(a, id+1)()
	}
	if a.traces.size > keepBytes || kept(a, 1) || !kept(a, last) {
		t.Errorf("the store holds %d traces in %d bytes", len(a.traces.byID), a.traces.size)
	}
}

func TestRunningTracesAreBounded(t *testing.T) {
	a := newAgent()
	for range maxRunning {
		defer observe(a, 1)()
	}
	if observe(a, 2) != nil {
		t.Error("one request too many was traced")
	}
}
