// Package stride writes short byte strings in moves of a fixed size. A table has
// millions of them, and a call to copy or a bounds check costs more than the moves do.
package stride

import (
	"encoding/binary"
	"unsafe"
)

// Spare is how far a move may go past the bytes that it is for, on both sides.
const Spare = 16

// Fits reports whether b has the spare capacity to be a Source.
func Fits(b []byte) bool { return cap(b)-len(b) >= Spare }

// Clone returns a copy of b that Fits.
func Clone(b []byte) []byte { return append(make([]byte, 0, len(b)+Spare), b...) }

// Source is the start of bytes that Fit.
type Source struct{ at unsafe.Pointer }

// From returns the Source of b, which the caller knows to Fit.
func From(b []byte) Source { return Source{unsafe.Pointer(unsafe.SliceData(b))} }

// Skip returns a later place within the bytes.
func (s Source) Skip(n int) Source { return Source{unsafe.Add(s.at, n)} }

// Cursor is a place to write at. It checks nothing: whoever makes it
// has found room for all that will be written, and for Spare bytes more.
type Cursor struct{ at unsafe.Pointer }

// Into returns a Cursor for size bytes after those of b. It panics where b lacks the capacity.
func Into(b []byte, size int) Cursor {
	return Cursor{unsafe.Pointer(&b[:len(b)+size+Spare][len(b)])}
}

// Extend returns b, which Into was given, with all that has been written after it.
func (c Cursor) Extend(b []byte) []byte {
	return b[:uintptr(c.at)-uintptr(unsafe.Pointer(unsafe.SliceData(b)))]
}

// Bytes writes n bytes of from.
func (c Cursor) Bytes(from Source, n int) Cursor {
	type move = [16]byte
	*(*move)(c.at) = *(*move)(from.at)
	for i := 16; i < n; i += 16 {
		*(*move)(unsafe.Add(c.at, i)) = *(*move)(unsafe.Add(from.at, i))
	}
	return Cursor{unsafe.Add(c.at, n)}
}

// Word writes the first n of a number's 8 bytes, big-endian.
func (c Cursor) Word(number uint64, n int) Cursor {
	binary.BigEndian.PutUint64((*[8]byte)(c.at)[:], number)
	return Cursor{unsafe.Add(c.at, n)}
}

// Byte writes one byte.
func (c Cursor) Byte(b byte) Cursor {
	*(*byte)(c.at) = b
	return Cursor{unsafe.Add(c.at, 1)}
}
