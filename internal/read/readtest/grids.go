package readtest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// RequireGridsLikeCells fails unless a source's grids have the newest of the cells that its parts give.
func RequireGridsLikeCells(t testing.TB, source read.Source, query read.Query) {
	t.Helper()
	query.Versions = 1
	scan := read.Scan{Source: source, Query: query, Threads: 2}
	var want, got []keyvalue.Cell
	wantCounts, err := read.Run(t.Context(), scan, emitCells, collect(&want))
	if err != nil {
		t.Fatal(err)
	}
	options := read.GridOptions{Bytes: 1000, Stray: func(c *keyvalue.Cell) error { return fmt.Errorf("%s is a stray", c) }}
	for _, c := range want {
		options.Names = append(options.Names, keyvalue.Cell{Family: c.Family, Qualifier: c.Qualifier})
	}
	celltest.Sort(options.Names)
	options.Names = slices.CompactFunc(options.Names, func(a, b keyvalue.Cell) bool { return keyvalue.Compare(&a, &b) == 0 })
	emitGrids := func(ctx context.Context, part read.GridPart, emit read.Emit[[]keyvalue.Cell]) error {
		own := options
		own.Take = func(grid *read.Grid) error { return emit(cellsOf(grid), 0) }
		return part(ctx, read.NewGrid(own))
	}
	counts, err := read.RunGrids(t.Context(), scan, emitGrids, collect(&got))
	if err != nil || counts != wantCounts {
		t.Fatalf("the grids count %v: %v; want %v", counts, err, wantCounts)
	}
	celltest.RequireEqual(t, got, want)
}

func collect(into *[]keyvalue.Cell) func([]keyvalue.Cell) error {
	return func(cells []keyvalue.Cell) error {
		*into = append(*into, cells...)
		return nil
	}
}

// emitCells emits what a grid has of each cell.
func emitCells(ctx context.Context, part read.Part, emit read.Emit[[]keyvalue.Cell]) error {
	return part(ctx, func(cells []keyvalue.Cell) error {
		var kept []keyvalue.Cell
		for _, c := range cells {
			kept = append(kept, keyvalue.Cell{Row: c.Row, Family: c.Family, Qualifier: c.Qualifier, Value: c.Value}.Clone())
		}
		return emit(kept, 0)
	})
}

func cellsOf(grid *read.Grid) (cells []keyvalue.Cell) {
	for row := range grid.Rows {
		for i, c := range grid.Names {
			if column := &grid.Columns[i]; !slices.Contains(column.Absent, row) {
				c.Row, c.Value = grid.Keys.At(row), column.At(row)
				cells = append(cells, c.Clone())
			}
		}
	}
	return cells
}
