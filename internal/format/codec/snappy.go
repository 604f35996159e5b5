package codec

import (
	"encoding/binary"
	"math/bits"
)

// Snappy's format is the uncompressed size as a uvarint, and then elements. The low two bits of
// an element's first byte give its kind. Numbers are little-endian.
//
//	literals    (count-1)<<2, then the bytes; above 60, (59+n)<<2 and count-1 in n bytes
//	short copy  (offset>>8)<<5 | (length-4)<<2 | 1, and the offset's low byte
//	copy        (length-1)<<2 | 2, and the offset as a uint16
const (
	snappyMaxTagLiterals = 60
	snappyMaxCopy        = 64
)

var snappyFormat = lzFormat{appendSnappySequence, putSnappyMatches}

func appendSnappyBlock(dst []byte, l *lane) []byte {
	return snappyFormat.appendSequences(binary.AppendUvarint(dst, uint64(len(l.block))), l)
}

func appendSnappySequence(dst, literals []byte, length, offset int) []byte {
	if last := len(literals) - 1; last >= snappyMaxTagLiterals {
		size := (bits.Len(uint(last)) + 7) / 8
		dst = append(dst, byte(snappyMaxTagLiterals-1+size)<<2)
		dst = binary.LittleEndian.AppendUint32(dst, uint32(last))[:len(dst)+size]
	} else if last >= 0 {
		dst = append(dst, byte(last)<<2)
	}
	dst = append(dst, literals...)
	for ; length > 0; length -= snappyMaxCopy {
		dst = append(dst, byte(min(length, snappyMaxCopy)-1)<<2|2, byte(offset), byte(offset>>8))
	}
	return dst
}
