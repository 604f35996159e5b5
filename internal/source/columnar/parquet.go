package columnar

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/hfilekit/hfilekit/internal/value"
)

// readAhead is each column's buffer, in place of its whole row group. Most of a page bypasses it.
const readAhead = 32 << 10

// parquetFile decodes on all cores, however the file is cut into row groups:
// a piece takes each column as soon as the piece before it has left that column.
type parquetFile struct {
	layout     *layout
	columns    []*parquetColumn // nil where not needed
	rows, step int64
	rowsBefore int64
	// previous gets a token whenever the latest piece has left a column.
	previous chan struct{}
}

type parquetColumn struct {
	// One of these reads it.
	arrays  *pqarrow.ColumnReader
	strings *stringReader
	err     error
}

// OpenParquet reads a Parquet file.
func OpenParquet(ctx context.Context, r *io.SectionReader, o Options) (Input, error) {
	f := &parquetFile{previous: make(chan struct{})}
	close(f.previous)
	return f, decode("Parquet", func() error { return f.open(ctx, r, o) })
}

func (f *parquetFile) open(ctx context.Context, r *io.SectionReader, o Options) error {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.BufferSize = true, readAhead
	pages, err := file.NewParquetReader(r, file.WithReadProps(properties))
	if err != nil {
		return err
	}
	reader, err := pqarrow.NewFileReader(pages, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	schema, err := reader.Schema()
	if err != nil {
		return err
	}
	if f.layout, err = newLayout(schema, o); err != nil {
		return err
	}
	groups, size := make([]int, pages.NumRowGroups()), int64(0)
	for i := range groups {
		group := pages.MetaData().RowGroup(i)
		groups[i], f.rows, size = i, f.rows+group.NumRows(), size+group.TotalByteSize()
	}
	f.step = f.layout.pieceRows(size, f.rows)
	leaves := map[int]bool{}
	for i := range pages.MetaData().Schema.NumColumns() {
		leaves[i] = true
	}
	f.columns = make([]*parquetColumn, schema.NumFields())
	for i, field := range schema.Fields() {
		if f.rows == 0 || i != f.layout.expanded && o.Needs != nil && !o.Needs(field.Name) {
			continue
		}
		f.columns[i] = &parquetColumn{}
		leaf, own := reader.Manifest.Fields[i].ColIndex, ownType(field.Type)
		if (own == value.String || own == value.Binary) && readsStrings(pages.MetaData(), leaf) {
			optional := pages.MetaData().Schema.Column(leaf).MaxDefinitionLevel() == 1
			f.columns[i].strings = &stringReader{file: pages, leaf: leaf, optional: optional, typ: own}
		} else if f.columns[i].arrays, err = reader.GetFieldReader(ctx, i, leaves, groups); err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	return nil
}

func (f *parquetFile) Next() (*Piece, error) {
	if f.rowsBefore >= f.rows {
		return nil, io.EOF
	}
	p := &Piece{First: f.rowsBefore, Rows: min(f.step, f.rows-f.rowsBefore), layout: f.layout}
	p.arrays, p.strings = make([]arrow.Array, len(f.columns)), make([]*stringValues, len(f.columns))
	f.rowsBefore += p.Rows
	p.Done = float64(f.rowsBefore) / float64(f.rows)
	previous, mine := f.previous, make(chan struct{}, len(f.columns))
	f.previous = mine
	p.load = func() (firstErr error) {
		defer close(mine)
		for i, column := range f.columns {
			<-previous
			if column != nil && column.err == nil {
				column.err = decode("Parquet", func() error { return column.readInto(p, i) })
			}
			if column != nil && firstErr == nil {
				firstErr = column.err
			}
			mine <- struct{}{}
		}
		return firstErr
	}
	return p, nil
}

func (c *parquetColumn) readInto(p *Piece, i int) (err error) {
	if c.strings != nil {
		p.strings[i], err = c.strings.next(int(p.Rows))
	} else {
		p.arrays[i], err = c.nextArray(p.Rows)
	}
	return err
}

func (c *parquetColumn) nextArray(count int64) (arrow.Array, error) {
	chunked, err := c.arrays.NextBatch(count)
	if err != nil {
		return nil, err
	}
	defer chunked.Release()
	if int64(chunked.Len()) != count {
		return nil, fmt.Errorf("column %s has fewer values than the file has rows", c.arrays.Field().Name)
	}
	if len(chunked.Chunks()) > 1 {
		return array.Concatenate(chunked.Chunks(), memory.DefaultAllocator)
	}
	chunked.Chunk(0).Retain()
	return chunked.Chunk(0), nil
}

func (f *parquetFile) Close() {
	for range f.columns {
		<-f.previous
	}
	for _, column := range f.columns {
		switch {
		case column == nil:
		case column.strings != nil:
			column.strings.release()
		default:
			column.arrays.Release()
		}
	}
}
