package export

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

const (
	// batchBytes is about the size of a batch that is delivered as it is.
	batchBytes = 2 << 20
	// MaxPrecision128 is the precision of Arrow's decimal of 16 bytes.
	MaxPrecision128 = 38
)

// Batch holds records column by column, in the layout of Arrow's arrays.
type Batch struct {
	Rows    int
	Columns []Column

	size int // in bytes, roughly
}

// Column is one field of a batch. Numbers are little-endian, and bits count from a byte's lowest.
type Column struct {
	Nulls int
	Valid []byte // a bit a record
	// Offsets, one more than there are records, bound the values in Data. Types of a fixed width have none.
	Offsets []int32
	Data    []byte

	field *tabular.Field
	width int // in bytes; 0 for booleans, and where it varies
}

var batchPool = sync.Pool{New: func() any { return new(Batch) }}

func newBatch(fields []tabular.Field) *Batch {
	b := batchPool.Get().(*Batch)
	*b = Batch{Columns: slices.Grow(b.Columns[:0], len(fields))[:len(fields)]}
	for i := range b.Columns {
		c := &b.Columns[i]
		*c = Column{Valid: c.Valid[:0], Offsets: c.Offsets[:0], Data: c.Data[:0], field: &fields[i], width: widthOf(fields[i])}
		if c.width == 0 && c.field.Type != value.Boolean {
			c.Offsets = append(c.Offsets, 0)
		}
	}
	return b
}

func widthOf(field tabular.Field) int {
	switch {
	case field.Type == value.Boolean:
		return 0
	case field.Type != value.Decimal:
		return field.Type.Width()
	case field.Precision <= MaxPrecision128:
		return 16
	default:
		return 32
	}
}

// release lets a later batch use the memory.
func (b *Batch) release() { batchPool.Put(b) }

// Batches delivers the records in batches, each valid during the call. Call MeasureDecimals first.
func (r Records) Batches(ctx context.Context, deliver func(*Batch) error) (read.Counts, error) {
	encode := func(part batchPart, emit read.Emit[*Batch]) error {
		return part(func(b *Batch) error { return emit(b, b.size) })
	}
	return runBatches(ctx, r, batchBytes, encode, func(b *Batch) error {
		defer b.release()
		return deliver(b)
	})
}

// batchPart hands over the batches of one part.
type batchPart func(take func(*Batch) error) error

// runBatches is read.Run for parts that give batches of about that many bytes.
func runBatches[T any](
	ctx context.Context, r Records, size int, encode func(batchPart, read.Emit[T]) error, deliver func(T) error,
) (read.Counts, error) {
	if columns := newColumnwise(r.Decoder, size); columns != nil {
		return read.RunGrids(ctx, r.Scan, func(ctx context.Context, part read.GridPart, emit read.Emit[T]) error {
			return encode(func(take func(*Batch) error) error { return columns.eachBatch(ctx, part, take) }, emit)
		}, deliver)
	}
	return read.Run(ctx, r.Scan, func(ctx context.Context, part read.Part, emit read.Emit[T]) error {
		return encode(func(take func(*Batch) error) error { return r.eachBatch(ctx, part, size, take) }, emit)
	}, deliver)
}

// eachBatch hands over a part's records in batches of about that many bytes.
func (r Records) eachBatch(ctx context.Context, part read.Part, size int, take func(*Batch) error) error {
	fields := r.Decoder.Fields()
	var batch *Batch
	err := r.each(ctx, part, func(row []byte, values []value.Value) error {
		if batch == nil {
			batch = newBatch(fields)
		}
		if err := batch.add(row, values); err != nil || batch.size < size {
			return err
		}
		full := batch
		batch = nil
		return take(full)
	})
	if err != nil || batch == nil {
		return err
	}
	return take(batch)
}

func (b *Batch) add(row []byte, values []value.Value) error {
	for i := range b.Columns {
		c := &b.Columns[i]
		if err := c.add(b.Rows, values[i]); err != nil {
			return c.inRow(row, err)
		}
		b.size += max(c.width, len(values[i].Bytes)+4)
	}
	b.Rows++
	return nil
}

