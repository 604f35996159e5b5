package codec

import (
	"math"
	"slices"
)

// Batch compresses a list of blocks, each to the bytes that Compress gives.
// It is faster, since the matcher works on the next blocks meanwhile.
type Batch struct {
	encoder *encoder
	blocks  [][]byte
	matcher *matcher // nil where no chunk needs one
}

// Batch starts on blocks, which must not change until Release.
func (c Codec) Batch(blocks [][]byte) Batch {
	b := Batch{encoder: &encoders[c], blocks: blocks}
	size := math.MaxInt
	if b.encoder.framed {
		size = chunkSize
	}
	for _, block := range blocks {
		for chunk := range slices.Chunk(block, size) {
			if b.encoder.searches(chunk) {
				b.enqueue(chunk)
			}
		}
	}
	return b
}

func (b *Batch) enqueue(chunk []byte) {
	if b.matcher == nil {
		b.matcher = matchers.Get().(*matcher)
	}
	b.matcher.queue = append(b.matcher.queue, chunk)
}

// AppendNext appends the next block, compressed, to dst.
func (b *Batch) AppendNext(dst []byte) []byte {
	src := b.blocks[0]
	b.blocks = b.blocks[1:]
	if b.encoder.framed {
		return compressFramed(dst, src, b.appendChunk)
	}
	return b.appendChunk(dst, src)
}

func (b *Batch) appendChunk(dst, chunk []byte) []byte {
	if b.encoder.searches(chunk) {
		return b.encoder.appendLane(dst, b.matcher.next())
	}
	return b.encoder.library(dst, chunk)
}

// Release ends the batch.
func (b *Batch) Release() {
	if b.matcher != nil {
		b.matcher.release()
		b.matcher = nil
	}
}
