package indexed

import (
	"bytes"
	"context"
	"slices"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// currentRow is what the table has of a row.
type currentRow struct {
	values [][]byte // nil where it is deleted
	newest int64    // the timestamp of its last write
}

// correction is a write to one row of an index.
type correction struct {
	index *phoenix.Index
	cells []keyvalue.Cell
}

func keyAfter(key []byte) []byte { return append(bytes.Clone(key), 0) }

// readRow returns nil for a row that is not in Phoenix's form, and so has no index rows.
func (r *Repair) readRow(ctx context.Context, key []byte) (*currentRow, error) {
	found := oldRows{cluster: r.Cluster, table: r.Table, stop: keyAfter(key), row: make(row, len(r.Table.Places))}
	defer found.close(ctx)
	if err := found.find(ctx, key); err != nil {
		return nil, err
	}
	// A compaction may have dropped the marker by now.
	now := &currentRow{newest: max(found.newest, r.Timestamp)}
	if !found.exists {
		return now, nil
	}
	now.values = make([][]byte, len(r.Table.Columns))
	if r.Table.ReadKey(now.values, bytes.Clone(key)) != nil ||
		readValues(now.values, r.Table, sourcePlaces(r.Table), found.row, nil) != nil {
		return nil, nil
	}
	return now, nil
}

// compare returns the writes after which an index has the right row for one of the table's, and none of the others.
func (r *Repair) compare(
	ctx context.Context, now *currentRow, index *phoenix.Index, region *cluster.Region, others [][]byte,
) (corrections []correction, err error) {
	columns := new(packedrow.Columns)
	writer := newIndexWriter(r.Table, index, region, columns)
	var rightKey []byte
	keys := others
	if now.values != nil {
		if rightKey, err = writer.appendKey(nil, now.values); err != nil {
			return nil, nil // No index can hold the row, and a load would have refused it.
		}
		keys = slices.DeleteFunc(slices.Clone(others), func(key []byte) bool { return bytes.Equal(key, rightKey) })
		keys = slices.Insert(keys, 0, rightKey)
	}
	for _, key := range keys {
		have, newest, err := r.readIndexRow(ctx, index, key)
		if err != nil {
			return nil, err
		}
		if newest > now.newest { // It is of a later write, which has seen the load's cells.
			continue
		}
		var batch packedrow.Batch
		if bytes.Equal(key, rightKey) {
			writer.AddErasures(&batch, now.newest, keyvalue.DeleteColumn, now.values)
			writer.AddRow(&batch, now.newest, writer.finalState(), now.values)
		} else {
			writer.AddDelete(&batch, now.newest)
		}
		want := packedrow.Unpacker{Columns: columns}
		want.UnpackCells(key, takeCells(nil, &batch))
		if !hasEffectOf(have, want.Cells, index) {
			corrections = append(corrections, correction{index, want.Cells})
		}
	}
	return corrections, nil
}

// readIndexRow returns the cells that Phoenix reads of an index's row, and their latest timestamp.
func (r *Repair) readIndexRow(
	ctx context.Context, index *phoenix.Index, key []byte,
) (cells []keyvalue.Cell, newest int64, err error) {
	query := cluster.Query{Start: key, Stop: keyAfter(key), Families: index.Families()}
	err = r.eachCell(ctx, index.Physical, query, func(cell keyvalue.Cell) error {
		cells = append(cells, cell)
		newest = max(newest, cell.Timestamp)
		return nil
	})
	if index.Kind != phoenix.Local { // Each write gives the whole row (Phoenix: GlobalIndexChecker.removeOlderCells).
		cells = slices.DeleteFunc(cells, func(c keyvalue.Cell) bool { return c.Timestamp < newest })
	}
	return cells, newest, err
}

// hasEffectOf reports whether a row that has these cells would read the same after a write.
func hasEffectOf(have, write []keyvalue.Cell, index *phoenix.Index) bool {
	if index.Kind == phoenix.Uncovered { // Only its key counts.
		return len(have) > 0
	}
	for _, w := range write {
		at := slices.IndexFunc(have, func(c keyvalue.Cell) bool {
			return bytes.Equal(c.Family, w.Family) && (w.Type == keyvalue.DeleteFamily || bytes.Equal(c.Qualifier, w.Qualifier))
		})
		isPut := w.Type == keyvalue.Put
		if isPut != (at >= 0) || isPut && !bytes.Equal(have[at].Value, w.Value) {
			return false
		}
	}
	return true
}
