package columnar

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/hfilekit/hfilekit/internal/value"
)

var errShortColumn = errors.New("a column has fewer values than the file has rows")

// columnReader decodes one column of a Parquet file, through all its row groups.
type columnReader interface {
	// readInto gives the piece its rows of column i.
	readInto(p *Piece, i int) error
	release()
}

// newColumnReader opens the file's column i, whose type is typ.
func newColumnReader(ctx context.Context, reader *pqarrow.FileReader, i int, typ arrow.DataType) (columnReader, error) {
	pages, field := reader.ParquetReader(), &reader.Manifest.Fields[i]
	if own := ownType(typ); own != value.JSON {
		leaf := pages.MetaData().Schema.Column(field.ColIndex)
		switch optional := leaf.MaxDefinitionLevel() > 0; {
		case (own == value.String || own == value.Binary) && readsStrings(pages.MetaData(), field.ColIndex):
			return &stringReader{file: pages, leaf: field.ColIndex, optional: optional, typ: own}, nil
		case leaf.PhysicalType() == parquet.Types.Int96:
			return &int96Reader{file: pages, leaf: field.ColIndex, optional: optional}, nil
		}
	}
	groups, leaves := make([]int, pages.NumRowGroups()), map[int]bool{}
	for group := range groups {
		groups[group] = group
	}
	var visit func(*pqarrow.SchemaField)
	visit = func(field *pqarrow.SchemaField) {
		if leaves[field.ColIndex] = true; field.Field.Type.ID() == arrow.DURATION { // The library cannot read these as they are.
			field.Field.Type = arrow.PrimitiveTypes.Int64
		}
		for child := range field.Children {
			visit(&field.Children[child])
		}
	}
	visit(field)
	arrays, err := reader.GetFieldReader(ctx, i, leaves, groups)
	return &arrayReader{arrays, typ, holds(typ, arrow.DURATION)}, err
}

// holds reports whether a type is of that kind, or has a part that is.
func holds(typ arrow.DataType, kind arrow.Type) bool {
	nested, isNested := typ.(arrow.NestedType)
	return typ.ID() == kind || isNested && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return holds(f.Type, kind) })
}

// arrayReader leaves the decoding to the library.
type arrayReader struct {
	arrays    *pqarrow.ColumnReader
	typ       arrow.DataType
	durations bool
}

func (r *arrayReader) readInto(p *Piece, i int) error {
	chunked, err := r.arrays.NextBatch(p.Rows)
	if err != nil {
		return err
	}
	defer chunked.Release()
	if int64(chunked.Len()) != p.Rows {
		return errShortColumn
	}
	whole := chunked.Chunk(0)
	if len(chunked.Chunks()) > 1 {
		if whole, err = array.Concatenate(chunked.Chunks(), memory.DefaultAllocator); err != nil {
			return err
		}
	}
	data := whole.Data()
	if r.durations {
		data = withType(data, r.typ)
	}
	p.arrays[i] = array.MakeFromData(data)
	return nil
}

// withType gives durations, which were read as numbers, their type back.
func withType(data arrow.ArrayData, typ arrow.DataType) arrow.ArrayData {
	children := slices.Clone(data.Children())
	if nested, ok := typ.(arrow.NestedType); ok {
		for i, field := range nested.Fields() {
			if holds(field.Type, arrow.DURATION) {
				children[i] = withType(children[i], field.Type)
			}
		}
	}
	return array.NewData(typ, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func (r *arrayReader) release() { r.arrays.Release() }

// int96Reader reads the timestamps of Spark and Hive. The library makes
// nanoseconds of them, which cannot hold the common 9999-12-31.
type int96Reader struct {
	file     *file.Reader
	leaf     int
	optional bool

	nextGroup int
	chunk     *file.Int96ColumnChunkReader
}

func (r *int96Reader) readInto(p *Piece, i int) error {
	builder := array.NewTimestampBuilder(memory.DefaultAllocator, arrow.FixedWidthTypes.Timestamp_ms.(*arrow.TimestampType))
	buffer, levels := make([]parquet.Int96, p.Rows), make([]int16, p.Rows)
	for left := p.Rows; left > 0; {
		if err := r.findValues(); err != nil {
			return err
		}
		count, _, err := r.chunk.ReadBatch(left, buffer, levels, nil)
		if err != nil || count == 0 {
			return errors.Join(err, errShortColumn)
		}
		values := buffer
		for _, level := range levels[:count] {
			if r.optional && level == 0 {
				builder.AppendNull()
				continue
			}
			builder.Append(arrow.Timestamp(values[0].ToTime().UnixMilli()))
			values = values[1:]
		}
		left -= count
	}
	p.arrays[i] = builder.NewArray()
	return nil
}

func (r *int96Reader) findValues() error {
	for ; r.chunk == nil || !r.chunk.HasNext(); r.nextGroup++ {
		if r.chunk != nil && r.chunk.Err() != nil {
			return r.chunk.Err()
		}
		if r.release(); r.nextGroup == r.file.NumRowGroups() {
			return errShortColumn
		}
		chunk, err := r.file.RowGroup(r.nextGroup).Column(r.leaf)
		if err != nil {
			return err
		}
		r.chunk = chunk.(*file.Int96ColumnChunkReader)
	}
	return nil
}

func (r *int96Reader) release() {
	if r.chunk != nil {
		_ = r.chunk.Close() // It only lets go of memory.
		r.chunk = nil
	}
}
