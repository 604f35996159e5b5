package testcluster

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
)

// Ports come from below the range that the system gives to outgoing
// connections, which could take one before its server has started.
const firstPort, portCount = 20000, 12000

var (
	portBase  = rand.IntN(portCount)
	portsUsed atomic.Int32
)

// FreePort returns a loopback port that nothing listens on.
func FreePort() int {
	for {
		port := firstPort + (portBase+int(portsUsed.Add(1)))%portCount
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			return port
		}
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// DeadAddress returns a loopback address that refuses connections. This
// process keeps the port bound, so that no other server can take it.
func DeadAddress() (string, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return "", err
	}
	syscall.CloseOnExec(socket)
	port := FreePort()
	return loopback(port), syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
}
