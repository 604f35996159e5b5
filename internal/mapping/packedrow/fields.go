package packedrow

import (
	"encoding/binary"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Field is a field of the input that goes to a numbered column with its bytes as they are, or plainly converted.
// The zero Field takes no value.
type Field struct {
	head     uint64 // the column's, in the highest bytes
	index    int
	column   Column
	headSize uint8
	typ      value.Type
}

// NewField returns the Field that stores the value at index as the type, or as it comes if the type is Null.
func NewField(index int, typ value.Type, column Column) Field {
	var head [8]byte
	size := binary.PutUvarint(head[:], uint64(column)<<1)
	return Field{binary.BigEndian.Uint64(head[:]), index, column, uint8(size), typ}
}

// takes reports whether a value needs no converting.
func (f *Field) takes(v *value.Value) bool { return f.typ == v.Type || f.typ == value.Null }

const (
	maxShortValue = 0x7F // whose length takes one byte
	shortCellSize = binary.MaxVarintLen32 + 1 + maxShortValue
	fieldStep     = 64 // bounds the room that is made at once
)

func isShort(v []byte) bool { return uint(len(v)-1) < maxShortValue && unsafebytes.Fits(v) }

// start writes what Batch.Add puts before a short value, in a cell with the previous one's attributes.
func (f *Field) start(out unsafebytes.Cursor, length int) unsafebytes.Cursor {
	return out.Word(f.head, int(f.headSize)).Byte(byte(length))
}

// AddFields adds a cell for the first fields, and returns how many. It stops at the
// latest before one whose value is empty, or is of another type and not for Converter.PutPlain.
func (b *Batch) AddFields(fields []Field, values []value.Value, converter *value.Converter) (added int) {
	if !b.addField(&fields[0], values, converter) {
		return 0
	}
	rest := fields[1:min(len(fields), fieldStep)]
	b.data = unsafebytes.Grow(b.data, len(rest)*shortCellSize)
	out := unsafebytes.After(b.data)
	for added < len(rest) {
		f := &rest[added]
		v := &values[f.index]
		if f.takes(v) {
			var copied int
			out, copied = copyFields(out, rest[added:], values)
			if copied == 0 {
				break
			}
			added += copied
			continue
		}
		length := out.Word(f.head, int(f.headSize))
		size := converter.PutPlain(length.Skip(1).Room(), v, f.typ)
		if size == 0 || f.column == NoColumn {
			break
		}
		out = length.Byte(byte(size)).Skip(size)
		added++
	}
	b.data = out.Extend(b.data)
	return 1 + added
}

// copyFields writes a cell for each field, up to one whose value needs converting or is not short.
func copyFields(out unsafebytes.Cursor, fields []Field, values []value.Value) (_ unsafebytes.Cursor, added int) {
	for i := range fields {
		f := &fields[i]
		v := &values[f.index]
		if !f.takes(v) || !isShort(v.Bytes) || f.column == NoColumn {
			return out, i
		}
		out = f.start(out, len(v.Bytes)).Bytes(v.Bytes)
	}
	return out, len(fields)
}

// addField is AddFields for one field, whose cell may need attributes.
func (b *Batch) addField(f *Field, values []value.Value, converter *value.Converter) bool {
	if f.column == NoColumn {
		return false
	}
	v := &values[f.index]
	if f.takes(v) && len(v.Bytes) > 0 {
		b.Add(f.column, v.Bytes)
		return true
	}
	var plain [value.PlainRoom]byte
	size := converter.PutPlain(&plain, v, f.typ)
	if size > 0 {
		b.Add(f.column, plain[:size])
	}
	return size > 0
}

// AddFromColumns adds a whole record: the key, and a cell for each field's value in that row. It reports false, and
// adds nothing, where the record is not small, the key is empty, or a value is: with skipEmpty, every value.
func (b *Batch) AddFromColumns(key []byte, fields []Field, columns []record.Column, row int, skipEmpty bool) bool {
	var first []byte
	for len(fields) > 0 {
		first = columns[fields[0].index].At(row)
		if len(first) > 0 || !skipEmpty {
			break
		}
		fields = fields[1:]
	}
	if len(key) == 0 || len(key) > unsafebytes.MaxLength || len(first) == 0 {
		return false
	}
	b.Begin(key)
	b.Add(fields[0].column, first)
	for fields = fields[1:]; len(fields) > 0; {
		some := fields[:min(len(fields), fieldStep)]
		b.data = unsafebytes.Grow(b.data, len(some)*shortCellSize)
		out, added := writeShortValues(unsafebytes.After(b.data), some, columns, row)
		b.data, fields = out.Extend(b.data), fields[added:]
		if added == len(some) {
			continue
		}
		v := columns[fields[0].index].At(row)
		if len(v) == 0 && !skipEmpty || len(b.data)-b.Size()+len(v) > unsafebytes.MaxLength {
			b.Drop()
			return false
		}
		if len(v) > 0 {
			b.Add(fields[0].column, v)
		}
		fields = fields[1:]
	}
	b.End()
	return true
}

// writeShortValues writes a cell for each field, up to one whose value is empty or not short.
func writeShortValues(out unsafebytes.Cursor, fields []Field, columns []record.Column, row int) (_ unsafebytes.Cursor, added int) {
	for i := range fields {
		f := &fields[i]
		column := &columns[f.index]
		if uint(row) < uint(len(column.Numbers)) {
			number := &column.Numbers[row]
			if number.Len() == 0 {
				return out, i
			}
			out = f.start(out, number.Len())
			*out.Room() = *number
			out = out.Skip(number.Len())
			continue
		}
		v := column.Values[row]
		if !isShort(v) {
			return out, i
		}
		out = f.start(out, len(v)).Bytes(v)
	}
	return out, len(fields)
}
