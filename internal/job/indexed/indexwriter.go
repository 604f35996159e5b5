package indexed

import (
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
)

// indexWriter makes an index's rows for those in one region of the table.
type indexWriter struct {
	*phoenix.IndexWriter
	index     *phoenix.Index
	immutable bool
	region    *cluster.Region
	prefix    []byte // of a local index's keys
}

func newIndexWriter(table *phoenix.Table, index *phoenix.Index, region *cluster.Region, columns *packedrow.Columns) *indexWriter {
	w := &indexWriter{IndexWriter: table.NewIndexWriter(index, columns), index: index, immutable: table.Immutable, region: region}
	if index.Kind == phoenix.Local {
		w.prefix = phoenix.LocalPrefix(region.Start, region.End)
	}
	return w
}

// appendKey appends, to an empty buffer, the key of the index's row for a row of the table.
func (w *indexWriter) appendKey(buffer []byte, values [][]byte) ([]byte, error) {
	key, err := w.AppendKey(append(buffer, w.prefix...), values)
	if err == nil && w.index.Kind == phoenix.Local && !w.region.Contains(key) {
		err = fmt.Errorf(`the region that ends at "%s" is too narrow for the key "%s"; merge it with the next`,
			escape.Short(w.region.End), escape.Short(key))
	}
	return key, err
}

// finalState returns what an UPSERT leaves in the empty cell, as AddRow takes it.
func (w *indexWriter) finalState() []byte {
	switch {
	case w.index.Kind == phoenix.Local:
		return nil
	case w.index.Kind == phoenix.Global || w.immutable:
		return phoenix.Verified
	default:
		return phoenix.Unverified
	}
}

// retire adds the cells that remove an index's row.
func (w *indexWriter) retire(batch *indexBatch, timestamp int64) {
	switch w.index.Kind {
	case phoenix.Local:
		w.AddDelete(&batch.first, timestamp)
	case phoenix.Global:
		w.AddState(&batch.first, timestamp, phoenix.Unverified)
		w.AddDelete(&batch.last, timestamp)
	default: // Phoenix checks every row of an uncovered index.
		w.AddDelete(&batch.last, timestamp)
	}
}
