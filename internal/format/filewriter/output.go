package filewriter

import (
	"io"
	"slices"

	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/bloom"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/layout"
)

var indexKinds = map[blockindex.Level]layout.BlockKind{
	blockindex.Leaf:         layout.KindLeafIndex,
	blockindex.Intermediate: layout.KindIntermediateIndex,
	blockindex.Root:         layout.KindRootIndex,
}

// output lays out the file: all that depends on a block's offset happens here, in order.
//
//	data blocks, with leaf index blocks and bloom chunks between them
//	intermediate index blocks
//	root index, meta index, file info, bloom metadata
//	trailer
type output struct {
	out         io.Writer
	codec       codec.Codec
	compression string // HBase's name
	dataKind    layout.BlockKind

	offset       int64
	unwritten    []byte // sealed data blocks that end at offset
	previous     [layout.KindCount]int64
	uncompressed int64
	index        *blockindex.Writer
	chunks       [layout.FilterCount][]blockindex.Entry
	scratch      []byte
}

func newOutput(out io.Writer, options Config) *output {
	o := &output{out: out, codec: options.Codec, compression: options.CompressionName, dataKind: layout.DataKind(options.Encoding)}
	for kind := range o.previous {
		o.previous[kind] = -1
	}
	o.index = blockindex.NewWriter(options.IndexBlockSize, o.writeIndexBlock)
	return o
}

// writeSegment writes a segment's blocks, which lie in buffer.
func (o *output) writeSegment(s *segment, buffer []byte) error {
	keyStart := 0
	for _, block := range s.blocks {
		entry := o.place(buffer, block.Extent, o.dataKind)
		o.unwritten = buffer[block.Start-len(o.unwritten) : block.End]
		entry.Key, keyStart = s.keys[keyStart:block.keyEnd], block.keyEnd
		if err := o.index.Add(entry, block.last); err != nil {
			return err
		}
		for _, chunk := range block.chunks {
			entry, err := o.writeBlock(layout.KindBloomChunk, chunk.Bits)
			if err != nil {
				return err
			}
			entry.Key = chunk.FirstKey
			o.chunks[chunk.filter] = append(o.chunks[chunk.filter], entry)
		}
	}
	return o.flush()
}

// place seals a block for the next offset.
func (o *output) place(buffer []byte, e layout.Extent, kind layout.BlockKind) blockindex.Entry {
	entry := blockindex.Entry{Offset: o.offset, Size: e.End - e.Start}
	layout.Seal(buffer, e, kind, o.previous[kind])
	o.previous[kind] = o.offset
	o.offset += int64(entry.Size)
	o.uncompressed += int64(layout.HeaderSize + e.UncompressedSize)
	return entry
}

func (o *output) flush() error {
	unwritten := o.unwritten
	o.unwritten = nil
	return o.write(unwritten)
}

func (o *output) write(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	n, err := o.out.Write(b)
	if err == nil && n < len(b) {
		return io.ErrShortWrite
	}
	return err
}

func (o *output) writeBlock(kind layout.BlockKind, payload []byte) (blockindex.Entry, error) {
	if err := o.flush(); err != nil {
		return blockindex.Entry{}, err
	}
	var e layout.Extent
	o.scratch = o.codec.Compress(layout.ReserveHeader(o.scratch[:0]), payload)
	o.scratch, e = endCompressedBlock(o.scratch, 0, len(payload))
	return o.place(o.scratch, e, kind), o.write(o.scratch)
}

func (o *output) writeIndexBlock(level blockindex.Level, payload []byte) (blockindex.Entry, error) {
	if level != blockindex.Leaf {
		o.uncompressed -= int64(layout.HeaderSize + len(payload)) // HBase leaves these out of the trailer's total.
	}
	return o.writeBlock(indexKinds[level], payload)
}

// finish writes all that follows the data blocks.
func (o *output) finish(cells int64, info layout.FileInfo, filters [layout.FilterCount]bloom.Meta) error {
	index, err := o.index.Finish()
	if err != nil {
		return err
	}
	if _, err := o.writeBlock(layout.KindRootIndex, nil); err != nil { // the index of no meta blocks
		return err
	}
	infoBlock, err := o.writeBlock(layout.KindFileInfo, info.Bytes())
	if err != nil {
		return err
	}
	for filter, meta := range filters {
		meta.Index = o.chunks[filter]
		if len(meta.Index) > 0 {
			if _, err := o.writeBlock(layout.FilterMetaKinds[filter], bloom.AppendMeta(nil, meta)); err != nil {
				return err
			}
		}
	}
	t := layout.Trailer{
		FileInfoOffset:        infoBlock.Offset,
		RootIndexOffset:       index.RootOffset,
		UncompressedIndexSize: index.UncompressedSize,
		UncompressedBytes:     o.uncompressed + layout.TrailerSize,
		RootEntries:           int64(index.RootEntries),
		Cells:                 cells,
		IndexLevels:           int64(index.Levels),
		FirstDataOffset:       min(0, o.previous[o.dataKind]),
		LastDataOffset:        o.previous[o.dataKind],
		Comparator:            layout.LegacyComparator,
		Codec:                 int64(slices.Index(layout.HBaseCodecs, o.compression)),
	}
	return o.write(t.Bytes())
}
