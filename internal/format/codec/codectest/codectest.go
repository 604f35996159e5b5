// Package codectest makes input for the tests of compressors.
package codectest

import (
	"math/rand/v2"
	"slices"

	"github.com/hfilekit/hfilekit/keyvalue"
)

// Repetitive returns noise and copies, with lengths and offsets around the limits of the formats.
func Repetitive(r *rand.Rand, size int) []byte {
	limits := []int{1, 4, 8, 12, 15, 19, 60, 64, 128, 256, 270, 274, 2048, 1 << 16}
	near := func(limits []int) int { return max(0, limits[r.IntN(len(limits))]+r.IntN(5)-2) }
	lengths, alphabet := limits[:1+r.IntN(len(limits))], []int{1, 2, 16, 256, 256, 256}[r.IntN(6)]
	var b []byte
	for len(b) < size {
		for range near(lengths) * r.IntN(2) {
			b = append(b, byte(r.IntN(alphabet)))
		}
		if offset := near(limits); offset > 0 && offset <= len(b) {
			for range near(lengths) {
				b = append(b, b[len(b)-offset])
			}
		}
	}
	b = b[:size]
	if r.IntN(2) == 0 {
		return slices.Clip(b)
	}
	return b // What lies in the spare capacity goes on with the last copy.
}

// Cells returns 2 MiB of noise, on which a writer takes its codec's fastest variant, and then Repetitive values.
func Cells(seed uint64) []keyvalue.Cell {
	r := rand.New(rand.NewPCG(seed, 0))
	cells := make([]keyvalue.Cell, 250)
	for i := range cells {
		value := Repetitive(r, r.IntN(2<<r.IntN(18)))
		if i < 32 {
			value = make([]byte, 64<<10)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(value) // It never fails.
		}
		cells[i] = keyvalue.Cell{Row: []byte{byte(i)}, Family: []byte("f"), Type: keyvalue.Put, Value: value}
	}
	return cells
}
