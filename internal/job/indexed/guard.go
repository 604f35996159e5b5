package indexed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/bulk/verify"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
)

// rowsPerLookUp is how many rows of other writers are held at a time.
const rowsPerLookUp = 4096

// Guard tells whether a load's files still fit its table.
type Guard struct {
	Cluster verify.Cluster
	Table   *phoenix.Table
	// MaxAge is how long a load's unverified rows are safe from Phoenix's clean-up.
	MaxAge time.Duration
}

// Outdated is commit.Indexes.Outdated for files with that timestamp, which were made for the regions of splits.
func (g *Guard) Outdated(ctx context.Context, l *commit.Load, timestamp int64, splits [][]byte) (string, error) {
	awaited := l.Awaited()
	if len(awaited) == 0 {
		return "", nil
	}
	if time.Since(time.UnixMilli(timestamp)) > g.MaxAge {
		return "so much time has passed that Phoenix may have deleted unverified index rows", nil
	}
	if g.Table.HasLocalIndex() {
		if start, moved := findMovedRegion(awaited, splits, l.Regions); moved {
			return fmt.Sprintf(`the region at "%s", under a local index, has split or merged`, escape.Short(start)), nil
		}
	}
	if g.Table.RowTimestamp() >= 0 { // Its timestamps do not say when a row was written.
		return "", nil
	}
	// Phoenix has indexed such a write together with the row's old values, which the load is about to change.
	var written []byte
	err := eachWritten(ctx, g.Cluster, g.Table, timestamp, within(awaited), rowsPerLookUp, func(rows [][]byte) (_ bool, err error) {
		written, err = l.FindAwaited(ctx, rows)
		return written != nil, err
	})
	if written != nil {
		return fmt.Sprintf(`the row "%s" has been written by somebody else`, escape.Short(written)), nil
	}
	return "", err
}

// findMovedRegion returns the start of a region that a file was made for, and that the table no longer has.
func findMovedRegion(files []commit.File, splits [][]byte, regions cluster.Regions) (start []byte, found bool) {
	bounds := slices.Concat([][]byte{nil}, splits, [][]byte{nil})
	for _, file := range files {
		planned := builder.RegionOf(splits, file.First)
		now := &regions[regions.Find(file.First)]
		if !bytes.Equal(now.Start, bounds[planned]) || !bytes.Equal(now.End, bounds[planned+1]) {
			return bounds[planned], true
		}
	}
	return nil, false
}

// eachWritten gives visit the table's rows that have a cell after a time and that are wanted, in ascending parts of
// at most size, until it says to stop. That is cheap, because the servers skip each file that has nothing so new.
func eachWritten(
	ctx context.Context, from verify.Cluster, table *phoenix.Table, after int64,
	wanted func(row []byte) bool, size int, visit func(rows [][]byte) (stop bool, err error),
) error {
	query := cluster.Query{Families: table.Families(), Since: after + 1, Raw: true, KeysOnly: true}
	scanner := from.Scan(table.Physical, query)
	defer scanner.Close(ctx)
	var rows [][]byte
	var last []byte
	for {
		cell, err := scanner.Next(ctx)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return fmt.Errorf("looking for other writes to %s: %w", table.Name, err)
		}
		if !ended && !bytes.Equal(cell.Row, last) && wanted(cell.Row) {
			rows = append(rows, bytes.Clone(cell.Row))
		}
		last = cell.Row
		if len(rows) == size || ended && len(rows) > 0 {
			if stop, err := visit(rows); stop || err != nil {
				return err
			}
			rows = nil
		}
		if ended {
			return nil
		}
	}
}

// within returns a test of whether a row is in the range of any of the files.
func within(files []commit.File) func(row []byte) bool {
	return func(row []byte) bool {
		return slices.ContainsFunc(files, func(f commit.File) bool {
			return bytes.Compare(f.First, row) <= 0 && bytes.Compare(row, f.Last) <= 0
		})
	}
}
