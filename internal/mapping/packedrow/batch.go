// Package packedrow is what the mapping hands to bulk loading and to Puts: a row
// key with its cells, packed so that a record is sorted and spilled as a unit.
//
//	rowLen   uint16, little-endian
//	row      [rowLen]byte
//	cells, to the end of the record:
//	  head       uvarint   column<<1, plus 1 where attributes follow
//	  type       uint8     } the attributes; left out where they
//	  timestamp  int64     } equal those of the record's previous
//	  tags       bytes     } cell
//	  family     bytes     } only where the column
//	  qualifier  bytes     } is NoColumn
//	  value      bytes     a uvarint length, then the bytes
//
// Records never outlive the process that packed them, so the layout has no version.
package packedrow

import (
	"encoding/binary"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Record is one packed record.
type Record []byte

// Row returns the record's row key, which points into the record.
func (r Record) Row() []byte {
	end := 2 + int(binary.LittleEndian.Uint16(r))
	return r[2:end:end]
}

// Cells returns the record's packed cells, for Unpacker.UnpackCells.
func (r Record) Cells() []byte { return r[2+len(r.Row()):] }

// Batch packs records, in input order. The zero value is empty. It checks
// nothing: whoever fills it holds each cell to keyvalue.Cell.Validate.
//
// A record is Begin, then SetAttributes and Add in any order that starts with
// SetAttributes, then End or Drop. Cells added in order of family and qualifier
// are written fastest.
type Batch struct {
	data       []byte
	ends       []int
	attributes []byte
	changed    bool // the next cell must carry the attributes
	named      familyList
}

// Len returns the number of finished records.
func (b *Batch) Len() int { return len(b.ends) }

// Size returns the number of bytes in the finished records.
func (b *Batch) Size() int { return b.start(len(b.ends)) }

// Largest returns the size of the largest finished record.
func (b *Batch) Largest() (size int) {
	start := 0
	for _, end := range b.ends {
		size = max(size, end-start)
		start = end
	}
	return size
}

// NamedFamilies returns the families that AddNamed has been given, also before a Reset.
// It stops at one more than MaxFamilies. Columns.Families has those of the other cells.
func (b *Batch) NamedFamilies() []string { return b.named.names }

// At returns a finished record, which points into the batch.
func (b *Batch) At(i int) Record { return b.data[b.start(i):b.ends[i]:b.ends[i]] }

// Pair returns a finished record's Row and Cells.
func (b *Batch) Pair(i int) (row, cells []byte) {
	r := b.At(i)
	return r.Row(), r.Cells()
}

// PairBytes returns the total length of all that Pair returns.
func (b *Batch) PairBytes() int { return b.Size() - 2*b.Len() }

// Snapshot returns the finished records. They outlast a Reset, but not the next record after it.
func (b *Batch) Snapshot() *Batch { return &Batch{data: b.data, ends: b.ends} }

func (b *Batch) start(i int) int {
	if i == 0 {
		return 0
	}
	return b.ends[i-1]
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.data, b.ends = b.data[:0], b.ends[:0] }

// Begin starts a record. The row has at most keyvalue.MaxRowLength bytes.
func (b *Batch) Begin(row []byte) {
	b.data = append(binary.LittleEndian.AppendUint16(b.data, uint16(len(row))), row...)
	b.changed = true
}

// SetAttributes sets what the following cells share. It holds across records.
func (b *Batch) SetAttributes(typ keyvalue.Type, timestamp int64, tags []keyvalue.Tag) {
	a := binary.LittleEndian.AppendUint64(append(b.attributes[:0], byte(typ)), uint64(timestamp))
	b.attributes = keyvalue.AppendTags(binary.AppendUvarint(a, uint64(keyvalue.TagsLength(tags))), tags)
	b.changed = true
}

// Add adds a cell in a numbered column, which is not NoColumn.
func (b *Batch) Add(column Column, value []byte) { b.data = appendBytes(b.appendHead(column), value) }

// AddNamed adds a cell in a column that has no number.
func (b *Batch) AddNamed(family, qualifier, value []byte) {
	b.named.add(family)
	b.data = appendBytes(appendBytes(appendBytes(b.appendHead(NoColumn), family), qualifier), value)
}

// End finishes the record, which has at least one cell.
func (b *Batch) End() { b.ends = append(b.ends, len(b.data)) }

// Drop forgets the unfinished record.
func (b *Batch) Drop() { b.data = b.data[:b.Size()] }

// AddCell adds a whole record of one cell.
func (b *Batch) AddCell(c *keyvalue.Cell) {
	b.Begin(c.Row)
	b.SetAttributes(c.Type, c.Timestamp, c.Tags)
	b.AddNamed(c.Family, c.Qualifier, c.Value)
	b.End()
}

// AddRecord adds a copy of a whole record. NamedFamilies does not learn of its families.
func (b *Batch) AddRecord(r Record) {
	b.data = append(unsafebytes.Grow(b.data, len(r)), r...)
	b.End()
}

func (b *Batch) appendHead(column Column) []byte {
	head := uint64(column) << 1
	if !b.changed {
		return binary.AppendUvarint(b.data, head)
	}
	b.changed = false
	return append(binary.AppendUvarint(b.data, head|1), b.attributes...)
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}
