// Package columnar reads Parquet files and Arrow record batches as rows.
package columnar

import (
	"errors"
	"fmt"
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
	offset  int // where the piece starts in arrays
	columns []column
	next    int
}

// Load decodes the rows. Several pieces may load at once.
func (p *Piece) Load() error {
	if p.load == nil {
		return nil
	}
	if err := p.load(); err != nil {
		return err
	}
	p.bind()
	return nil
}

func (p *Piece) bind() {
	for i, a := range p.arrays {
		switch parent, _ := a.(*array.Struct); {
		case a == nil:
			p.columns = append(p.columns, nothing)
		case i == p.layout.expanded:
			for j := range parent.NumField() {
				p.columns = append(p.columns, orNull(parent, newColumn(parent.Field(j), p.layout.Dates)))
			}
		default:
			p.columns = append(p.columns, newColumn(a, p.layout.Dates))
		}
	}
}

// Next implements rows.Reader.
func (p *Piece) Next(row *rows.Row) bool {
	if int64(p.next) == p.Rows {
		return false
	}
	values := row.Values[:0]
	for _, column := range p.columns {
		values = append(values, column(p.offset+p.next))
	}
	p.next++
	*row = rows.Row{Shape: p.layout.shape, Values: append(values, p.layout.constants...), Line: p.First + int64(p.next)}
	return true
}

// Release gives back the piece's memory.
func (p *Piece) Release() {
	for _, a := range p.arrays {
		if a != nil {
			a.Release()
		}
	}
	p.arrays = nil
}

// decode runs a call into the Arrow library, which panics on some damaged input.
func decode(format string, call func() error) error {
	err := guard.Call(call)
	if errors.Is(err, guard.ErrPanic) {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), guard.ErrPanic.Error()+": "), "\n")
		err = errors.New(cause)
	}
	if err != nil {
		return fmt.Errorf("cannot be read as %s (%w); check that it is whole, or pass --format", format, err)
	}
	return nil
}
