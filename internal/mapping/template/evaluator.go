package template

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// maxResultBytes keeps templates that repeat fields, or each other, from growing without bound.
const maxResultBytes = 16 << 20

var (
	errTooLong = errors.New("the result is over 16MiB; shorten it with a digest or first:N")
	errEmpty   = errors.New("it is empty or missing; name another field with or:FIELD, or leave such records out with --skip-if")
)

// Evaluator evaluates templates on one goroutine. It allocates only until its buffer has grown.
type Evaluator struct {
	// Converter reads numbers and dates out of text. Dates are also written in its zone.
	Converter *value.Converter
	// CutCharacter says that in the last result first or last has cut text inside a character.
	CutCharacter bool

	fields       []value.Value
	scratch      []byte
	lower, upper transform.Transformer

	// A part's value so far is a number that a step has given, or else current.
	isNumber bool
	number   number
	current  value.Value
}

// number is a whole number, with what decides how Java treats it.
type number struct {
	n      int64
	isInt  bool // it has 32 bits in Java, and not 64
	isBits bool // it is a checksum, or comes from a mask or a modulus
}

// Append appends the result. fields has the values of t.Fields. Where every field's part is empty,
// so is the result. Otherwise an empty part counts as empty text, but with strict a Null one is an error.
func (e *Evaluator) Append(dst []byte, t *Template, fields []value.Value, strict bool) ([]byte, error) {
	e.CutCharacter = false
	if t.direct != nil {
		if result, ok := appendDirect(dst, t.direct, fields); ok {
			return result, nil
		}
	}
	return e.appendBySteps(dst, t, fields, strict)
}

func (e *Evaluator) appendBySteps(dst []byte, t *Template, fields []value.Value, strict bool) ([]byte, error) {
	e.fields = fields
	start := len(dst)
	var anyFilled, anyEmpty bool
	var emptyField string // of the first part that cannot do with being empty
	for i := range t.parts {
		p := &t.parts[i]
		if p.literal != nil {
			dst = append(dst, p.literal...)
			continue
		}
		filled, err := e.evaluate(p, strict)
		anyFilled = anyFilled || filled
		anyEmpty = anyEmpty || !filled
		switch {
		case err == nil:
			dst = append(dst, e.text()...)
		case filled:
			return dst, &record.FieldError{Field: t.fields[p.field], Err: err}
		case emptyField == "":
			emptyField = t.fields[p.field]
		}
		if len(dst)-start > maxResultBytes {
			return dst, &record.FieldError{Field: t.fields[p.field], Err: errTooLong}
		}
	}
	switch {
	case anyEmpty && !anyFilled:
		return dst[:start], nil
	case emptyField != "":
		return dst, &record.FieldError{Field: emptyField, Err: errEmpty}
	}
	return dst, nil
}

// evaluate runs a part's steps, and reports whether they had a value to work on.
func (e *Evaluator) evaluate(p *part, strict bool) (filled bool, err error) {
	e.scratch = e.scratch[:0]
	e.setField(e.fields[p.field])
	for i := range p.choosing {
		if s := &p.steps[i]; s.name == stepOr || !e.isEmpty() {
			if err := e.run(s); err != nil {
				return true, s.explain(err)
			}
		}
	}
	filled = !e.isEmpty()
	if !filled && strict && e.current.Type == value.Null {
		return false, errEmpty
	}
	steps := p.steps[p.choosing:]
	for i := range steps {
		err := e.run(&steps[i])
		switch {
		case err == nil:
		case filled:
			return true, steps[i].explain(err)
		default: // It may be no error after all, so no message is made.
			return false, errEmpty
		}
	}
	return filled, nil
}

// run bounds what a part's steps have made so far, since each keeps its result in e.scratch.
func (e *Evaluator) run(s *step) error {
	if len(e.scratch) > 4*maxResultBytes {
		return errTooLong
	}
	return s.run(e, s)
}

func (s *step) explain(err error) error {
	return fmt.Errorf("step %s: %w", strings.TrimSuffix(s.name+":"+s.argument, ":"), err)
}

func (e *Evaluator) isEmpty() bool { return !e.isNumber && len(e.current.Bytes) == 0 }

func (e *Evaluator) setField(v value.Value) {
	e.current = v
	e.isNumber = false
}

func (e *Evaluator) setNumber(x number) {
	e.number = x
	e.isNumber = true
}

// keep makes the part's value what a step has appended to e.scratch.
func (e *Evaluator) keep(grown []byte, t value.Type) {
	e.setField(value.Value{Bytes: grown[len(e.scratch):], Type: t})
	e.scratch = grown
}

// text turns the value into text, unless it is Binary, and returns its bytes.
func (e *Evaluator) text() []byte {
	if e.isNumber || e.current.Type != value.String {
		e.print() // Kept apart, so that the rest is inlined.
	}
	return e.current.Bytes
}

func (e *Evaluator) print() {
	if e.isNumber {
		e.keep(strconv.AppendInt(e.scratch, e.number.n, 10), value.String)
	} else if e.current.Type != value.Binary {
		e.keep(value.AppendText(e.scratch, e.current), value.String)
	}
}

func (e *Evaluator) utf8Text() ([]byte, error) {
	text := e.text()
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8; put hex before this step", escape.Short(text))
	}
	return text, nil
}

// as converts the value.
func (e *Evaluator) as(to value.Type) (value.Value, error) {
	if e.isNumber {
		e.keep(value.AppendInt(e.scratch, e.number.n, value.Long), value.Long)
	}
	if e.current.Type != to && !e.isEmpty() {
		grown, err := e.Converter.Append(e.scratch, e.current, to)
		if err != nil {
			return value.Value{}, err
		}
		e.keep(grown, to)
	}
	if e.isEmpty() {
		return value.Value{}, errEmpty
	}
	return e.current, nil
}

func isWhole(t value.Type) bool { return t == value.Short || t == value.Int || t == value.Long }

// asNumber takes a timestamp as its milliseconds.
func (e *Evaluator) asNumber() (number, error) {
	v := e.current
	switch {
	case e.isNumber:
		return e.number, nil
	case isWhole(v.Type) || v.Type == value.Timestamp:
		return number{n: v.Int(), isInt: len(v.Bytes) < 8}, nil
	case v.Type == value.Binary:
		return number{}, errors.New("it needs a number, and has bytes; put hashcode, murmur3 or crc32 before it")
	}
	long, err := e.as(value.Long)
	if err == nil {
		return number{n: long.Int()}, nil
	}
	if !errors.Is(err, errEmpty) {
		err = fmt.Errorf("%.80q is not a whole number that fits a long; if it is a date, declare the field with "+
			"--type FIELD=timestamp, and if it is text, put hashcode first", value.AppendText(nil, v))
	}
	return number{}, err
}
