package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster/hbasepb"
	"github.com/hfilekit/hfilekit/internal/cluster/rpc"
	"github.com/hfilekit/hfilekit/internal/cluster/tlsconfig"
	"github.com/hfilekit/hfilekit/internal/hadoop/config"
	"github.com/hfilekit/hfilekit/internal/hadoop/kerberos"
)

func (c *Client) useTLS(conf *config.Config) error {
	settings, err := tlsconfig.Load(conf)
	if err != nil || settings == nil {
		return err
	}
	if warning := settings.Warning(); warning != "" && c.warn != nil {
		c.warn(warning)
	}
	c.dialer.TLS = settings.For
	return nil
}

func (c *Client) useKerberos(conf *config.Config, login *kerberos.Login) error {
	secure, err := kerberos.Required(conf, kerberos.ForHBase)
	if err != nil || !secure {
		return err
	}
	if login == nil {
		return errors.New("the cluster uses Kerberos, and the client has no login")
	}
	protection, err := kerberos.ReadProtection(conf, "hbase.rpc.protection")
	if err != nil {
		return err
	}
	const regionServerKey = "hbase.regionserver.kerberos.principal"
	principals := map[rpc.Service]string{
		rpc.Client: conf.Get(regionServerKey),
		rpc.Admin:  conf.Get(regionServerKey),
		rpc.Master: cmp.Or(conf.Get("hbase.master.kerberos.principal"), conf.Get(regionServerKey)),
	}
	if principals[rpc.Client] == "" {
		return errs.Usagef("the cluster uses Kerberos, and %s is not set; copy it from the servers' hbase-site.xml",
			regionServerKey)
	}
	reverseDNS := !conf.Bool("hbase.unsafe.client.kerberos.hostname.disable.reversedns", false)
	c.dialer.Kerberos = func(ctx context.Context, service rpc.Service, host string) (rpc.Mechanism, error) {
		principal := kerberos.ServerPrincipal(ctx, principals[service], host, reverseDNS)
		session, err := login.NewSession(ctx, principal, protection)
		if errors.Is(err, kerberos.ErrNoKDC) {
			return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		return session, err
	}
	return nil
}

// delegationToken returns a bulk load's fs_token, or nil. Without one, a secure
// server accesses the files as itself, and cannot move the user's.
func (c *Client) delegationToken(ctx context.Context, files []BulkFile) (*hbasepb.DelegationToken, error) {
	if c.token == nil || len(files) == 0 {
		return nil, nil
	}
	token, err := c.token(ctx, files[0].URL)
	if err != nil || token == nil {
		return nil, err
	}
	return &hbasepb.DelegationToken{
		Identifier: token.Identifier, Password: token.Password, Kind: &token.Kind, Service: &token.Service,
	}, nil
}
