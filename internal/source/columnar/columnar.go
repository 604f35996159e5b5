// Package columnar reads Parquet files and Arrow record batches as rows.
package columnar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hfilekit/hfilekit/internal/dates"
	"github.com/hfilekit/hfilekit/internal/guard"
	"github.com/hfilekit/hfilekit/internal/source/rows"
	"github.com/hfilekit/hfilekit/internal/value"
)

// maxPieceRows bounds a piece whose size is misjudged, as with a dictionary of long strings.
const maxPieceRows = 4096

// Options say how to read an input.
type Options struct {
	// Expand names a struct whose members become the fields Expand.MEMBER.
	Expand    string
	Constants []rows.Constant
	// Needs reports whether a field is used. Parquet leaves the others null, unread.
	Needs func(name string) bool
	// Dates has the zone of dates and times that name none.
	Dates      *dates.Parser
	PieceBytes int
	Threads    int // the most that one piece may use
}

// Input is an open input. One goroutine may call it at a time.
type Input interface {
	// Next returns the next rows, or io.EOF. The caller must Load and Release them.
	Next() (*Piece, error)
	// Close waits until every piece is loaded.
	Close()
}

// layout is how a schema's columns become fields.
type layout struct {
	Options
	shape     *rows.Shape
	expanded  int // the column that Expand names, or -1
	constants []value.Value
}

func newLayout(schema *arrow.Schema, o Options) (*layout, error) {
	l := &layout{Options: o, shape: &rows.Shape{Types: []value.Type{}, Durations: map[int]bool{}}, expanded: -1}
	add := func(name string, t arrow.DataType) {
		l.shape.Durations[len(l.shape.Names)] = t.ID() == arrow.DURATION
		l.shape.Names, l.shape.Types = append(l.shape.Names, name), append(l.shape.Types, ownType(t))
	}
	for i, field := range schema.Fields() {
		members, isStruct := field.Type.(*arrow.StructType)
		if !isStruct || l.expanded >= 0 || !strings.EqualFold(field.Name, o.Expand) {
			add(field.Name, field.Type)
			continue
		}
		l.expanded = i
		for _, member := range members.Fields() {
			add(o.Expand+"."+member.Name, member.Type)
		}
	}
	if name, found := l.shape.RepeatedName(); found {
		return nil, fmt.Errorf("two columns are named %q; rename one", name)
	}
	l.constants = l.shape.AddConstants(o.Constants)
	return l, nil
}

func (l *layout) pieceRows(bytes, rows int64) int64 {
	return min(max(int64(float64(l.PieceBytes)*float64(rows)/float64(max(bytes, 1))), 1), maxPieceRows)
}

// Piece is a run of rows. It implements rows.Reader once it is loaded.
type Piece struct {
	First, Rows int64   // the number of rows before it, and in it
	Done        float64 // the share of the input that ends with it; 0 where unknown

	layout  *layout
	load    func() error // fills in arrays
	arrays  []arrow.Array
	strings []*stringValues // in place of some arrays
	offset  int             // where the piece starts in arrays
	fields  []field
	next    int
	touched int32
}

// field gives one field's values. Strings are most of a table's bytes, so they are spared a call for each value.
type field struct {
	column  column
	strings [][]byte // of a stringValues
	typ     value.Type
	offsets []int32 // into text, of an array of strings without nulls
	text    []byte
}

func newField(a arrow.Array, zone *dates.Parser) field {
	if texts, ok := a.(*array.String); ok && a.NullN() == 0 && a.Data().Buffers()[2] != nil {
		return field{offsets: texts.ValueOffsets(), text: a.Data().Buffers()[2].Bytes()}
	}
	return field{column: newColumn(a, zone)}
}

// Load decodes the rows. Several pieces may load at once.
func (p *Piece) Load() error {
	if p.load == nil {
		p.touchOffsets()
		return nil
	}
	if err := p.load(); err != nil {
		return err
	}
	p.bind()
	return nil
}

// touchOffsets brings them to the cache one column at a time, which is quicker than all in step.
func (p *Piece) touchOffsets() {
	const perLine = 16
	for _, f := range p.fields {
		for i := 0; f.offsets != nil && i < int(p.Rows); i += perLine {
			p.touched += f.offsets[p.offset+i]
		}
	}
}

func (p *Piece) bind() {
	for i, a := range p.arrays {
		switch parent, _ := a.(*array.Struct); {
		case p.strings != nil && p.strings[i] != nil:
			p.fields = append(p.fields, field{strings: p.strings[i].values, typ: p.strings[i].typ})
		case a == nil:
			p.fields = append(p.fields, field{column: nothing})
		case i == p.layout.expanded:
			for j := range parent.NumField() {
				p.fields = append(p.fields, field{column: orNull(parent, newColumn(parent.Field(j), p.layout.Dates))})
			}
		default:
			p.fields = append(p.fields, newField(a, p.layout.Dates))
		}
	}
}

// Next implements rows.Reader.
func (p *Piece) Next(row *rows.Row) bool {
	if int64(p.next) == p.Rows {
		return false
	}
	fields, at := p.fields, p.offset+p.next
	values := slices.Grow(row.Values[:0], len(fields))[:len(fields)]
	for i := range values {
		switch f, v := &fields[i], &values[i]; {
		case f.strings != nil:
			if v.Bytes, v.Type = f.strings[at], f.typ; v.Bytes == nil {
				v.Type = value.Null
			}
		case f.offsets != nil:
			v.Bytes, v.Type = f.text[f.offsets[at]:f.offsets[at+1]], value.String
		default:
			*v = f.column(at)
		}
	}
	p.next++
	row.Shape, row.Values, row.Line = p.layout.shape, append(values, p.layout.constants...), p.First+int64(p.next)
	row.Text, row.Err = nil, nil
	return true
}

// Release gives back the piece's memory.
func (p *Piece) Release() {
	for _, a := range p.arrays {
		if a != nil {
			a.Release()
		}
	}
	for _, s := range p.strings {
		if s != nil {
			s.release()
		}
	}
	p.arrays, p.strings = nil, nil
}

// decode runs a call into the Arrow library, which panics on some damaged input.
func decode(format string, call func() error) error {
	err := guard.Call(call)
	if errors.Is(err, guard.ErrPanic) {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), guard.ErrPanic.Error()+": "), "\n")
		err = errors.New(cause)
	}
	if err != nil {
		// Not wrapped: an end in mid-file must not pass for io.EOF.
		return fmt.Errorf("cannot be read as %s (%s); check that it is whole, or pass --format", format, err.Error())
	}
	return nil
}
