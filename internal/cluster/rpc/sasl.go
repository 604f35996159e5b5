package rpc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

// Mechanism is the client's side of a SASL exchange and of the security layer that it agrees on.
type Mechanism interface {
	// Step answers the server's token; the first call gets none. When done, the answer is the last.
	Step(challenge []byte) (answer []byte, done bool, err error)
	// MaxWrap returns how many bytes Wrap takes at a time, or 0 where data goes unprotected.
	MaxWrap() int
	Wrap(data []byte) ([]byte, error)
	Unwrap(token []byte) ([]byte, error)
}

const (
	maxSASLToken = 1 << 20
	// switchToSimple stands in for a token's length (HBase: SaslUtil).
	switchToSimple = -88
)

// authenticate runs the exchange (HBase: HBaseSaslRpcClient). The client's
// tokens are a length and bytes. The server's are:
//
//	status  int32   where it is not 0, an exception's class and message follow, each as a token
//	length  int32
//	token   [length]byte
func authenticate(socket net.Conn, address string, mechanism Mechanism) (io.ReadWriter, error) {
	if _, err := io.WriteString(socket, kerberosPreamble); err != nil {
		return nil, err
	}
	for challenge := []byte(nil); ; {
		answer, done, err := mechanism.Step(challenge)
		if err != nil {
			return nil, fmt.Errorf("authenticating to %s: %w", address, err)
		}
		if err := writeSized(socket, answer); err != nil {
			return nil, err
		}
		if done {
			break
		}
		if challenge, err = readChallenge(socket, address); err != nil {
			return nil, err
		}
	}
	if mechanism.MaxWrap() == 0 {
		return socket, nil
	}
	return &wrapped{socket: socket, in: bufio.NewReader(socket), mechanism: mechanism}, nil
}

func readChallenge(socket io.Reader, address string) ([]byte, error) {
	var head struct{ Status, Length int32 }
	if err := binary.Read(socket, binary.BigEndian, &head); err != nil {
		return nil, err
	}
	if head.Status == 0 && head.Length == switchToSimple {
		return nil, fmt.Errorf("%w: %s does not use Kerberos, and hfilekit does not fall back to simple authentication; "+
			"set hbase.security.authentication=simple if that is intended", ErrDenied, address)
	}
	token, err := readBytes(socket, uint32(head.Length), maxSASLToken)
	if err != nil || head.Status == 0 {
		return token, err
	}
	message, _ := readSized(socket, maxSASLToken) // a null message has the length -1
	return nil, fmt.Errorf("%w: Kerberos authentication failed: %w", ErrDenied, NewException(address, string(token), string(message), true))
}

// wrapped is a stream under SASL's integrity or privacy. One goroutine may read while another writes.
type wrapped struct {
	socket    io.Writer
	in        io.Reader
	mechanism Mechanism
	unread    []byte
}

func (w *wrapped) Write(data []byte) (written int, err error) {
	for written < len(data) {
		piece := data[written:min(len(data), written+w.mechanism.MaxWrap())]
		token, err := w.mechanism.Wrap(piece)
		if err != nil {
			return written, err
		}
		if err := writeSized(w.socket, token); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (w *wrapped) Read(buffer []byte) (int, error) {
	for len(w.unread) == 0 {
		// HBase wraps each reply whole, whatever size was agreed.
		token, err := readSized(w.in, maxReply)
		if err != nil {
			return 0, err
		}
		if w.unread, err = w.mechanism.Unwrap(token); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}
