package rpc

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// quietSocket makes its system calls, which never block, without telling Go's scheduler. Telling it
// wakes the runtime's monitor thread, and for a client that mostly waits that is a tenth of all CPU time.
type quietSocket struct{ raw syscall.RawConn }

func quiet(socket net.Conn) io.ReadWriter {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quietSocket{raw}
		}
	}
	return socket
}

func (s quietSocket) Read(b []byte) (int, error) {
	n, err := transfer(s.raw.Read, syscall.SYS_READ, "read", b)
	if n == 0 && err == nil && len(b) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s quietSocket) Write(b []byte) (written int, err error) {
	for n := 0; written < len(b) && err == nil; written += n {
		n, err = transfer(s.raw.Write, syscall.SYS_WRITE, "write", b[written:])
	}
	return written, err
}

func transfer(whenReady func(func(uintptr) bool) error, call uintptr, name string, b []byte) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		n, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError(name, errno)
	}
	if err != nil {
		return 0, err
	}
	return int(n), nil
}
