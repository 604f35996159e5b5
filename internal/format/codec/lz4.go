package codec

// An LZ4 block is a series of sequences. The last ends after its literals.
//
//	token     min(literals, 15)<<4 | min(length-4, 15)
//	          the rest of literals, from 15 up: bytes to add, until one is not 255
//	literals
//	offset    uint16, little-endian
//	          the rest of length-4, likewise
const lz4TokenMax = 15

var lz4Format = lzFormat{appendLZ4Sequence, putLZ4Matches}

func appendLZ4Sequence(dst, literals []byte, length, offset int) []byte {
	dst = append(dst, byte(min(len(literals), lz4TokenMax)<<4|min(max(length-minMatch, 0), lz4TokenMax)))
	dst = append(appendLZ4Rest(dst, len(literals)), literals...)
	if length == 0 {
		return dst
	}
	return appendLZ4Rest(append(dst, byte(offset), byte(offset>>8)), length-minMatch)
}

// appendLZ4Rest appends what the token does not hold of a count.
func appendLZ4Rest(dst []byte, count int) []byte {
	for rest := count - lz4TokenMax; rest >= 0; rest -= 255 {
		dst = append(dst, byte(min(rest, 255)))
	}
	return dst
}
