package datablock_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestARowIsTakenAsItsCellsAreReadAlsoWhenDamaged(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, encoding := range []datablock.Encoding{datablock.None, datablock.FastDiff, datablock.RowIndexV1} {
		var all, taken int
		for range 10 {
			cells := celltest.Tabular(r, "f", 12)
			encoder := datablock.Encoder{Encoding: encoding}
			block := encoder.Begin(nil)
			for _, c := range cells {
				block = encoder.Append(block, &c, encoder.Last.Step(&c), keyvalue.TagsLength(c.Tags))
				if r.IntN(4) == 0 {
					block[len(block)-1] = byte(r.IntN(100)) // the sequence id
				}
			}
			block = encoder.End(block)
			format := datablock.Format{Encoding: encoding, Tags: true, SequenceIDs: true}
			all += len(cells)
			taken += celltest.RequireRowsLikeCells(t, format, block)
			for range 20 {
				damaged := bytes.Clone(block)
				damaged[r.IntN(len(block))] ^= 1 << r.IntN(8)
				celltest.RequireRowsLikeCells(t, format, damaged)
			}
		}
		if taken < all/2 {
			t.Errorf("encoding %d: only %d of %d cells are taken by the row", encoding, taken, all)
		}
	}
}
