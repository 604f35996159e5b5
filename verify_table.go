package hfilekit

import (
	"context"

	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/usage"
)

func (r *run) verifyTable(context.Context, []storage.Path) error {
	return usage.Errorf("--table is not supported yet")
}
