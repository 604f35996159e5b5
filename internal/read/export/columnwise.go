package export

import (
	"context"
	"unicode/utf8"

	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/source/value"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// columnwise makes batches of grids, a column at a time. Records.eachBatch is its twin, which goes by records.
type columnwise struct {
	decoder *tabular.Mapped
	fields  []tabular.Field
	columns []tabular.Placed
	options read.GridOptions
}

// newColumnwise returns nil unless the fields are just the key's and the columns.
func newColumnwise(decoder tabular.Decoder, batchSize int) *columnwise {
	c := &columnwise{fields: decoder.Fields(), options: read.GridOptions{Stray: tabular.Stray, Bytes: batchSize}}
	if m, ok := decoder.(measured); ok {
		decoder = m.Decoder
	}
	var ok bool
	if c.decoder, ok = decoder.(*tabular.Mapped); !ok {
		return nil
	}
	if c.columns, ok = c.decoder.Columns(); !ok {
		return nil
	}
	for _, column := range c.columns {
		c.options.Names = append(c.options.Names, keyvalue.Cell{Family: column.Family, Qualifier: column.Qualifier})
	}
	return c
}

func (c *columnwise) eachBatch(ctx context.Context, part read.GridPart, take func(*Batch) error) error {
	options := c.options
	options.Take = func(grid *read.Grid) error {
		batch, err := c.convert(grid)
		if err != nil {
			return err
		}
		return take(batch)
	}
	return part(ctx, read.NewGrid(options))
}

func (c *columnwise) convert(grid *read.Grid) (*Batch, error) {
	b := newBatch(c.fields)
	b.Rows = grid.Rows
	for i, column := range c.columns {
		if err := b.Columns[column.Index].fill(column, &grid.Columns[i], grid); err != nil {
			return nil, err
		}
	}
	if err := c.fillKeys(b.Columns[:len(c.fields)-len(c.columns)], grid); err != nil {
		return nil, err
	}
	for i := range b.Columns {
		b.size += len(b.Columns[i].Data) + 4*len(b.Columns[i].Offsets)
	}
	return b, nil
}

// fillKeys may take the grid's keys away.
func (c *columnwise) fillKeys(columns []Column, grid *read.Grid) error {
	if c.decoder.HasWholeKeys() && columns[0].adopt(&grid.Keys) {
		return nil
	}
	values := make([]value.Value, len(columns))
	for row := range grid.Rows {
		key := grid.Keys.At(row)
		if err := c.decoder.DecodeKey(values, key); err != nil {
			return err
		}
		for i := range columns {
			if err := columns[i].add(row, values[i]); err != nil {
				return columns[i].inRow(key, err)
			}
		}
	}
	return nil
}

func (c *Column) fill(column tabular.Placed, stored *read.Values, grid *read.Grid) error {
	if column.Encoding == "" && c.adopt(stored) {
		return nil
	}
	cell := keyvalue.Cell{Family: column.Family, Qualifier: column.Qualifier}
	absent := stored.Absent
	for row := range grid.Rows {
		var v value.Value
		var err error
		cell.Row, cell.Value = grid.Keys.At(row), stored.At(row)
		if len(absent) > 0 && absent[0] == row {
			absent = absent[1:]
		} else if v, err = column.Value(&cell); err != nil {
			return err
		}
		if err := c.add(row, v); err != nil {
			return c.inRow(cell.Row, err)
		}
	}
	return nil
}

// adopt takes stored values as they are, in exchange for the column's own buffers, if they are binary or valid text.
func (c *Column) adopt(stored *read.Values) bool {
	if c.field.Type != value.Binary && (c.field.Type != value.String || !isText(stored)) {
		return false
	}
	c.Data, stored.Data = stored.Data, c.Data
	c.Offsets, stored.Offsets = stored.Offsets, c.Offsets
	rows := len(c.Offsets) - 1
	for ; rows > 0; rows -= 8 {
		c.Valid = append(c.Valid, 1<<min(rows, 8)-1)
	}
	for _, row := range stored.Absent {
		c.Valid[row>>3] &^= 1 << (row & 7)
	}
	c.Nulls = len(stored.Absent)
	return true
}

// isText reports whether each value is UTF-8: all of them together are, and none starts inside a character.
func isText(v *read.Values) bool {
	for _, start := range v.Offsets {
		if int(start) < len(v.Data) && !utf8.RuneStart(v.Data[start]) {
			return false
		}
	}
	return utf8.Valid(v.Data)
}
