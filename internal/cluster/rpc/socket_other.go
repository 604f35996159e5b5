//go:build !linux

package rpc

import (
	"io"
	"net"
)

func quiet(socket net.Conn) io.ReadWriter { return socket }
