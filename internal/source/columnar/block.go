package columnar

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Block is a run of rows. It implements record.Reader once it is loaded.
type Block struct {
	First, Rows int64   // the number of rows before it, and in it
	Done        float64 // the fraction of the input that ends with it; 0 where unknown

	shape  *record.Shape
	fields []field
	arrays []arrow.Array // that the fields read, if they are Arrow's
	offset int           // where the block starts in the fields' columns
	table  record.Table
}

// Load prepares the rows. Several blocks may load at once.
func (b *Block) Load() {
	b.table.Columns = make([]record.Column, len(b.fields))
	b.table.Rows = int(b.Rows)
	for i := range b.fields {
		f := &b.fields[i]
		if f.decoded == nil {
			f.decoded = f.sliceStrings(b.offset, int(b.Rows))
		}
		if f.decoded != nil {
			b.table.Columns[i] = f.asColumn()
		}
	}
}

// Width returns the number of fields.
func (b *Block) Width() int { return len(b.shape.Names) }

// Table works out the rows by column. It is nil where some field has its values
// only through Next, or a row may be over maxSize.
func (b *Block) Table(maxSize int) *record.Table {
	for i := range b.fields {
		f := &b.fields[i]
		if f.decoded == nil {
			f.decoded = f.decode(b.shape.Types[i], b.offset, int(b.Rows))
		}
		if f.decoded == nil {
			return nil
		}
		b.table.Columns[i] = f.asColumn()
		maxSize -= f.longest
	}
	if maxSize < 0 {
		return nil
	}
	return &b.table
}

// Next implements record.Reader.
func (b *Block) Next(row *record.Row) bool {
	at := b.table.Next
	if int64(at) == b.Rows {
		return false
	}
	values, types := slices.Grow(row.Values[:0], len(b.fields))[:len(b.fields)], b.shape.Types
	for i := range b.table.Columns {
		v, column := &values[i], &b.table.Columns[i]
		if column.Values == nil && column.Numbers == nil {
			*v = b.fields[i].column(b.offset + at)
			continue
		}
		*v = column.Value(at, types[i])
	}
	b.table.Next++
	row.Shape, row.Values = b.shape, values
	row.Line = b.First + int64(b.table.Next)
	row.Text, row.Err = nil, nil
	return true
}

// CutBefore returns a copy of the rows before the input's row end, and leaves b with those from there on.
func (b *Block) CutBefore(end int64) *Block {
	b.Load()
	first := b.First + int64(b.table.Next)
	rows := make([]record.Row, end-first)
	for i := range rows {
		b.Next(&rows[i])
		for at, v := range rows[i].Values {
			rows[i].Values[at].Bytes = bytes.Clone(v.Bytes)
		}
	}
	head := &Block{First: first, Rows: end - first, Done: b.Done, shape: b.shape}
	for at := range b.fields {
		head.fields = append(head.fields, field{column: func(row int) value.Value { return rows[row].Values[at] }})
	}
	return head
}

// Release gives back the block's memory.
func (b *Block) Release() {
	for _, f := range b.fields {
		f.release()
	}
	for _, a := range b.arrays {
		a.Release()
	}
	b.arrays, b.fields = nil, nil
}
