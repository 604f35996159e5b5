package columnar

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// packer is the fast path of a Column, for a type of which every stored number is a valid value.
// It converts many at once, with no call for any.
type packer[T any] func(dst []record.Number, values []T)

func setNumber(n *record.Number, bits uint64, size int) {
	binary.BigEndian.PutUint64(n[:], bits<<(uint(64-8*size)&63))
	n[len(n)-1] = byte(size)
}

// packProducts stores each number times factor.
func packProducts[T int32 | int64](own value.Type, factor int64) packer[T] {
	size := own.Width()
	return func(dst []record.Number, values []T) {
		for i, n := range values {
			setNumber(&dst[i], uint64(int64(n)*factor), size)
		}
	}
}

// packMilliseconds stores times of a unit that is no longer than that.
func packMilliseconds[T int32 | int64](unit time.Duration) packer[T] {
	return func(dst []record.Number, values []T) {
		for i, n := range values {
			setNumber(&dst[i], uint64(floorDivide(int64(n), int64(time.Millisecond/unit))), 8)
		}
	}
}

func packDecimals[T int32 | int64](scale int32) packer[T] {
	return func(dst []record.Number, values []T) {
		for i, n := range values {
			number := (*[value.PlainRoom]byte)(&dst[i])
			number[len(number)-1] = byte(value.PutDecimal(number, int64(n), scale))
		}
	}
}

func packDoubles(dst []record.Number, values []float64) {
	for i, f := range values {
		setNumber(&dst[i], math.Float64bits(f), 8)
		if math.IsNaN(f) {
			value.AppendFloat(dst[i][:0], f, value.Double)
		}
	}
}

// numberReader reads a flat column whose type has a packer.
type numberReader[T any] struct {
	*levelReader[T]
	pack packer[T]
}

func (r numberReader[T]) read(rows int) (*leafBlock, error) {
	r.definitions, r.values = r.definitions[:0], r.values[:0]
	if count, err := r.decode(rows); err != nil || count < rows {
		return nil, cmp.Or(err, errShortColumn)
	}
	d := newDecoded(0)
	d.longest = len(record.Number{})
	d.numbers = slices.Grow(d.numbers, rows+1)[:rows]
	r.pack(d.numbers, r.values)
	// From the end, the values move to their rows.
	for row, present := rows-1, len(r.values); row >= present; row-- {
		if r.definitions[row] == r.highest.definition {
			present--
			d.numbers[row] = d.numbers[present]
		} else {
			d.numbers[row] = record.Number{}
		}
	}
	return &leafBlock{decoded: d, bytes: int64(8 * len(r.values))}, nil
}

// withPacker returns t with a way to read flat columns.
func withPacker[T any](t leafType, pack packer[T]) leafType {
	t.openFlat = func(source leafSource) leafReader {
		return numberReader[T]{t.open(source).(*levelReader[T]), pack}
	}
	return t
}
