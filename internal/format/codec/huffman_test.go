package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestZstdReadsHuffmanFrames(t *testing.T) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	r := rand.New(rand.NewPCG(1, 2))
	codes := HuffmanCodes{HuffmanScratch: new(HuffmanScratch)}
	sizes := []int{0, 1, minHuffmanSize, minHuffmanSize + 1, 999, 4002, 20_003}
	for round := range 120 {
		content := make([]byte, sizes[r.IntN(len(sizes))])
		if round == 60 {
			content = make([]byte, 2*zstdMaxBlock+5)
		}
		// Each alphabet comes several times, so that codes are used again, and found wanting.
		alphabet := []int{1, 2, 27, 70, 129, 256}[round/10%6]
		if round%20 == 0 {
			codes = HuffmanCodes{HuffmanScratch: codes.HuffmanScratch}
		}
		isSkewed := round < 70
		for i := range content {
			content[i] = byte(r.IntN(alphabet))
			if isSkewed {
				content[i] >>= r.IntN(8)
			}
		}
		frame := codes.AppendFrame(nil, []byte("head"), content)
		if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, append([]byte("head"), content...)) {
			t.Fatalf("round %d: %d bytes come back as %d: %v", round, len(content), len(got), err)
		}
		if alphabet == 27 && len(content) > 4000 && len(frame) > len(content)*5/8 {
			t.Errorf("round %d: %d bytes of 27 kinds take %d", round, len(content), len(frame))
		}
	}
}
