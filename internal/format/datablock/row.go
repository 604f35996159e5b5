package datablock

import (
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
	Column *Column
	// ValueAt is where the value starts, in the bytes that Set is given.
	ValueAt, ValueLen uint32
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
	r.counts, r.biggest = count(r.Cells)
	return r.Size() <= maxRowSize && max(len(r.head), r.biggest) <= maxInRow
}

func count(cells []RowCell) (_ Counts, biggest int) {
	var qualifierBytes, valueBytes int
	for _, c := range cells {
		qualifierLen, valueLen := len(c.Column.Qualifier), int(c.ValueLen)
		qualifierBytes += qualifierLen
		valueBytes += valueLen
		biggest = max(biggest, qualifierLen+valueLen)
	}
	return Counts{len(cells), qualifierBytes, valueBytes}, biggest
}

// Head returns the bytes of the keys before the qualifier, which unsafebytes.Fits.
func (r *Row) Head() []byte { return r.head }

// overhead is what an unencoded cell takes beside its qualifier and its value.
func (r *Row) overhead() int { return plainOverhead + len(r.head) + timeAndTypeSize }

// Size returns what the cells take of a block without encoding, which is more than under FastDiff.
func (r *Row) Size() int {
	return len(r.Cells)*r.overhead() + r.counts.QualifierBytes + r.counts.ValueBytes
}

const sizeLen = 4

// AppendSized appends the KeyValues, each after its size as a uint32.
func (r *Row) AppendSized(dst []byte) []byte {
	return r.appendKeyValues(dst, r.Size()+len(r.Cells)*(sizeLen-bareEndSize), true)
}

func (r *Row) unencoded() []byte {
	if r.plain == nil {
		r.own = r.appendPlain(r.own[:0])
		r.plain = r.own
	}
	return r.plain
}

func (r *Row) appendPlain(dst []byte) []byte { return r.appendKeyValues(dst, r.Size(), false) }

// appendKeyValues appends each cell as keyvalue.AppendCell does: after its size where sized, and otherwise
// before the end that it has in a block. size is that of them all. See keyvalues.go for why it is a copy.
func (r *Row) appendKeyValues(dst []byte, size int, sized bool) []byte {
	dst = unsafebytes.Grow(dst, size)
	writeKeyValues(dst[len(dst):], r, r.key.Timestamp, sized)
	return dst[:len(dst)+size]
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
	r.key.Qualifier, r.key.Value = c.Column.Qualifier, r.values[c.ValueAt:c.ValueAt+c.ValueLen]
	return &r.key
}

// AppendRow is Append for all the cells of a row. step is Last.Step of the first.
// The row reads from dst until its next Set.
func (e *Encoder) AppendRow(dst []byte, r *Row, step Step) []byte {
	size := e.unencodedSize + r.Size()
	if e.Encoding == FastDiff {
		dst = e.appendFastDiffRest(e.appendFastDiffFirst(dst, r, step), r)
	} else {
		e.indexRow(dst, step)
		start := len(dst)
		dst = r.appendPlain(dst)
		r.plain = dst[start:]
	}
	e.Last.setLastOf(r)
	e.ForbidInRow()
	e.unencodedSize = size
	return dst
}
