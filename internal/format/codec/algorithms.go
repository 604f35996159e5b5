package codec

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The most that one compressed byte can stand for.
const (
	snappyMaxRatio = 22
	lz4MaxRatio    = 255
)

// zstdMaxWindow is the window of zstd's highest level.
const zstdMaxWindow = 128 << 20

// The constructors below fail only on bad options, and these are constant.
var (
	lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}
	zstdEncoders   = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil,
			zstd.WithWindowSize(1<<20), // Before the level, which would else split a block just over 64 KiB in two.
			zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithAllLitEntropyCompression(true), // or a block of hex or base64 would not shrink at all
			zstd.WithEncoderCRC(false),              // Blocks have checksums of their own.
			zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
		return e
	}}
	zstdDecoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxWindow(zstdMaxWindow))
		return d
	}}
)

func compressSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, snappy.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))]
}

func decompressSnappy(dst, src []byte, limit int) ([]byte, error) {
	size, err := snappy.DecodedLen(src)
	if err != nil || size > min(limit, snappyMaxRatio*len(src)) {
		return dst, snappy.ErrCorrupt
	}
	dst = slices.Grow(dst, size)
	return dst[:len(dst)+size], unsnappy(dst[len(dst):len(dst)+size], src)
}

func compressLZ4(dst, src []byte) []byte {
	compressor := lz4Compressors.Get().(*lz4.Compressor)
	defer lz4Compressors.Put(compressor)
	dst = slices.Grow(dst, lz4.CompressBlockBound(len(src)))
	n, _ := compressor.CompressBlock(src, dst[len(dst):cap(dst)]) // It fails only for want of room.
	return dst[:len(dst)+n]
}

func decompressLZ4(dst, src []byte, limit int) ([]byte, error) {
	limit = min(limit, lz4MaxRatio*len(src))
	dst = slices.Grow(dst, limit)
	n, err := lz4.UncompressBlock(src, dst[len(dst):len(dst)+limit])
	return dst[:len(dst)+n], err
}

func compressZstd(dst, src []byte) []byte {
	encoder := zstdEncoders.Get().(*zstd.Encoder)
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(src, dst)
}

func decompressZstd(dst, src []byte, limit int) ([]byte, error) {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	if limit <= trustedSize {
		return decoder.DecodeAll(src, slices.Grow(dst, limit))
	}
	if err := decoder.Reset(bytes.NewReader(src)); err != nil {
		return dst, err
	}
	return appendStream(dst, decoder, limit)
}

// ZstdOf tells the framing of a zstd block of size bytes, which no header records.
func ZstdOf(src []byte, size int) Codec {
	if len(src) >= 4 && binary.BigEndian.Uint32(src) == zstdMagic && size != zstdMagic {
		return ZstdPlain
	}
	return ZstdBlock
}
