package datablock

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// cellsNearTheBounds returns ascending Puts whose lengths lie on both sides of each bound of the fast path.
func cellsNearTheBounds() (cells []keyvalue.Cell) {
	r := rand.New(rand.NewPCG(3, 4))
	padding := func() []byte {
		size := []int{0, 0, 0, 0, 0, 7, 16, 16, 16, 128}[r.IntN(10)] + r.IntN(2)
		if r.IntN(40) == 0 {
			size = maxInRow<<r.IntN(2) + 20 - r.IntN(40)
		}
		return bytes.Repeat([]byte{byte(r.IntN(2))}, size)
	}
	for i := range 400 {
		row := append(fmt.Appendf(nil, "%03d", i), padding()...)
		for column := range r.IntN(20) {
			qualifier := append(fmt.Appendf(nil, "%02d", column), padding()...)
			cells = append(cells, keyvalue.Cell{Row: row, Family: []byte("f"), Qualifier: qualifier, Type: keyvalue.Put, Value: padding()})
		}
	}
	return cells
}

func TestTheFastPathGivesAppendsBytesWithinItsRoomAndItsBlock(t *testing.T) {
	cells := cellsNearTheBounds()
	for _, encoding := range []Encoding{None, FastDiff, RowIndexV1} {
		for _, blockSize := range []int{1, 1000, 100_000} {
			quick, slow, taken := Encoder{Encoding: encoding}, Encoder{Encoding: encoding}, 0
			got, want := quick.Begin(nil), slow.Begin(nil)
			for i := range cells {
				c, full := &cells[i], slow.Size(want) >= blockSize
				if full {
					want = slow.Begin(slow.End(want))
				}
				want = slow.Append(want, c, slow.Last.Step(c), 0)
				if quick.AppendInRow(&got, c) { // It panics where it has gone past the capacity.
					taken++
					continue
				}
				if quick.Size(got) >= blockSize {
					got = quick.Begin(quick.End(got))
				}
				got = quick.Append(got, c, quick.Last.Step(c), 0)
				if len(got) < 50_000 {
					got = slices.Clip(got)
				}
				got = quick.AllowInRow(got, blockSize, math.MaxInt)
			}
			if !bytes.Equal(quick.End(got), slow.End(want)) || (taken > len(cells)/2) != (blockSize > 1) {
				t.Errorf("encoding %d, blocks of %d: the bytes differ, or the fast path took %d of %d cells", encoding, blockSize, taken, len(cells))
			}
		}
	}
}

// checkKeyValues returns the sum of the cells' hashes.
func checkKeyValues(t *testing.T, row *Row, cells []keyvalue.Cell) (sum uint64) {
	t.Helper()
	sized := []byte("before")
	for i := range cells {
		cell := keyvalue.AppendCell(nil, &cells[i])
		sum += xxhash.Sum64(cell)
		sized = append(binary.BigEndian.AppendUint32(sized, uint32(len(cell))), cell...)
	}
	var hashes HashSum
	hashes.Add(row)
	if hashes.Sum() != sum || !bytes.Equal(row.AppendSized([]byte("before")), sized) {
		t.Fatalf("the row of %s differs from its KeyValues", &cells[0])
	}
	return sum
}

// rowsOfShortCells returns Puts with every small length of row, qualifier and value, many of them repeated.
func rowsOfShortCells() (cells []keyvalue.Cell) {
	r := rand.New(rand.NewPCG(5, 6))
	text := func(prefix string, size int) []byte {
		b := append([]byte(prefix), make([]byte, size)...)
		if size > 0 {
			b[len(b)-1-r.IntN(min(size, 2))] = byte(r.IntN(2))
		}
		return b
	}
	for i := range 600 {
		row, timestamp := text(fmt.Sprintf("%03d", i), i/10), int64(i/7*(1+i/300*1000))
		valueLen := r.IntN(50)
		for column := range 1 + r.IntN(6) {
			if r.IntN(2) == 0 {
				valueLen = r.IntN(50) * r.IntN(2)
			}
			cells = append(cells, keyvalue.Cell{
				Row: row, Family: []byte("f"), Qualifier: text(string(rune('a'+column)), r.IntN(40)*r.IntN(2)),
				Timestamp: timestamp, Type: keyvalue.Put, Value: text("", valueLen),
			})
		}
	}
	return cells
}

func TestAWholeRowGivesAppendsBytes(t *testing.T) {
	checkWholeRows(t, cellsNearTheBounds())
	checkWholeRows(t, rowsOfShortCells())
}

func checkWholeRows(t *testing.T, cells []keyvalue.Cell) {
	for _, encoding := range []Encoding{None, FastDiff, RowIndexV1} {
		quick, slow, taken := Encoder{Encoding: encoding}, Encoder{Encoding: encoding}, 0
		got, want := quick.Begin(nil), slow.Begin(nil)
		var hashes HashSum
		var wantSum uint64
		for start, end := 0, 0; start < len(cells); start = end {
			var row Row
			var values []byte
			for ; end < len(cells) && bytes.Equal(cells[end].Row, cells[start].Row); end++ {
				c := &cells[end]
				want = slow.Append(want, c, slow.Last.Step(c), 0)
				var previous *Column
				if end > start && end%5 != 0 {
					previous = row.Cells[end-start-1].Column
				}
				row.Cells = append(row.Cells, RowCell{NewColumn(c.Qualifier, previous), uint32(len(values)), uint32(len(c.Value))})
				values = append(values, c.Value...)
			}
			first := &cells[start]
			if row.Set(first.Row, first.Family, first.Timestamp, unsafebytes.Clone(values)) {
				got = quick.AppendRow(got, &row, quick.Last.Step(first))
				hashes.Add(&row)
				wantSum += checkKeyValues(t, &row, cells[start:end])
				taken += end - start
				continue
			}
			for i := start; i < end; i++ {
				got = quick.Append(got, &cells[i], quick.Last.Step(&cells[i]), 0)
			}
		}
		if hashes.Sum() != wantSum {
			t.Errorf("encoding %d: the sum of all rows' hashes is %x, not %x", encoding, hashes.Sum(), wantSum)
		}
		if !bytes.Equal(quick.End(got), slow.End(want)) || taken < len(cells)/4 {
			t.Errorf("encoding %d: the bytes differ, or only %d of %d cells went as rows", encoding, taken, len(cells))
		}
	}
}
