package datablock

import (
	"encoding/binary"
	"iter"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxRowSize keeps a Row within a core's cache.
const maxRowSize = 32 << 10

// Row is the fast path for a whole row: small Puts of one family and time, without tags, in ascending columns.
type Row struct {
	Cells []RowCell

	key     keyvalue.Cell // Row and Family point into head
	head    []byte
	values  []byte
	counts  Counts
	biggest int
	plain   []byte // the cells without encoding, once laid out: in a block, or else in own
	own     []byte
}

// RowCell is a cell of a Row.
type RowCell struct {
	Qualifier *[]byte // which unsafebytes.Fits
	// ValueAt and ValueEnd bound the value, in the bytes that Set is given.
	ValueAt, ValueEnd int
}

// Counts describe some cells of one row.
type Counts struct{ Cells, QualifierBytes, ValueBytes int }

// Set makes a row of Cells, and keeps values, which unsafebytes.Fits. It reports false where the row is too large.
func (r *Row) Set(row, family []byte, timestamp int64, values []byte) bool {
	r.key.Row, r.key.Family = row, family
	r.key.Timestamp, r.key.Type = timestamp, keyvalue.Put
	r.head = AppendHead(r.head[:0], &r.key)
	r.key.Row, r.key.Family = r.head[2:2+len(row)], r.head[3+len(row):]
	r.values, r.plain = values, nil
	var qualifierBytes, valueBytes, biggest int
	for _, c := range r.Cells {
		qualifierLen, valueLen := len(*c.Qualifier), c.ValueEnd-c.ValueAt
		qualifierBytes += qualifierLen
		valueBytes += valueLen
		biggest = max(biggest, qualifierLen+valueLen)
	}
	r.counts = Counts{len(r.Cells), qualifierBytes, valueBytes}
	r.biggest = biggest
	return r.Size() <= maxRowSize && max(len(r.head), biggest) <= maxInRow
}

// overhead is what an unencoded cell takes beside its qualifier and its value.
func (r *Row) overhead() int { return plainOverhead + len(r.head) + timeAndTypeSize }

// Size returns what the cells take of a block without encoding, which is more than under FastDiff.
func (r *Row) Size() int {
	return len(r.Cells)*r.overhead() + r.counts.QualifierBytes + r.counts.ValueBytes
}

const sizeLen = 4

// AppendSized appends the KeyValues, each after its size as a uint32.
func (r *Row) AppendSized(dst []byte) []byte {
	dst = unsafebytes.Grow(dst, r.Size()+len(r.Cells)*(sizeLen-bareEndSize))
	return r.writeKeyValues(unsafebytes.After(dst), true).Extend(dst)
}

func (r *Row) unencoded() []byte {
	if r.plain == nil {
		r.own = r.appendPlain(r.own[:0])
		r.plain = r.own
	}
	return r.plain
}

func (r *Row) appendPlain(dst []byte) []byte {
	dst = unsafebytes.Grow(dst, r.Size())
	return r.writeKeyValues(unsafebytes.After(dst), false).Extend(dst)
}

// writeKeyValues writes each cell as keyvalue.AppendCell does: after its size where sized, and otherwise
// before the end that it has in a block. See keyvalues.go for why it is a copy.
func (r *Row) writeKeyValues(out unsafebytes.Cursor, sized bool) unsafebytes.Cursor {
	head, values := r.head, r.values
	for _, c := range r.Cells {
		qualifier, valueLen := *c.Qualifier, c.ValueEnd-c.ValueAt
		keyLen := len(head) + len(qualifier) + timeAndTypeSize
		if sized {
			out = out.Word(uint64(lengthsSize+keyLen+valueLen)<<32, sizeLen)
		}
		out = out.Word(uint64(keyLen)<<32|uint64(valueLen), lengthsSize)
		out = out.Bytes(head).Bytes(qualifier).Word(uint64(r.key.Timestamp), 8).Byte(byte(keyvalue.Put))
		out = out.Part(values, c.ValueAt, valueLen)
		if !sized {
			out = out.Word(0, bareEndSize)
		}
	}
	return out
}

// Counts returns the sums over the cells.
func (r *Row) Counts() Counts { return r.counts }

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

// AppendRow is Append for all the cells of a row. step is Last.Step of the first.
// The row reads from dst until its next Set.
func (e *Encoder) AppendRow(dst []byte, r *Row, step Step) []byte {
	first, size := r.Cell(0), e.unencodedSize+r.Size()
	if e.Encoding == FastDiff {
		dst = e.appendFastDiffRest(e.Append(dst, first, step, 0), r)
	} else {
		e.indexRow(dst, step)
		start := len(dst)
		dst = r.appendPlain(dst)
		r.plain = dst[start:]
		e.Last.Set(r.Cell(len(r.Cells)-1), step)
	}
	e.ForbidInRow()
	e.unencodedSize = size
	return dst
}
