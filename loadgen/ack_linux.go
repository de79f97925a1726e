package loadgen

import (
	"net"
	"syscall"
)

// promptAcks has a connection acknowledge at once what it receives. A server without TCP_NODELAY that writes its
// head and its body apart, as the JDK's does, would otherwise wait 40 ms for that in every small response.
func promptAcks(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return promptConn{conn, raw}
		}
	}
	return conn
}

type promptConn struct {
	net.Conn
	raw syscall.RawConn
}

// Read sends the acknowledgement that is due. The option does not last, so it is set each time.
func (c promptConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		_ = c.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	}
	return n, err
}
