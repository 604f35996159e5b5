package datablock

import (
	"encoding/binary"
	"iter"

	"github.com/hfilekit/hfilekit/internal/stride"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxRowSize keeps a Row within a core's cache.
const maxRowSize = 32 << 10

// AppendRow adds a row's cells to an *hfile.Writer. That package sets it, so that Row stays out of its public names.
var AppendRow func(writer any, row *Row) error

// Row holds the usual row of a load: small Puts of one family and time, without tags, in ascending columns.
type Row struct {
	Cells []RowCell

	key     keyvalue.Cell // Row and Family point into head
	head    []byte
	values  []byte
	counts  Counts
	biggest int
	plain   []byte // the cells as in a block without encoding, once asked for: they serve the block and the digest
}

// RowCell is a cell of a Row.
type RowCell struct {
	Qualifier *[]byte // which stride.Fits
	// ValueAt and ValueEnd bound the value, in the bytes that Set is given.
	ValueAt, ValueEnd int
}

// Counts describe some cells of one row.
type Counts struct{ Cells, QualifierBytes, ValueBytes int }

// Set makes a row of Cells, and keeps values, which stride.Fits. It reports false where the row is too large.
func (r *Row) Set(row, family []byte, timestamp int64, values []byte) bool {
	r.key.Row, r.key.Family, r.key.Timestamp, r.key.Type = row, family, timestamp, keyvalue.Put
	r.head, r.values, r.plain = AppendHead(r.head[:0], &r.key), values, r.plain[:0]
	r.key.Row, r.key.Family = r.head[2:2+len(row)], r.head[3+len(row):]
	qualifierBytes, valueBytes, biggest := 0, 0, 0
	for _, c := range r.Cells {
		qualifierLen, valueLen := len(*c.Qualifier), c.ValueEnd-c.ValueAt
		qualifierBytes, valueBytes, biggest = qualifierBytes+qualifierLen, valueBytes+valueLen, max(biggest, qualifierLen+valueLen)
	}
	r.counts, r.biggest = Counts{len(r.Cells), qualifierBytes, valueBytes}, biggest
	return r.Size() <= maxRowSize
}

// overhead is what an unencoded cell takes beside its qualifier and its value.
func (r *Row) overhead() int { return plainOverhead + len(r.head) + timeAndTypeSize }

// Size returns what the cells take of a block without encoding, which is more than under FastDiff.
func (r *Row) Size() int {
	return len(r.Cells)*r.overhead() + r.counts.QualifierBytes + r.counts.ValueBytes
}

// AppendSized appends the KeyValues, each after its size as a uint32.
func (r *Row) AppendSized(dst []byte) []byte {
	dst = stride.Grow(dst, r.Size()+len(r.Cells)*(4-bareEndSize))
	out, head, values := stride.After(dst), r.head, r.values
	for _, c := range r.Cells {
		qualifier, valueLen := *c.Qualifier, c.ValueEnd-c.ValueAt
		keyLen := len(head) + len(qualifier) + timeAndTypeSize
		out = out.Word(uint64(lengthsSize+keyLen+valueLen)<<32, 4).Word(uint64(keyLen)<<32|uint64(valueLen), lengthsSize).
			Bytes(head).Bytes(qualifier).Word(uint64(r.key.Timestamp), 8).Byte(byte(keyvalue.Put)).Part(values, c.ValueAt, valueLen)
	}
	return out.Extend(dst)
}

func (r *Row) unencoded() []byte {
	if len(r.plain) == 0 {
		r.plain = stride.Grow(r.plain, r.Size())
		r.plain = r.writePlain(stride.After(r.plain)).Extend(r.plain)
	}
	return r.plain
}

func (r *Row) writePlain(out stride.Cursor) stride.Cursor {
	head, values := r.head, r.values
	for _, c := range r.Cells {
		qualifier, valueLen := *c.Qualifier, c.ValueEnd-c.ValueAt
		out = out.Word(uint64(len(head)+len(qualifier)+timeAndTypeSize)<<32|uint64(valueLen), lengthsSize).
			Bytes(head).Bytes(qualifier).Word(uint64(r.key.Timestamp), 8).Byte(byte(keyvalue.Put)).
			Part(values, c.ValueAt, valueLen).Word(0, bareEndSize)
	}
	return out
}

// Biggest returns the most bytes of qualifier and value in one cell.
func (r *Row) Biggest() int { return r.biggest }

// Key returns the row, the family, the time and the type.
func (r *Row) Key() *keyvalue.Cell { return &r.key }

// Cell returns cell i, which holds until the next call.
func (r *Row) Cell(i int) *keyvalue.Cell {
	c := r.Cells[i]
	r.key.Qualifier, r.key.Value = *c.Qualifier, r.values[c.ValueAt:c.ValueEnd]
	return &r.key
}

// KeyValues yields each cell as a serialised KeyValue.
func (r *Row) KeyValues() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for data, at := r.unencoded(), 0; at < len(data); {
			lengths := binary.BigEndian.Uint64(data[at : at+lengthsSize])
			end := at + lengthsSize + int(lengths>>32) + int(uint32(lengths))
			if !yield(data[at:end]) {
				return
			}
			at = end + bareEndSize
		}
	}
}

// AppendRest appends a row's cells after its first, which must be the cell just appended.
func (e *Encoder) AppendRest(dst []byte, r *Row) ([]byte, Counts) {
	first := r.Cell(0)
	rest := r.unencoded()[r.overhead()+len(first.Qualifier)+len(first.Value):]
	e.unencodedSize += len(rest)
	e.Last.Qualifier = append(e.Last.Qualifier[:0], *r.Cells[len(r.Cells)-1].Qualifier...)
	if e.Encoding == FastDiff {
		previous := first.Qualifier
		for _, c := range r.Cells[1:] {
			shared, _ := comparePrefix(*c.Qualifier, previous)
			previous = *c.Qualifier
			dst = e.appendFastDiffInRow(dst, shared, previous[shared:], r.values[c.ValueAt:c.ValueEnd])
		}
	} else {
		dst = append(dst, rest...)
	}
	return dst, Counts{r.counts.Cells - 1, r.counts.QualifierBytes - len(first.Qualifier), r.counts.ValueBytes - len(first.Value)}
}
