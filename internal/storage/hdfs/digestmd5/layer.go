package digestmd5

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/wire"
	"github.com/hfilekit/hfilekit/internal/hadoop/kerberos"
)

// A token of the security layer (RFC 2831, 2.3 and 2.4). Privacy encrypts the first two parts.
//
//	data
//	mac       [10]byte  of HMAC-MD5(sequence, data)
//	type      uint16    1
//	sequence  uint32
const (
	macSize     = 10
	trailerSize = 6
	maxData     = 64<<10 - macSize - trailerSize // a token fits the default maxbuf
)

var errForged = errors.New("a message from the server fails its integrity check")

// direction is the state of one side's tokens.
type direction struct {
	mac      hash.Hash
	cipher   *rc4.Cipher // nil without privacy
	sequence uint32
}

func (s *Session) newDirection(name string) *direction {
	key := func(constant string) []byte {
		sum := md5.Sum(slices.Concat(s.secret[:], []byte(constant)))
		return sum[:]
	}
	d := &direction{mac: hmac.New(md5.New, key("Digest session key to "+name+" signing key magic constant"))}
	if s.level == kerberos.Privacy {
		d.cipher, _ = rc4.NewCipher(key("Digest H(A1) to " + name + " sealing key magic constant")) // The size is valid.
	}
	return d
}

// sign returns the MAC and the trailer of the next token.
func (d *direction) sign(data []byte) []byte {
	sequence := binary.BigEndian.AppendUint32(nil, d.sequence)
	d.sequence++
	d.mac.Reset()
	d.mac.Write(sequence)
	d.mac.Write(data)
	return slices.Concat(d.mac.Sum(nil)[:macSize], []byte{0, 1}, sequence)
}

func (d *direction) crypt(token []byte) {
	if d.cipher != nil {
		sealed := token[:len(token)-trailerSize]
		d.cipher.XORKeyStream(sealed, sealed)
	}
}

func (s *Session) wrap(data []byte) []byte {
	token := slices.Concat(data, s.out.sign(data))
	s.out.crypt(token)
	return token
}

// Unwrap returns the data of the server's next token, which it overwrites.
func (s *Session) Unwrap(token []byte) ([]byte, error) {
	size := len(token) - macSize - trailerSize
	if size < 0 {
		return nil, errForged
	}
	s.in.crypt(token)
	if !hmac.Equal(token[size:], s.in.sign(token[:size])) {
		return nil, errForged
	}
	return token[:size], nil
}

// Stream returns a stream whose data travels in tokens. One goroutine may read while another writes.
func (s *Session) Stream(send func(token []byte) error, receive func() ([]byte, error)) io.ReadWriter {
	sendWrapped := func(chunk []byte) error { return send(s.wrap(chunk)) }
	receiveUnwrapped := func() ([]byte, error) {
		token, err := receive()
		if err != nil {
			return nil, err
		}
		return s.Unwrap(token)
	}
	return wire.Stream(maxData, sendWrapped, receiveUnwrapped)
}
