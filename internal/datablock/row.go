package datablock

import (
	"encoding/binary"
	"iter"

	"github.com/hfilekit/hfilekit/keyvalue"
)

const (
	// ShortField is the size up to which Row.Add copies a field with moves of a
	// fixed size. It then reads that much, so the field needs that capacity.
	ShortField = 32
	// rowBytes is a power of two, so that masking an index proves it to be in range.
	rowBytes    = 32 << 10
	emptyEnd    = 2 + 1 // of a plain cell: no tags, and the sequence id 0
	lengthsSize = 4 + 4
)

// AppendRow adds a row's cells to an *hfile.Writer. That package sets it, so that Row stays out of its public names.
var AppendRow func(writer any, row *Row) error

// Row holds the usual row of a bulk load: small Puts of one family and time,
// without tags, in ascending columns. They are laid out once, as in a block
// without encoding, which serves for the block and for the digest.
type Row struct {
	key       keyvalue.Cell // Row and Family point into head
	head      []byte
	cells     []rowCell
	qualifier []byte // the last one
	size      int
	biggest   int
	data      [rowBytes + shortHead + lengthsSize]byte
}

type rowCell struct{ qualifierLen, shared, valueLen int32 }

// Counts describe some cells of one row.
type Counts struct{ Cells, QualifierBytes, ValueBytes int }

// Begin starts afresh.
func (r *Row) Begin(row, family []byte, timestamp int64) {
	r.key.Row, r.key.Family, r.key.Timestamp = row, family, timestamp
	r.head = AppendHead(r.head[:0], &r.key)
	r.key.Row, r.key.Family = r.head[2:2+len(row)], r.head[3+len(row):]
	r.cells, r.size, r.biggest = r.cells[:0], 0, 0
}

// Add adds a cell, and keeps its qualifier until the next call. It reports false
// where that is not after the previous one, or the row has no room.
func (r *Row) Add(qualifier, value []byte) bool {
	shared, order := comparePrefix(qualifier, r.qualifier)
	qualifierAt := r.size + lengthsSize + len(r.head)
	timeAt := qualifierAt + len(qualifier)
	end := timeAt + timeAndTypeSize + len(value)
	if end+emptyEnd >= rowBytes || order <= 0 && r.size > 0 {
		return false
	}
	r.cells = append(r.cells, rowCell{int32(len(qualifier)), int32(shared), int32(len(value))})
	start := r.at(r.size)
	r.qualifier, r.size, r.biggest = qualifier, end+emptyEnd, max(r.biggest, len(qualifier)+len(value))

	binary.BigEndian.PutUint64(start[:], uint64(len(r.head)+len(qualifier)+timeAndTypeSize)<<32|uint64(len(value)))
	if len(r.head) <= shortHead {
		copyHead((*[shortHead]byte)(start[lengthsSize:]), (*[shortHead]byte)(r.head[:shortHead]))
	} else {
		copy(r.data[qualifierAt-len(r.head):], r.head)
	}
	if !copyShort(r.at(qualifierAt), qualifier) {
		copy(r.data[qualifierAt:], qualifier)
	}
	binary.BigEndian.PutUint64(r.at(timeAt)[:], uint64(r.key.Timestamp))
	r.at(timeAt)[8] = byte(keyvalue.Put)
	if !copyShort(r.at(timeAt+timeAndTypeSize), value) {
		copy(r.data[timeAt+timeAndTypeSize:], value)
	}
	binary.BigEndian.PutUint32(r.at(end)[:], 0)
	return true
}

type window = [lengthsSize + shortHead]byte

func (r *Row) at(offset int) *window { return (*window)(r.data[offset&(rowBytes-1):]) }

func copyShort(to *window, field []byte) bool {
	if len(field) > ShortField || cap(field) < ShortField {
		return false
	}
	from := (*[ShortField]byte)(field[:ShortField])
	*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = [16]byte(from[:]), [16]byte(from[16:])
	return true
}

// Len returns the number of cells.
func (r *Row) Len() int { return len(r.cells) }

// Size returns what the cells take of a block without encoding, which is more than under FastDiff.
func (r *Row) Size() int { return r.size }

// Biggest returns the most bytes of qualifier and value in one cell.
func (r *Row) Biggest() int { return r.biggest }

// Key returns the row, the family and the time.
func (r *Row) Key() *keyvalue.Cell { return &r.key }

// KeyValues yields each cell as a serialised KeyValue.
func (r *Row) KeyValues() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest, fixed := r.data[:r.size], lengthsSize+len(r.head)+timeAndTypeSize
		for _, c := range r.cells {
			size := fixed + int(c.qualifierLen+c.valueLen)
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size+emptyEnd:]
		}
	}
}

// Parse makes c the cell of one of the KeyValues.
func (r *Row) Parse(c *keyvalue.Cell, keyValue []byte) {
	valueAt := lengthsSize + int(binary.BigEndian.Uint32(keyValue))
	c.Row, c.Family, c.Timestamp, c.Type = r.key.Row, r.key.Family, r.key.Timestamp, keyvalue.Put
	c.Qualifier, c.Value = keyValue[lengthsSize+len(r.head):valueAt-timeAndTypeSize], keyValue[valueAt:]
}

// AppendRest appends a row's cells after its first, which must be the cell just appended.
func (e *Encoder) AppendRest(dst []byte, r *Row) ([]byte, Counts) {
	fixed, counts := lengthsSize+len(r.head)+timeAndTypeSize+emptyEnd, Counts{Cells: len(r.cells) - 1}
	rest := r.data[fixed+int(r.cells[0].qualifierLen+r.cells[0].valueLen) : r.size]
	e.unencodedSize += len(rest)
	e.Last.Qualifier = append(e.Last.Qualifier[:0], r.qualifier...)
	if e.Encoding != FastDiff {
		dst = append(dst, rest...)
	}
	for _, c := range r.cells[1:] {
		counts.QualifierBytes, counts.ValueBytes = counts.QualifierBytes+int(c.qualifierLen), counts.ValueBytes+int(c.valueLen)
		if e.Encoding == FastDiff {
			column := rest[lengthsSize+len(r.head):]
			value := column[c.qualifierLen+timeAndTypeSize:][:c.valueLen]
			dst = e.appendFastDiffInRow(dst, int(c.shared), column[c.shared:c.qualifierLen], value)
			rest = rest[fixed+int(c.qualifierLen+c.valueLen):]
		}
	}
	return dst, counts
}
