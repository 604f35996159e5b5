package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// The matcher seldom yields these, so the test makes the matches itself.
func TestTheLibraryDecodesZstdFramesAtTheFormatsLimits(t *testing.T) {
	// Each case is the literals and the length of every sequence, and their number.
	for _, c := range [][3]int{
		{1, 4, 0}, {1, 4, 1}, {1, 4, 127}, {1, 4, 128}, {0, 4, 0x7EFF}, {0, 4, 0x7F00}, {0, 4, 0x7FF0},
		{63, 130, 2}, {64, 131, 2}, {70_000, 4, 1}, {1, 130_000, 1}, {32_768, 32_000, 2},
	} {
		literals, length, count := c[0], c[1], c[2]
		r := rand.New(rand.NewPCG(1, 2))
		l := &lane{block: append(make([]byte, 0, zstdMaxBlock+vectorSize), "the start"...)}
		for range count {
			for range literals {
				l.block = append(l.block, byte(r.IntN(16)))
			}
			start := len(l.block)
			offset := 1 + r.IntN(min(start, maxOffset, 2<<r.IntN(16)))
			for range length {
				l.block = append(l.block, l.block[len(l.block)-offset])
			}
			l.matches = append(l.matches, match{uint32(start), uint32(len(l.block)), uint32(offset)})
		}
		got, err := ZstdPlain.Decompress(nil, appendZstdFrame(nil, l), len(l.block))
		if err != nil || !bytes.Equal(got, l.block) {
			t.Errorf("%d sequences of %d literals and %d bytes do not come back (%v)", count, literals, length, err)
		}
	}
}
