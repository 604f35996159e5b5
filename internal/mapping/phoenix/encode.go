package phoenix

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hfilekit/hfilekit/internal/source/jsonlines"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Encoder turns the values of an input into those of columns. One goroutine may use it at a time.
type Encoder struct {
	// Converter reads numbers and dates.
	Converter value.Converter

	converted, digits, element, dated []byte
	elements                          []value.Value
	nested                            jsonlines.Nested
	offsets                           []int
}

var (
	errNegative = errors.New("it is negative")
	errNotASCII = errors.New("it is not ASCII")
	errNotUTF8  = errors.New("it is not UTF-8")
)

// Append appends v as a value of the column, and nothing for NULL. It refuses what Phoenix would.
func (e *Encoder) Append(dst []byte, c *Column, v value.Value) ([]byte, error) {
	var out []byte
	var err error
	switch {
	case len(v.Bytes) == 0:
		return dst, nil
	case c.Type.IsArray():
		out, err = e.appendArray(dst, c, v)
	default:
		out, err = e.appendScalar(dst, c, v)
	}
	if err != nil {
		return dst, fmt.Errorf("%.80q does not fit the column %s, which is %s: %w",
			value.AppendText(nil, v), c.FullName(), c.TypeName(), err)
	}
	return out, nil
}

// appendScalar appends a value of the column, or one element where that is an array.
func (e *Encoder) appendScalar(dst []byte, c *Column, v value.Value) ([]byte, error) {
	if len(v.Bytes) == 0 {
		return dst, nil
	}
	switch info := c.Type.info(); info.kind {
	case textKind:
		return appendText(dst, c, v)
	case binaryKind:
		return e.appendBinary(dst, c, v)
	case integerKind:
		return e.appendInteger(dst, info, v)
	case floatKind:
		return e.appendFloat(dst, info, v)
	case decimalKind:
		return e.appendDecimal(dst, c, v)
	case timeKind:
		return e.appendTime(dst, info, v)
	default:
		truth, err := e.convert(v, value.Boolean)
		if len(truth.Bytes) == 0 {
			return dst, err
		}
		return append(dst, min(truth.Bytes[0], 1)), nil
	}
}

// convert returns v as another type, valid until the next call. It has no bytes for an error or for blank text.
func (e *Encoder) convert(v value.Value, to value.Type) (value.Value, error) {
	if v.Type == to {
		return v, nil
	}
	converted, err := e.Converter.Append(e.converted[:0], v, to)
	if err == nil {
		e.converted = converted
		return value.Value{Bytes: converted, Type: to.Stored()}, nil
	}
	// The converter names the value and its own types, and may advise another type. Here the table decides that.
	switch cause := errors.Unwrap(err); {
	case cause == nil:
		return value.Value{}, errors.New("it is not a number; pass it to --null if it means a missing value")
	case to == value.Base64:
		return value.Value{}, errors.New("it is not Base64; for other text pass --type FIELD=hex or FIELD=binary")
	default:
		reason, _, _ := strings.Cut(cause.Error(), "; declare")
		return value.Value{}, errors.New(reason)
	}
}

func appendText(dst []byte, c *Column, v value.Value) ([]byte, error) {
	start := len(dst)
	switch {
	case v.Type != value.Binary:
		dst = value.AppendText(dst, v)
	case utf8.Valid(v.Bytes):
		dst = append(dst, v.Bytes...)
	default:
		return dst, errNotUTF8
	}
	text := dst[start:]
	isChar := c.Type.Element() == Char
	switch {
	case isChar && slices.Max(text) >= utf8.RuneSelf:
		return dst, errNotASCII
	case c.Size > 0 && len(text) > c.Size && javaLength(text) > c.Size:
		return dst, fmt.Errorf("it has %d characters", javaLength(text))
	case isChar:
		return appendPadding(dst, ' ', c.Size-len(text)), nil
	default:
		return dst, nil
	}
}

// javaLength counts as String.length does, where a character beyond U+FFFF is two.
func javaLength(text []byte) (length int) {
	for _, r := range string(text) {
		length += utf16.RuneLen(r)
	}
	return length
}

func appendPadding(dst []byte, pad byte, count int) []byte {
	for range count {
		dst = append(dst, pad)
	}
	return dst
}

// appendBinary reads text as Base64, as Phoenix's own loader does.
func (e *Encoder) appendBinary(dst []byte, c *Column, v value.Value) (_ []byte, err error) {
	if v.Type == value.String {
		v, err = e.convert(v, value.Base64)
	}
	switch {
	case len(v.Bytes) == 0:
		return dst, err
	case v.Type != value.Binary:
		return dst, errors.New("it is neither bytes nor Base64 text")
	case c.Size > 0 && len(v.Bytes) > c.Size:
		return dst, fmt.Errorf("it has %d bytes", len(v.Bytes))
	default:
		return appendPadding(append(dst, v.Bytes...), 0, c.elementWidth()-len(v.Bytes)), nil
	}
}