func (c *Column) inRow(row []byte, err error) error {
	return fmt.Errorf("row %s, field %s: %w", escape.Short(row), c.field.Name, err)
}

var errLongValue = errors.New("the value is over 2 GiB, which Arrow and Parquet cannot hold; use --format jsonl")

func (c *Column) add(index int, v value.Value) (err error) {
	c.Valid = appendBit(c.Valid, index, v.Type != value.Null)
	if v.Type == value.Null {
		c.Nulls++
	}
	switch {
	case len(c.Offsets) > 0:
		if len(c.Data)+len(v.Bytes) > math.MaxInt32 {
			return errLongValue
		}
		c.Data = append(c.Data, v.Bytes...)
		c.Offsets = append(c.Offsets, int32(len(c.Data)))
	case c.width == 0:
		c.Data = appendBit(c.Data, index, v.Type != value.Null && v.Bytes[0] != 0)
	case v.Type == value.Null:
		c.Data = append(c.Data, make([]byte, c.width)...)
	case c.field.Fine:
		err = c.addFineTime(v)
	case c.width == 8:
		c.Data = binary.LittleEndian.AppendUint64(c.Data, binary.BigEndian.Uint64(v.Bytes))
	case c.width == 4:
		c.Data = binary.LittleEndian.AppendUint32(c.Data, binary.BigEndian.Uint32(v.Bytes))
	case c.width == 2:
		c.Data = append(c.Data, v.Bytes[1], v.Bytes[0])
	default:
		err = c.addDecimal(v)
	}
	return err
}

// addFineTime appends a timestamp in the column's unit. It never rounds.
func (c *Column) addFineTime(v value.Value) error {
	perMillisecond := int64(math.Pow10(c.field.Scale))
	ms, units := v.Int(), int64(v.Nanoseconds())*perMillisecond/1e6
	limit := math.MaxInt64 / perMillisecond
	if decimalsOfMillisecond(v.Nanoseconds()) > c.field.Scale || c.field.Scale > 0 && (ms >= limit || ms <= -limit) {
		return fmt.Errorf("%s does not fit the unit of time that the column's other values need; use --format csv or jsonl",
			value.AppendText(nil, v))
	}
	c.Data = binary.LittleEndian.AppendUint64(c.Data, uint64(ms*perMillisecond+units))
	return nil
}

func appendBit(bits []byte, index int, set bool) []byte {
	if index&7 == 0 {
		bits = append(bits, 0)
	}
	if set {
		bits[len(bits)-1] |= 1 << (index & 7)
	}
	return bits
}

// addDecimal appends the value at the column's scale, in two's complement. It never rounds.
func (c *Column) addDecimal(v value.Value) error {
	var room [48]byte
	negative, digits, scale := v.Digits(room[:0])
	if digits[0] == '0' {
		c.Data = append(c.Data, make([]byte, c.width)...)
		return nil
	}
	for ; scale > c.field.Scale && digits[len(digits)-1] == '0'; scale-- {
		digits = digits[:len(digits)-1]
	}
	zeros := c.field.Scale - scale
	if zeros < 0 || len(digits)+zeros > c.field.Precision {
		return fmt.Errorf("%.100s does not fit decimal(%d,%d); give more digits with --type '%s=decimal(PRECISION,SCALE)'",
			value.AppendText(nil, v), c.field.Precision, c.field.Scale, c.field.Name)
	}
	for range zeros {
		digits = append(digits, '0')
	}
	stored, err := value.AppendDigits(make([]byte, 0, len(room)), negative, digits, 0)
	if err != nil {
		return err
	}
	unscaled := stored[4:]
	slices.Reverse(unscaled)
	c.Data = append(c.Data, unscaled...)
	sign := byte(int8(unscaled[len(unscaled)-1]) >> 7)
	for range c.width - len(unscaled) {
		c.Data = append(c.Data, sign)
	}
	return nil
}
