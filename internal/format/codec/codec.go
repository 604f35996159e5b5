// Package codec compresses and decompresses blocks as Hadoop's and HBase's
// codecs do. Any goroutine may call it. On one kind of processor, equal input gives equal output.
package codec

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

// Codec is a compression algorithm with its framing.
type Codec uint8

// The codecs.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	ZstdPlain // plain frames, for Hadoop's native codec
	ZstdBlock // Hadoop's block framing, for HBase's ZstdCodec

	// The variants that TunedTo returns. They only compress.
	snappySmaller
	gzipFaster
	gzipFastest
	zstdPlainFaster
	zstdBlockFaster
	codecCount
)

// Compress appends src, compressed, to dst.
func (c Codec) Compress(dst, src []byte) []byte {
	batch := c.Batch([][]byte{src})
	defer batch.Release()
	return batch.AppendNext(dst)
}

// Decompress returns the size bytes that src holds, in buffer's memory if they
// fit. It allocates by what src yields, since size comes from the file too.
func (c Codec) Decompress(buffer, src []byte, size int) (out []byte, err error) {
	out = buffer[:0]
	if size > trustedSize && size > cap(out) { // Growing in steps would leave several copies as garbage.
		out = make([]byte, 0, min(size+size/16, trustedRatio*len(src))) // The next block may be a little larger.
	}
	switch {
	case c == None:
		out = append(out, src...)
	case size == 0: // The Java codecs frame nothing in several ways.
	case c == Gzip:
		out, err = decompressGzip(out, src, size)
	case c == Snappy:
		out, err = decompressFramed(out, src, size, decompressSnappy)
	case c == LZ4:
		out, err = decompressFramed(out, src, size, decompressLZ4)
	case c == ZstdPlain:
		out, err = decompressZstd(out, src, size)
	default:
		out, err = decompressFramed(out, src, size, decompressZstd)
	}
	if err == nil && len(out) != size {
		err = fmt.Errorf("it yields %d bytes, and its header says %d", len(out), size)
	}
	return out, err
}

// trustedSize is the most that is allocated on a file's word alone.
const trustedSize = 4 << 20

// trustedRatio is the same for each compressed byte of a larger block.
const trustedRatio = 32

// appendStream appends r's bytes to dst, and stops one past limit.
func appendStream(dst []byte, r io.Reader, limit int) ([]byte, error) {
	out := bytes.NewBuffer(slices.Grow(dst, min(limit, trustedSize)+bytes.MinRead))
	_, err := out.ReadFrom(io.LimitReader(r, int64(limit)+1))
	return out.Bytes(), err
}
