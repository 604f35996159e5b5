package indexed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/bulk/verify"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Somebody may write to a row between the Guard's last look and its region's bulk load. Phoenix then indexes that write
// with the row's old values, the load indexes its own without the write, and the table has both. A repair compares each
// row that has been written since with its index rows. Like Phoenix's rebuild, it corrects them at the timestamp of the
// row's last write, so it may be repeated, and any later write wins.
//
// A compaction may have dropped the load's cells from such a row. So only the index can tell which rows it has for it.
// It may even have dropped a row that somebody deleted, with its marker; see orphans.go.

const (
	// rowsPerRepair is how many rows of other writers one pass over the indexes is for.
	rowsPerRepair = 1 << 18
	// parallelReads is how many regions are scanned, or rows compared, at a time.
	parallelReads = 8
	// maxLooks is how often a row that keeps being written is compared.
	maxLooks = 3
)

// RepairCluster is what a repair needs of HBase. *cluster.Client documents each method.
type RepairCluster interface {
	verify.Cluster
	Regions(ctx context.Context, table schema.TableName) (cluster.Regions, error)
	HasBulkLoadedFile(ctx context.Context, region *cluster.Region, family string) (bool, error)
	Write(ctx context.Context, table schema.TableName, cells []keyvalue.Cell) error
}

// Repair corrects a table's indexes after one load.
type Repair struct {
	Cluster   RepairCluster
	Table     *phoenix.Table
	Timestamp int64 // of the load's cells
	TempDir   string
	// CheckLock is called before each write.
	CheckLock func(context.Context) error

	repaired atomic.Int64
}

// suspect is a row that has been written since the load began.
type suspect struct {
	key []byte
	// indexKeys are, for each index, those of its rows that stand for this one and have been written since too.
	indexKeys [][][]byte
}

// Run returns how many index rows it has corrected.
func (r *Repair) Run(ctx context.Context, sent commit.Sent) (repaired int64, err error) {
	// Such a table's timestamps do not say when a row was written. It is immutable, so no UPSERT reads old values.
	if r.Table.RowTimestamp() >= 0 {
		return 0, nil
	}
	err = eachWritten(ctx, r.Cluster, r.Table, r.Timestamp, within(sent.Files), rowsPerRepair, func(rows [][]byte) (bool, error) {
		return false, r.repairRows(ctx, rows)
	})
	if err == nil {
		err = r.removeOrphans(ctx, sent)
	}
	return r.repaired.Load(), err
}

// repairRows starts again where the regions change meanwhile, since those are in the keys of a local index.
func (r *Repair) repairRows(ctx context.Context, rows [][]byte) error {
	var before cluster.Regions
	for {
		regions, err := r.Cluster.Regions(ctx, r.Table.Physical)
		if err != nil {
			return err
		}
		if before != nil && (!r.Table.HasLocalIndex() || slices.EqualFunc(before.Splits(), regions.Splits(), bytes.Equal)) {
			return nil
		}
		before = regions
		suspects := make([]*suspect, len(rows))
		for i, key := range rows {
			suspects[i] = &suspect{key: key, indexKeys: make([][][]byte, len(r.Table.Indexes))}
		}
		for i, index := range r.Table.Indexes {
			if err := r.findIndexRows(ctx, i, suspects); err != nil {
				return fmt.Errorf("reading the index %s, after other writes to %s: %w", index.Name, r.Table.Name, err)
			}
		}
		err = safego.Each(ctx, parallelReads, suspects, func(ctx context.Context, s *suspect) error {
			return r.repairRow(ctx, s, &regions[regions.Find(s.key)])
		})
		if err != nil {
			return err
		}
	}
}

// findIndexRows fills in the suspects' keys in one index.
func (r *Repair) findIndexRows(ctx context.Context, i int, suspects []*suspect) error {
	index := r.Table.Indexes[i]
	if index.Kind == phoenix.Uncovered { // Phoenix checks each of its rows, so one too many does no harm.
		return nil
	}
	byOwner := map[string]*suspect{}
	owners := r.Table.NewIndexWriter(index, new(packedrow.Columns))
	for _, s := range suspects {
		if owner, err := owners.OwnerOfRow(s.key); err == nil { // Otherwise it is no row of Phoenix's.
			byOwner[string(owner)] = s
		}
	}
	query := cluster.Query{Families: index.Families(), Since: r.Timestamp, FirstKeyOnly: true}
	return r.eachIndexCell(ctx, index, query, func(owner []byte, cell keyvalue.Cell) error {
		if s := byOwner[string(owner)]; s != nil {
			s.indexKeys[i] = append(s.indexKeys[i], bytes.Clone(cell.Row))
		}
		return nil
	})
}

