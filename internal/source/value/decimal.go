package value

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strconv"
)

// maxDecimalDigits bounds a decimal's digits and its scale. Converting digits
// takes quadratic time, and an exponent costs that many digits to print.
const maxDecimalDigits = 1000

var errLongDecimal = fmt.Errorf("a decimal has at most %d digits, and an exponent of at most as many", maxDecimalDigits)

// AppendDecimal appends unscaled * 10^-scale. The number comes in big-endian
// two's complement, and loses its needless leading bytes as in Java's BigInteger.
func AppendDecimal(dst, unscaled []byte, scale int32) []byte {
	for len(unscaled) > 1 && (unscaled[0] == 0 && unscaled[1] < 0x80 || unscaled[0] == 0xFF && unscaled[1] >= 0x80) {
		unscaled = unscaled[1:]
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(scale)), unscaled...)
}

// AppendSmallDecimal is AppendDecimal for a number that fits 64 bits.
func AppendSmallDecimal(dst []byte, unscaled int64, scale int32) []byte {
	dst = slices.Grow(dst, PlainRoom)
	room := (*[PlainRoom]byte)(dst[len(dst):cap(dst)])
	return dst[:len(dst)+PutDecimal(room, unscaled, scale)]
}

// AppendDigits appends as a Decimal the number that has these ASCII digits and this scale.
func AppendDigits(dst []byte, negative bool, digits []byte, scale int) ([]byte, error) {
	if len(digits) > maxDecimalDigits || scale > maxDecimalDigits || scale < -maxDecimalDigits {
		return dst, errLongDecimal
	}
	if len(digits) <= longDigits {
		var n int64
		for _, digit := range digits {
			n = n*10 + int64(digit-'0')
		}
		if negative {
			n = -n
		}
		return AppendSmallDecimal(dst, n, int32(scale)), nil
	}
	n, _ := new(big.Int).SetString(string(digits), 10)
	unscaled := make([]byte, n.BitLen()/8+1)
	if negative && n.Sign() != 0 {
		n.Sub(powerOf256(len(unscaled)), n)
	}
	return AppendDecimal(dst, n.FillBytes(unscaled), int32(scale)), nil
}

// Digits appends the ASCII digits of a Decimal's unscaled number to dst, and returns its sign and scale.
func (v Value) Digits(dst []byte) (negative bool, digits []byte, scale int) {
	scale, unscaled := int(int32(binary.BigEndian.Uint32(v.Bytes))), v.Bytes[4:]
	negative = unscaled[0] >= 0x80
	if len(unscaled) < 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		return negative, strconv.AppendInt(dst, max(n, -n), 10), scale
	}
	n := new(big.Int).SetBytes(unscaled)
	if negative {
		n.Sub(powerOf256(len(unscaled)), n)
	}
	return negative, n.Append(dst, 10), scale
}

func powerOf256(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*n)) }

func appendDecimalText(dst []byte, v Value) []byte {
	var room [40]byte
	negative, digits, scale := v.Digits(room[:0])
	if negative {
		dst = append(dst, '-')
	}
	switch whole := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0 || scale > maxDecimalDigits:
		return fmt.Appendf(append(dst, digits...), "E%+d", -scale)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(append(append(dst, "0."...), bytes.Repeat([]byte{'0'}, -whole)...), digits...)
	}
}
