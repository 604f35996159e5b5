package export

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
)

// A zstd frame that was made without a search for repeats, which zstd's encoder cannot be told to leave out.
// Numbers are little-endian (RFC 8878).
//
//	magic, descriptor  uint32, uint8
//	size               uint32  of the content
//	blocks             each after 3 bytes for its size, its type and whether it is the last
//
// A compressed block has only literals:
//
//	header     5 bytes    their type, their size, and the size of the next three
//	table      of the codes
//	sizes      [3]uint16  of the first streams
//	streams    four, each for a quarter of the content
//	sequences  uint8      none
const (
	zstdMagic      = 0xFD2FB528
	zstdDescriptor = 2<<6 | 1<<5 // a size of 4 bytes, and one segment
	zstdMaxBlock   = 128 << 10

	lastBlock       = 1
	rawBlock        = 0 << 1
	compressedBlock = 2 << 1
	huffmanLiterals = 2 | 3<<2 // with their table, in four streams, and with sizes of 18 bits

	blockHeaderSize    = 3
	literalsHeaderSize = 5
	longestCode        = 11
	shortestCoded      = 64 // bytes of content; each stream needs some
)

// huffmanCodes are the codes of one column's bytes. They serve block after block while they fit, and so take under half
// the time of huff0.Compress4X, which counts the bytes of each.
type huffmanCodes struct {
	*huffmanScratch
	table    []byte // as a block describes them; empty without codes
	alphabet []byte // the bytes that have one
	codes    [256]code
	ratio    float64 // of the block that they were made for
}

// huffmanScratch is what several columns use in turn.
type huffmanScratch struct {
	builder huff0.Scratch
	pairs   [1 << 16]code // for two bytes, little-endian; all 0 between uses
}

// code has the bits for some bytes at its top, their number in its lowest byte, and above that the number of the bytes.
// It is 0 for bytes that have none.
type code uint64

const (
	perByte = 1 << 8
	// maxPairedAlphabet has about as many pairs as it pays to fill in for one page.
	maxPairedAlphabet = 80
)

// appendFrame appends the frame of head, which is not empty and stays as it is, and then content.
func (h *huffmanCodes) appendFrame(dst, head, content []byte) []byte {
	dst = append(binary.LittleEndian.AppendUint32(dst, zstdMagic), zstdDescriptor)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(head)+len(content)))
	var headerAt int
	appendBlock := func(block []byte, isCoded bool) {
		headerAt = len(dst)
		start, kind := headerAt+blockHeaderSize, compressedBlock
		dst = append(dst, make([]byte, blockHeaderSize)...)
		if isCoded {
			dst = h.appendCompressed(dst, block)
		}
		if size := len(dst) - start; size == 0 || size >= len(block) {
			dst, kind = append(dst[:start], block...), rawBlock
		}
		putLittle(dst[headerAt:start], (len(dst)-start)<<3|kind)
	}
	for block := range slices.Chunk(head, zstdMaxBlock) {
		appendBlock(block, false)
	}
	for block := range slices.Chunk(content, zstdMaxBlock) {
		appendBlock(block, true)
	}
	dst[headerAt] |= lastBlock
	return dst
}

// appendCompressed appends nothing for a block that cannot be coded.
func (h *huffmanCodes) appendCompressed(dst, block []byte) []byte {
	const tolerance = 1.03
	if len(block) < shortestCoded {
		return dst
	}
	ratio := func(coded []byte) float64 { return float64(len(coded)-len(dst)) / float64(len(block)) }
	if len(h.table) > 0 {
		if coded, ok := h.appendLiterals(dst, block); ok && ratio(coded) <= tolerance*h.ratio {
			return coded
		}
	}
	if !h.build(block) {
		return dst
	}
	coded, _ := h.appendLiterals(dst, block) // Each byte has a code now.
	h.ratio = ratio(coded)
	return coded
}

// build makes the codes for a block, unless it repeats one byte or has all alike.
func (h *huffmanCodes) build(block []byte) bool {
	var counts, probe [256]uint32
	for _, b := range block {
		counts[b]++
	}
	for _, b := range h.alphabet { // A rare byte may come again.
		counts[b] = max(counts[b], 1)
	}
	h.table, h.alphabet = h.table[:0], h.alphabet[:0]
	if h.builder.BuildCTable(&counts) != nil {
		return false
	}
	table, err := h.builder.AppendTable(h.table)
	if err != nil {
		return false
	}
	h.table = table
	var lengths [256]int
	for b := range counts {
		h.codes[b] = 0
		if counts[b] > 0 {
			probe[b] = 8 // The library shows a code's length only as the bytes that eight of them take.
			lengths[b] = h.builder.EstimateSize(&probe)
			probe[b] = 0
			h.alphabet = append(h.alphabet, byte(b))
		}
	}
	var next code // The codes count up, from the longest to the shortest.
	for length := longestCode; length > 0; length-- {
		for _, b := range h.alphabet {
			if lengths[b] == length {
				h.codes[b] = next | perByte | code(length)
				next += 1 << (64 - length)
			}
		}
	}
	return true
}

