package node

import (
	"bufio"
	"context"
	"net"

	"github.com/coder/websocket"
)

// transport carries the messages of one inspector's session.
type transport interface {
	send(ctx context.Context, message []byte) error
	receive() ([]byte, error)
	close()
}

// webSocket is the transport of an app that was started with --inspect.
type webSocket struct{ conn *websocket.Conn }

func (w webSocket) send(ctx context.Context, message []byte) error {
	return w.conn.Write(ctx, websocket.MessageText, message)
}

func (w webSocket) receive() ([]byte, error) {
	_, message, err := w.conn.Read(context.Background())
	return message, err
}

func (w webSocket) close() { _ = w.conn.CloseNow() }

// lineStream is the transport of the hook of `gaprof exec`. It has one message to a line.
type lineStream struct {
	conn  net.Conn
	lines *bufio.Scanner
}

func newLineStream(conn net.Conn) lineStream {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessage)
	return lineStream{conn, lines}
}

func (l lineStream) send(ctx context.Context, message []byte) error {
	defer context.AfterFunc(ctx, l.close)()
	_, err := l.conn.Write(append(message, '\n'))
	return err
}

func (l lineStream) receive() ([]byte, error) {
	if !l.lines.Scan() {
		return nil, errGone
	}
	return l.lines.Bytes(), nil
}

func (l lineStream) close() { _ = l.conn.Close() }
