package columnar

import (
	"fmt"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/source/dates"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

const (
	firstGregorianDay = -141_427           // 1582-10-15
	startOf1900       = -2_208_988_800_000 // java.util.TimeZone knows no earlier change of offset
	julianDayOf1970   = 2_440_588
)

// Calendar gives the meanings of a file's dates and timestamps.
//
// Spark 2, and later ones in LEGACY mode, count days as java.util.GregorianCalendar does: by the Julian
// calendar before October 1582. Reading such a file, Spark keeps the year, month and day that the writer
// meant, and so do we (Spark: RebaseDateTime).
type Calendar struct {
	zone *dates.Parser // of dates and times that name none

	isJulian   bool
	writerZone *dates.Parser // nil if the file names one that is unknown
	writerMs   int64         // that zone's standard offset
}

// Metadata looks up a key of a file's metadata.
type Metadata func(key string) (text string, found bool)

// NewCalendar returns the calendar of a Parquet or Avro file.
func NewCalendar(zone *dates.Parser, metadata Metadata) *Calendar {
	return sparkCalendar(zone, metadata, "org.apache.spark.legacyDateTime", []int{3, 0})
}

// int96Calendar is NewCalendar for Parquet's INT96 columns, which changed one release later.
func int96Calendar(zone *dates.Parser, metadata Metadata) *Calendar {
	return sparkCalendar(zone, metadata, "org.apache.spark.legacyINT96", []int{3, 1})
}

// sparkCalendar follows Spark's DataSourceUtils.getRebaseSpec.
func sparkCalendar(zone *dates.Parser, metadata Metadata, legacyKey string, firstGregorian []int) *Calendar {
	version, hasVersion := metadata("org.apache.spark.version")
	_, isLegacy := metadata(legacyKey)
	_, isSparks := metadata("org.apache.spark.sql.parquet.row.metadata") // The oldest left no version.
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // A missing version counts as 0.0.
	isOld := (hasVersion || isSparks) && slices.Compare([]int{major, minor}, firstGregorian) < 0
	c := &Calendar{zone: zone, isJulian: isLegacy || isOld, writerZone: zone}
	if !c.isJulian {
		return c
	}
	if name, found := metadata("org.apache.spark.timeZone"); found {
		named, err := dates.New("", name)
		if err != nil {
			c.writerZone = nil
			return c
		}
		c.writerZone = &named
	}
	c.writerMs = standardOffset(c.writerZone)
	return c
}

// standardOffset returns, in milliseconds, the offset that java.util.TimeZone gives every time before 1900.
func standardOffset(zone *dates.Parser) int64 {
	offsetIn := func(month time.Month) int64 {
		local := time.Date(2025, month, 15, 0, 0, 0, 0, time.UTC).UnixMilli()
		return local - zone.Localize(local)
	}
	return min(offsetIn(time.January), offsetIn(time.July))
}

// changesNothing reports whether each date and time is just its milliseconds since 1970.
func (c *Calendar) changesNothing() bool {
	return !c.isJulian && c.zone.Zone() == time.UTC && !c.zone.KeepsNanoseconds
}

// Date is the meaning of days since 1970, which fit an int32.
func (c *Calendar) Date() Whole {
	return func(buffer []byte, days int64) value.Value {
		if c.isJulian {
			days = gregorianDay(days)
		}
		return timestamp(buffer, c.zone.Localize(days*millisecondsPerDay))
	}
}

// Instant is the meaning of a time since 1970 in UTC.
func (c *Calendar) Instant(unit time.Duration) Whole {
	return c.withNanoseconds(unit, func(buffer []byte, n int64) value.Value {
		ms, fits := milliseconds(n, unit)
		switch {
		case !fits:
			return outOfRange(n, unit)
		case !c.isJulian || ms >= startOf1900:
			return timestamp(buffer, ms)
		case c.writerZone == nil:
			return Text(fmt.Sprintf("%d ms (Spark's legacy calendar, in an unknown zone)", ms))
		case isExtreme(ms):
			return outOfRange(n, unit)
		}
		local := ms + c.writerMs
		day := floorDivide(local, millisecondsPerDay)
		return timestamp(buffer, c.writerZone.Localize(local+(gregorianDay(day)-day)*millisecondsPerDay))
	})
}

// Local is the meaning of a time since 1970 on a clock whose zone the file does not name.
// Spark gained that type after it changed calendars.
func (c *Calendar) Local(unit time.Duration) Whole {
	return c.withNanoseconds(unit, func(buffer []byte, n int64) value.Value {
		ms, fits := milliseconds(n, unit)
		instant := c.zone.Localize(ms)
		if !fits || isExtreme(ms) && (instant < 0) != (ms < 0) {
			return outOfRange(n, unit)
		}
		return timestamp(buffer, instant)
	})
}

// withNanoseconds adds to a meaning in milliseconds the finer part of each time, if the job keeps that.
func (c *Calendar) withNanoseconds(unit time.Duration, meaning Whole) Whole {
	if unit >= time.Millisecond || !c.zone.KeepsNanoseconds {
		return meaning
	}
	return func(buffer []byte, n int64) value.Value { return addNanoseconds(meaning(buffer, n), n, unit) }
}

func addNanoseconds(v value.Value, n int64, unit time.Duration) value.Value {
	if v.Type == value.Timestamp {
		perMillisecond := int64(time.Millisecond / unit)
		rest := n - floorDivide(n, perMillisecond)*perMillisecond
		v.Bytes = value.AppendNanoseconds(v.Bytes, int(rest*int64(unit)))
	}
	return v
}

// isExtreme reports whether a change of zone or of calendar could make the time overflow.
func isExtreme(ms int64) bool { return ms < -1<<62 || ms > 1<<62 }

func timestamp(buffer []byte, ms int64) value.Value {
	return value.Value{Bytes: value.AppendInt(buffer, ms, value.Timestamp), Type: value.Timestamp}
}

// gregorianDay returns the day that has the year, month and day which the given one has in java.util's calendar.
// A 29 February that only the Julian calendar has becomes 1 March.
func gregorianDay(day int64) int64 {
	if day >= firstGregorianDay {
		return day
	}
	const (
		julianMarchOfYear0 = -719_470 // Years start in March here, so that a leap day comes last.
		daysInFourYears    = 1461
	)
	sinceYear0 := day - julianMarchOfYear0
	year := floorDivide(4*sinceYear0+3, daysInFourYears)
	dayOfYear := sinceYear0 - floorDivide(daysInFourYears*year, 4)
	return time.Date(int(year), time.March, 1+int(dayOfYear), 0, 0, 0, 0, time.UTC).Unix() / (millisecondsPerDay / 1000)
}
