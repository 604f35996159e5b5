package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/golang/snappy"
)

// repetitive returns literals and repeats of all lengths and distances.
func repetitive(r *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		length := 1 + r.IntN(2<<r.IntN(8))
		offset := 1 + r.IntN(2<<r.IntN(12))
		isLiteral := offset > len(data) || r.IntN(2) == 0
		for range length {
			if isLiteral {
				data = append(data, byte(r.Uint32()))
			} else {
				data = append(data, data[len(data)-offset])
			}
		}
	}
	return data
}

func TestSnappyDecodesLikeTheLibraryAlsoWhenDamaged(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	const guard = "the bytes after the output, which no element may touch, however long it says that it is"
	for range 60 {
		whole := snappy.Encode(nil, repetitive(r, 1<<r.IntN(13)))
		for round := range 20 {
			src := bytes.Clone(whole)
			if round%4 == 1 {
				src = src[:r.IntN(len(src))]
			} else if round > 0 {
				src[r.IntN(len(src))] = byte(r.Uint32())
			}
			size, err := snappy.DecodedLen(src)
			if err != nil || size > 1<<16 {
				continue
			}
			want, wantErr := snappy.Decode(nil, src)
			got := append(make([]byte, size), guard...)
			err = unsnappy(got[:size], src)
			if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got[:size], want) || string(got[size:]) != guard {
				t.Fatalf("%x gives %x: %v; want %x: %v", src, got, err, want, wantErr)
			}
		}
	}
}