func (e *Encoder) appendInteger(dst []byte, info *typeInfo, v value.Value) ([]byte, error) {
	if v.Type != value.Short && v.Type != value.Int {
		var err error
		if v, err = e.convert(v, value.Long); len(v.Bytes) == 0 {
			return dst, err
		}
	}
	most := int64(topBit(info.width) - 1)
	least := -most - 1
	if info.unsigned {
		least = 0
	}
	n := v.Int()
	if n < least || n > most {
		return dst, fmt.Errorf("it is outside %d to %d", least, most)
	}
	return appendInteger(dst, n, info.width, info.unsigned), nil
}

func (e *Encoder) appendFloat(dst []byte, info *typeInfo, v value.Value) ([]byte, error) {
	to := value.Double
	if info.width == value.Float.Width() {
		to = value.Float
	}
	v, err := e.convert(v, to)
	if len(v.Bytes) == 0 {
		return dst, err
	}
	if info.unsigned && v.Float() < 0 {
		return dst, errNegative
	}
	var room [8]byte
	bits := value.AppendFloat(room[:0], v.Float(), to) // Every NaN becomes Java's.
	return appendFloatBits(dst, readUint(bits), info), nil
}

func (e *Encoder) appendDecimal(dst []byte, c *Column, v value.Value) ([]byte, error) {
	v, err := e.convert(v, value.Decimal)
	if len(v.Bytes) == 0 {
		return dst, err
	}
	negative, digits, scale := v.Digits(e.digits[:0])
	e.digits = digits
	d := newDecimal(negative, digits, scale)
	if err := d.checkPrecision(c); err != nil {
		return dst, err
	}
	if c.Scale != NoScale && !c.Type.IsArray() { // Phoenix leaves an array's elements whole.
		d.cut(c.Scale)
	}
	return d.appendTo(dst)
}

func (e *Encoder) appendTime(dst []byte, info *typeInfo, v value.Value) ([]byte, error) {
	if v.Type == value.String && isTimeOfDay(v.Bytes) {
		e.dated = append(append(e.dated[:0], "1970-01-01 "...), v.Bytes...)
		v.Bytes = e.dated
	}
	t, err := e.convert(v, value.Timestamp)
	if len(t.Bytes) == 0 {
		return dst, err
	}
	if info.unsigned && t.Int() < 0 {
		return dst, errors.New("it is before 1970")
	}
	dst = appendInteger(dst, t.Int(), dateWidth, info.unsigned)
	if info.width == timestampWidth {
		dst = binary.BigEndian.AppendUint32(dst, uint32(e.Converter.Nanoseconds(v)))
	}
	return dst, nil
}

func isTimeOfDay(text []byte) bool {
	colon := bytes.IndexByte(text[:min(len(text), len("12:"))], ':')
	return colon > 0
}

// appendAsDecimal appends a value of a column of fixed width, which is not NULL, as an index's key holds it.
func (c *Column) appendAsDecimal(dst, stored []byte) ([]byte, error) {
	info := c.Type.info()
	var room [32]byte
	var d decimal
	switch {
	case len(stored) != info.width:
		return dst, c.damaged(stored)
	case info.kind == floatKind:
		f := readFloat(stored, info.unsigned)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return dst, fmt.Errorf("the column %s is in an index, which holds it as DECIMAL and has no %v", c.FullName(), f)
		}
		d = decimalOfFloat(room[:0], f)
	case info.kind == booleanKind:
		d = newDecimal(false, append(room[:0], '0'+min(stored[0], 1)), 0)
	default: // Phoenix drops a TIMESTAMP's nanoseconds here.
		text := strconv.AppendInt(room[:0], c.Type.Int(stored), 10)
		digits, negative := bytes.CutPrefix(text, []byte{'-'})
		d = newDecimal(negative, digits, 0)
	}
	out, err := d.appendTo(dst)
	if err != nil {
		return dst, fmt.Errorf("the column %s is in an index, which holds it as DECIMAL, and %w", c.FullName(), err)
	}
	return out, nil
}

// decimalOfFloat returns the shortest decimal that reads back as f.
func decimalOfFloat(room []byte, f float64) decimal {
	text := strconv.AppendFloat(room, math.Abs(f), 'e', -1, 64)
	digits, exponentText, _ := bytes.Cut(text, []byte{'e'})
	exponent, _ := strconv.Atoi(string(exponentText))
	if len(digits) > 1 {
		digits = slices.Delete(digits, 1, 2) // the point
	}
	return newDecimal(f < 0, digits, len(digits)-1-exponent)
}