// ownerVisitor takes a cell, and what its key says of the table's row; see phoenix.IndexWriter.OwnerOfIndexRow.
type ownerVisitor func(owner []byte, cell keyvalue.Cell) error

func (r *Repair) eachIndexCell(ctx context.Context, index *phoenix.Index, query cluster.Query, visit ownerVisitor) error {
	ownerOf := func(w *indexWriter, key []byte) ([]byte, error) { return w.OwnerOfIndexRow(w.prefix, key) }
	return r.eachOwner(ctx, index.Physical, index, query, ownerOf, visit)
}

// eachOwner scans the table, or an index's. It gives visit one cell at a time, if ownerOf can read its key.
func (r *Repair) eachOwner(
	ctx context.Context, table schema.TableName, index *phoenix.Index, query cluster.Query,
	ownerOf func(*indexWriter, []byte) ([]byte, error), visit ownerVisitor,
) error {
	regions, err := r.Cluster.Regions(ctx, table)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	return safego.Each(ctx, parallelReads, regions, func(ctx context.Context, region cluster.Region) error {
		writer, inRegion := newIndexWriter(r.Table, index, &region, new(packedrow.Columns)), query
		inRegion.Start, inRegion.Stop = region.Start, region.End
		return r.eachCell(ctx, table, inRegion, func(cell keyvalue.Cell) error {
			owner, err := ownerOf(writer, cell.Row)
			if err != nil { // It is another index's row, or none of Phoenix's.
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			return visit(owner, cell)
		})
	})
}

func (r *Repair) eachCell(
	ctx context.Context, table schema.TableName, query cluster.Query, visit func(keyvalue.Cell) error,
) error {
	scanner := r.Cluster.Scan(table, query)
	defer scanner.Close(ctx)
	for {
		cell, err := scanner.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(cell)
		}
		if err != nil {
			return err
		}
	}
}

// repairRow corrects one row's index rows, and looks at them again.
func (r *Repair) repairRow(ctx context.Context, s *suspect, region *cluster.Region) error {
	correctedAt := int64(-1)
	for range maxLooks {
		now, err := r.readRow(ctx, s.key)
		if now == nil {
			return err
		}
		var corrections []correction
		for i, index := range r.Table.Indexes {
			more, err := r.compare(ctx, now, index, region, s.indexKeys[i])
			if err != nil {
				return fmt.Errorf("reading the index %s, after other writes to %s: %w", index.Name, r.Table.Name, err)
			}
			corrections = append(corrections, more...)
		}
		switch {
		case len(corrections) == 0:
			return nil
		case now.newest == correctedAt:
			return r.errWrong(s, corrections[0].index, errors.New("a delete marker hides the right row; drop the index, "+
				"and create it again after the load"))
		}
		for _, c := range corrections {
			if err := r.write(ctx, c); err != nil {
				return r.errWrong(s, c.index, err)
			}
		}
		correctedAt = now.newest
	}
	return nil
}

func (r *Repair) errWrong(s *suspect, index *phoenix.Index, cause error) error {
	return fmt.Errorf(`somebody else wrote the row "%s" of %s while it was being loaded, and the index %s is wrong for it: %w`,
		escape.Short(s.key), r.Table.Name, index.Name, cause)
}

func (r *Repair) write(ctx context.Context, c correction) error {
	if err := r.CheckLock(ctx); err != nil {
		return err
	}
	r.repaired.Add(1)
	err := r.Cluster.Write(ctx, c.index.Physical, c.cells)
	if errors.Is(err, cluster.ErrDenied) {
		return fmt.Errorf("correcting it needs the grant W on %s: %w", c.index.Physical, err)
	}
	return err
}
