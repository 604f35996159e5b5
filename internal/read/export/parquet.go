package export

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

const (
	rowGroupBytes = 16 << 20
	cachedBytes   = 256 << 10 // a batch that stays in a core's cache
	pageBytes     = 64 << 10
	parquetMagic  = "PAR1"
)

// parquetFile is a file's schema and settings. The library writes a file's row groups one after the other,
// so to use every core, each row group is encoded apart, and then moved to its place under one footer.
type parquetFile struct {
	schema     *schema.Schema
	properties *parquet.WriterProperties
	fields     []tabular.Field
	// mayUseHuffman lets each chunk of text have that in place of Snappy.
	mayUseHuffman bool
}

var parquetCodecs = map[string]compress.Compression{
	"": compress.Codecs.Snappy, "snappy": compress.Codecs.Snappy, "none": compress.Codecs.Uncompressed,
	"gz": compress.Codecs.Gzip, "gzip": compress.Codecs.Gzip, "lz4": compress.Codecs.Lz4Raw, "zstd": compress.Codecs.Zstd,
}

// Format writes records with fixed fields.
type Format func(Records, context.Context, io.Writer) (read.Counts, error)

// Parquet returns the format of Parquet files with that codec. Without one they have Snappy, and see textChunk.
func Parquet(compression string) (Format, error) {
	codec, known := parquetCodecs[strings.ToLower(compression)]
	if !known {
		return nil, errs.Usagef("--compression %s: use none, gz, snappy, lz4 or zstd", compression)
	}
	return func(r Records, ctx context.Context, out io.Writer) (read.Counts, error) {
		return r.writeParquet(ctx, out, codec, compression == "")
	}, nil
}

func (r Records) writeParquet(
	ctx context.Context, out io.Writer, codec compress.Compression, mayUseHuffman bool,
) (read.Counts, error) {
	r, err := r.MeasureDecimals(ctx)
	if err != nil {
		return read.Counts{}, err
	}
	p, err := newParquetFile(r.Decoder.Fields(), codec)
	if err != nil {
		return read.Counts{}, err
	}
	p.mayUseHuffman = mayUseHuffman
	footer, err := p.newFooter().Finish()
	if err != nil {
		return read.Counts{}, err
	}
	if _, err := io.WriteString(out, parquetMagic); err != nil {
		return read.Counts{}, err
	}
	offset := int64(len(parquetMagic))
	counts, err := runBatches(ctx, r, cachedBytes, p.encode, func(group *rowGroup) (err error) {
		offset, err = group.writeAt(out, offset, footer)
		return err
	})
	if err != nil {
		return counts, err
	}
	return counts, writeFooter(out, footer)
}

// encode emits a part's records as row groups.
func (p *parquetFile) encode(part batchPart, emit read.Emit[*rowGroup]) error {
	var group *rowGroup
	scratch := scratchPool.Get().(*parquetScratch)
	defer scratchPool.Put(scratch)
	finish := func() error {
		full := group
		group = nil
		size, err := full.finish()
		if err != nil {
			return err
		}
		return emit(full, size)
	}
	err := part(func(b *Batch) (err error) {
		defer b.release()
		if group == nil {
			if group, err = p.newRowGroup(scratch); err != nil {
				return err
			}
		}
		if err := group.add(b); err != nil || group.size < rowGroupBytes {
			return err
		}
		return finish()
	})
	if err != nil || group == nil {
		return err
	}
	return finish()
}

func writeFooter(out io.Writer, footer *metadata.FileMetaData) error {
	var tail bytes.Buffer
	if _, err := footer.WriteTo(&tail, nil); err != nil {
		return err
	}
	_, err := out.Write(append(binary.LittleEndian.AppendUint32(tail.Bytes(), uint32(tail.Len())), parquetMagic...))
	return err
}

func (p *parquetFile) newFooter() *metadata.FileMetaDataBuilder {
	return metadata.NewFileMetadataBuilder(p.schema, p.properties, nil)
}

func newParquetFile(fields []tabular.Field, codec compress.Compression) (*parquetFile, error) {
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(codec), parquet.WithDataPageSize(pageBytes),
		parquet.WithDictionaryDefault(false), // writeAt knows of no dictionary pages.
	)
	nodes := make(schema.FieldList, len(fields))
	for i, field := range fields {
		logical, physical, length := parquetType(field)
		var err error
		nodes[i], err = schema.NewPrimitiveNodeLogical(field.Name, parquet.Repetitions.Optional, logical, physical, length, -1)
		if err != nil {
			return nil, err
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	return &parquetFile{schema: schema.NewSchema(root), properties: properties, fields: fields}, nil
}

func parquetType(field tabular.Field) (logical schema.LogicalType, physical parquet.Type, length int) {
	plain := schema.NoLogicalType{}
	switch field.Type {
	case value.String, value.JSON:
		return schema.StringLogicalType{}, parquet.Types.ByteArray, -1
	case value.Short:
		return schema.NewIntLogicalType(16, true), parquet.Types.Int32, -1
	case value.Int:
		return plain, parquet.Types.Int32, -1
	case value.Long:
		return plain, parquet.Types.Int64, -1
	case value.Float:
		return plain, parquet.Types.Float, -1
	case value.Double:
		return plain, parquet.Types.Double, -1
	case value.Decimal:
		logical = schema.NewDecimalLogicalType(int32(field.Precision), int32(field.Scale))
		return logical, parquet.Types.FixedLenByteArray, widthOf(field)
	case value.Boolean:
		return plain, parquet.Types.Boolean, -1
	case value.Timestamp:
		unit := [...]schema.TimeUnitType{schema.TimeUnitMillis, schema.TimeUnitMicros, schema.TimeUnitNanos}[field.Scale/3]
		return schema.NewTimestampLogicalType(true, unit), parquet.Types.Int64, -1
	default:
		return plain, parquet.Types.ByteArray, -1
	}
}
