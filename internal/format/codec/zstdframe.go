package codec

import "encoding/binary"

// A zstd frame as we write it (RFC 8878). Numbers are little-endian.
//
//	magic       [4]byte
//	descriptor  uint8   one segment, a size of 4 bytes, no checksum
//	size        uint32  uncompressed
//	blocks      each after a uint24: its size<<3 | its kind<<1 | 1 for the last
//
// A compressed block:
//
//	literals   a header, and all the literals, raw or in Huffman codes
//	sequences  their count, the modes and descriptions of three FSE tables, and a bit stream that is read backwards
const (
	zstdMagic      = 0x28B52FFD
	zstdDescriptor = 2<<6 | 1<<5
	zstdMaxBlock   = 128 << 10

	zstdRaw        = 0 // a kind of block, and of literals
	zstdCompressed = 2 // likewise, and the mode of a table that has a description

	// We use the literals' headers with the widest sizes: 20 bits for raw ones, and twice 18 for four Huffman streams.
	widestSizes             = 3 << 2
	rawLiteralsHeaderSize   = 3
	codedLiteralsHeaderSize = 5

	minHuffmanSize = 64 // Fewer literals do not pay for a table.
)

func appendZstdHeader(dst []byte, size int) []byte {
	dst = append(binary.BigEndian.AppendUint32(dst, zstdMagic), zstdDescriptor)
	return binary.LittleEndian.AppendUint32(dst, uint32(size))
}

// appendZstdBlock appends content as compress gives it, or raw where that appends nothing or saves nothing.
func appendZstdBlock(dst, content []byte, isLast bool, compress func(dst []byte) []byte) []byte {
	const headerSize = 3
	start, kind := len(dst)+headerSize, zstdCompressed
	dst = compress(append(dst, make([]byte, headerSize)...))
	if size := len(dst) - start; size == 0 || size >= len(content) {
		dst, kind = append(dst[:start], content...), zstdRaw
	}
	header := (len(dst)-start)<<3 | kind<<1
	if isLast {
		header |= 1
	}
	putLittle(dst[start-headerSize:start], header)
	return dst
}

func appendRawLiterals(dst, literals []byte) []byte {
	var header [rawLiteralsHeaderSize]byte
	putLittle(header[:], len(literals)<<4|widestSizes|zstdRaw)
	return append(append(dst, header[:]...), literals...)
}

// codedLiteralsHeader describes count literals, whose table and four streams take size bytes.
func codedLiteralsHeader(count, size int) (header [codedLiteralsHeaderSize]byte) {
	putLittle(header[:], size<<22|count<<4|widestSizes|zstdCompressed)
	return header
}

func putLittle(dst []byte, number int) {
	for i := range dst {
		dst[i] = byte(number >> (8 * i))
	}
}
