package columnar

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hfilekit/hfilekit/internal/source/dates"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// leafType is what a leaf column's physical and logical types make of it. It agrees with ownTypes.
type leafType struct {
	own        value.Type
	isDuration bool
	// isText marks ENUM and JSON. Tables' catalogs have such columns as binary, but inside JSON they are strings.
	isText bool
	open   func(leafSource) leafReader
	// openFlat, unless nil, is quicker for a column that is a field of its own.
	openFlat func(leafSource) leafReader
}

var timeUnits = map[schema.TimeUnitType]time.Duration{
	schema.TimeUnitMillis: time.Millisecond,
	schema.TimeUnitMicros: time.Microsecond,
	schema.TimeUnitNanos:  time.Nanosecond,
}

// leafTypes returns the type of each leaf column.
func leafTypes(footer *metadata.FileMetaData, zone *dates.Parser) ([]leafType, error) {
	durations, err := durationUnits(footer)
	if err != nil {
		return nil, err
	}
	calendar := NewCalendar(zone, metadataOf(footer))
	types := make([]leafType, footer.Schema.NumColumns())
	for i := range types {
		column := footer.Schema.Column(i)
		logical := column.LogicalType()
		switch column.PhysicalType() {
		case parquet.Types.Boolean:
			types[i] = leafType{own: value.Boolean, open: readerOf(func(values []bool) Column {
				return booleans(func(i int) bool { return values[i] })
			})}
		case parquet.Types.Int32:
			types[i] = wholeType[int32](logical, value.Int, calendar)
		case parquet.Types.Int64:
			types[i] = wholeType[int64](logical, value.Long, calendar)
			if unit, isDuration := durations[i]; isDuration && logical.IsNone() {
				types[i] = meaningType[int64](value.Long, duration(unit))
				types[i].isDuration = true
			}
		case parquet.Types.Int96:
			types[i] = int96Type(int96Calendar(zone, metadataOf(footer)))
		case parquet.Types.Float:
			types[i] = floatType[float32](value.Float)
		case parquet.Types.Double:
			types[i] = withPacker(floatType[float64](value.Double), packDoubles)
		case parquet.Types.ByteArray:
			types[i] = bytesType[parquet.ByteArray](logical)
		default:
			types[i] = bytesType[parquet.FixedLenByteArray](logical)
		}
		if _, isNull := logical.(schema.NullLogicalType); isNull {
			types[i].own, types[i].openFlat = value.Null, nil
		}
	}
	return types, nil
}

func floatType[T float32 | float64](own value.Type) leafType {
	return leafType{own: own, open: readerOf(func(values []T) Column { return floats(values, own) })}
}

func meaningType[T int32 | int64](own value.Type, meaning Whole) leafType {
	return leafType{own: own, open: readerOf(func(values []T) Column { return wholes(values, meaning) })}
}

func wholeType[T int32 | int64](logical schema.LogicalType, plain value.Type, calendar *Calendar) leafType {
	switch logical := logical.(type) {
	case schema.IntLogicalType:
		if !logical.IsSigned() || int(logical.BitWidth()) != 8*plain.Width() {
			return meaningType[T](sizedInteger(int(logical.BitWidth()), logical.IsSigned()))
		}
	case schema.DecimalLogicalType:
		scale := logical.Scale()
		t := meaningType[T](value.Decimal, func(buffer []byte, n int64) value.Value {
			return value.Value{Bytes: value.AppendSmallDecimal(buffer, n, scale), Type: value.Decimal}
		})
		return withPacker(t, packDecimals[T](scale))
	case schema.DateLogicalType:
		t := meaningType[T](value.Timestamp, calendar.Date())
		if calendar.changesNothing() {
			return withPacker(t, packProducts[T](value.Timestamp, millisecondsPerDay))
		}
		return t
	case schema.TimeLogicalType:
		return meaningType[T](value.String, TimeOfDay(timeUnits[logical.TimeUnit()]))
	case schema.TimestampLogicalType:
		return timestampType[T](logical, calendar)
	}
	return withPacker(meaningType[T](plain, Integer(plain)), packProducts[T](plain, 1))
}

