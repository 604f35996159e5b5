package value

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/source/dates"
)

// Converter turns values into other types. One goroutine may use it at a time;
// copy it before its first use for another.
type Converter struct {
	// DecimalMark is '.', ',', or 0 where the user has not said.
	DecimalMark byte
	// CommaLikely says that the text comes from where 1.234 may well mean 1234.
	CommaLikely bool
	Dates       dates.Parser
	// UnitDigits is the unit of times given as numbers, as a power of ten of milliseconds.
	UnitDigits int
	// WasNumber says that the last time parsed was given as a number.
	WasNumber bool

	text, digits []byte
}

// Append appends v, which is not Null, as the type to. It appends nothing for
// blank text that should be a number, a boolean or a time.
func (c *Converter) Append(dst []byte, v Value, to Type) ([]byte, error) {
	var plain [PlainRoom]byte
	if size := c.PutPlain(&plain, &v, to); size > 0 {
		return append(dst, plain[:size]...), nil
	}
	return c.appendAny(dst, v, to)
}

func (c *Converter) appendAny(dst []byte, v Value, to Type) ([]byte, error) {
	text, mark := v.Bytes, c.DecimalMark
	switch {
	case v.Type == to.Stored(), to == Binary, v.Type == Timestamp && to == Long:
		return append(dst, v.Bytes...), nil
	case v.Type == Float && to == Double:
		return AppendFloat(dst, v.Float(), to), nil
	case v.Type == Binary && to == String && !utf8.Valid(v.Bytes):
		return dst, fmt.Errorf("%s is not UTF-8; declare binary", escape.Short(v.Bytes))
	case v.Type != String && v.Type != Binary:
		c.text = AppendText(c.text[:0], v)
		text, mark = c.text, '.'
	}
	if to == String {
		return append(dst, text...), nil
	}
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return dst, nil
	}
	out, err := c.appendParsed(dst, text, mark, to)
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, errNotANumber):
		return dst, fmt.Errorf("%s is not %s; pass it to --null if it means a missing value, or declare another type",
			quote(text), to.withArticle())
	default:
		return dst, fmt.Errorf("%s is not %s: %w", quote(text), to.withArticle(), err)
	}
}

func (c *Converter) appendParsed(dst, text []byte, mark byte, to Type) ([]byte, error) {
	switch to {
	case Boolean:
		return appendParsedBoolean(dst, text)
	case Hex:
		return appendParsedHex(dst, text)
	case Base64:
		return appendParsedBase64(dst, text)
	case Timestamp:
		ms, err := c.parseTime(text, mark)
		return AppendInt(dst, ms, to), err
	default:
		return c.appendParsedNumber(dst, text, mark, to)
	}
}

func (c *Converter) appendParsedNumber(dst, text []byte, mark byte, to Type) ([]byte, error) {
	n, err := c.parseNumber(text, mark)
	isFloat := to == Float || to == Double
	if err != nil {
		if f, ok := floatWords[strings.ToLower(string(text))]; ok && isFloat {
			return AppendFloat(dst, f, to), nil
		}
		return dst, err
	}
	isInt := !isFloat && to != Decimal
	switch {
	case mark == 0 && n.scale == 3 && (isInt || c.CommaLikely) && looksGrouped(text):
		return dst, errGrouping
	case isInt:
		return n.appendInt(dst, to)
	case isFloat:
		return n.appendFloat(dst, to)
	default:
		return AppendDigits(dst, n.negative, n.digits, n.scale)
	}
}

var floatWords = map[string]float64{
	"nan": math.NaN(), "inf": math.Inf(1), "+inf": math.Inf(1), "-inf": math.Inf(-1),
	"infinity": math.Inf(1), "+infinity": math.Inf(1), "-infinity": math.Inf(-1),
}

func (c *Converter) parseTime(text []byte, mark byte) (int64, error) {
	c.WasNumber = false
	if ms, _, ok := c.Dates.ParseISO(text); ok {
		return ms, nil
	}
	if !c.Dates.ReadsNumbers() {
		if n, rest := c.cutNumber(text, mark); len(n.digits) > 0 && len(rest) == 0 {
			n.scale -= c.UnitDigits
			ms, exact, ok := n.whole()
			if !ok {
				return 0, errors.New("it is too far from 1970; check --timestamp-unit")
			}
			if n.negative && !exact {
				ms-- // Round towards the past, as dates are.
			}
			c.WasNumber = true
			return ms, nil
		}
	}
	return c.Dates.Parse(text)
}

func appendParsedBoolean(dst, text []byte) ([]byte, error) {
	for i, word := range [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"} {
		if len(text) == len(word) && strings.EqualFold(string(text), word) {
			return AppendBoolean(dst, i%2 == 0), nil
		}
	}
	return dst, errors.New("write true or false, yes or no, or 1 or 0")
}

func appendParsedHex(dst, text []byte) ([]byte, error) {
	if len(text) >= 2 && (text[0] == '0' || text[0] == '\\') && text[1]|0x20 == 'x' {
		text = text[2:]
	}
	out, err := hex.AppendDecode(dst, text)
	if err != nil {
		return dst, errors.New("write each byte as two hexadecimal digits")
	}
	return out, nil
}

func appendParsedBase64(dst, text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.AppendDecode(dst, bytes.TrimRight(text, "="))
}

func (t Type) withArticle() string {
	switch t {
	case Int:
		return "an int"
	case Hex, Base64:
		return t.String()
	default:
		return "a " + t.String()
	}
}

// quote shows text in a message, shortened.
func quote(text []byte) string {
	const shown = 80
	if len(text) > shown {
		return fmt.Sprintf("%q...", text[:shown])
	}
	return fmt.Sprintf("%q", text)
}
