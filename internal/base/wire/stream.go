package wire

import (
	"bytes"
	"io"
	"slices"
)

// Stream returns a stream whose data travels in chunks, as under SASL's security layers.
// It sends at most maxChunk bytes at once. One goroutine may read while another writes.
func Stream(maxChunk int, send func(chunk []byte) error, receive func() ([]byte, error)) io.ReadWriter {
	return &stream{maxChunk: maxChunk, send: send, receive: receive}
}

type stream struct {
	maxChunk int
	send     func([]byte) error
	receive  func() ([]byte, error)
	unread   bytes.Reader
}

func (s *stream) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, s.maxChunk) {
		if err := s.send(chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (s *stream) Read(buffer []byte) (int, error) {
	for s.unread.Len() == 0 {
		chunk, err := s.receive()
		if err != nil {
			return 0, err
		}
		s.unread.Reset(chunk)
	}
	return s.unread.Read(buffer)
}
