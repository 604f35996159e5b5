package jsonlines

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// maxLayoutBytes bounds the record from which a layout is learned.
const maxLayoutBytes = 64 << 10

// span is where a value is in its record.
type span struct{ start, end int }

// layout is the text round a record's values. A program writes it alike on every line, so comparing
// it takes the place of reading the names. The zero value fits no record.
type layout struct {
	text  []byte   // a copy of the record
	leads [][]byte // before each value: {"id": or ,"name":
	tail  []byte
}

func (l *layout) learn(text []byte, values []span) {
	l.forget()
	if len(text) > maxLayoutBytes {
		return
	}
	l.text = append(unsafebytes.Grow(l.text[:0], len(text)), text...)
	at := 0
	for _, v := range values {
		l.leads = append(l.leads, l.text[at:v.start])
		at = v.end
	}
	l.tail = l.text[at:]
}

func (l *layout) forget() { l.leads = l.leads[:0] }

// readByLayout is the fast path of object, for a good record that differs from the layout's only in its values.
func (r *reader) readByLayout(row *record.Row) bool {
	if len(r.layout.leads) == 0 {
		return false
	}
	r.start(row.Text)
	leads := r.layout.leads
	row.Values = slices.Grow(row.Values[:0], len(leads))[:len(leads)]
	for i := 0; i < len(leads); i++ {
		if !r.hasEscapes && unsafebytes.Fits(r.text) {
			var read int
			read, r.at = readSimple(r.text, r.at, leads[i:], row.Values[i:])
			i += read
			if i == len(leads) {
				break
			}
		}
		if !bytes.HasPrefix(r.text[r.at:], leads[i]) {
			return false
		}
		r.at += len(leads[i])
		if r.skipSpace() == '{' && r.syntax.Expand != "" {
			return false
		}
		v, err := r.value()
		if err != nil {
			return false
		}
		row.Values[i] = v
	}
	return bytes.Equal(r.text[r.at:], r.layout.tail)
}

// readSimple is the loop of readByLayout for strings and for numbers without a sign or an exponent, in a text that
// unsafebytes.Fits and has no escapes. It looks at 8 bytes at a time, and returns how many values it has read, and their end.
func readSimple(text []byte, at int, leads [][]byte, values []value.Value) (read, end int) {
	values = values[:len(leads)]
	for i, lead := range leads {
		start := at + len(lead)
		if start >= len(text) || !unsafebytes.SameParts(text, at, lead, 0, len(lead)) {
			return i, at
		}
		if text[start] == '"' {
			end := start + 1
			for found := 8; found == 8 && end < len(text); end += found {
				found = firstQuote(unsafebytes.WordAt(text, end))
			}
			if end >= len(text) {
				return i, at
			}
			values[i].Bytes, values[i].Type = text[start+1:end], value.String
			at = end + 1
			continue
		}
		end := skipDigits(text, start)
		if end == start || text[start] == '0' && end > start+1 {
			return i, at
		}
		if end < len(text) && text[end] == '.' {
			point := end
			end = skipDigits(text, point+1)
			if end == point+1 {
				return i, at
			}
		}
		if end == len(text) || !endsLiteral(text[end]) {
			return i, at
		}
		values[i].Bytes, values[i].Type = text[start:end], value.JSON
		at = end
	}
	return len(leads), at
}

// skipDigits is afterDigits for a text that unsafebytes.Fits.
func skipDigits(text []byte, at int) int {
	for found := 8; found == 8 && at < len(text); at += found {
		word := unsafebytes.WordAt(text, at) ^ '0'*unsafebytes.EachByte
		found = bits.TrailingZeros64(unsafebytes.NonDigits(word)) / 8
	}
	return min(at, len(text))
}

// firstQuote returns the place of the first quote among 8 bytes, or 8.
func firstQuote(word uint64) int {
	word ^= '"' * unsafebytes.EachByte
	return bits.TrailingZeros64((word-unsafebytes.EachByte)&^word&(0x80*unsafebytes.EachByte)) / 8
}
