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
	"github.com/hfilekit/hfilekit/internal/format/codec"
)

const (
	codecZstd = 6 // Parquet: CompressionCodec, whose type the library keeps to itself
	// shortestTrial is the smallest first page that decides its chunk's codec. A shorter chunk has too little to gain.
	shortestTrial = 32 << 10
)

// textChunk writes a chunk of text or binary straight from a batch's buffers. The library's writer wants a slice and
// a level for each value, which took a tenth of an export. A page is a data page of version 1 with PLAIN values:
//
//	size    uint32  of the levels, little-endian like all else
//	levels  one run that says which records have a value (Parquet: RLE)
//	values  each a uint32 length, and that many bytes
//
// Snappy is slowest where it gains least, on text with few long repeats. Where Huffman
// codes make a chunk's first page about as small, the chunk has those, as zstd.
type textChunk struct {
	pages   file.PageWriter
	about   *metadata.ColumnChunkMetaDataBuilder
	scratch *parquetScratch

	mayUseHuffman, usesHuffman bool
	huffman                    codec.HuffmanCodes

	valid, values []byte // of the open page
	rows, nulls   int

	statistics metadata.EncodedStatistics
	hasBounds  bool
}

func (t *textChunk) write(c *Column, rows int) error {
	t.addValid(c, rows)
	t.addValues(c)
	if t.hasBounds {
		t.widenBounds(c, rows)
	}
	t.rows += rows
	t.nulls += c.Nulls
	t.statistics.NullCount += int64(c.Nulls)
	if len(t.valid)+len(t.values) < pageBytes {
		return nil
	}
	return t.endPage()
}

func (t *textChunk) addValid(c *Column, rows int) {
	used := t.rows & 7 // bits of the last byte
	if used == 0 {
		t.valid = append(t.valid, c.Valid...)
		return
	}
	for _, bits := range c.Valid {
		t.valid[len(t.valid)-1] |= bits << used
		t.valid = append(t.valid, bits>>(8-used))
	}
	t.valid = t.valid[:(t.rows+rows+7)/8]
}

// appendLevels appends the open page's, after their size, as one run.
func (t *textChunk) appendLevels(dst []byte) []byte {
	start := len(dst) + 4
	dst = append(dst, 0, 0, 0, 0)
	if t.nulls == 0 || t.nulls == t.rows {
		dst = append(binary.AppendUvarint(dst, uint64(t.rows)<<1), t.valid[0]&1)
	} else {
		dst = append(binary.AppendUvarint(dst, uint64(len(t.valid))<<1|1), t.valid...)
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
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
	least, most := s.Min, s.Max
	found := s.HasMin
	for row := range rows {
		switch text := c.Data[c.Offsets[row]:c.Offsets[row+1]]; {
		case c.level(row) == 0:
		case !found:
			least, most = text, text
			found = true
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
	head := t.appendLevels(t.scratch.head[:0])
	t.scratch.head = head
	size := len(head) + len(t.values)
	if size > math.MaxInt32/7*6 { // Snappy can add a sixth.
		return errLongPage
	}
	page := file.NewDataPageV1(memory.NewBufferBytes(t.compress(head)), int32(t.rows),
		parquet.Encodings.Plain, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(size))
	t.valid, t.values = t.valid[:0], t.values[:0]
	t.rows, t.nulls = 0, 0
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
	t.scratch.frame = t.huffman.AppendFrame(t.scratch.frame[:0], head, t.values)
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
