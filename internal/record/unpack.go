package record

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/hfilekit/hfilekit/internal/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxRowFamilies bounds the memory of UnpackRows.
const maxRowFamilies = 8

// Unpacker turns records back into cells. One goroutine may use it at a time.
type Unpacker struct {
	Columns *Columns // the table that numbered the records' columns
	Cells   []keyvalue.Cell

	names []columnName
	tags  []keyvalue.Tag
	rows  []*datablock.Row
}

// Reset forgets the cells and keeps their memory.
func (u *Unpacker) Reset() { u.Cells, u.tags = u.Cells[:0], u.tags[:0] }

// Unpack appends the record's cells to Cells, in the order in which they were
// added. They point into the record.
func (u *Unpacker) Unpack(r Record) { u.UnpackCells(r.Row(), r.Cells()) }

// UnpackCells is Unpack for a record that is held in two parts.
func (u *Unpacker) UnpackCells(row, r []byte) {
	var (
		typ       keyvalue.Type
		timestamp uint64
		tags      []keyvalue.Tag
	)
	for at := 0; at < len(r); {
		var head uint64
		if head, at = uvarintAt(r, at); head&1 != 0 {
			var packedTags []byte
			typ = keyvalue.Type(r[at])
			timestamp, at = uvarintAt(r, at+1)
			packedTags, at = bytesAt(r, at)
			tags = u.unpackTags(packedTags)
		}
		n := len(u.Cells)
		u.Cells = slices.Grow(u.Cells, 1)[:n+1]
		c := &u.Cells[n]
		c.Row, c.Type, c.Timestamp, c.Tags = row, typ, int64(timestamp), tags
		if Column(head>>1) == NoColumn {
			c.Family, at = bytesAt(r, at)
			c.Qualifier, at = bytesAt(r, at)
		} else {
			name := u.name(head)
			c.Family, c.Qualifier = name.family, name.qualifier
		}
		c.Value, at = bytesAt(r, at)
	}
}

// UnpackRows is the quick way with the usual record: Puts of one time, without
// tags, in ascending numbered columns. It returns a Row for each family, valid until the next call.
func (u *Unpacker) UnpackRows(key, r []byte) (rows []*datablock.Row, usual bool) {
	head, at := uvarintAt(r, 0)
	typ := keyvalue.Type(r[at])
	timestamp, at := uvarintAt(r, at+1)
	if tagsLength := r[at]; typ != keyvalue.Put || tagsLength != 0 {
		return nil, false
	}
	var row *datablock.Row
	var family []byte
	count := 0
	for head, at = head&^1, at+1; head&1 == 0 && Column(head>>1) != NoColumn; head, at = uvarintAt(r, at) {
		name := u.name(head)
		if !datablock.SameSlice(name.family, family) && !bytes.Equal(name.family, family) {
			if bytes.Compare(name.family, family) < 0 || count == maxRowFamilies {
				break
			}
			if count == len(u.rows) {
				u.rows = append(u.rows, new(datablock.Row))
			}
			row, family, count = u.rows[count], name.family, count+1
			row.Begin(key, family, int64(timestamp))
		}
		length, start := uvarintAt(r, at)
		if at = start + int(length); !row.Add(name.qualifier, r[start:at]) {
			break
		}
		if at == len(r) {
			return u.rows[:count], true
		}
	}
	return nil, false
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

func bytesAt(b []byte, at int) (value []byte, next int) {
	length, at := uvarintAt(b, at)
	next = at + int(length)
	return b[at:next:next], next
}
