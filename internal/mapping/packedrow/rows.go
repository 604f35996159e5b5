package packedrow

import (
	"bytes"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// These bound the memory of UnpackRows.
const (
	maxRowFamilies = 8
	maxFastRecord  = 64 << 10
)

// adjacentStep is how many cells takeAdjacent is sure to have room for.
const adjacentStep = 64

// UnpackRows is the fast path for a common kind of record: small Puts of one time, without tags,
// in ascending numbered columns. It returns a Row for each family, valid until the next call
// or a change of r. For any other record it reports false.
func (u *Unpacker) UnpackRows(key, r []byte) (rows []*datablock.Row, ok bool) {
	head, at := uvarintAt(r, 0)
	typ, timestamp, at := typeAndTimeAt(r, at)
	if tagsLength := r[at]; typ != keyvalue.Put || tagsLength != 0 || len(r) > maxFastRecord {
		return nil, false
	}
	if !unsafebytes.Fits(r) {
		u.padded = append(unsafebytes.Grow(u.padded[:0], len(r)), r...)
		r = u.padded
	}
	var row *datablock.Row
	var last *columnName
	count := 0
	for head, at = head&^1, at+1; head&1 == 0 && Column(head>>1) != NoColumn; head, at = uvarintAt(r, at) {
		name := u.name(head)
		if last == nil || !bytes.Equal(name.family, last.family) {
			if last != nil && (bytes.Compare(name.family, last.family) < 0 || count == maxRowFamilies ||
				!row.Set(key, last.family, timestamp, r)) {
				break
			}
			row = u.emptyRow(count)
			count++
		} else if bytes.Compare(name.column.Qualifier, last.column.Qualifier) <= 0 {
			break
		}
		length, start := uvarintAt(r, at)
		end := start + int(length)
		row.Cells = append(row.Cells, datablock.RowCell{Column: name.column, ValueAt: uint32(start), ValueLen: uint32(length)})
		last, at = u.takeRun(row, r, end, int(head>>1))
		if at == len(r) {
			return u.rows[:count], row.Set(key, last.family, timestamp, r)
		}
	}
	return nil, false
}

func (u *Unpacker) emptyRow(n int) *datablock.Row {
	if n == len(u.rows) {
		u.rows = append(u.rows, new(datablock.Row))
	}
	u.rows[n].Cells = u.rows[n].Cells[:0]
	return u.rows[n]
}

// takeRun adds the cells from at on, for as long as their numbers alone show that each follows the column before it.
func (u *Unpacker) takeRun(row *datablock.Row, r []byte, at, column int) (last *columnName, end int) {
	for run := u.names[column-1].run; at < len(r); {
		following := u.names[column:]
		count := len(row.Cells)
		row.Cells = slices.Grow(row.Cells, min(len(following), adjacentStep))
		added, next := takeAdjacent(row.Cells[count:cap(row.Cells)], following, r, at)
		row.Cells = row.Cells[:count+added]
		column, at = column+added, next
		if at == len(r) {
			break
		}
		head, next := shortUvarintAt(r, at)
		if head&1 != 0 || head>>1 <= column || head>>1 > len(u.names) || u.names[head>>1-1].run != run {
			break
		}
		length, start := shortUvarintAt(r, next)
		if length < 0 {
			break
		}
		column, at = head>>1, start+length
		cell := datablock.RowCell{Column: u.names[column-1].column, ValueAt: uint32(start), ValueLen: uint32(length)}
		row.Cells = append(row.Cells, cell)
	}
	return &u.names[column-1], at
}

// takeAdjacent fills cells for as long as the record has the given columns, each with a value of under 128 bytes.
func takeAdjacent(cells []datablock.RowCell, columns []columnName, r []byte, at int) (added, end int) {
	cells = cells[:min(len(cells), len(columns))]
	columns = columns[:len(cells)]
	for i := range cells {
		name := &columns[i]
		if at == len(r) || uint32(unsafebytes.WordAt(r, at))&name.startMask != name.start {
			return i, at
		}
		at += int(name.startSize)
		length := uint32(uint8(unsafebytes.WordAt(r, at-1)))
		cells[i] = datablock.RowCell{Column: name.column, ValueAt: uint32(at), ValueLen: length}
		at += int(length)
	}
	return len(cells), at
}

// shortUvarintAt is uvarintAt for a number of one or two bytes, which needs no call. It gives -1 for a longer one.
func shortUvarintAt(b []byte, at int) (value, next int) {
	if b[at] < 0x80 {
		return int(b[at]), at + 1
	}
	if b[at+1] < 0x80 {
		return int(b[at]&0x7F) | int(b[at+1])<<7, at + 2
	}
	return -1, at
}
