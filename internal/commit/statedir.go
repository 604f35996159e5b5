package commit

import (
	"context"

	"github.com/hfilekit/hfilekit/internal/site"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// StateDir returns the folder that Options.StateDir stands for.
func StateDir(ctx context.Context, s *site.Site, given string) (storage.Path, error) {
	return (&load{site: s, opts: Options{StateDir: given}}).findStateDir(ctx)
}
