// Package unsafebytes writes short byte strings in moves of a fixed size. A table has
// millions of them, and a call to copy or a bounds check costs more than the moves do.
package unsafebytes

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// Spare is how far a move may go past the bytes that it is for, on both sides.
const Spare = 16

type move = [Spare]byte

// Fits reports whether b has the spare capacity to be read by a Cursor.
func Fits(b []byte) bool { return cap(b)-len(b) >= Spare }

// Clone returns a copy of b that Fits.
func Clone(b []byte) []byte { return append(make([]byte, 0, len(b)+Spare), b...) }

// Grow returns b with room for size more bytes, with which it still Fits. It grows by
// half at least, since the smaller steps of append leave four times the size as garbage.
func Grow(b []byte, size int) []byte {
	if cap(b)-len(b) < size+Spare {
		b = slices.Grow(b, max(size+Spare, len(b)/2))
	}
	return b
}

// Set returns a copy of b, which Fits, in the memory of dst.
func Set(dst, b []byte) []byte {
	dst = Grow(dst[:0], len(b))
	return After(dst).Bytes(b).Extend(dst)
}

// Cursor is a place to write at. Its user keeps within the size given to Grow, and only
// the build tag "checked" verifies that. Tests and fuzzers run with the tag.
type Cursor struct {
	limit limit // has no size without the tag
	at    unsafe.Pointer
}

// After returns the Cursor at the end of b, which comes from Grow.
func After(b []byte) Cursor { return Cursor{limitOf(b), unsafe.Pointer(&b[:cap(b)][len(b)])} }

// Offset returns the Cursor's place in b, which After was given.
func (c Cursor) Offset(b []byte) int {
	return int(uintptr(c.at) - uintptr(unsafe.Pointer(unsafe.SliceData(b))))
}

// Extend returns b, which After was given, with all that has been written since.
func (c Cursor) Extend(b []byte) []byte { return b[:c.Offset(b)] }

// Bytes writes b, which Fits.
func (c Cursor) Bytes(b []byte) Cursor { return c.Part(b, 0, len(b)) }

// Part writes b[start:start+n] of a b that Fits.
func (c Cursor) Part(b []byte, start, n int) Cursor {
	if Checked {
		checkRead(b, start, n)
		c.checkWrite(n)
	}
	from := unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), start)
	*(*move)(c.at) = *(*move)(from)
	if n > Spare {
		for i := Spare; i < n; i += Spare {
			*(*move)(unsafe.Add(c.at, i)) = *(*move)(unsafe.Add(from, i))
		}
	}
	return Cursor{c.limit, unsafe.Add(c.at, n)}
}

// Word writes the first n of a number's 8 bytes, big-endian.
func (c Cursor) Word(number uint64, n int) Cursor {
	if Checked {
		c.checkWrite(n)
	}
	binary.BigEndian.PutUint64((*[8]byte)(c.at)[:], number)
	return Cursor{c.limit, unsafe.Add(c.at, n)}
}

// Byte writes one byte.
func (c Cursor) Byte(b byte) Cursor {
	if Checked {
		c.checkWrite(1)
	}
	*(*byte)(c.at) = b
	return Cursor{c.limit, unsafe.Add(c.at, 1)}
}

// Room returns the next bytes, for a value to be built in. Skip then moves past it.
func (c Cursor) Room() *[Spare]byte {
	if Checked {
		c.checkWrite(0)
	}
	return (*[Spare]byte)(c.at)
}

// Skip moves on by n bytes.
func (c Cursor) Skip(n int) Cursor {
	if Checked {
		c.checkWrite(n)
	}
	return Cursor{c.limit, unsafe.Add(c.at, n)}
}

// MaxLength is the largest uvarint of two bytes.
const MaxLength = 1<<14 - 1

// Length writes a number up to MaxLength as a uvarint.
func (c Cursor) Length(n int) Cursor {
	if Checked && uint(n) > MaxLength {
		panic("unsafebytes: a length does not fit two bytes")
	}
	if n >= 0x80 {
		c, n = c.Byte(byte(n)|0x80), n>>7
	}
	return c.Byte(byte(n))
}

// Exactly writes any bytes, with a call.
func (c Cursor) Exactly(b []byte) Cursor {
	if Checked {
		c.checkWrite(len(b))
	}
	return Cursor{c.limit, unsafe.Add(c.at, copy(unsafe.Slice((*byte)(c.at), len(b)), b))}
}

// SharedPrefix returns the length of the common prefix of a and b, which both Fit.
func SharedPrefix(a, b []byte) int {
	if Checked {
		checkRead(a, 0, len(a))
		checkRead(b, 0, len(b))
	}
	n := min(len(a), len(b))
	for i := 0; i < n; i += 8 {
		if diff := wordAt(a, i) ^ wordAt(b, i); diff != 0 {
			return min(i+bits.TrailingZeros64(diff)>>3, n)
		}
	}
	return n
}

// SameParts reports whether the n bytes at a[i] are those at b[j]. Both Fit, and are long enough.
func SameParts(a []byte, i int, b []byte, j, n int) bool {
	if Checked {
		checkRead(a, i, n)
		checkRead(b, j, n)
	}
	for at := 0; at < n; at += 8 {
		if diff := wordAt(a, i+at) ^ wordAt(b, j+at); diff != 0 {
			return at+bits.TrailingZeros64(diff)>>3 >= n
		}
	}
	return true
}

// EachByte times a byte is a word of eight of them.
const EachByte = 0x0101010101010101

// NonDigits returns a word whose lowest set bit is the top one of the first byte over 9 in digits, or 0 if there is none.
// digits is eight characters, each XOR '0'.
func NonDigits(digits uint64) uint64 {
	return (digits + (0x80-10)*EachByte | digits) & (0x80 * EachByte)
}

// WordAt returns the 8 bytes from at on, little-endian, of a b that Fits. Some may lie past its end.
func WordAt(b []byte, at int) uint64 {
	if Checked {
		checkRead(b, at, 0)
	}
	return wordAt(b, at)
}

func wordAt(b []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:])
}

// Equal is bytes.Equal without a call.
func Equal(a, b []byte) bool {
	if len(a) != len(b) {
		return false
	}
	i := 0
	for i+8 <= len(a) && *(*uint64)(unsafe.Pointer(&a[i])) == *(*uint64)(unsafe.Pointer(&b[i])) {
		i += 8
	}
	for i < len(a) && a[i] == b[i] {
		i++
	}
	return i == len(a)
}
