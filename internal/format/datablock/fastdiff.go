package datablock

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// A cell under FastDiff (HBase: FastDiffDeltaEncoder). A block's first cell has
// no flag set and a whole key, family included.
//
//	flags             uint8
//	keyLen, valueLen  each unless it repeats
//	shared            bytes in common with the previous key
//	rest              of the row length, the row and the qualifier
//	timestamp         without the bytes in common with the previous one
//	type, value       each unless it repeats
const (
	fastSharedTimeMask = 7
	fastSameKeyLen     = 1 << 3
	fastSameValueLen   = 1 << 4
	fastSameType       = 1 << 5
	fastSameValue      = 1 << 6
)

func (e *Encoder) appendFastDiff(dst []byte, c *keyvalue.Cell, step Step, keyLen int) []byte {
	if e.atStart() {
		dst = appendLength(appendLength(append(dst, 0), keyLen), len(c.Value))
		dst = keyvalue.AppendKey(append(dst, 0), c)
	} else {
		sharedTime := bits.LeadingZeros64(uint64(c.Timestamp^e.Last.Timestamp)|1) / 8
		sameType, sameValue := c.Type == e.Last.Type, bytes.Equal(c.Value, dst[e.valueAt:e.valueAt+e.valueLen])
		dst = append(dst, byte(sharedTime)|flagIf(keyLen == e.keyLen, fastSameKeyLen)|
			flagIf(len(c.Value) == e.valueLen, fastSameValueLen)|
			flagIf(sameType, fastSameType)|flagIf(sameValue, fastSameValue))
		dst = appendTimestampTail(e.appendLengthsAndColumn(dst, c, step, keyLen), c.Timestamp, sharedTime)
		if !sameType {
			dst = append(dst, byte(c.Type))
		}
		if sameValue {
			return dst
		}
	}
	e.valueAt = len(dst)
	return append(dst, c.Value...)
}

// fastInRow are the flags of every cell that LastKey.SetInRow takes.
const fastInRow = fastSharedTimeMask | fastSameType

// writeFastDiffInRow writes all of such a cell, at out in dst. rest is its qualifier after the shared bytes.
func (e *Encoder) writeFastDiffInRow(
	out unsafebytes.Cursor, dst []byte, shared int, rest, value []byte,
) unsafebytes.Cursor {
	shared += len(e.Last.head)
	flagsAt, flags := out, byte(fastInRow|fastSameKeyLen|fastSameValueLen)
	out = out.Byte(0)
	if keyLen := shared + len(rest) + timeAndTypeSize; keyLen != e.keyLen {
		out = out.Length(keyLen)
		flags &^= fastSameKeyLen
		e.keyLen = keyLen
	}
	if len(value) != e.valueLen {
		out = out.Length(len(value))
		flags &^= fastSameValueLen
		e.valueLen = len(value)
	} else if unsafebytes.Equal(value, dst[e.valueAt:e.valueAt+len(value)]) {
		flags |= fastSameValue
	}
	flagsAt.Byte(flags)
	out = out.Length(shared)
	if len(rest) == 1 {
		out = out.Byte(rest[0])
	} else {
		out = out.Exactly(rest)
	}
	out = out.Byte(byte(e.Last.Timestamp))
	if flags&fastSameValue == 0 {
		e.valueAt = out.Offset(dst)
		out = out.Exactly(value)
	}
	return out.Word(0, 2)
}

// appendFastDiffFirst appends a row's first cell. It has a short cut for a cell that follows
// a Put of its time, and of a row of the same length, and has another value.
func (e *Encoder) appendFastDiffFirst(dst []byte, r *Row, step Step) []byte {
	c := r.Cell(0)
	if e.atStart() || step.SameRow || len(r.head) != len(e.Last.head) || c.Timestamp != e.Last.Timestamp ||
		e.Last.Type != keyvalue.Put || unsafebytes.Equal(c.Value, dst[e.valueAt:e.valueAt+e.valueLen]) {
		return e.Append(dst, c, step, 0)
	}
	dst = unsafebytes.Grow(dst, r.Size())
	flagsAt, flags := unsafebytes.After(dst), byte(fastInRow|fastSameKeyLen|fastSameValueLen)
	out := flagsAt.Skip(1)
	if keyLen := len(r.head) + len(c.Qualifier) + timeAndTypeSize; keyLen != e.keyLen {
		out = out.Length(keyLen)
		flags &^= fastSameKeyLen
		e.keyLen = keyLen
	}
	if len(c.Value) != e.valueLen {
		out = out.Length(len(c.Value))
		flags &^= fastSameValueLen
		e.valueLen = len(c.Value)
	}
	flagsAt.Byte(flags)
	shared := 2 + step.shared
	out = out.Length(shared).Part(r.head, shared, len(c.Row)-step.shared).Bytes(c.Qualifier).Byte(byte(c.Timestamp))
	e.valueAt = out.Offset(dst)
	return out.Part(r.values, int(r.Cells[0].ValueAt), len(c.Value)).Word(0, 2).Extend(dst)
}

// appendFastDiffRest appends a row's cells after the first.
func (e *Encoder) appendFastDiffRest(dst []byte, r *Row) []byte {
	dst = unsafebytes.Grow(dst, r.Size())
	out := unsafebytes.After(dst)
	short := len(r.head)+r.biggest+timeAndTypeSize < 0x80
	for done := 1; done < len(r.Cells); done++ {
		if short {
			var value unsafebytes.Cursor
			var left int
			out, value, left = r.writeFastDiffRun(out, unsafebytes.After(dst[:e.valueAt]), &r.Cells[done-1], r.Cells[done:])
			e.valueAt, done = value.Offset(dst), len(r.Cells)-left
		}
		previous := r.Cells[done-1]
		e.keyLen = len(r.head) + len(previous.Column.Qualifier) + timeAndTypeSize
		e.valueLen = int(previous.ValueLen)
		if done < len(r.Cells) {
			c := r.Cells[done]
			shared := unsafebytes.SharedPrefix(c.Column.Qualifier, previous.Column.Qualifier)
			out = e.writeFastDiffInRow(out, dst, shared, c.Column.Qualifier[shared:], r.values[c.ValueAt:][:c.ValueLen])
		}
	}
	return out.Extend(dst)
}

