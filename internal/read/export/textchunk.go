package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
)

const (
	codecZstd = 6 // Parquet: CompressionCodec, whose type the library keeps to itself
	// shortestTrial is the smallest first page that decides its chunk's codec. A shorter chunk has too little to gain.
	shortestTrial = 32 << 10
)

// textChunk writes a chunk of text or binary straight from a batch's buffers. The library's writer wants a slice and
// a level for each value, and takes four times as long. A page is a data page of version 1 with PLAIN values:
//
//	size    uint32  of the levels, little-endian like all else
//	levels  runs of bits that say which records have a value (Parquet: RLE)
//	values  each a uint32 length, and that many bytes
//
// Snappy is slowest where it gains least, on text with few long repeats. Where Huffman
// codes make a chunk's first page about as small, the chunk has those, as zstd.
type textChunk struct {
	pages   file.PageWriter
	about   *metadata.ColumnChunkMetaDataBuilder
	scratch *parquetScratch

	mayUseHuffman, usesHuffman bool
	huffman                    huffmanCodes

	levels, values []byte // of the open page
	rows           int

	statistics metadata.EncodedStatistics
	hasBounds  bool
}

func (t *textChunk) reset(
	pages file.PageWriter, about *metadata.ColumnChunkMetaDataBuilder, scratch *parquetScratch, field tabular.Field,
	mayUseHuffman bool,
) {
	*t = textChunk{
		pages: pages, about: about, scratch: scratch, mayUseHuffman: mayUseHuffman, levels: t.levels[:0], values: t.values[:0],
		huffman:   huffmanCodes{huffmanScratch: &scratch.huffman},
		hasBounds: field.Family == "", // Those of unsorted text are dear to find, and rule out few row groups.
	}
}

func (t *textChunk) write(c *Column, rows int) error {
	t.addLevels(c, rows)
	t.addValues(c)
	if t.hasBounds {
		t.widenBounds(c, rows)
	}
	t.rows += rows
	t.statistics.NullCount += int64(c.Nulls)
	if len(t.levels)+len(t.values) < pageBytes {
		return nil
	}
	return t.endPage()
}

func (t *textChunk) addLevels(c *Column, rows int) {
	repeat := func(level byte, count int) {
		t.levels = append(binary.AppendUvarint(t.levels, uint64(count)<<1), level)
	}
	switch c.Nulls {
	case 0:
		repeat(1, rows)
	case rows:
		repeat(0, rows)
	default:
		if whole := rows / 8; whole > 0 { // Packed bits come in eights.
			t.levels = append(binary.AppendUvarint(t.levels, uint64(whole)<<1|1), c.Valid[:whole]...)
		}
		for row := rows &^ 7; row < rows; row++ {
			repeat(c.level(row), 1)
		}
	}
}

func (t *textChunk) addValues(c *Column) {
	c.Data = unsafebytes.Grow(c.Data, 0)
	t.values = unsafebytes.Grow(t.values, len(c.Data)+4*len(c.Offsets))
	data, out := c.Data, unsafebytes.After(t.values)
	start := 0
	for row, end := range c.Offsets[1:] {
		if size := int(end) - start; size > 0 || c.level(row) != 0 {
			binary.LittleEndian.PutUint32(out.Room()[:], uint32(size))
			out = out.Skip(4).Part(data, start, size)
		}
		start = int(end)
	}
	t.values = out.Extend(t.values)
}

func (t *textChunk) widenBounds(c *Column, rows int) {
	s := &t.statistics
	least, most, found := s.Min, s.Max, s.HasMin
	for row := range rows {
		switch text := c.Data[c.Offsets[row]:c.Offsets[row+1]]; {
		case c.level(row) == 0:
		case !found:
			least, most, found = text, text, true
		case bytes.Compare(text, most) > 0:
			most = text
		case bytes.Compare(text, least) < 0:
			least = text
		}
	}
	if found {
		s.SetMin(bytes.Clone(least)).SetMax(bytes.Clone(most))
	}
}

var errLongPage = errors.New("a value is too long for a page of Parquet, which holds under 2 GiB; use --format jsonl")

func (t *textChunk) endPage() error {
	head := append(binary.LittleEndian.AppendUint32(t.scratch.head[:0], uint32(len(t.levels))), t.levels...)
	t.scratch.head = head
	size := len(head) + len(t.values)
	if size > math.MaxInt32/7*6 { // Snappy can add a sixth.
		return errLongPage
	}
	page := file.NewDataPageV1(memory.NewBufferBytes(t.compress(head)), int32(t.rows),
		parquet.Encodings.Plain, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(size))
	t.levels, t.values, t.rows = t.levels[:0], t.values[:0], 0
	_, err := t.pages.WriteDataPage(page)
	return err
}

// compress returns the open page as it is stored, given what comes before its values.
func (t *textChunk) compress(head []byte) []byte {
	isTrial := t.mayUseHuffman && len(t.values) >= shortestTrial
	t.mayUseHuffman = false
	switch {
	case isTrial:
		withSnappy, withHuffman := t.withCodec(head), t.withHuffman(head)
		t.usesHuffman = len(withHuffman) < len(withSnappy)+len(withSnappy)/16
		if t.usesHuffman {
			return withHuffman
		}
		return withSnappy
	case t.usesHuffman:
		return t.withHuffman(head)
	}
	return t.withCodec(head)
}

func (t *textChunk) withCodec(head []byte) []byte {
	s := t.scratch
	s.page = append(append(s.page[:0], head...), t.values...)
	if !t.pages.HasCompressor() {
		return s.page
	}
	s.compressed.Reset()
	return t.pages.Compress(&s.compressed, s.page)
}

func (t *textChunk) withHuffman(head []byte) []byte {
	t.scratch.frame = t.huffman.appendFrame(t.scratch.frame[:0], head, t.values)
	return t.scratch.frame
}

// Close writes the last page, and describes the chunk.
func (t *textChunk) Close() error {
	if t.rows > 0 {
		if err := t.endPage(); err != nil {
			return err
		}
	}
	if t.usesHuffman {
		t.about.Contents().MetaData.Codec = codecZstd
	}
	t.statistics.HasNullCount = true
	t.statistics.ApplyStatSizeLimits(int(parquet.DefaultMaxStatsSize))
	t.about.SetStats(t.statistics)
	return t.pages.Close(false, false)
}

// level returns 1 if a record has a value, and else 0.
func (c *Column) level(row int) byte { return c.Valid[row>>3] >> (row & 7) & 1 }
