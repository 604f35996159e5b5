package codec

import (
	"encoding/binary"

	"github.com/golang/snappy"
)

// Text compresses to elements of a few bytes, in which literals and copies alternate at random, so a decoder that
// branches on their kind spends most of its time mispredicting. This one takes half the time of the library's.

// shortElements describes each of Snappy's tags for unsnappyShort, which relies on the order of the fields.
type shortElements struct {
	length [256]uint32
	// A copy's offset is the two bytes after the tag under mask, plus high. A literal's length stands in for it.
	mask, high [256]uint32
}

// The low two bits of a tag.
const (
	snappyLiteral = iota
	snappyCopy1
	snappyCopy2
	snappyCopy4
)

// snappyByteLiteral is the tag of a literal whose length follows in one byte.
const snappyByteLiteral = snappyMaxTagLiterals << 2 //nolint:unused // The assembly reads it.

var snappyElements = func() (e shortElements) {
	for tag := range uint32(256) {
		e.length[tag] = tag>>2 + 1
		switch {
		case tag&3 == snappyLiteral && e.length[tag] <= snappyMaxTagLiterals:
			e.high[tag] = e.length[tag]
		case tag&3 == snappyCopy1:
			e.length[tag] = tag>>2&7 + 4
			e.mask[tag], e.high[tag] = 0xFF, tag>>5<<8
		case tag&3 == snappyCopy2:
			e.mask[tag] = 0xFFFF
		} // Any other has the offset 0, which is refused.
	}
	return e
}()

// unsnappyShort decodes from src[read] to dst[written]. It stops before a literal of over 256 bytes, a copy with a long
// offset or one that is not valid, and near the end of either slice.
//
//go:noescape
func unsnappyShort(dst, src []byte, written, read int, elements *shortElements) (nowWritten, nowRead int)

// unsnappy fills dst, which has the decoded length of src.
func unsnappy(dst, src []byte) error {
	_, read := binary.Uvarint(src)
	written := 0
	for read < len(src) {
		written, read = unsnappyShort(dst, src, written, read, &snappyElements)
		made, used := unsnappyOne(dst, written, src[read:])
		if used == 0 {
			return snappy.ErrCorrupt
		}
		written += made
		read += used
	}
	if written != len(dst) {
		return snappy.ErrCorrupt
	}
	return nil
}

// unsnappyOne decodes the first element of src to dst[at]. It uses no bytes of one that is damaged.
func unsnappyOne(dst []byte, at int, src []byte) (made, used int) {
	tag := src[0]
	length := int(snappyElements.length[tag])
	extra := [...]int{max(length-snappyMaxTagLiterals, 0), 1, 2, 4}[tag&3]
	if extra >= len(src) {
		return 0, 0
	}
	number := 0
	for i := extra; i > 0; i-- {
		number = number<<8 | int(src[i])
	}
	used = 1 + extra
	if tag&3 == snappyLiteral {
		if extra > 0 {
			length = number + 1
		}
		if length > len(src)-used || length > len(dst)-at {
			return 0, 0
		}
		return copy(dst[at:], src[used:used+length]), used + length
	}
	offset := number + int(snappyElements.high[tag])
	if offset == 0 || offset > at || length > len(dst)-at {
		return 0, 0
	}
	for to := at; to < at+length; { // Each round doubles a pattern that repeats.
		to += copy(dst[to:at+length], dst[at-offset:to])
	}
	return length, used
}