// writeFastDiffRun is writeFastDiffInRow for a row whose lengths take one byte each. It writes cells for as long
// as each is in the column that usually follows the last. It returns how many it leaves, and where the last value starts.
func (r *Row) writeFastDiffRun(out, value unsafebytes.Cursor, last *RowCell, cells []RowCell) (_, _ unsafebytes.Cursor, left int) {
	for i := range cells {
		c := &cells[i]
		column := c.Column
		if column.previous != last.Column {
			return out, value, len(cells) - i
		}
		flagsAt := out
		out.Byte(column.flags).Byte(byte(len(r.head) + len(column.Qualifier) + timeAndTypeSize))
		out = out.Skip(column.flagsAndKeyLen)
		if c.ValueLen != last.ValueLen {
			out = out.Byte(byte(c.ValueLen))
		} else if unsafebytes.SameParts(r.values, int(c.ValueAt), r.values, int(last.ValueAt), int(c.ValueLen)) {
			flagsAt.Byte(column.flags | fastSameValueLen | fastSameValue)
			out = out.Byte(byte(len(r.head)+column.shared)).Bytes(column.rest).Byte(byte(r.key.Timestamp)).Word(0, 2)
			last = c
			continue
		} else {
			flagsAt.Byte(column.flags | fastSameValueLen)
		}
		last = c
		value = out.Byte(byte(len(r.head) + column.shared)).Bytes(column.rest).Byte(byte(r.key.Timestamp))
		out = value.Part(r.values, int(c.ValueAt), int(c.ValueLen)).Word(0, 2)
	}
	return out, value, 0
}

// readFastDiffUsual reads a cell that has the previous one's row length, type and
// nearly its time, and lengths of one byte. For any other it reports false.
func (d *Decoder) readFastDiffUsual() bool {
	in, c := d.in.Data[d.in.At:], &d.Cell
	if len(in) < 4 || in[0]&fastInRow != fastInRow || !d.started {
		return false
	}
	flags, at := in[0], 1
	keyLen, valueLen := len(d.key), len(c.Value)
	var lengthBytes byte // all of them, ORed
	if flags&fastSameKeyLen == 0 {
		keyLen = int(in[at])
		lengthBytes = in[at]
		at++
	}
	if flags&fastSameValueLen == 0 {
		valueLen = int(in[at])
		lengthBytes |= in[at]
		at++
	}
	shared := int(in[at])
	headLen, qualifierEnd := 3+len(c.Row)+len(c.Family), keyLen-timeAndTypeSize
	restAt, rowRest := at+1, 0 // rowRest is the bytes of a new row
	if 2 <= shared && shared < 2+len(c.Row) {
		rowRest = 2 + len(c.Row) - shared
		restAt += rowRest
		shared = headLen
	}
	timeAt := restAt + qualifierEnd - shared
	end := timeAt + 1
	if flags&fastSameValue == 0 {
		end += valueLen
	}
	if lengthBytes|in[at] >= 0x80 || shared < headLen || shared > min(qualifierEnd, len(d.key)-timeAndTypeSize) ||
		keyLen > cap(d.key) || end > len(in) {
		return false
	}
	key := d.key[:keyLen]
	if rowRest > 0 {
		copy(c.Row[len(c.Row)-rowRest:], in[at+1:]) // It lies in the key.
	}
	copy(key[shared:], in[restAt:timeAt])
	c.Timestamp = c.Timestamp&^0xFF | int64(in[timeAt])
	binary.BigEndian.PutUint64(key[qualifierEnd:], uint64(c.Timestamp))
	key[keyLen-1] = byte(c.Type)
	d.key, c.Qualifier = d.key[:keyLen], key[headLen:qualifierEnd:qualifierEnd]
	if flags&fastSameValue == 0 {
		c.Value = in[timeAt+1 : end : end]
	}
	d.in.At += end
	return true
}

func (d *Decoder) readFastDiff() {
	flags := d.in.Byte()
	keyLen, valueLen, shared := d.readLengths(flags&fastSameKeyLen != 0, flags&fastSameValueLen != 0)
	if !d.started {
		d.key = append(d.key, d.in.Bytes(keyLen)...)
		d.Cell.Value = d.in.Bytes(valueLen)
		if keyvalue.ParseKey(&d.Cell, d.key) == nil {
			d.family = append(append(d.family[:0], byte(len(d.Cell.Family))), d.Cell.Family...)
		}
		return
	}
	d.readRowAndQualifier(keyLen, shared)
	tail := d.in.Bytes(8 - int(flags&fastSharedTimeMask))
	d.finishKey(withTail(d.Cell.Timestamp, tail), flags&fastSameType != 0)
	if flags&fastSameValue == 0 {
		d.Cell.Value = d.in.Bytes(valueLen)
	}
}

// withTail returns a timestamp with its last bytes replaced.
func withTail(timestamp int64, tail []byte) int64 {
	bits := uint64(timestamp) >> (8 * len(tail))
	for _, b := range tail {
		bits = bits<<8 | uint64(b)
	}
	return int64(bits)
}
