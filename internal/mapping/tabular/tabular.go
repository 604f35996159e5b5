// Package tabular decodes rows into records that all have the same fields, as CSV, Parquet and Arrow need.
package tabular

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/readback"
	"github.com/hfilekit/hfilekit/internal/mapping/rowjson"
	"github.com/hfilekit/hfilekit/internal/source/value"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Field describes one field of every record.
type Field struct {
	Name string
	Type value.Type
	// Untyped marks Binary that nothing has declared. Text formats show it with the HBase shell's escapes.
	Untyped bool
	// Fine marks a Timestamp that may have nanoseconds. Its Scale is then the decimals of a millisecond that it needs.
	Fine bool
	readback.Digits

	// The field's column. There is no family for a field of the key.
	Family    string
	Qualifier []byte
}

// Decoder turns the cells of one record into the values of its fields. Any goroutine may use it.
type Decoder interface {
	Fields() []Field
	// Decode sets the values of the fields that the record has; all are Null before. They may point into the cells.
	Decode(values []value.Value, cells []keyvalue.Cell) error
}

// Mapped is the Decoder of a table that a mapping describes. The fields are the key's, the timestamp if it is
// asked for, and then the columns. A sub-table is one field, which holds its entries as a JSON array.
type Mapped struct {
	decoder   *readback.Decoder
	fields    []Field
	keyFields int
	timestamp bool
	columns   []Placed // in HBase's order
	subTables map[string]*Placed
}

// Placed is a column, and the index of its field.
type Placed struct {
	*readback.Column
	Index int
}

// NewMapped returns the decoder for the selected columns, with those found that the
// schema lacks. timestamp, if not empty, names a field for the cells' timestamp.
func NewMapped(decoder *readback.Decoder, found []*readback.Column, timestamp string) *Mapped {
	m := &Mapped{decoder: decoder, timestamp: timestamp != "", subTables: map[string]*Placed{}}
	for _, field := range decoder.RowKey.Fields {
		m.add(Field{Name: field.Name, Type: field.Type, Digits: decoder.DigitsOf(field.Name)})
	}
	switch {
	case len(m.fields) > 0:
	case decoder.HasTextKeys():
		m.add(Field{Name: readback.WholeKey, Type: value.String})
	default:
		m.add(Field{Name: readback.WholeKey})
	}
	m.keyFields = len(m.fields)
	if m.timestamp {
		m.add(Field{Name: timestamp, Type: value.Timestamp})
	}
	for _, column := range decoder.Columns(found...) {
		field := Field{
			Name: column.Name, Type: column.Type, Digits: decoder.DigitsOf(column.Stored),
			Family: string(column.Family), Qualifier: column.Qualifier,
		}
		if column.Entries != nil {
			field.Type = value.JSON
			m.subTables[field.Family] = &Placed{column, len(m.fields)}
		} else {
			m.columns = append(m.columns, Placed{column, len(m.fields)})
		}
		m.add(field)
	}
	slices.SortFunc(m.columns, func(a, b Placed) int { return readback.CompareColumns(a.Column, b.Column) })
	return m
}

func (m *Mapped) add(field Field) {
	if field.Type == value.Null {
		field.Type, field.Untyped = value.Binary, true
	}
	m.fields = append(m.fields, field)
}

// Fields implements Decoder.
func (m *Mapped) Fields() []Field { return m.fields }

// Columns returns the columns in HBase's order, if each field after the key's is just the value of one.
func (m *Mapped) Columns() (columns []Placed, ok bool) {
	return m.columns, !m.timestamp && len(m.subTables) == 0 && !m.decoder.KeysOnly()
}

// Decode implements Decoder.
func (m *Mapped) Decode(values []value.Value, cells []keyvalue.Cell) error {
	if m.timestamp {
		values[m.keyFields] = value.Value{Bytes: value.AppendInt(nil, cells[0].Timestamp, value.Timestamp), Type: value.Timestamp}
	}
	if err := m.DecodeKey(values, cells[0].Row); err != nil || m.decoder.KeysOnly() {
		return err
	}
	columns := m.columns
	for i := range cells {
		cell := &cells[i]
		isNext := len(columns) > 0 &&
			unsafebytes.Equal(columns[0].Qualifier, cell.Qualifier) && unsafebytes.Equal(columns[0].Family, cell.Family)
		if !isNext {
			skipped, found := slices.BinarySearchFunc(columns, cell, compareToCell)
			columns = columns[skipped:]
			if !found {
				if err := m.addEntry(values, cell); err != nil {
					return err
				}
				continue
			}
		}
		var err error
		if values[columns[0].Index], err = columns[0].Value(cell); err != nil {
			return err
		}
		columns = columns[1:]
	}
	return nil
}

func compareToCell(column Placed, cell *keyvalue.Cell) int {
	if order := bytes.Compare(column.Family, cell.Family); order != 0 {
		return order
	}
	return bytes.Compare(column.Qualifier, cell.Qualifier)
}

// HasWholeKeys reports whether the first field is the row key, byte for byte.
func (m *Mapped) HasWholeKeys() bool { return m.decoder.RowKey.IsWhole() }

// DecodeKey sets the values of the first fields, which are the key's.
func (m *Mapped) DecodeKey(values []value.Value, row []byte) error {
	key := &m.decoder.RowKey
	var fits bool
	if len(key.Fields) > 0 {
		fits = key.Split(values, row)
	} else {
		values[0] = value.Value{Bytes: row, Type: m.fields[0].Type}
		fits = values[0].Valid()
	}
	if !fits {
		return key.Misfit(row)
	}
	return nil
}

// addEntry adds a cell that is in no column to its family's sub-table.
func (m *Mapped) addEntry(values []value.Value, cell *keyvalue.Cell) error {
	subTable := m.subTables[string(cell.Family)]
	if subTable == nil {
		return Stray(cell)
	}
	entry, err := subTable.Decode(cell)
	if err != nil {
		return err
	}
	array := values[subTable.Index].Bytes
	if len(array) == 0 {
		array = []byte{'['}
	} else {
		array[len(array)-1] = ','
	}
	values[subTable.Index] = value.Value{Bytes: append(rowjson.AppendEntry(array, entry), ']'), Type: value.JSON}
	return nil
}

// Stray returns the error for a cell that belongs to no field.
func Stray(cell *keyvalue.Cell) error {
	return fmt.Errorf("row %s has the column %s, which is not among the output's fields; pass --type '%[2]s=TYPE' "+
		"to add it, --type '*=binary' to add all such columns, or --select to leave it out",
		escape.Short(cell.Row), mapping.ColumnName(cell.Family, cell.Qualifier))
}
