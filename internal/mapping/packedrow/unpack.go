package packedrow

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Unpacker turns records back into cells. One goroutine may use it at a time.
type Unpacker struct {
	Columns *Columns // the table that numbered the records' columns
	Cells   []keyvalue.Cell

	names  []columnName
	tags   []keyvalue.Tag
	rows   []*datablock.Row
	padded []byte
}

// Reset forgets the cells and keeps their memory.
func (u *Unpacker) Reset() { u.Cells, u.tags = u.Cells[:0], u.tags[:0] }

// Unpack appends the record's cells to Cells, in the order in which they were
// added. They point into the record.
func (u *Unpacker) Unpack(r Record) { u.UnpackCells(r.Row(), r.Cells()) }

// UnpackCells is Unpack for a record that is held in two parts.
func (u *Unpacker) UnpackCells(row, cells []byte) {
	rest := NewRest(cells)
	u.UnpackSome(row, &rest, math.MaxInt)
}

// Rest is the cells of a record that UnpackSome has yet to unpack. The zero value is empty.
type Rest struct {
	cells []byte
	// The attributes of the previous cell.
	typ       keyvalue.Type
	timestamp int64
	tags      []byte
}

// NewRest returns all of a Record's Cells.
func NewRest(cells []byte) Rest { return Rest{cells: cells} }

// Empty reports whether no cell is left.
func (r *Rest) Empty() bool { return len(r.cells) == 0 }

// UnpackSome is UnpackCells for at most limit cells, which it takes from rest.
func (u *Unpacker) UnpackSome(row []byte, rest *Rest, limit int) {
	r, at := rest.cells, 0
	tags := u.unpackTags(rest.tags)
	for ; at < len(r) && limit > 0; limit-- {
		var head uint64
		head, at = uvarintAt(r, at)
		if head&1 != 0 {
			rest.typ, rest.timestamp, at = typeAndTimeAt(r, at)
			rest.tags, at = bytesAt(r, at)
			tags = u.unpackTags(rest.tags)
		}
		n := len(u.Cells)
		u.Cells = slices.Grow(u.Cells, 1)[:n+1]
		c := &u.Cells[n]
		c.Row = row
		c.Type, c.Timestamp = rest.typ, rest.timestamp
		c.Tags = tags
		if Column(head>>1) == NoColumn {
			c.Family, at = bytesAt(r, at)
			c.Qualifier, at = bytesAt(r, at)
		} else {
			name := u.name(head)
			c.Family, c.Qualifier = name.family, name.column.Qualifier
		}
		c.Value, at = bytesAt(r, at)
	}
	rest.cells = r[at:]
}

// name returns the numbered column of a cell's head.
func (u *Unpacker) name(head uint64) *columnName {
	if int(head>>1) > len(u.names) {
		u.names = u.Columns.snapshot()
	}
	return &u.names[head>>1-1]
}

func (u *Unpacker) unpackTags(packed []byte) []keyvalue.Tag {
	if len(packed) == 0 {
		return nil
	}
	first := len(u.tags)
	u.tags, _ = keyvalue.ParseTags(u.tags, packed) // Batch packed them, so they parse.
	return slices.Clip(u.tags[first:])
}

func uvarintAt(b []byte, at int) (value uint64, next int) {
	if b[at] < 0x80 {
		return uint64(b[at]), at + 1
	}
	value, n := binary.Uvarint(b[at:])
	return value, at + n
}

func typeAndTimeAt(b []byte, at int) (typ keyvalue.Type, timestamp int64, next int) {
	return keyvalue.Type(b[at]), int64(binary.LittleEndian.Uint64(b[at+1:])), at + 1 + 8
}

func bytesAt(b []byte, at int) (value []byte, next int) {
	length, at := uvarintAt(b, at)
	next = at + int(length)
	return b[at:next:next], next
}
