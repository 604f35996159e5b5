package codec

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
)

// Zstd frames that are made without a search for repeats, which zstd's encoder cannot be told to leave out.
// A block has no sequences, and these literals:
//
//	header
//	table    of the codes
//	sizes    [3]uint16  of the first streams
//	streams  four, each for a quarter of the content

const longestCode = 11

// HuffmanCodes are the codes of one column's bytes. They serve block after block while they fit, and so take under half
// the time of huff0.Compress4X, which counts the bytes of each.
type HuffmanCodes struct {
	*HuffmanScratch
	table    []byte // as a block describes them; empty without codes
	alphabet []byte // the bytes that have one
	codes    [256]code
	ratio    float64 // of the block that they were made for
}

// HuffmanScratch is what several columns use in turn.
type HuffmanScratch struct {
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

// AppendFrame appends the zstd frame of head, which stays as it is, and then content. Not both are empty.
func (h *HuffmanCodes) AppendFrame(dst, head, content []byte) []byte {
	left := len(head) + len(content)
	dst = appendZstdHeader(dst, left)
	for block := range slices.Chunk(head, zstdMaxBlock) {
		left -= len(block)
		dst = appendZstdBlock(dst, block, left == 0, func(dst []byte) []byte { return dst })
	}
	for block := range slices.Chunk(content, zstdMaxBlock) {
		left -= len(block)
		dst = appendZstdBlock(dst, block, left == 0, func(dst []byte) []byte { return h.appendCompressed(dst, block) })
	}
	return dst
}

// appendCompressed appends nothing for a block that cannot be coded.
func (h *HuffmanCodes) appendCompressed(dst, block []byte) []byte {
	const tolerance = 1.03
	if len(block) < minHuffmanSize {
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
func (h *HuffmanCodes) build(block []byte) bool {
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
func (h *HuffmanCodes) appendLiterals(dst, block []byte) (_ []byte, ok bool) {
	start := len(dst) + codedLiteralsHeaderSize
	dst = append(append(dst, make([]byte, codedLiteralsHeaderSize)...), h.table...)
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
	header := codedLiteralsHeader(len(block), len(dst)-start)
	copy(dst[start-len(header):], header[:])
	return append(dst, 0), true // no sequences
}

func (h *HuffmanCodes) fillPairs() {
	const counts = 1<<16 - 1
	for _, second := range h.alphabet {
		row, earlier := (*[256]code)(h.pairs[int(second)<<8:]), h.codes[second] // A stream runs backwards.
		for _, first := range h.alphabet {
			later := h.codes[first]
			row[first] = (earlier&^counts)>>(later&63) + later + earlier&counts
		}
	}
}

func (h *HuffmanCodes) clearPairs() {
	for _, second := range h.alphabet {
		clear(h.pairs[int(second)<<8:][h.alphabet[0] : int(h.alphabet[len(h.alphabet)-1])+1])
	}
}

// appendStream appends the codes from the last byte's to the first's, and then a set bit.
func (h *HuffmanCodes) appendStream(dst, content []byte) (_ []byte, ok bool) {
	dst = unsafebytes.Grow(dst, len(content)*longestCode/8+2)
	w := codeWriter{out: unsafebytes.After(dst)}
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

// codeWriter shifts its bits down, so that adding a code needs no count of those that wait, unlike in FSE's writer.
// It holds up to maxWaiting bits between flushes, which is the codes of four bytes at least.
type codeWriter struct {
	out   unsafebytes.Cursor
	bits  code // The highest are those that wait, and the lowest are junk.
	count code // Its lowest byte counts those that wait, and the next three the bytes that had a code.
}

const maxWaiting = 54

func (w codeWriter) add(c code) codeWriter { return codeWriter{w.out, w.bits>>(c&63) | c, w.count + c} }

func (w codeWriter) flush() codeWriter {
	binary.LittleEndian.PutUint64(w.out.Room()[:], uint64(w.bits>>(-w.count&63)))
	return codeWriter{w.out.Skip(int(w.count >> 3 & 7)), w.bits, w.count &^ 0xF8}
}

// addBytes adds a multiple of 8 bytes, from the last to the first.
func (w codeWriter) addBytes(codes *[256]code, content []byte) codeWriter {
	for ; len(content) >= 8; content = content[:len(content)-8] {
		b := (*[8]byte)(content[len(content)-8:])
		w = w.add(codes[b[7]]).add(codes[b[6]]).add(codes[b[5]]).add(codes[b[4]]).flush()
		w = w.add(codes[b[3]]).add(codes[b[2]]).add(codes[b[1]]).add(codes[b[0]]).flush()
	}
	return w
}

// addPairs is addBytes in half the time.
func (w codeWriter) addPairs(pairs *[1 << 16]code, content []byte) codeWriter {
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
