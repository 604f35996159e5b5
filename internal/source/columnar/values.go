package columnar

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// decoded is one block's values of one field, all of the field's own type.
type decoded struct {
	values   [][]byte        // nil for a null
	numbers  []record.Number // in place of values, unless empty
	longest  int             // a bound on the values' sizes
	built    []byte          // holds those that no array or page does
	pages    []*page         // that they point into
	borrowed bool            // they may point into arrays
}

var decodedPool = sync.Pool{New: func() any { return new(decoded) }}

func newDecoded(count int) *decoded {
	d := decodedPool.Get().(*decoded)
	*d = decoded{values: slices.Grow(d.values[:0], count)[:count], numbers: d.numbers[:0], built: d.built[:0], pages: d.pages[:0]}
	return d
}

func (d *decoded) asColumn() record.Column {
	if len(d.numbers) > 0 {
		return record.Column{Numbers: d.numbers}
	}
	return record.Column{Values: d.values}
}

func (d *decoded) hold(p *page) {
	if len(d.pages) == 0 || d.pages[len(d.pages)-1] != p {
		d.pages, d.longest = append(d.pages, p.hold()), max(d.longest, len(p.data))
	}
}

func (d *decoded) release() {
	if d == nil {
		return
	}
	for _, p := range d.pages {
		p.release()
	}
	if d.borrowed {
		clear(d.values) // A host may free its arrays, and the collector must not meet their addresses again.
	}
	decodedPool.Put(d)
}

// field is one field of a block.
type field struct {
	*decoded // nil where values are made one at a time
	column   Column
	array    arrow.Array // that column reads, if it is a whole one
}

// decode works out a field's values from row start on. It returns nil for JSON, which
// may be of any size, and where a value is not of the field's own type.
func (f *field) decode(own value.Type, start, count int) *decoded {
	if own == value.JSON {
		return nil
	}
	d := newDecoded(count)
	d.borrowed = true
	if !d.collect(f.column, own, start) {
		d.release()
		return nil
	}
	return d
}

// sliceStrings is decode for an array of strings or binaries. It returns nil for any other field.
func (f *field) sliceStrings(start, count int) *decoded {
	switch a := f.array.(type) {
	case *array.String:
		return sliceValues(a.ValueOffsets()[start:], a, start, count)
	case *array.Binary:
		return sliceValues(a.ValueOffsets()[start:], a, start, count)
	case *array.LargeString:
		return sliceValues(a.ValueOffsets()[start:], a, start, count)
	}
	return nil
}

// sliceValues spares strings, which are most of a table's bytes, a call for each.
func sliceValues[T int32 | int64](offsets []T, a arrow.Array, start, count int) *decoded {
	d := newDecoded(count)
	d.borrowed = true
	values := d.values
	text := []byte{}
	if buffer := a.Data().Buffers()[2]; buffer != nil && buffer.Len() > 0 {
		text = buffer.Bytes()
	}
	for i := range values {
		values[i] = text[offsets[i]:offsets[i+1]]
	}
	if len(a.NullBitmapBytes()) > 0 {
		for i := range values {
			if a.IsNull(start + i) {
				values[i] = nil
			}
		}
	}
	d.longest = int(offsets[count] - offsets[0])
	return d
}

func (d *decoded) collect(from Column, own value.Type, start int) bool {
	for i := range d.values {
		v := from(start + i)
		d.longest = max(d.longest, len(v.Bytes))
		switch {
		case v.Type == value.Null:
			d.values[i] = nil
		case v.Type != own:
			return false
		case len(v.Bytes) == 0:
			d.values[i] = []byte{}
		case own == value.String || own == value.Binary:
			d.values[i] = v.Bytes
		default:
			d.built = append(unsafebytes.Grow(d.built, len(v.Bytes)), v.Bytes...)
			d.values[i] = d.built[len(d.built)-len(v.Bytes):]
		}
	}
	return true
}
