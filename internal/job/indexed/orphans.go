package indexed

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Where somebody deletes a row as it is loaded, a major compaction leaves no trace of either in the table. A bulk load
// often starts one in a small region. The load's index rows for it are then orphans, and show only in a join of all
// its rows with all its index rows. That is spared while the regions have the load's files as they were sent.

const joinMemory = 64 << 20

func (r *Repair) removeOrphans(ctx context.Context, sent commit.Sent) error {
	if compacted, err := r.mayBeCompacted(ctx, sent.Files); err != nil || !compacted {
		return err
	}
	for _, index := range r.Table.Indexes {
		// A global index has no verified rows of a load that the table lacks a part of.
		if index.Kind == phoenix.Local || index.Kind == phoenix.Global && sent.Whole {
			if err := r.removeOrphansOf(ctx, index); err != nil {
				return fmt.Errorf("looking in the index %s for rows that were deleted during the load: %w", index.Name, err)
			}
		}
	}
	return nil
}

// mayBeCompacted looks at the family of the empty cell, which each row has.
func (r *Repair) mayBeCompacted(ctx context.Context, files []commit.File) (bool, error) {
	regions, err := r.Cluster.Regions(ctx, r.Table.Physical)
	if err != nil {
		return false, err
	}
	loaded := map[int]bool{}
	for _, file := range files {
		for i := regions.Find(file.First); file.Family == r.Table.EmptyFamily && i <= regions.Find(file.Last); i++ {
			loaded[i] = true
		}
	}
	var compacted atomic.Bool
	err = safego.Each(ctx, parallelReads, slices.Collect(maps.Keys(loaded)), func(ctx context.Context, i int) error {
		// The join makes up for an answer that is missing, as where the region moves just now.
		if kept, err := r.Cluster.HasBulkLoadedFile(ctx, &regions[i], r.Table.EmptyFamily); err != nil || !kept {
			compacted.Store(true)
		}
		return nil
	})
	return compacted.Load(), err
}

func (r *Repair) removeOrphansOf(ctx context.Context, index *phoenix.Index) error {
	// The keys are owners. A row of the table comes first, with no value, and then the keys of its index rows.
	join := sorter.New(ctx, sorter.Options{Memory: joinMemory, TempDir: r.TempDir, Threads: 1})
	defer join.Close()
	rows := cluster.Query{Families: r.Table.Families(), Since: r.Timestamp, FirstKeyOnly: true}
	err := r.eachOwner(ctx, r.Table.Physical, index, rows, (*indexWriter).OwnerOfRow, func(owner []byte, _ keyvalue.Cell) error {
		return join.Add(owner, nil)
	})
	if err != nil {
		return err
	}
	empty := index.Places[index.EmptyPlace()]
	states := cluster.Query{
		Families: []string{index.EmptyFamily}, Qualifiers: map[string][][]byte{index.EmptyFamily: {empty.Qualifier}},
		Since: r.Timestamp, Until: r.Timestamp + 1,
	}
	err = r.eachIndexCell(ctx, index, states, func(owner []byte, state keyvalue.Cell) error {
		if bytes.Equal(state.Value, phoenix.Unverified) {
			return nil
		}
		return join.Add(owner, state.Row)
	})
	if err != nil {
		return err
	}
	if err := join.Finish(); err != nil {
		return err
	}

	markers := packedrow.Unpacker{Columns: new(packedrow.Columns)}
	var batch packedrow.Batch
	r.Table.NewIndexWriter(index, markers.Columns).AddDelete(&batch, r.Timestamp)
	var lastRow []byte
	return join.NewReader().Read(ctx, nil, nil, func(owner, key []byte) error {
		if len(key) == 0 {
			lastRow = append(lastRow[:0], owner...)
		}
		if bytes.Equal(owner, lastRow) {
			return nil
		}
		markers.Reset()
		markers.UnpackCells(key, batch.At(0).Cells())
		return r.write(ctx, correction{index, markers.Cells})
	})
}
