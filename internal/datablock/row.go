package datablock

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/hfilekit/hfilekit/internal/stride"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxRowSize keeps a Row within a core's cache.
const maxRowSize = 32 << 10

// AppendRow adds a row's cells to an *hfile.Writer. That package sets it, so that Row stays out of its public names.
var AppendRow func(writer any, row *Row) error

// Row holds the usual row of a load: small Puts of one family and time, without
// tags, in ascending columns. They are laid out once, as in a block without
// encoding, which serves for the block, for the digest and for a call to a server.
type Row struct {
	Cells []RowCell

	key     keyvalue.Cell // Row and Family point into head
	head    []byte
	values  []byte
	data    []byte
	counts  Counts
	biggest int
}

// RowCell is a cell of a Row.
type RowCell struct {
	Qualifier *[]byte // which stride.Fits
	// ValueAt and ValueEnd bound the value, in the bytes that LayOut is given.
	ValueAt, ValueEnd int
}

// Counts describe some cells of one row.
type Counts struct{ Cells, QualifierBytes, ValueBytes int }

// LayOut makes a row of Cells, and keeps values, which stride.Fits. It reports false where the row is too large.
func (r *Row) LayOut(row, family []byte, timestamp int64, values []byte) bool {
	r.key.Row, r.key.Family, r.key.Timestamp, r.key.Type = row, family, timestamp, keyvalue.Put
	r.head, r.values = AppendHead(r.head[:0], &r.key), values
	r.key.Row, r.key.Family = r.head[2:2+len(row)], r.head[3+len(row):]
	r.count()
	size := len(r.Cells)*r.overhead() + r.counts.QualifierBytes + r.counts.ValueBytes
	if size > maxRowSize {
		return false
	}
	r.data = slices.Grow(r.data[:0], size+stride.Spare)[:size]
	r.fill(stride.Into(r.data[:0], size), stride.From(values))
	return true
}

func (r *Row) count() {
	qualifierBytes, valueBytes, biggest := 0, 0, 0
	for _, c := range r.Cells {
		qualifierLen, valueLen := len(*c.Qualifier), c.ValueEnd-c.ValueAt
		qualifierBytes, valueBytes, biggest = qualifierBytes+qualifierLen, valueBytes+valueLen, max(biggest, qualifierLen+valueLen)
	}
	r.counts, r.biggest = Counts{len(r.Cells), qualifierBytes, valueBytes}, biggest
}

// overhead is what a cell takes beside its qualifier and its value.
func (r *Row) overhead() int { return lengthsSize + len(r.head) + timeAndTypeSize + bareEndSize }

func (r *Row) fill(out stride.Cursor, values stride.Source) {
	head, headLen, timestamp := stride.From(r.head), len(r.head), uint64(r.key.Timestamp)
	for _, c := range r.Cells {
		qualifier, valueLen := *c.Qualifier, c.ValueEnd-c.ValueAt
		out = out.Word(uint64(headLen+len(qualifier)+timeAndTypeSize)<<32|uint64(valueLen), lengthsSize).
			Bytes(head, headLen).Bytes(stride.From(qualifier), len(qualifier)).Word(timestamp, 8).Byte(byte(keyvalue.Put)).
			Bytes(values.Skip(c.ValueAt), valueLen).Word(0, bareEndSize)
	}
}

// Size returns what the cells take of a block without encoding, which is more than under FastDiff.
func (r *Row) Size() int { return len(r.data) }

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
		for at := 0; at < len(r.data); {
			lengths := binary.BigEndian.Uint64(r.data[at : at+lengthsSize])
			end := at + lengthsSize + int(lengths>>32) + int(uint32(lengths))
			if !yield(r.data[at:end]) {
				return
			}
			at = end + bareEndSize
		}
	}
}

// AppendSized appends the KeyValues, each after its size as a uint32.
func (r *Row) AppendSized(dst []byte) []byte {
	size := len(r.data) + len(r.Cells)*(4-bareEndSize)
	dst = slices.Grow(dst, size+stride.Spare)
	out := stride.Into(dst, size)
	for keyValue := range r.KeyValues() {
		out = out.Word(uint64(len(keyValue))<<32, 4).Bytes(stride.From(keyValue), len(keyValue))
	}
	return out.Extend(dst)
}

// AppendRest appends a row's cells after its first, which must be the cell just appended.
func (e *Encoder) AppendRest(dst []byte, r *Row) ([]byte, Counts) {
	first := r.Cell(0)
	rest := r.data[r.overhead()+len(first.Qualifier)+len(first.Value):]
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
