// Package jsonlines reads JSON objects, whose members are the fields: one a line, or as a stream (see Framed).
package jsonlines

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// maxShapeBytes bounds the names in the shapes that a reader remembers.
const maxShapeBytes = 64 << 10

// Syntax implements record.Syntax.
type Syntax struct {
	record.Lines
	// Expand names a field whose members, where it is an object, become the fields Expand.MEMBER.
	Expand    string
	Constants []record.Constant
}

// NewReader implements record.Syntax.
func (s *Syntax) NewReader() record.TextReader { return s.newReader(s.Lines.NewReader()) }

// newReader finds the fields in the rows of texts.
func (s *Syntax) newReader(texts record.TextReader) *reader {
	return &reader{TextReader: texts, syntax: s, shapes: map[string]*knownShape{}}
}

type knownShape struct {
	record.Shape
	signature string
	constants []value.Value
	err       error
}

type reader struct {
	record.TextReader
	scanner
	syntax     *Syntax
	rest       record.Row // what follows the last object on its line
	signature  []byte     // the current record's names, each after its length
	spans      []span     // of the current record's values
	last       *knownShape
	layout     layout // of last
	shapes     map[string]*knownShape
	shapeBytes int
}

func (r *reader) Reset(text []byte, line int64) {
	r.rest.Text = nil
	r.TextReader.Reset(text, line)
}

// takeFromRest gives one object alone, so that a long line is not searched anew for each.
func (r *reader) takeFromRest(row *record.Row) {
	row.Text, row.Line = r.rest.Text, r.rest.Line
	r.rest.Text = nil
	end, err := closeValue(row.Text, 0, anObject)
	if next := row.Text[afterSpace(row.Text, end):]; err == nil && bytes.HasPrefix(next, []byte("{")) {
		row.Text, r.rest.Text = row.Text[:end], next
	}
}

func (r *reader) Next(row *record.Row) bool {
	switch {
	case r.rest.Text != nil:
		r.takeFromRest(row)
	case !r.TextReader.Next(row):
		return false
	case row.Err != nil:
		return true
	}
	if !r.readByLayout(row) {
		row.Err = r.readAny(row)
		if row.Err != nil {
			return true
		}
	}
	row.Shape = &r.last.Shape
	row.Values = append(row.Values, r.last.constants...)
	row.Err = r.last.err
	return true
}

// readAny reads the values of the row's first object, and makes its shape the last one.
func (r *reader) readAny(row *record.Row) error {
	r.layout.forget()
	r.start(row.Text)
	r.signature, r.spans = r.signature[:0], r.spans[:0]
	row.Values = row.Values[:0]
	if err := r.object(row, ""); err != nil {
		if string(bytes.TrimSpace(row.Text)) == "null" {
			return record.ErrNull
		}
		return err
	}
	if r.skipSpace() == '{' { // Joined files have this where one lacks its last line end.
		r.rest.Text, r.rest.Line = row.Text[r.at:], row.Line
		row.Text = row.Text[:r.at]
	} else if r.at < len(r.text) {
		return errors.New("text follows the object; remove it, or if it is a comma, put [ and ] round all the objects")
	}
	if r.last == nil || r.last.signature != string(r.signature) {
		r.last = r.shape()
	} else { // Only a shape that repeats is worth it: sparse records each have their own.
		r.layout.learn(row.Text, r.spans)
	}
	return nil
}

// object reads an object's members as fields whose names start with prefix.
func (r *reader) object(row *record.Row, prefix string) error {
	if !r.take('{') {
		return r.expected("{")
	}
	for first := true; !r.take('}'); first = false {
		if !first && !r.take(',') {
			return r.expected(", or }")
		}
		if !r.take('"') {
			return r.expected("a name in double quotes")
		}
		name, err := r.restOfString()
		if err != nil {
			return err
		}
		if !r.take(':') {
			return r.expected(":")
		}
		if r.skipSpace() == '{' && prefix == "" && len(name) > 0 && string(name) == r.syntax.Expand {
			if err := r.object(row, r.syntax.Expand+"."); err != nil {
				return err
			}
			continue
		}
		start := r.at
		v, err := r.value()
		if err != nil {
			return &record.FieldError{Field: prefix + string(name), Err: err}
		}
		r.signature = append(append(binary.AppendUvarint(r.signature, uint64(len(prefix)+len(name))), prefix...), name...)
		r.spans = append(r.spans, span{start, r.at})
		row.Values = append(row.Values, v)
	}
	return nil
}

func (r *reader) shape() *knownShape {
	if known := r.shapes[string(r.signature)]; known != nil {
		return known
	}
	r.shapeBytes += len(r.signature)
	if r.shapeBytes > maxShapeBytes {
		clear(r.shapes)
		r.shapeBytes = len(r.signature)
	}
	known := &knownShape{Shape: record.Shape{PerRecord: true}, signature: string(r.signature)}
	for at := 0; at < len(r.signature); {
		length, n := binary.Uvarint(r.signature[at:])
		at += n + int(length)
		known.Names = append(known.Names, known.signature[at-int(length):at])
	}
	if name, found := known.RepeatedName(); found {
		known.err = fmt.Errorf("the object has %q twice; keep one", name)
	}
	known.constants = known.AddConstants(r.syntax.Constants)
	r.shapes[known.signature] = known
	return known
}

// CheckStart refuses a file of cell lines that starts as one JSON document does.
func CheckStart(text []byte) error {
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte{'\n'})
	first = bytes.TrimSpace(first)
	switch {
	case bytes.HasPrefix(first, []byte("[")):
		return errors.New("this is a JSON array, not one object a line; convert it with jq -c '.[]'")
	case string(first) == "{", bytes.Contains(first, []byte("}\r{")):
		return errors.New("this JSON does not have one object a line, each ended by a line feed; convert it with jq -c '.'")
	}
	return nil
}
