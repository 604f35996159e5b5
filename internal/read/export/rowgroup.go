package export

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/golang/snappy"

	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// rowGroup takes batches while they are in the cache, and keeps only each column's compressed pages.
type rowGroup struct {
	chunks []*chunk
	slabs  slabs
	footer *metadata.FileMetaDataBuilder // of a file that has only this row group
	about  *metadata.RowGroupMetaDataBuilder
	rows   int
	size   int // of the batches, in bytes
}

// chunk is one column of a row group. Its offsets count from its own start.
type chunk struct {
	slabs  *slabs
	pieces [][]byte
	size   int
	writer chunkWriter
	text   textChunk // is kept for its buffers
}

// chunkWriter encodes a column's pages.
type chunkWriter interface {
	// write may spoil the column.
	write(c *Column, rows int) error
	Close() error
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

// Tell returns the offset of the next byte.
func (c *chunk) Tell() int64 { return int64(c.size) }

func (c *chunk) Write(p []byte) (int, error) {
	c.pieces = c.slabs.appendCopy(c.pieces, p)
	c.size += len(p)
	return len(p), nil
}

func (p *parquetFile) newRowGroup(scratch *parquetScratch) (*rowGroup, error) {
	g := &rowGroup{footer: p.newFooter()}
	g.about = g.footer.AppendRowGroup()
	compression := p.properties.Compression()
	for i, field := range p.fields {
		c := chunkPool.Get().(*chunk)
		*c = chunk{slabs: &g.slabs, text: c.text}
		about := g.about.NextColumnChunk()
		pages, err := file.NewPageWriter(c, compression, p.properties.CompressionLevel(), about, 0, 0, nil, false, nil, nil)
		if err != nil {
			return nil, err
		}
		if compression == compress.Codecs.Snappy {
			pages = fastSnappy{pages, &scratch.snappy}
		}
		if p.schema.Column(i).PhysicalType() == parquet.Types.ByteArray {
			c.text = textChunk{
				pages: pages, about: about, scratch: scratch, valid: c.text.valid, values: c.text.values,
				mayUseHuffman: p.mayUseHuffman, huffman: codec.HuffmanCodes{HuffmanScratch: &scratch.huffman},
				hasBounds: field.Family == "", // Those of unsorted text are dear to find, and rule out few row groups.
			}
			c.writer = &c.text
		} else {
			c.writer = fixedChunk{file.NewColumnChunkWriter(about, pages, p.properties), scratch}
		}
		g.chunks = append(g.chunks, c)
	}
	return g, nil
}

func (g *rowGroup) add(b *Batch) error {
	for i, c := range g.chunks {
		if err := c.writer.write(&b.Columns[i], b.Rows); err != nil {
			return err
		}
	}
	g.rows += b.Rows
	g.size += b.size
	return nil
}

// finish returns the row group's size as it is stored.
func (g *rowGroup) finish() (size int, err error) {
	for _, c := range g.chunks {
		if err := c.writer.Close(); err != nil {
			return 0, err
		}
		c.writer = nil
		size += c.size
	}
	g.about.SetNumRows(g.rows)
	return size, g.about.Finish(0, 0)
}

// writeAt writes a finished row group, which starts at that offset, and adds it to the file's footer.
func (g *rowGroup) writeAt(out io.Writer, offset int64, footer *metadata.FileMetaData) (end int64, err error) {
	own, err := g.footer.Finish()
	if err != nil {
		return 0, err
	}
	about := own.RowGroups[0]
	about.Ordinal = nil // It is optional, and has only 16 bits.
	about.FileOffset = new(offset)
	for i, c := range g.chunks {
		about.Columns[i].FileOffset = 0 // The format has given it up.
		about.Columns[i].MetaData.DataPageOffset = offset
		for _, piece := range c.pieces {
			if _, err := out.Write(piece); err != nil {
				return 0, err
			}
		}
		offset += int64(c.size)
		c.slabs, c.pieces = nil, nil
		chunkPool.Put(c)
	}
	g.slabs.release()
	return offset, footer.AppendRowGroups(own)
}

// fastSnappy replaces the library's encoder, which searches harder, and takes twice the time.
type fastSnappy struct {
	file.PageWriter
	room *bytes.Buffer // which the columns share, since a page is written as soon as it is compressed
}

func (s fastSnappy) Compress(_ *bytes.Buffer, page []byte) []byte {
	size := snappy.MaxEncodedLen(len(page))
	s.room.Grow(size)
	return snappy.Encode(s.room.AvailableBuffer()[:size], page)
}

// parquetScratch is the memory that a part's columns use in turn.
type parquetScratch struct {
	snappy, compressed bytes.Buffer
	head, page, frame  []byte
	huffman            codec.HuffmanScratch

	levels   []int16
	decimals []parquet.FixedLenByteArray
	booleans []bool
	shorts   []int32
}

var scratchPool = sync.Pool{New: func() any { return new(parquetScratch) }}

// fixedChunk turns values of a fixed width into what the library's writers take: those
// that are not null, and for each record a level that says whether it has one.
type fixedChunk struct {
	file.ColumnChunkWriter
	scratch *parquetScratch
}

func (f fixedChunk) write(c *Column, rows int) (err error) {
	s := f.scratch
	s.levels = slices.Grow(s.levels[:0], rows)[:rows]
	for i := range s.levels {
		s.levels[i] = int16(c.level(i))
	}
	switch w := f.ColumnChunkWriter.(type) {
	case *file.FixedLenByteArrayColumnChunkWriter:
		s.decimals = present(s.decimals, s.levels, func(i int) parquet.FixedLenByteArray {
			unscaled := c.Data[i*c.width:][:c.width]
			slices.Reverse(unscaled) // Parquet's decimals are big-endian.
			return unscaled
		})
		_, err = w.WriteBatch(s.decimals, s.levels, nil)
	case *file.BooleanColumnChunkWriter:
		s.booleans = present(s.booleans, s.levels, func(i int) bool { return c.Data[i>>3]>>(i&7)&1 != 0 })
		_, err = w.WriteBatch(s.booleans, s.levels, nil)
	case *file.Int32ColumnChunkWriter:
		if c.field.Type != value.Short {
			return writeNumbers(w.WriteBatch, c, s.levels)
		}
		shorts := arrow.GetData[int16](c.Data)
		s.shorts = present(s.shorts, s.levels, func(i int) int32 { return int32(shorts[i]) })
		_, err = w.WriteBatch(s.shorts, s.levels, nil)
	case *file.Int64ColumnChunkWriter:
		err = writeNumbers(w.WriteBatch, c, s.levels)
	case *file.Float32ColumnChunkWriter:
		err = writeNumbers(w.WriteBatch, c, s.levels)
	case *file.Float64ColumnChunkWriter:
		err = writeNumbers(w.WriteBatch, c, s.levels)
	}
	return err
}

// writeNumbers closes the gaps that nulls leave in place.
func writeNumbers[T int32 | int64 | float32 | float64](
	write func(values []T, definitions, repetitions []int16) (int64, error), c *Column, levels []int16,
) error {
	numbers := arrow.GetData[T](c.Data)
	if c.Nulls > 0 {
		numbers = present(numbers, levels, func(i int) T { return numbers[i] })
	}
	_, err := write(numbers, levels, nil)
	return err
}

// present returns, in room, the values of the records that have one.
func present[T any](room []T, levels []int16, at func(i int) T) []T {
	room = room[:0]
	for i, level := range levels {
		if level != 0 {
			room = append(room, at(i))
		}
	}
	return room
}