// appendLiterals reports false if one of the bytes has no code.
func (h *huffmanCodes) appendLiterals(dst, block []byte) (_ []byte, ok bool) {
	start := len(dst) + literalsHeaderSize
	dst = append(append(dst, make([]byte, literalsHeaderSize)...), h.table...)
	sizeAt := len(dst)
	dst = append(dst, make([]byte, 3*2)...)
	if len(h.alphabet) <= maxPairedAlphabet {
		h.fillPairs()
		defer h.clearPairs()
	}
	quarters := slices.Collect(slices.Chunk(block, (len(block)+3)/4))
	for i, quarter := range quarters {
		streamAt := len(dst)
		if dst, ok = h.appendStream(dst, quarter); !ok {
			return dst, false
		}
		if i < 3 {
			binary.LittleEndian.PutUint16(dst[sizeAt+2*i:], uint16(len(dst)-streamAt))
		}
	}
	putLittle(dst[start-literalsHeaderSize:start], (len(dst)-start)<<22|len(block)<<4|huffmanLiterals)
	return append(dst, 0), true
}

func (h *huffmanCodes) fillPairs() {
	const counts = 1<<16 - 1
	for _, second := range h.alphabet {
		row, earlier := (*[256]code)(h.pairs[int(second)<<8:]), h.codes[second] // A stream runs backwards.
		for _, first := range h.alphabet {
			later := h.codes[first]
			row[first] = (earlier&^counts)>>(later&63) + later + earlier&counts
		}
	}
}

func (h *huffmanCodes) clearPairs() {
	for _, second := range h.alphabet {
		clear(h.pairs[int(second)<<8:][h.alphabet[0] : int(h.alphabet[len(h.alphabet)-1])+1])
	}
}

// appendStream appends the codes from the last byte's to the first's, and then a set bit.
func (h *huffmanCodes) appendStream(dst, content []byte) (_ []byte, ok bool) {
	dst = unsafebytes.Grow(dst, len(content)*longestCode/8+2)
	w := bitWriter{out: unsafebytes.After(dst)}
	first := content[:len(content)%8]
	if len(h.alphabet) <= maxPairedAlphabet {
		w = w.addPairs(&h.pairs, content[len(first):])
	} else {
		w = w.addBytes(&h.codes, content[len(first):])
	}
	for _, b := range slices.Backward(first) {
		w = w.add(h.codes[b]).flush()
	}
	w = w.add(1<<63 | 1).flush()
	return w.out.Skip(int(w.count&7+7) / 8).Extend(dst), int(uint32(w.count)/perByte) == len(content)
}

// bitWriter holds up to maxWaiting bits between flushes, which is the codes of four bytes at least.
type bitWriter struct {
	out   unsafebytes.Cursor
	bits  code // The highest are those that wait, and the lowest are junk.
	count code // Its lowest byte counts those that wait, and the next three the bytes that had a code.
}

const maxWaiting = 54

func (w bitWriter) add(c code) bitWriter { return bitWriter{w.out, w.bits>>(c&63) | c, w.count + c} }

func (w bitWriter) flush() bitWriter {
	binary.LittleEndian.PutUint64(w.out.Room()[:], uint64(w.bits>>(-w.count&63)))
	return bitWriter{w.out.Skip(int(w.count >> 3 & 7)), w.bits, w.count &^ 0xF8}
}

// addBytes adds a multiple of 8 bytes, from the last to the first.
func (w bitWriter) addBytes(codes *[256]code, content []byte) bitWriter {
	for ; len(content) >= 8; content = content[:len(content)-8] {
		b := (*[8]byte)(content[len(content)-8:])
		w = w.add(codes[b[7]]).add(codes[b[6]]).add(codes[b[5]]).add(codes[b[4]]).flush()
		w = w.add(codes[b[3]]).add(codes[b[2]]).add(codes[b[1]]).add(codes[b[0]]).flush()
	}
	return w
}

// addPairs is addBytes in half the time.
func (w bitWriter) addPairs(pairs *[1 << 16]code, content []byte) bitWriter {
	for ; len(content) >= 8; content = content[:len(content)-8] {
		b := (*[8]byte)(content[len(content)-8:])
		w = w.add(pairs[binary.LittleEndian.Uint16(b[6:])]).add(pairs[binary.LittleEndian.Uint16(b[4:])])
		third, fourth := pairs[binary.LittleEndian.Uint16(b[2:])], pairs[binary.LittleEndian.Uint16(b[:])]
		if byte(w.count+third+fourth) > maxWaiting {
			w = w.flush()
		}
		w = w.add(third).add(fourth).flush()
	}
	return w
}

func putLittle(dst []byte, number int) {
	for i := range dst {
		dst[i] = byte(number >> (8 * i))
	}
}
