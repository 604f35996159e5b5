package value

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
)

// PlainRoom is the room in which PutPlain builds a value.
const PlainRoom = 16

// Numbers of up to so many digits fit the type, and a float prints them as they were given.
const (
	longDigits   = 18
	doubleDigits = 15
	floatDigits  = 6
)

var powersOfTen = [doubleDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// PutPlain is the fast path of Append and AppendExact, for text as programs write it: -12, 3.50, true, and dates
// in ISO 8601. It returns the value's size, or 0 for any other input, and where the type would round the value.
func (c *Converter) PutPlain(dst *[PlainRoom]byte, v *Value, to Type) (size int) {
	switch {
	case v.Type != String && v.Type != JSON || len(v.Bytes) == 0:
		return 0
	case to == Timestamp:
		return c.putISO(dst, v.Bytes)
	case to == Boolean:
		return putBoolean(dst, v.Bytes)
	}
	n, digits, scale := scanPlain(v.Bytes)
	switch {
	case digits == 0 || scale > 0 && v.Type == String && c.doubtsPoint(scale):
		return 0
	case to == Decimal:
		return PutDecimal(dst, n, int32(scale))
	case to == Long && scale == 0:
		binary.BigEndian.PutUint64(dst[:], uint64(n))
		return 8
	case to == Int && scale == 0 && n == int64(int32(n)):
		binary.BigEndian.PutUint32(dst[:], uint32(n))
		return 4
	case to == Short && scale == 0 && n == int64(int16(n)):
		binary.BigEndian.PutUint16(dst[:], uint16(n))
		return 2
	// Both sides of each division below are exact, so it rounds correctly.
	case to == Double && digits <= doubleDigits:
		f := math.Copysign(float64(n)/powersOfTen[scale], signOf(v.Bytes))
		binary.BigEndian.PutUint64(dst[:], math.Float64bits(f))
		return 8
	case to == Float && digits <= floatDigits:
		f := math.Copysign(float64(float32(n)/float32(powersOfTen[scale])), signOf(v.Bytes))
		binary.BigEndian.PutUint32(dst[:], math.Float32bits(float32(f)))
		return 4
	}
	return 0
}

func (c *Converter) putISO(dst *[PlainRoom]byte, text []byte) (size int) {
	ms, exact, ok := c.Dates.ParseISO(text)
	if !ok || !exact {
		return 0
	}
	c.WasNumber = false
	binary.BigEndian.PutUint64(dst[:], uint64(ms))
	return 8
}

func putBoolean(dst *[PlainRoom]byte, text []byte) (size int) {
	if string(text) != "true" && string(text) != "false" {
		return 0
	}
	return len(AppendBoolean(dst[:0], text[0] == 't'))
}

// doubtsPoint reports whether a point before so many digits may be something other than the decimal mark.
func (c *Converter) doubtsPoint(scale int) bool {
	return c.DecimalMark == ',' || c.CommaLikely && scale == 3
}

// signOf keeps the sign of -0.
func signOf(number []byte) float64 {
	if number[0] == '-' {
		return -1
	}
	return 1
}

// scanPlain reads -?DIGITS(.DIGITS)? as unscaled * 10^-scale. For other text, or over longDigits, digits is 0.
func scanPlain(text []byte) (unscaled int64, digits, scale int) {
	if len(text) > 8 || cap(text) < 8 {
		return scanByBytes(text)
	}
	// Eight bytes at once, with no branch on the length. The text moves to the high end, after zeros.
	unused := uint(64-8*len(text)) & 63
	word := (binary.LittleEndian.Uint64(text[:8]) ^ '0'*unsafebytes.EachByte) << unused
	digits = len(text)
	if others := unsafebytes.NonDigits(word); others != 0 {
		point := uint(bits.TrailingZeros64(others)) & 56
		if others&(others-1) != 0 || uint8(word>>point) != '.'^'0' || point == unused || point == 56 {
			return scanByBytes(text)
		}
		before := uint64(1)<<point - 1
		word = word&before<<8 | word&^(before<<8|0xFF)
		digits, scale = digits-1, int(7-point/8)
	}
	word = word * (1 + 10<<8) >> 8 & 0x00FF00FF00FF00FF
	word = word * (1 + 100<<16) >> 16 & 0x0000FFFF0000FFFF
	return int64(word * (1 + 10000<<32) >> 32), digits, scale
}

// scanByBytes is scanPlain for text of any length.
func scanByBytes(text []byte) (unscaled int64, digits, scale int) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	digits = len(text)
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			unscaled = 10*unscaled + int64(c-'0')
		case c == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
			digits--
		default:
			return 0, 0, 0
		}
	}
	if digits > longDigits {
		return 0, 0, 0
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, digits, scale
}

// PutDecimal is AppendSmallDecimal at the start of dst.
func PutDecimal(dst *[PlainRoom]byte, unscaled int64, scale int32) (size int) {
	size = bits.Len64(uint64(unscaled^unscaled>>63))/8 + 1 // with room for the sign
	binary.BigEndian.PutUint32(dst[:], uint32(scale))
	binary.BigEndian.PutUint64(dst[4:], uint64(unscaled)<<(64-8*size))
	return 4 + size
}
