// Package record is what every input format hands to the mapping: records whose
// fields have names and values, but no keys or columns yet.
package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Shape names the fields of the rows that share it. It never changes, so what
// is worked out from it can be kept under its address.
type Shape struct {
	Names []string
	// Types are the fields' own types, and nil in a text format.
	Types []value.Type
	// Durations marks, by index, the longs that are lengths of time in milliseconds.
	Durations map[int]bool
	// Reached marks, by index, the members of objects that are fields only because a flag names their path.
	Reached map[int]bool
	// PerRecord says that the names are one record's, so that others may have more.
	PerRecord bool
	// CommaLikely says that the file's dialect goes with a decimal comma.
	CommaLikely bool
	// Computed has the types of the last fields, which --set has added.
	Computed []value.Type
}

// Row is one record. Its slices are valid until the Reader's next call.
type Row struct {
	Shape  *Shape
	Values []value.Value // in the order of Shape.Names; the caller may change them
	Line   int64         // where the record starts, or its number in a columnar input; from 1
	Text   []byte        // the record as a text input has it, without its line end
	Err    error         // why the record is bad, in which case Shape and Values mean nothing
}

// Table is a Reader's rows by column, so that they can be taken without a Row for each.
type Table struct {
	Columns []Column
	Rows    int
	// Next is the row that the Reader gives next. Whoever takes rows moves it on.
	Next int
}

// Column is a field's values, which are of its own type. It has either Values, with nil for a null, or Numbers.
type Column struct {
	Values  [][]byte
	Numbers []Number // with capacity for one more, so that each value unsafebytes.Fits
}

// Number holds a value of a few bytes, and in its last byte their count, which is 0 for a null.
// Unlike a slice it costs the garbage collector nothing.
type Number [16]byte

// Len returns the size of the value.
func (n *Number) Len() int { return int(n[len(n)-1]) }

// At returns a row's value, or nil for a null.
func (c *Column) At(row int) []byte {
	if c.Numbers == nil {
		return c.Values[row]
	}
	n := &c.Numbers[row]
	if n.Len() == 0 {
		return nil
	}
	return unsafe.Slice(&n[0], 2*len(n))[:n.Len()]
}

// Value returns a row's value, given the column's type.
func (c *Column) Value(row int, t value.Type) value.Value {
	b := c.At(row)
	if b == nil {
		t = value.Null
	}
	return value.Value{Bytes: b, Type: t}
}

// Reader gives the rows of one chunk of an input, in order.
type Reader interface {
	// Next fills in row, reusing its Values, and reports false after the last.
	Next(row *Row) bool
}

// TextReader is a Reader of text, which serves one chunk after another.
type TextReader interface {
	Reader
	// Reset starts on whole records, the first of which is on the given line.
	Reset(text []byte, line int64)
}

// Doubt is about a record that is not bad, but may have been misread. A job reports the first of each kind.
type Doubt struct {
	Kind, Text string
	Line       int64
}

// Doubter is a TextReader that can have doubts.
type Doubter interface {
	// TakeDoubts returns those that have arisen since the last call.
	TakeDoubts() []Doubt
}

// Locator is a TextReader of records that may all be on one line.
type Locator interface {
	// Offset returns where the last record starts in the text that Reset was given.
	Offset() int
}

// Syntax is the format of one text input. Several goroutines use it at once.
// The text that it is given starts with a record.
type Syntax interface {
	// LastEnd returns the length of the whole records that start text. It is 0
	// where the first record's end depends on what follows.
	LastEnd(text []byte) int
	// FirstEnd is LastEnd for the first record alone. With atEOF it is never 0.
	FirstEnd(text []byte, atEOF bool) int
	// CountLines counts the line ends in text.
	CountLines(text []byte) int64
	NewReader() TextReader
}

// Bracketing is a Syntax whose records are between brackets, whatever the lines.
type Bracketing interface {
	// CheckEnd is given the last chunk of an input, and reports one that was cut short.
	CheckEnd(text []byte) error
}

// Quoting is a Syntax in which an open quote keeps a record from ending.
type Quoting interface {
	// OpenQuote is for text whose first record has no end yet. It returns where that record ends
	// if its open quote proves broken, or 0 if there is no such place, and the way to find out.
	OpenQuote(text []byte) (end int, scan QuoteScan)
}

// QuoteScan is given the text that follows, part by part, until it has decided whether a quote closes.
type QuoteScan func(more []byte, atEOF bool) (closes, decided bool)

// Constant is a field that every record of an input gets, unless it has one of that name.
type Constant struct {
	Name  string
	Value value.Value
}

// AddConstants adds to the shape those constants that it lacks, and returns their values.
func (s *Shape) AddConstants(constants []Constant) (values []value.Value) {
	for _, constant := range constants {
		if slices.ContainsFunc(s.Names, func(name string) bool { return strings.EqualFold(name, constant.Name) }) {
			continue
		}
		s.Names, values = append(s.Names, constant.Name), append(values, constant.Value)
		if s.Types != nil {
			s.Types = append(s.Types, value.String)
		}
	}
	return values
}

// RepeatedName returns a name that two fields have.
func (s *Shape) RepeatedName() (name string, found bool) {
	seen := make(map[string]bool, len(s.Names))
	for _, name := range s.Names {
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

// AsText returns the record as text: as the input has it, or else as JSON.
func (r *Row) AsText() []byte {
	if r.Text != nil {
		return r.Text
	}
	text := []byte{'{'}
	for i, v := range r.Values {
		if !v.Valid() && v.Type != value.Timestamp { // which may have nanoseconds
			v.Type = value.Binary
		}
		text = append(value.AppendJSON(append(value.AppendQuoted(text, r.Shape.Names[i]), ':'), v), ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), '}')
}

// FieldError says which field makes a record bad.
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return fmt.Sprintf("field %s: %v", e.Field, e.Err) }
func (e *FieldError) Unwrap() error { return e.Err }

// ErrNull is the Row.Err of a record that is only a null, as the tombstones in a Kafka topic are.
var ErrNull = errors.New("the record is null, like a Kafka tombstone; " +
	"leave such records out with --skip-if FIELD=, for a field that all others have")

// Fatal marks an error that is not one record's fault, so that --rejects does not apply.
type Fatal struct{ Err error }

func (e Fatal) Error() string { return e.Err.Error() }
func (e Fatal) Unwrap() error { return e.Err }
