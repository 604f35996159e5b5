package filewriter

import (
	"sync"

	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/layout"
)

// segmentSize spreads the cost of a hand-over and of a write over several
// blocks, and still fits a core's cache.
const segmentSize = 256 << 10

// segment is a run of data blocks that is compressed and written as one.
type segment struct {
	raw        []byte
	compressed []byte
	keys       []byte // the blocks' index keys
	blocks     []dataBlock
	codec      codec.Codec
}

type dataBlock struct {
	layout.Extent               // in raw, and once compressed in compressed
	keyEnd        int           // in keys
	chunks        []filterChunk // follow the block in the file
	last          bool
}

var segments = sync.Pool{New: func() any { return new(segment) }}

func (s *segment) reset() {
	s.raw = s.raw[:0]
	s.keys = s.keys[:0]
	s.blocks = s.blocks[:0]
}

// reserve makes room for a huge cell, and for what follows it in a block, in one
// step. Each of append's smaller steps would leave a copy for the garbage collector.
func reserve(b []byte, size int) []byte {
	size += size/1024 + segmentSize
	if cap(b)-len(b) >= size {
		return b
	}
	return append(make([]byte, 0, len(b)+size), b...)
}

// compress returns the buffer that holds the blocks, ready to be sealed.
func (s *segment) compress() []byte {
	if s.codec == codec.None {
		for _, block := range s.blocks {
			block.SumLaterChunks(s.raw)
		}
		return s.raw
	}
	s.compressed = s.compressed[:0]
	if len(s.raw) > hugeExcess {
		s.compressed = reserve(s.compressed, len(s.raw)+len(s.raw)/6) // Snappy's worst case
	}
	payloads := make([][]byte, len(s.blocks))
	for i, block := range s.blocks {
		payloads[i] = block.Payload(s.raw)
	}
	batch := s.codec.Batch(payloads)
	defer batch.Release()
	for i, payload := range payloads {
		start := len(s.compressed)
		s.compressed = batch.AppendNext(layout.ReserveHeader(s.compressed))
		s.compressed, s.blocks[i].Extent = endCompressedBlock(s.compressed, start, len(payload))
	}
	return s.compressed
}

// endCompressedBlock leaves the block that starts at start ready to be sealed.
func endCompressedBlock(dst []byte, start, uncompressedSize int) ([]byte, layout.Extent) {
	dst, e := layout.ReserveChecksums(dst, start, uncompressedSize)
	e.SumLaterChunks(dst)
	return dst, e
}
