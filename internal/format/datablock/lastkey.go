package datablock

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// LastKey is a copy of the latest key of a file. The zero value sorts before every key.
type LastKey struct {
	keyvalue.Cell        // with no value and no tags
	head          []byte // the key's bytes before the qualifier, which Row and Family point into
}

// Step says how a key follows the last one. The order check finds it out, and
// the encodings and the bloom filter reuse it.
type Step struct {
	Order      int // positive where the key is later, 0 where it is equal
	SameRow    bool
	SameColumn bool
	shared     int // the bytes in common of the qualifiers if SameRow, else of the rows
}

// Step compares c, a cell of the same family, with the last key.
func (k *LastKey) Step(c *keyvalue.Cell) Step {
	if shared, order := comparePrefix(c.Row, k.Row); order != 0 {
		return Step{Order: order, shared: shared}
	}
	shared, order := comparePrefix(c.Qualifier, k.Qualifier)
	step := Step{Order: order, SameRow: true, SameColumn: order == 0, shared: shared}
	if order == 0 {
		step.Order = cmp.Or(cmp.Compare(k.Timestamp, c.Timestamp), cmp.Compare(k.Type, c.Type))
	}
	return step
}

// SetInRow is Set on the fast path, which needs few checks: a Put without
// tags that differs from the last Put only in its value and in a later qualifier.
// For any other it reports false. shared is the bytes that the qualifiers have in common.
func (k *LastKey) SetInRow(c *keyvalue.Cell) (shared int, ok bool) {
	if c.Timestamp != k.Timestamp || c.Type != keyvalue.Put || k.Type != keyvalue.Put || len(c.Tags) > 0 ||
		!unsafebytes.Equal(c.Row, k.Row) || !unsafebytes.Equal(c.Family, k.Family) {
		return 0, false
	}
	shared, order := comparePrefix(c.Qualifier, k.Qualifier)
	switch {
	case order <= 0:
		return 0, false
	case len(c.Qualifier) == shared+1 && len(k.Qualifier) == shared+1:
		k.Qualifier[shared] = c.Qualifier[shared]
	default:
		k.setQualifier(c.Qualifier)
	}
	return shared, true
}

// Set makes c's key the last one.
func (k *LastKey) Set(c *keyvalue.Cell, step Step) {
	if !step.SameRow || k.head == nil {
		k.setRow(c)
	}
	k.setQualifier(c.Qualifier)
	k.Timestamp, k.Type = c.Timestamp, c.Type
}

// setLastOf is Set for a row's last cell.
func (k *LastKey) setLastOf(r *Row) {
	k.head = unsafebytes.Set(k.head, r.head)
	k.Row, k.Family = k.head[2:2+len(r.key.Row)], k.head[3+len(r.key.Row):]
	k.Qualifier = unsafebytes.Set(k.Qualifier, r.Cells[len(r.Cells)-1].Column.Qualifier)
	k.Timestamp, k.Type = r.key.Timestamp, keyvalue.Put
}

func (k *LastKey) setQualifier(qualifier []byte) {
	k.Qualifier = append(unsafebytes.Grow(k.Qualifier[:0], len(qualifier)), qualifier...)
}

func (k *LastKey) setRow(c *keyvalue.Cell) {
	k.head = AppendHead(k.head[:0], c)
	k.Row, k.Family = k.head[2:2+len(c.Row)], k.head[3+len(c.Row):]
}

// comparePrefix returns the length of the common prefix, and a number with the sign of bytes.Compare.
func comparePrefix(a, b []byte) (shared, order int) {
	n := min(len(a), len(b))
	for ; shared+8 <= n; shared += 8 {
		if diff := binary.LittleEndian.Uint64(a[shared:]) ^ binary.LittleEndian.Uint64(b[shared:]); diff != 0 {
			shared += bits.TrailingZeros64(diff) / 8
			break
		}
	}
	for ; shared < n; shared++ {
		if a[shared] != b[shared] {
			return shared, int(a[shared]) - int(b[shared])
		}
	}
	return n, len(a) - len(b)
}

// firstType sorts before every real type (HBase: KeyValue.Type.Maximum).
const firstType = 255

// FirstOn returns the key that sorts before every cell with these fields.
func FirstOn(row, family, qualifier []byte) keyvalue.Cell {
	return keyvalue.Cell{Row: row, Family: family, Qualifier: qualifier, Timestamp: math.MaxInt64, Type: firstType}
}

// AppendIndexKey appends the index key of a block that starts with c: a short
// key after the last one and not after c (HBase: HFileWriterImpl.getMidpoint).
func (k *LastKey) AppendIndexKey(dst []byte, c *keyvalue.Cell, step Step) []byte {
	if k.head == nil || step.SameColumn {
		return keyvalue.AppendKey(dst, c)
	}
	// The key is c's, cut after the first byte that differs. That byte becomes
	// the last key's plus one, or 0 where the last key ends before it.
	var key keyvalue.Cell
	previous, differsAt := k.Row, 2+step.shared
	if step.SameRow {
		key = FirstOn(c.Row, c.Family, c.Qualifier[:step.shared+1])
		previous, differsAt = k.Qualifier, len(k.head)+step.shared
	} else {
		key = FirstOn(c.Row[:step.shared+1], nil, nil)
	}
	differsAt += len(dst)
	dst = keyvalue.AppendKey(dst, &key)
	dst[differsAt] = 0
	if step.shared < len(previous) {
		dst[differsAt] = previous[step.shared] + 1
	}
	return dst
}
