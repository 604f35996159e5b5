package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/hfilekit/hfilekit/internal/base/progress"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/base/wire"
)

// largestToken is the most that the 3 bytes for a buffer's size can say.
const largestToken = 1<<24 - 1

// Session is the client's side of SASL's GSSAPI mechanism (RFC 4752) on one connection.
type Session struct {
	server        string
	ticket        ticket
	protection    Protection
	authenticator types.Authenticator

	steps    int
	wrapper  *wrapper
	level    Level
	maxChunk int // of data in one token
}

// NewSession gets a ticket for a server.
func (l *Login) NewSession(ctx context.Context, server string, protection Protection) (*Session, error) {
	getTicket := func() (ticket, error) { return l.serviceTicket(server) }
	t, err := progress.Await(ctx, "the KDC to issue a ticket for "+server, getTicket, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{server: server, ticket: t, protection: protection}
	client := types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, l.name)
	if s.authenticator, err = types.NewAuthenticator(l.realm, client); err != nil {
		return nil, err
	}
	s.wrapper, err = newWrapper(t.key, uint64(s.authenticator.SeqNumber))
	return s, err
}

// Server returns the server's principal.
func (s *Session) Server() string { return s.server }

// Format keeps the keys out of messages.
func (s *Session) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "session with ", s.server) }

// Step answers the server's token; the first call gets none. When done, the answer is the last.
func (s *Session) Step(challenge []byte) (answer []byte, done bool, err error) {
	s.steps++
	switch s.steps {
	case 1:
		answer, err = s.request()
	case 2:
		// gokrb5 panics on a cipher text that is too short.
		if safego.Call(func() error { return s.verifyReply(challenge) }) != nil {
			err = fmt.Errorf("the server did not prove that it is %s", s.server)
		}
	default:
		answer, err = s.agreeOnLevel(challenge)
	}
	return answer, s.steps >= 3, err
}

// request returns the AP-REQ in its GSS frame (RFC 4121, 4.1).
func (s *Session) request() ([]byte, error) {
	// The checksum's place holds 16 zero bytes of channel bindings, behind their length, and the flags.
	const wanted = gssapi.ContextFlagMutual | gssapi.ContextFlagSequence | gssapi.ContextFlagConf | gssapi.ContextFlagInteg
	checksum := make([]byte, 24)
	binary.LittleEndian.PutUint32(checksum, 16)
	binary.LittleEndian.PutUint32(checksum[20:], wanted)
	s.authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}

	request, err := messages.NewAPReq(s.ticket.Ticket, s.ticket.key, s.authenticator)
	if err != nil {
		return nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	body, bodyErr := request.Marshal()
	mechanism, err := asn1.Marshal(gssapi.OIDKRB5.OID())
	return asn1tools.AddASNAppTag(slices.Concat(mechanism, []byte{1, 0}, body), 0), errors.Join(bodyErr, err)
}

// verifyReply checks that the AP-REP repeats our authenticator's time, which only the server could read.
func (s *Session) verifyReply(token []byte) error {
	var framed spnego.KRB5Token
	if err := framed.Unmarshal(token); err != nil {
		return err
	}
	plain, err := crypto.DecryptEncPart(framed.APRep.EncPart, s.ticket.key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return err
	}
	var reply messages.EncAPRepPart
	if err := reply.Unmarshal(plain); err != nil {
		return err
	}
	if reply.CTime.Unix() != s.authenticator.CTime.Unix() || reply.Cusec != s.authenticator.Cusec {
		return errors.New("the reply is to another request")
	}
	if len(reply.Subkey.KeyValue) > 0 {
		if s.wrapper, err = newWrapper(reply.Subkey, s.wrapper.sent); err != nil {
			return err
		}
		s.wrapper.flags = flagAcceptorSubkey
	}
	s.wrapper.expected = uint64(uint32(reply.SequenceNumber))
	return nil
}

// agreeOnLevel answers the server's offer. Offer and answer are each
// a byte of levels, then 3 bytes for the largest token that the sender takes.
func (s *Session) agreeOnLevel(token []byte) ([]byte, error) {
	offer, err := s.wrapper.unwrap(token, false)
	if err != nil || len(offer) != 4 {
		return nil, errDamaged
	}
	if s.level, err = s.protection.choose(Level(offer[0])); err != nil {
		return nil, err
	}
	choice := uint32(s.level) << 24
	if s.Protected() {
		choice |= largestToken
		s.maxChunk = int(binary.BigEndian.Uint32(offer)&largestToken) - maxOverhead
		if s.maxChunk <= 0 {
			return nil, errors.New("the server's SASL buffer has no room for data")
		}
	}
	return s.wrapper.wrap(binary.BigEndian.AppendUint32(nil, choice), false)
}

// Protected reports whether the agreed level wraps data in tokens.
func (s *Session) Protected() bool { return s.level != Authentication }

// Stream returns a stream whose data travels in chunks, which are tokens where
// it is Protected. One goroutine may read while another writes.
func (s *Session) Stream(send func(chunk []byte) error, receive func() ([]byte, error)) io.ReadWriter {
	if !s.Protected() {
		return wire.Stream(math.MaxInt, send, receive)
	}
	sendWrapped := func(chunk []byte) error {
		token, err := s.wrapper.wrap(chunk, s.level == Privacy)
		if err != nil {
			return err
		}
		return send(token)
	}
	receiveUnwrapped := func() ([]byte, error) {
		token, err := receive()
		if err != nil {
			return nil, err
		}
		return s.wrapper.unwrap(token, s.level == Privacy)
	}
	return wire.Stream(s.maxChunk, sendWrapped, receiveUnwrapped)
}
