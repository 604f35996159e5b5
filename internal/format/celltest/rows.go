package celltest

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// RequireRowsLikeCells fails unless TakeRow reads a block, sound or damaged, as Next does. It returns the cells taken.
func RequireRowsLikeCells(t testing.TB, format datablock.Format, block []byte) (taken int) {
	t.Helper()
	byRow, byCell := datablock.Decoder{Format: format}, datablock.Decoder{Format: format}
	if byRow.Reset(block) != nil || byCell.Reset(block) != nil {
		return 0
	}
	row := datablock.PlainRow{Since: 1, Until: math.MaxInt64}
	rowEnded := false
	for byCell.More() {
		lastRow := bytes.Clone(byCell.Cell.Row)
		wantErr := byCell.Next()
		if err := byRow.Next(); (err == nil) != (wantErr == nil) {
			t.Fatalf("after the row %q: %v; want %v", lastRow, err, wantErr)
		}
		if wantErr != nil {
			break
		}
		if rowEnded && bytes.Equal(byCell.Cell.Row, lastRow) {
			t.Fatalf("%s was left out of its row", byCell.Cell)
		}
		rowEnded = byRow.TakeRow(&row)
		for i := 0; rowEnded && i < len(row.Values); i++ {
			if i > 0 {
				wantErr = byCell.Next()
			}
			c := &byCell.Cell
			isPlain := c.Type == keyvalue.Put && len(c.Tags) == 0 && row.Since <= c.Timestamp && c.Timestamp < row.Until &&
				bytes.Equal(c.Row, byRow.Cell.Row) && (i == 0 || bytes.Compare(row.Qualifier(i-1), c.Qualifier) < 0)
			if wantErr != nil || !isPlain || !bytes.Equal(row.Qualifier(i), c.Qualifier) || !bytes.Equal(row.Values[i], c.Value) {
				t.Fatalf("%q=%q is taken for %s=%q: %v", row.Qualifier(i), row.Values[i], c, c.Value, wantErr)
			}
			taken++
		}
		got, want := &byRow.Cell, &byCell.Cell
		if keyvalue.Compare(got, want) != 0 || !bytes.Equal(got.Value, want.Value) || byRow.SequenceID != byCell.SequenceID {
			t.Fatalf("the decoder is at %s with the id %d; want %s with %d", got, byRow.SequenceID, want, byCell.SequenceID)
		}
	}
	return taken
}

// Tabular returns sorted cells of a family in about that many rows, most of which have the columns of the one before.
// Some lack columns, and some have a marker, a second version, an expired cell or an odd timestamp.
func Tabular(r *rand.Rand, family string, rows int) (cells []keyvalue.Cell) {
	long := strings.Repeat("q", 130)
	qualifiers := []string{"", "a", "ab", "b", "c0", "c1", "d234567890123456", "e2345678901234567", long, long + "r"}
	qualifiers = qualifiers[r.IntN(2):][:6+r.IntN(4)]
	for range rows {
		c := keyvalue.Cell{Family: []byte(family), Timestamp: 1000 + r.Int64N(2)}
		c.Row = fmt.Appendf(nil, "%d%s", r.IntN(4*rows), long[:[]int{0, 0, 0, 1, 110, 130}[r.IntN(6)]])
		for _, qualifier := range qualifiers {
			c.Qualifier = []byte(qualifier)
			c.Type, c.Tags = keyvalue.Put, nil
			if r.IntN(8) > 0 {
				c.Value = fmt.Appendf(nil, "%d%s", r.IntN(99), long)[:[]int{0, 2, 2, 2, 17, 70, 131}[r.IntN(7)]]
			}
			switch r.IntN(100) {
			case 0, 1, 2:
				continue
			case 3:
				c.Type = []keyvalue.Type{keyvalue.Delete, keyvalue.DeleteColumn}[r.IntN(2)]
			case 4:
				cells = append(cells, c)
				c.Timestamp++
			case 5:
				c.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Second)}
			case 6, 7:
				c.Timestamp = []int64{0, 999, 5000, 1 << 50, math.MaxInt64 - 100}[r.IntN(5)]
			}
			cells = append(cells, c)
		}
	}
	Sort(cells)
	return cells
}
