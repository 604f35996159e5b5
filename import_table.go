package hfilekit

import (
	"context"

	"github.com/hfilekit/hfilekit/internal/ingest"
	"github.com/hfilekit/hfilekit/internal/usage"
)

func (r *run) importToTable(context.Context, *ingest.Stream) error {
	return usage.Errorf("--table is not supported yet; write the files with --out")
}
