package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hfilekit/hfilekit/internal/format/codec/codectest"
)

// eachBatch calls check with seeded lists of blocks.
func eachBatch(check func(seed uint64, blocks [][]byte)) {
	seeds, sizes := 60, []int{0, minSearched, minSearched, 20 << 10, 1 << 16, 80 << 10, zstdMaxBlock, chunkSize, chunkSize + minSearched}
	if testing.Short() {
		seeds, sizes = 5, sizes[:6]
	}
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		blocks := make([][]byte, 1+r.IntN(2*laneCount+1))
		for i := range blocks {
			blocks[i] = codectest.Repetitive(r, max(0, sizes[r.IntN(len(sizes))]+r.IntN(80)-20))
		}
		check(seed, blocks)
	}
}

// plainMatches is what matcher_amd64.s does.
func plainMatches(block []byte) (matches []match) {
	var table [1 << tableBits]int
	entry := func(at int) *int { return &table[binary.LittleEndian.Uint64(block[at:])*hashFactor>>(64-tableBits)] }
	repeats := func(at int) bool { return bytes.HasPrefix(block[*entry(at):], block[at:at+minMatch]) }
	anchor, last := 0, len(block)-lastMatchMargin-(probes-1)
	for at := 1; at <= last; {
		start, source := -1, 0
		for i := at; i < at+probes; i++ {
			if start < 0 && repeats(i) {
				start, source = i, *entry(i)
			}
			*entry(i) = i
		}
		if start < 0 || start-source > maxOffset {
			for at += probes; at-anchor > scanAfter && at <= last && !repeats(at); at += 1 + (at-anchor)>>strideShift {
				*entry(at) = at
			}
			continue
		}
		end := start
		for end < len(block)-lastLiterals && block[end] == block[source+end-start] {
			end++
		}
		matches = append(matches, match{uint32(start), uint32(end), uint32(start - source)})
		at, anchor = end, end
	}
	return matches
}

// checkLZ4End holds a block to the rules that the C library relies on, and Go's does not check.
func checkLZ4End(t *testing.T, seed uint64, packed []byte, size int) {
	t.Helper()
	count := func(n int) int {
		for more := n == lz4TokenMax; more; packed = packed[1:] {
			n += int(packed[0])
			more = packed[0] == 255
		}
		return n
	}
	for at := 0; ; {
		token := int(packed[0])
		packed = packed[1:]
		literals := count(token >> 4)
		if literals == len(packed) {
			return
		}
		packed = packed[literals+2:]
		start := at + literals
		at = start + minMatch + count(token&lz4TokenMax)
		if start > size-12 || at > size-5 {
			t.Fatalf("seed %d: a match from %d to %d, in %d bytes", seed, start, at, size)
		}
	}
}

func TestTheLibrariesDecodeABatchAndItEqualsItsBlocksOneByOne(t *testing.T) {
	formats := map[Codec]Codec{Snappy: Snappy, LZ4: LZ4, zstdPlainFaster: ZstdPlain, zstdBlockFaster: ZstdBlock}
	eachBatch(func(seed uint64, blocks [][]byte) {
		for c, format := range formats {
			batch := c.Batch(blocks)
			for i, block := range blocks {
				packed := batch.AppendNext(nil)
				if got, err := format.Decompress(nil, packed, len(block)); err != nil || !bytes.Equal(got, block) {
					t.Fatalf("seed %d, codec %d: block %d does not come back (%v)", seed, c, i, err)
				}
				if !bytes.Equal(packed, c.Compress(nil, slices.Clip(block))) {
					t.Fatalf("seed %d, codec %d: block %d depends on what is around it", seed, c, i)
				}
				if c == LZ4 && len(block) > 0 {
					checkLZ4End(t, seed, packed[8:][:binary.BigEndian.Uint32(packed[4:])], min(len(block), chunkSize))
				}
			}
			batch.Release()
		}
	})
}

func TestTheAssemblyAgreesWithItsPlainTwinsAndKeepsToItsRoom(t *testing.T) {
	if !hasMatcher {
		t.Skip("this processor runs no assembly")
	}
	eachBatch(func(seed uint64, blocks [][]byte) {
		m := matchers.Get().(*matcher)
		defer m.release()
		m.queue = slices.DeleteFunc(blocks, func(block []byte) bool { return len(block) < minSearched })
		for i, block := range m.queue {
			l := m.next()
			if !slices.Equal(l.matches, plainMatches(block)) {
				t.Fatalf("seed %d: block %d has other matches", seed, i)
			}
			for _, format := range []lzFormat{snappyFormat, lz4Format} {
				room := maxSequencesSize(len(block))
				buffer := make([]byte, room+vectorSize)
				packed := format.appendSequences(buffer[:0:room], l)
				if &packed[0] != &buffer[0] || !bytes.Equal(buffer[room:], make([]byte, vectorSize)) {
					t.Fatalf("seed %d: block %d needs more room", seed, i)
				}
				format.put = func(_, _ *byte, _ int, _ []match) (size, count int) { return 0, 0 }
				if plain := format.appendSequences(nil, l); len(packed) > len(plain)+len(plain)/100 {
					t.Fatalf("seed %d: block %d takes %d bytes, and without the assembly %d", seed, i, len(packed), len(plain))
				}
			}
		}
	})
}
