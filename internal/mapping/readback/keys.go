package readback

import (
	"bytes"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/ordered"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Key decodes row keys, or a sub-table's qualifiers.
type Key struct {
	// Fields are those that Split gives. There are none where the bytes do not show where fields end.
	Fields []mapping.Field

	key       mapping.Key
	separator []byte
}

func newKey(key mapping.Key) Key {
	separator, err := escape.Parse(key.Separator)
	varying := 0
	for _, field := range key.Fields {
		if field.Type.Width() == 0 {
			varying++
		}
	}
	plain := key.Format == mapping.KeyPlain && err == nil && (len(separator) > 0 || varying < 2)
	if !plain && key.Format != mapping.KeyOrdered {
		return Key{key: key}
	}
	return Key{Fields: key.Fields, key: key, separator: separator}
}

// IsWhole reports whether the stored bytes are all one value.
func (k *Key) IsWhole() bool {
	return len(k.Fields) == 0 || len(k.Fields) == 1 && k.key.Format == mapping.KeyPlain && k.key.Salt == 0
}

// Split sets a value for each field. It returns false where the bytes do not fit the key, or fit it in several ways.
func (k *Key) Split(values []value.Value, stored []byte) bool {
	if k.key.Salt > 0 {
		if len(stored) == 0 || stored[0] != mapping.Salt(stored[1:], k.key.Salt) {
			return false
		}
		stored = stored[1:]
	}
	var fits bool
	if k.key.Format == mapping.KeyOrdered {
		fits = splitOrdered(values, k.Fields, stored)
	} else {
		fits = splitPlain(values, k.Fields, k.separator, stored)
	}
	for i := range k.Fields {
		fits = fits && values[i].Valid()
	}
	return fits
}

// decode returns the key's fields, or else the whole key under the given name. fits is false if that was not expected.
func (k *Key) decode(stored []byte, name string) (fields []Field, fits bool) {
	values := make([]value.Value, len(k.Fields))
	if len(values) == 0 || !k.Split(values, stored) {
		return []Field{{name, escaped(stored)}}, len(values) == 0
	}
	fields = make([]Field, len(values))
	for i, v := range values {
		fields[i] = Field{k.Fields[i].Name, v}
	}
	return fields, true
}

// Misfit returns the error for a row key that Split refuses.
func (k *Key) Misfit(row []byte) error {
	return fmt.Errorf("row %s: the key does not fit %s, or fits it in several ways; --type row=binary reads keys whole",
		escape.Short(row), k.key)
}

func splitOrdered(values []value.Value, fields []mapping.Field, stored []byte) bool {
	for i, field := range fields {
		var err error
		if values[i], stored, err = ordered.Cut(stored, field.Type); err != nil {
			return false
		}
	}
	return len(stored) == 0
}

// splitPlain takes fields of a fixed width off both ends, and splits what is left at separators.
func splitPlain(values []value.Value, fields []mapping.Field, separator, stored []byte) bool {
	first, last := 0, len(fields)-1
	for ; first < last && fields[last].Type.Width() > 0; last-- {
		at := len(stored) - fields[last].Type.Width()
		if at < 0 || !bytes.HasSuffix(stored[:at], separator) {
			return false
		}
		values[last], stored = value.Value{Bytes: stored[at:], Type: fields[last].Type}, stored[:at-len(separator)]
	}
	searched := false
	for ; first < last; first++ {
		width := fields[first].Type.Width()
		if width == 0 && len(separator) > 0 {
			width, searched = bytes.Index(stored, separator), true
		} else if width == 0 {
			return false
		}
		if width < 0 || width > len(stored) || !bytes.HasPrefix(stored[width:], separator) {
			return false
		}
		values[first], stored = value.Value{Bytes: stored[:width], Type: fields[first].Type}, stored[width+len(separator):]
	}
	if searched && bytes.Contains(stored, separator) {
		return false
	}
	values[last] = value.Value{Bytes: stored, Type: fields[last].Type}
	return true
}
