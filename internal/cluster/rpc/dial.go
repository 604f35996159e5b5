package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/base/wire"
)

// Service is what a connection calls.
type Service string

// The services of the master, of a region server, and of both.
const (
	Master   Service = "MasterService"
	Client   Service = "ClientService"
	Admin    Service = "AdminService" // a region server's
	Registry Service = "ClientMetaService"
)

// A connection starts with "HBas", the version 0 and a way to authenticate (HBase: AuthMethod).
const (
	simplePreamble   = "HBas\x00\x50"
	kerberosPreamble = "HBas\x00\x51"
)

// protocolLevel is the client version that we report. Servers answer clients
// that report none in the ways of HBase 0.98.
const protocolLevel = "2.4.0"

// Dialer makes connections.
type Dialer struct {
	Connect func(ctx context.Context, network, address string) (net.Conn, error)
	Timeout time.Duration // for connecting and authenticating
	User    string        // under simple authentication

	// TLS, if set, gives the configuration for a server. There is then no connection without it.
	TLS func(host string) *tls.Config
	// Kerberos, if set, gives the security context for the Master or the Client service of a server.
	Kerberos func(ctx context.Context, service Service, host string) (Mechanism, error)
}

// Dial connects to a server. A failure of the network is ErrNotSent.
func (d *Dialer) Dial(ctx context.Context, address string, service Service) (*Conn, error) {
	if service != Registry || d.Kerberos == nil {
		return d.dial(ctx, address, service, service)
	}
	// Masters and region servers may have different principals, and a registry's server can be either.
	conn, err := d.dial(ctx, address, service, Client)
	if err == nil || errors.Is(err, ErrNotSent) || errors.Is(err, ErrTLS) {
		return conn, err
	}
	conn, masterErr := d.dial(ctx, address, service, Master)
	if masterErr == nil || masterErr.Error() == err.Error() {
		return conn, masterErr
	}
	return nil, errors.Join(err, masterErr)
}

// dial takes the server to have the principal of the service principalOf.
func (d *Dialer) dial(ctx context.Context, address string, service, principalOf Service) (*Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	var mechanism Mechanism
	if d.Kerberos != nil {
		mechanism, err = d.Kerberos(ctx, principalOf, host)
		if err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	socket, err := d.Connect(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrNotSent, address, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	stream, err := d.open(socket, host, address, service, mechanism)
	if !stop() {
		err = fmt.Errorf("no answer in %v: %w", d.Timeout, io.ErrUnexpectedEOF)
	}
	if err != nil {
		_ = socket.Close()
		if isNetworkFailure(err) {
			return nil, fmt.Errorf("%w %s: %w", ErrNotSent, address, err)
		}
		return nil, err
	}
	c := &Conn{
		address: address, clearText: d.TLS == nil, socket: socket, stream: stream, reader: safego.NewGroup(),
		turn: make(chan struct{}, 1), broken: make(chan struct{}), pending: map[uint32]chan outcome{},
	}
	c.reader.Go(func() error {
		c.fail(safego.Call(c.readReplies))
		return nil
	})
	return c, nil
}

func isNetworkFailure(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// open is greet, after the TLS handshake if there is one.
func (d *Dialer) open(socket net.Conn, host, address string, service Service, mechanism Mechanism) (io.ReadWriter, error) {
	if d.TLS == nil {
		stream, err := d.greet(socket, address, service, mechanism)
		if isNetworkFailure(err) {
			err = suggestTLS(err)
		}
		return stream, err
	}
	secured, err := startTLS(socket, address, d.TLS(host))
	if err != nil {
		return nil, err
	}
	stream, err := d.greet(secured, address, service, mechanism)
	return stream, secured.explainWriteError(err)
}

// greet sends the preamble and the connection header, and returns the stream that calls go through.
func (d *Dialer) greet(
	socket net.Conn, address string, service Service, mechanism Mechanism,
) (stream io.ReadWriter, err error) {
	header := &pb.ConnectionHeader{
		ServiceName:         new(string(service)),
		CellBlockCodecClass: new("org.apache.hadoop.hbase.codec.KeyValueCodec"),
		VersionInfo: &pb.VersionInfo{
			Version: new(protocolLevel), Url: new("hfilekit"),
			Revision: new(""), User: new(""), Date: new(""), SrcChecksum: new(""),
		},
	}
	if mechanism == nil {
		header.UserInfo = &pb.UserInformation{EffectiveUser: &d.User}
		stream = quiet(socket)
		_, err = io.WriteString(socket, simplePreamble)
	} else {
		stream, err = authenticate(socket, address, mechanism)
	}
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(header)
	if err != nil {
		return nil, err
	}
	return stream, wire.Write(stream, encoded)
}
