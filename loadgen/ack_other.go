//go:build !linux

package loadgen

import "net"

// promptAcks needs Linux's TCP_QUICKACK.
func promptAcks(conn net.Conn) net.Conn { return conn }
