// Package site joins what a job needs of its surroundings: the settings, the
// file systems and the cluster. Nothing connects before it is first used, so a
// job that needs no cluster needs no configuration.
package site

import (
	"context"

	"github.com/hfilekit/hfilekit/internal/config"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/storage/hdfs"
	"github.com/hfilekit/hfilekit/internal/storage/s3"
)

// Options are the cluster flags.
type Options struct {
	config.Options
}

// Site may be used by several goroutines.
type Site struct {
	Config  *config.Config
	Storage *storage.Resolver
}

// Open reads the settings.
func Open(opts Options) (*Site, error) {
	conf, err := config.Load(opts.Options)
	if err != nil {
		return nil, err
	}
	s := &Site{Config: conf}
	s.Storage = storage.NewResolver(conf, map[string]storage.Driver{
		storage.SchemeHDFS: s.connectHDFS,
		storage.SchemeS3: func(ctx context.Context, bucket string) (storage.FileSystem, error) {
			return s3.Connect(ctx, conf, bucket)
		},
	})
	return s, nil
}

// User returns the short name under which HDFS and HBase know us.
func (s *Site) User() (string, error) { return config.User() }

func (s *Site) connectHDFS(_ context.Context, authority string) (storage.FileSystem, error) {
	user, err := s.User()
	if err != nil {
		return nil, err
	}
	return hdfs.Connect(s.Config, authority, hdfs.Options{User: user})
}

// Close ends every connection. What was written has been committed before, so
// a failure here would tell the caller nothing.
func (s *Site) Close() {
	_ = s.Storage.Close()
}
