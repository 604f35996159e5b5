package codec

import "slices"

// Batch compresses a list of blocks, each to the bytes that Compress gives.
// Snappy and LZ4 are faster when they can work on the next block meanwhile.
type Batch struct {
	codec   Codec
	blocks  [][]byte
	matcher *matcher // nil where no chunk needs one
}

// Batch starts on blocks, which must not change until Release.
func (c Codec) Batch(blocks [][]byte) Batch {
	b := Batch{codec: c, blocks: blocks}
	if c != Snappy && c != LZ4 {
		return b
	}
	for _, block := range blocks {
		for chunk := range slices.Chunk(block, chunkSize) {
			if !isSearched(chunk) {
				continue
			}
			if b.matcher == nil {
				b.matcher = matchers.Get().(*matcher)
			}
			b.matcher.queue = append(b.matcher.queue, chunk)
		}
	}
	return b
}

func isSearched(chunk []byte) bool { return hasMatcher && len(chunk) >= minSearched }

// AppendNext appends the next block, compressed, to dst.
func (b *Batch) AppendNext(dst []byte) []byte {
	src := b.blocks[0]
	b.blocks = b.blocks[1:]
	switch b.codec {
	case Gzip, gzipFaster, gzipFastest:
		return compressGzip(dst, src, gzipWriters[b.codec])
	case Snappy:
		return b.compressLZ(dst, src, &snappyFormat)
	case LZ4:
		return b.compressLZ(dst, src, &lz4Format)
	case ZstdPlain:
		return compressZstd(dst, src)
	case ZstdBlock:
		return compressFramed(dst, src, compressZstd)
	default:
		return append(dst, src...)
	}
}

func (b *Batch) compressLZ(dst, src []byte, format *lzFormat) []byte {
	return compressFramed(dst, src, func(dst, chunk []byte) []byte {
		if !isSearched(chunk) {
			return format.library(dst, chunk)
		}
		return format.appendSequences(format.header(dst, len(chunk)), b.matcher.next())
	})
}

// Release ends the batch.
func (b *Batch) Release() {
	if b.matcher != nil {
		b.matcher.release()
		b.matcher = nil
	}
}
