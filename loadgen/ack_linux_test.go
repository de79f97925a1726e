package loadgen

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"syscall"
	"testing"
)

func TestResponsesAreAcknowledgedAtOnce(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	target, _ := url.Parse(server.URL)
	g, err := New(Config{Target: target})
	if err != nil {
		t.Fatal(err)
	}
	var conn net.Conn
	if conn, err = g.transport.DialContext(t.Context(), "tcp", target.Host); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for range 5 { // Linux starts to delay once a connection has gone back and forth.
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		if _, err := conn.Read(make([]byte, 4096)); err != nil {
			t.Fatal(err)
		}
	}
	quick := 0
	_ = conn.(promptConn).raw.Control(func(fd uintptr) {
		quick, err = syscall.GetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK)
	})
	if quick != 1 {
		t.Errorf("the connection delays its acknowledgements: %v", err)
	}
}
