package datablock

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/hfilekit/hfilekit/keyvalue"
)

// Run is what AppendRun added.
type Run struct{ Cells, QualifierBytes, ValueBytes int }

// AppendRun is the quick way through the rest of a row. cells[0], a Put without
// tags, must be the cell just appended. It appends those after it that are just
// like it but for a later qualifier and the value, and so need few checks. It
// stops when the block reaches blockSize, and before a cell whose qualifier and
// value have more than maxBytes.
func (e *Encoder) AppendRun(dst []byte, cells []keyvalue.Cell, blockSize, maxBytes int) ([]byte, Run) {
	if e.Encoding == Prefix || e.Encoding == Diff {
		return dst, Run{}
	}
	var run Run
	head, previous := e.Last.head, &cells[0]
	for i := 1; i < len(cells) && e.Size(dst) < blockSize; i++ {
		c := &cells[i]
		shared, order := comparePrefix(c.Qualifier, previous.Qualifier)
		if order <= 0 || !SameSlice(c.Row, previous.Row) || c.Timestamp != previous.Timestamp || c.Type != keyvalue.Put ||
			len(c.Tags) > 0 || len(c.Qualifier)+len(c.Value) > maxBytes ||
			!SameSlice(c.Family, previous.Family) && !bytes.Equal(c.Family, previous.Family) {
			break
		}
		keyLen := len(head) + len(c.Qualifier) + timeAndTypeSize
		if e.Encoding == FastDiff {
			dst = e.appendFastDiffInRun(dst, c, keyLen, shared)
		} else {
			dst = append(AppendKeyValue(dst, head, c), 0, 0, 0)
		}
		e.unencodedSize += plainOverhead + keyLen + len(c.Value)
		run = Run{i, run.QualifierBytes + len(c.Qualifier), run.ValueBytes + len(c.Value)}
		previous = c
	}
	e.Last.Qualifier = append(e.Last.Qualifier[:0], previous.Qualifier...)
	return dst, run
}

// SameSlice reports whether a and b are the very same bytes in memory, and not empty.
func SameSlice(a, b []byte) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// shortHead is the size up to which a key's head is copied with moves of a fixed
// size, which cost far less than a call.
const shortHead = 48

// AppendHead appends the bytes of a key before its qualifier, with the spare capacity that suits AppendKeyValue.
func AppendHead(dst []byte, c *keyvalue.Cell) []byte {
	dst = append(binary.BigEndian.AppendUint16(slices.Grow(dst, shortHead), uint16(len(c.Row))), c.Row...)
	return append(append(dst, byte(len(c.Family))), c.Family...)
}

// AppendKeyValue appends a cell's two lengths, key and value, given the AppendHead of its row.
func AppendKeyValue(dst, head []byte, c *keyvalue.Cell) []byte {
	keyLen := len(head) + len(c.Qualifier) + timeAndTypeSize
	start, end := len(dst), len(dst)+8+keyLen+len(c.Value)
	if cap(dst) < end+shortHead {
		dst = slices.Grow(dst, end+shortHead-start)
	}
	out := dst[start:cap(dst)]
	binary.BigEndian.PutUint64(out, uint64(keyLen)<<32|uint64(len(c.Value)))
	if len(head) <= shortHead {
		to, from := (*[shortHead]byte)(out[8:]), (*[shortHead]byte)(head[:shortHead])
		*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]), *(*[16]byte)(to[32:]) = [16]byte(from[:]), [16]byte(from[16:]), [16]byte(from[32:])
	} else {
		copy(out[8:], head)
	}
	out = out[8+len(head):]
	out = out[copy(out, c.Qualifier):]
	binary.BigEndian.PutUint64(out, uint64(c.Timestamp))
	out[8] = byte(c.Type)
	copy(out[timeAndTypeSize:], c.Value)
	return dst[:end]
}
