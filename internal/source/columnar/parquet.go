package columnar

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// readAhead is what each column reads at a time, in place of its whole row group.
const readAhead = 256 << 10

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
	reader *pqarrow.ColumnReader
	err    error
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
		if f.columns[i].reader, err = reader.GetFieldReader(ctx, i, leaves, groups); err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	return nil
}

func (f *parquetFile) Next() (*Piece, error) {
	if f.rowsBefore >= f.rows {
		return nil, io.EOF
	}
	p := &Piece{First: f.rowsBefore, Rows: min(f.step, f.rows-f.rowsBefore), layout: f.layout, arrays: make([]arrow.Array, len(f.columns))}
	f.rowsBefore += p.Rows
	p.Done = float64(f.rowsBefore) / float64(f.rows)
	previous, mine, count := f.previous, make(chan struct{}, len(f.columns)), p.Rows
	f.previous = mine
	p.load = func() (firstErr error) {
		defer close(mine)
		for i, column := range f.columns {
			<-previous
			if column != nil && column.err == nil {
				column.err = decode("Parquet", func() (err error) { p.arrays[i], err = column.next(count); return err })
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

func (c *parquetColumn) next(count int64) (arrow.Array, error) {
	chunked, err := c.reader.NextBatch(count)
	if err != nil {
		return nil, errors.New(err.Error()) // An early end must not pass for io.EOF.
	}
	defer chunked.Release()
	if int64(chunked.Len()) != count {
		return nil, fmt.Errorf("column %s has fewer values than the file has rows", c.reader.Field().Name)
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
		if column != nil {
			column.reader.Release()
		}
	}
}
