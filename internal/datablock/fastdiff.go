package datablock

import (
	"bytes"
	"math/bits"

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

// appendFastDiffInRun appends a whole cell that differs from the previous one only in qualifier and value.
func (e *Encoder) appendFastDiffInRun(dst []byte, c *keyvalue.Cell, keyLen, sharedQualifier int) []byte {
	flagsAt, flags := len(dst), byte(fastSharedTimeMask|fastSameKeyLen|fastSameValueLen|fastSameType)
	dst = append(dst, 0)
	if keyLen != e.keyLen {
		dst, flags, e.keyLen = appendLength(dst, keyLen), flags&^fastSameKeyLen, keyLen
	}
	if len(c.Value) != e.valueLen {
		dst, flags, e.valueLen = appendLength(dst, len(c.Value)), flags&^fastSameValueLen, len(c.Value)
	} else if bytes.Equal(c.Value, dst[e.valueAt:e.valueAt+e.valueLen]) {
		flags |= fastSameValue
	}
	dst[flagsAt] = flags
	dst = append(appendLength(dst, len(e.Last.head)+sharedQualifier), c.Qualifier[sharedQualifier:]...)
	if dst = append(dst, byte(c.Timestamp)); flags&fastSameValue == 0 {
		e.valueAt = len(dst)
		dst = append(dst, c.Value...)
	}
	return append(dst, 0, 0)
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
	timestamp := uint64(d.Cell.Timestamp) >> (8 * len(tail))
	for _, b := range tail {
		timestamp = timestamp<<8 | uint64(b)
	}
	d.finishKey(int64(timestamp), flags&fastSameType != 0)
	if flags&fastSameValue == 0 {
		d.Cell.Value = d.in.Bytes(valueLen)
	}
}
