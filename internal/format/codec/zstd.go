package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
)

const (
	zstdMinMatch     = 3
	zstdMaxOffsetLog = 8 // the other two tables may have fseMaxLog
)

// zstdSequence is a run of literals and a match. Each of its numbers is a symbol and some extra bits.
type zstdSequence struct {
	extra                    uint64 // those of literals, then of length, then of offset
	extraCount               uint8
	literals, length, offset uint8
}

// lengthCode maps lengths to symbols. A symbol's first length is a multiple of the number that it covers.
type lengthCode struct {
	extraBits [fseMaxSymbols]uint8
	small     [128]uint8 // the symbols of the small lengths; from there on each power of two has one
}

var (
	literalsCode = newLengthCode(16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
	matchCode    = newLengthCode(32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
)

// newLengthCode takes the number of symbols without extra bits, and the extra bits of the others.
func newLengthCode(exact int, extraBits ...uint8) (c lengthCode) {
	copy(c.extraBits[exact:], extraBits)
	for length, symbol := 0, uint8(0); length < len(c.small); symbol++ {
		for range 1 << c.extraBits[symbol] {
			c.small[length] = symbol
			length++
		}
	}
	return c
}

func (c *lengthCode) symbol(length uint32) uint8 {
	if length < uint32(len(c.small)) {
		return c.small[length]
	}
	return c.small[len(c.small)-1] + uint8(bits.Len32(length/uint32(len(c.small))))
}

// zstdWriter turns the matcher's results into frames.
type zstdWriter struct {
	literals                          []byte
	sequences                         []zstdSequence
	huffman                           huff0.Scratch
	literalsFSE, lengthFSE, offsetFSE fseTable
}

var zstdWriters = sync.Pool{New: func() any { return &zstdWriter{huffman: huff0.Scratch{Reuse: huff0.ReusePolicyNone}} }}

// appendZstdFrame appends the block of a finished lane, of at most zstdMaxBlock bytes.
func appendZstdFrame(dst []byte, l *lane) []byte {
	z := zstdWriters.Get().(*zstdWriter)
	defer zstdWriters.Put(z)
	z.gatherLiterals(l.block, l.matches)
	z.describe(l.matches)
	compress := func(dst []byte) []byte { return z.appendSequences(z.appendLiterals(dst)) }
	return appendZstdBlock(appendZstdHeader(dst, len(l.block)), l.block, true, compress)
}

// describe makes a sequence of each match, and counts the symbols.
func (z *zstdWriter) describe(matches []match) {
	z.sequences = slices.Grow(z.sequences[:0], len(matches))[:len(matches)]
	clear(z.literalsFSE.counts[:])
	clear(z.lengthFSE.counts[:])
	clear(z.offsetFSE.counts[:])
	sequences := z.sequences[:len(matches)]
	var done uint32
	latest, before := uint32(1), uint32(4) // the recent offsets, as a frame starts with them
	for i := range matches {
		m := &matches[i]
		literals, length := m.start-done, m.end-m.start-zstdMinMatch
		done = m.end

		// The values up to 3 name recent offsets, but not the latest where no literals come first.
		offset := m.offset + 3
		if m.offset == latest && literals > 0 {
			offset = 1
		} else {
			if m.offset == before {
				offset = 1 + min(literals, 1)
			}
			latest, before = m.offset, latest
		}

		s := &sequences[i]
		offsetBits := uint8(bits.Len32(offset)-1) & 31
		s.offset = offsetBits
		z.offsetFSE.counts[offsetBits]++
		extra := uint64(offset - 1<<offsetBits)

		symbol := matchCode.symbol(length) % fseMaxSymbols
		lengthBits := matchCode.extraBits[symbol] & 31
		s.length = symbol
		z.lengthFSE.counts[symbol]++
		extra = extra<<lengthBits | uint64(length&(1<<lengthBits-1))

		symbol = literalsCode.symbol(literals) % fseMaxSymbols
		literalsBits := literalsCode.extraBits[symbol] & 31
		s.literals = symbol
		z.literalsFSE.counts[symbol]++
		s.extra = extra<<literalsBits | uint64(literals&(1<<literalsBits-1))
		s.extraCount = offsetBits + lengthBits + literalsBits
	}
}

// gatherLiterals also lets each match start up to 8 bytes earlier, as put does for the other formats.
func (z *zstdWriter) gatherLiterals(block []byte, matches []match) {
	const move = 32
	literals := slices.Grow(z.literals[:0], len(block)+move)[:len(block)+move]
	padded := block[:len(block)+move]
	size, done := 0, 0
	for i := range matches {
		m := &matches[i]
		start := int(m.start)
		count := start - done
		if source := start - int(m.offset); source >= 8 {
			differ := binary.LittleEndian.Uint64(padded[start-8:start]) ^ binary.LittleEndian.Uint64(padded[source-8:source])
			count -= bits.LeadingZeros64(differ) >> 3
			count &^= count >> 63 // not below 0, without a branch
			m.start = uint32(done + count)
		}
		if count <= move {
			*(*[move]byte)(literals[size : size+move]) = [move]byte(padded[done : done+move])
		} else {
			copy(literals[size:], padded[done:done+count])
		}
		size += count
		done = int(m.end)
	}
	z.literals = append(literals[:size], block[done:]...)
}

func (z *zstdWriter) appendLiterals(dst []byte) []byte {
	if len(z.literals) >= minHuffmanSize {
		packed, _, err := huff0.Compress4X(z.literals, &z.huffman)
		if err == nil { // It fails where they do not shrink, or are all the same.
			header := codedLiteralsHeader(len(z.literals), len(packed))
			return append(append(dst, header[:]...), packed...)
		}
	}
	return appendRawLiterals(dst, z.literals)
}

func (z *zstdWriter) appendSequences(dst []byte) []byte {
	const twoBytes, threeBytes = 0x80, 0x7F00 // the first counts that need them
	count := len(z.sequences)
	switch {
	case count == 0:
		return append(dst, 0)
	case count < twoBytes:
		dst = append(dst, byte(count))
	case count < threeBytes:
		dst = binary.BigEndian.AppendUint16(dst, uint16(count)|1<<15)
	default:
		dst = binary.LittleEndian.AppendUint16(append(dst, 0xFF), uint16(count-threeBytes))
	}
	dst = append(dst, zstdCompressed<<6|zstdCompressed<<4|zstdCompressed<<2)
	z.literalsFSE.build(count, fseMaxLog)
	z.offsetFSE.build(count, zstdMaxOffsetLog)
	z.lengthFSE.build(count, fseMaxLog)
	for _, table := range []*fseTable{&z.literalsFSE, &z.offsetFSE, &z.lengthFSE} {
		dst = table.appendDescription(dst)
	}
	return z.appendBitStream(dst)
}

func (z *zstdWriter) appendBitStream(dst []byte) []byte {
	const stateBits, mostExtraBits = 2*fseMaxLog + zstdMaxOffsetLog, 3 * 16
	buffer := slices.Grow(dst, len(z.sequences)*(stateBits+mostExtraBits)/8+16)
	buffer = buffer[:cap(buffer)]
	last := z.sequences[len(z.sequences)-1]
	literals := z.literalsFSE.first(last.literals)
	length := z.lengthFSE.first(last.length)
	offset := z.offsetFSE.first(last.offset)
	w := bitWriter{at: len(dst)}.add(last.extra, last.extraCount).flush(buffer)
	for i := len(z.sequences) - 2; i >= 0; i-- {
		s := &z.sequences[i]
		w, offset = z.offsetFSE.encode(w, offset, s.offset)
		w, length = z.lengthFSE.encode(w, length, s.length)
		w, literals = z.literalsFSE.encode(w, literals, s.literals)
		if s.extraCount > 56-stateBits {
			w = w.flush(buffer)
		}
		w = w.add(s.extra, s.extraCount).flush(buffer)
	}
	w = z.lengthFSE.finish(w, length)
	w = z.offsetFSE.finish(w, offset)
	w = z.literalsFSE.finish(w, literals)
	return w.add(1, 1).end(buffer) // The decoder finds the end by this bit.
}