func timestampType[T int32 | int64](logical schema.TimestampLogicalType, calendar *Calendar) leafType {
	unit := timeUnits[logical.TimeUnit()]
	meaning := calendar.Local(unit)
	if logical.IsAdjustedToUTC() {
		meaning = calendar.Instant(unit)
	}
	t := meaningType[T](value.Timestamp, meaning)
	if calendar.changesNothing() {
		return withPacker(t, packMilliseconds[T](unit))
	}
	return t
}

// sizedInteger returns the narrowest of Java's types that holds such a number, and the meaning of the stored one.
func sizedInteger(bits int, isSigned bool) (value.Type, Whole) {
	own := value.Long
	switch {
	case bits == 64 && !isSigned:
		return own, unsignedLong
	case bits == 8, bits == 16 && isSigned:
		own = value.Short
	case bits == 16, bits == 32 && isSigned:
		own = value.Int
	}
	integer := Integer(own)
	if isSigned {
		return own, integer
	}
	return own, func(buffer []byte, n int64) value.Value {
		if n < 0 { // The physical type is signed.
			n += 1 << bits
		}
		return integer(buffer, n)
	}
}

// int96Type reads the timestamps of Spark, Hive and Impala: little-endian, the
// nanoseconds of the day as an int64, and then the Julian day number as an int32.
func int96Type(calendar *Calendar) leafType {
	instant := calendar.Instant(time.Millisecond)
	return leafType{own: value.Timestamp, open: readerOf(func(values []parquet.Int96) Column {
		buffer := newBuffer()
		return func(i int) value.Value {
			nanoseconds := int64(binary.LittleEndian.Uint64(values[i][:8]))
			julianDay := int64(int32(binary.LittleEndian.Uint32(values[i][8:])))
			ms := (julianDay-julianDayOf1970)*millisecondsPerDay + floorDivide(nanoseconds, 1e6)
			if nanoseconds < 0 {
				// Spark's microseconds overflow as it writes its very last years, and overflow back as it reads them.
				ms = floorDivide((julianDay-julianDayOf1970)*millisecondsPerDay*1000+nanoseconds/1000, 1000)
			}
			if calendar.zone.KeepsNanoseconds && nanoseconds >= 0 {
				return addNanoseconds(instant(buffer, ms), nanoseconds, time.Nanosecond)
			}
			return instant(buffer, ms)
		}
	})}
}

func bytesType[T parquet.ByteArray | parquet.FixedLenByteArray](logical schema.LogicalType) leafType {
	t := leafType{own: value.Binary}
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		scale := logical.Scale()
		return leafType{own: value.Decimal, open: readerOf(func(values []T) Column {
			return built(value.Decimal, func(dst []byte, i int) []byte { return AppendDecimal(dst, values[i], scale) })
		})}
	case schema.Float16LogicalType:
		return leafType{own: value.Float, open: readerOf(func(values []T) Column {
			return halves(func(i int) uint16 { return binary.LittleEndian.Uint16(values[i]) })
		})}
	case schema.StringLogicalType:
		t.own = value.String
	case schema.EnumLogicalType, schema.JSONLogicalType:
		t.isText = true
	}
	own := t.own
	t.open = readerOf(func(values []T) Column {
		return func(i int) value.Value { return value.Value{Bytes: values[i], Type: own} }
	})
	return t
}

// AppendDecimal is value.AppendDecimal for a number from a file, where no bytes at all mean zero.
func AppendDecimal(dst, unscaled []byte, scale int32) []byte {
	if len(unscaled) == 0 {
		unscaled = []byte{0}
	}
	return value.AppendDecimal(dst, unscaled, scale)
}
