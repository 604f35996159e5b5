package read

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// GridSource is a Source that can fill grids without making cells first.
type GridSource interface {
	// GridParts is Parts for a query of one version.
	GridParts(ctx context.Context, query Query) ([]GridPart, error)
}

// GridPart is a Part that adds its rows to a grid.
type GridPart func(ctx context.Context, grid *Grid) error

// RunGrids is Run for a query of one version whose columns are known. A part flushes its grid at the end.
func RunGrids[T any](
	ctx context.Context, s Scan, encode func(context.Context, GridPart, Emit[T]) error, deliver func(T) error,
) (Counts, error) {
	parts, err := s.gridParts(ctx)
	if err != nil {
		return Counts{}, err
	}
	var total tally
	err = inOrder(ctx, parts, s.Threads, func(ctx context.Context, part GridPart, emit Emit[T]) error {
		return encode(ctx, func(ctx context.Context, grid *Grid) error {
			grid.total = &total
			if err := part(ctx, grid); err != nil {
				return err
			}
			return grid.flush()
		}, emit)
	}, deliver)
	return total.counts(), err
}

func (s Scan) gridParts(ctx context.Context) (gridParts []GridPart, err error) {
	if source, ok := s.Source.(GridSource); ok && s.Query.Limit == 0 {
		return source.GridParts(ctx, s.Query)
	}
	parts, err := s.parts(ctx)
	for _, part := range parts {
		gridParts = append(gridParts, part.fill)
	}
	return gridParts, err
}

// fill is the GridPart of any Part.
func (p Part) fill(ctx context.Context, grid *Grid) error {
	var row []byte
	err := p(ctx, func(cells []keyvalue.Cell) error {
		for i := range cells {
			if !bytes.Equal(cells[i].Row, row) {
				if err := grid.EndRow(row); err != nil {
					return err
				}
				row = append(row[:0], cells[i].Row...)
			}
			if err := grid.Add(&cells[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return grid.EndRow(row)
}

// Grid collects the stored values of whole rows, column by column.
type Grid struct {
	GridOptions
	Rows    int
	Keys    Values
	Columns []Values // one for each name

	size       int // in bytes, roughly
	cells      int
	cellsInRow int
	next       int // the column after the last one found
	total      *tally
}

// GridOptions say what a Grid holds, and who takes it.
type GridOptions struct {
	// Names have the family and the qualifier of each column, in HBase's order.
	Names []keyvalue.Cell
	// Stray returns the error for a cell of another column.
	Stray func(*keyvalue.Cell) error
	// Take is given the grid whenever it has about Bytes. It may exchange Offsets and Data for other buffers.
	Take  func(*Grid) error
	Bytes int
}

// Values are the bytes of one column, laid out as in Arrow.
type Values struct {
	Offsets []int32 // one more than there are rows
	Data    []byte
	Absent  []int // the rows that have no cell, ascending
}

// At returns a row's value.
func (v *Values) At(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

func (v *Values) add(value []byte) {
	v.Data = append(unsafebytes.Grow(v.Data, len(value)), value...)
	v.Offsets = append(v.Offsets, int32(len(v.Data)))
}

func (v *Values) clear() {
	*v = Values{Offsets: append(v.Offsets[:0], 0), Data: v.Data[:0], Absent: v.Absent[:0]}
}

// NewGrid returns an empty grid.
func NewGrid(options GridOptions) *Grid {
	g := &Grid{GridOptions: options, Columns: make([]Values, len(options.Names))}
	g.clear()
	return g
}

// Find returns the index of a cell's column.
func (g *Grid) Find(c *keyvalue.Cell) (int, error) {
	at := g.next
	found := at < len(g.Names) &&
		unsafebytes.Equal(g.Names[at].Qualifier, c.Qualifier) && unsafebytes.Equal(g.Names[at].Family, c.Family)
	if !found {
		at, found = slices.BinarySearchFunc(g.Names, c, compareColumns)
	}
	if !found {
		return 0, g.Stray(c)
	}
	g.next = at + 1
	return at, nil
}

func compareColumns(name keyvalue.Cell, c *keyvalue.Cell) int {
	return cmp.Or(bytes.Compare(name.Family, c.Family), bytes.Compare(name.Qualifier, c.Qualifier))
}

// Add copies a cell's value to the current row.
func (g *Grid) Add(c *keyvalue.Cell) error {
	at, err := g.Find(c)
	if err != nil {
		return err
	}
	if len(g.Columns[at].Offsets) > g.Rows+1 {
		return fmt.Errorf("%s comes out of order, so its store file is damaged", c)
	}
	g.add(at, c.Value)
	return nil
}

// Unwanted stands for the column of a value that AddValues is to leave out.
const Unwanted = -1

// AddValues copies values to the current row, each to another of the columns that Find has given.
func (g *Grid) AddValues(columns []int, values [][]byte) {
	for at := g.addShort(columns, values, 0); at < len(values); at = g.addShort(columns, values, at+1) {
		g.add(columns[at], values[at])
	}
}

// addShort is add without a call, from one value on. It returns the index of the first that needs one.
func (g *Grid) addShort(columns []int, values [][]byte, at int) int {
	const longest = 4 * unsafebytes.Spare
	for ; at < len(values); at++ {
		if columns[at] == Unwanted {
			continue
		}
		value, to := values[at], &g.Columns[columns[at]]
		size, rows := len(to.Data)+len(value), len(to.Offsets)
		if len(value) > longest || !unsafebytes.Fits(value) || size+unsafebytes.Spare > cap(to.Data) || rows == cap(to.Offsets) {
			break
		}
		unsafebytes.After(to.Data).Bytes(value)
		to.Data = to.Data[:size]
		to.Offsets = to.Offsets[:rows+1]
		to.Offsets[rows] = int32(size)
		g.size += len(value)
		g.cellsInRow++
	}
	return at
}

func (g *Grid) add(column int, value []byte) {
	g.Columns[column].add(value)
	g.size += len(value)
	g.cellsInRow++
}

// EndRow gives the current row its key, unless it has no cell.
func (g *Grid) EndRow(key []byte) error {
	if g.cellsInRow == 0 {
		return nil
	}
	if g.cellsInRow < len(g.Columns) {
		for i := range g.Columns {
			if column := &g.Columns[i]; len(column.Offsets) == g.Rows+1 {
				column.Offsets = append(column.Offsets, column.Offsets[g.Rows])
				column.Absent = append(column.Absent, g.Rows)
			}
		}
	}
	g.Keys.add(key)
	g.Rows++
	g.cells += g.cellsInRow
	g.cellsInRow, g.next = 0, 0
	g.size += len(key) + 4*len(g.Columns)
	if g.size < g.Bytes {
		return nil
	}
	if slices.ContainsFunc(g.Columns, func(v Values) bool { return len(v.Data) > math.MaxInt32 }) {
		return fmt.Errorf("row %s has a value of about 2 GiB, which Arrow and Parquet cannot hold; use --format jsonl",
			escape.Short(key))
	}
	return g.flush()
}

func (g *Grid) flush() error {
	if g.Rows == 0 {
		return nil
	}
	g.total.rows.Add(int64(g.Rows))
	g.total.cells.Add(int64(g.cells))
	defer g.clear()
	return g.Take(g)
}

func (g *Grid) clear() {
	g.Rows, g.cells = 0, 0
	g.size = 0
	g.Keys.clear()
	for i := range g.Columns {
		g.Columns[i].clear()
	}
}
