package merge

import (
	"encoding/binary"
	"math"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Rules are what a family's settings and a scan decide about the cells that the scan shows. Times are in milliseconds.
type Rules struct {
	Versions    int   // the lower of the family's and the scan's
	MinVersions int   // that outlive TTL
	TTL         int64 // 0 for none
	Now         int64
	// Since and Until are the scan's time range. Until is excluded, unless the range is all time.
	Since, Until int64
	// KeepDeletedCells lets a scan see what was deleted after its time range.
	KeepDeletedCells bool
	// NamedColumns says that the scan lists its qualifiers.
	NamedColumns bool
}

// AllTime reports whether the scan has no time range.
func (r *Rules) AllTime() bool { return r.Since <= 0 && r.Until == math.MaxInt64 }

// PastFamilyTTL reports whether a timestamp is older than the family keeps, MinVersions aside.
func (r *Rules) PastFamilyTTL(timestamp int64) bool { return r.TTL > 0 && timestamp < r.Now-r.TTL }

// PlainTimes returns the timestamps at which a Put without tags shows, if it is its column's only cell and its row has
// no marker. until is excluded. Judge decides about all other cells.
func (r *Rules) PlainTimes() (since, until int64) {
	switch {
	case r.Versions < 1:
		return 0, 0
	case r.TTL > 0:
		return max(r.Since, r.Now-r.TTL), r.Until
	}
	return r.Since, r.Until
}

// PastOwnTTL reports whether a cell's TTL tag has run out. Only the first such tag counts.
func (r *Rules) PastOwnTTL(c *keyvalue.Cell) bool {
	ttl, limited := OwnTTL(c)
	return limited && c.Timestamp+ttl < r.Now
}

// OwnTTL returns a cell's TTL, if it has one.
func OwnTTL(c *keyvalue.Cell) (millis int64, limited bool) {
	for _, tag := range c.Tags {
		if tag.Type == keyvalue.TagTTL && len(tag.Value) == 8 {
			return int64(binary.BigEndian.Uint64(tag.Value)), true
		}
	}
	return 0, false
}

// Verdict is what a scan does with a cell.
type Verdict uint8

// The verdicts.
const (
	Shown Verdict = iota
	Marker
	Deleted
	Expired
	Superseded // by a cell with the same key, or by enough newer versions
	OutOfRange
)

// Filter follows the cells of one family in a Heap's order (HBase: NormalUserScanQueryMatcher).
type Filter struct {
	Rules

	markers    Markers
	hasMarkers bool // in this row

	qualifier []byte
	versions  int   // shown of this column
	last      int64 // the timestamp of the last of those
}

// StartRow must come before each row's first cell.
func (f *Filter) StartRow() {
	if f.hasMarkers {
		f.markers, f.hasMarkers = Markers{}, false
	}
	f.versions = 0
}

// Judge returns the verdict on the row's next cell. The order of the checks is HBase's, and matters: an expired marker
// hides nothing, and only what is left after markers and the time range counts as a version.
func (f *Filter) Judge(c *keyvalue.Cell) Verdict {
	if !unsafebytes.Equal(c.Qualifier, f.qualifier) {
		f.qualifier = append(f.qualifier[:0], c.Qualifier...)
		f.versions = 0
		f.markers.EndColumn()
	}
	old := f.PastFamilyTTL(c.Timestamp)
	if old && f.MinVersions <= 0 || len(c.Tags) > 0 && f.PastOwnTTL(c) {
		return Expired
	}
	inRange := c.Timestamp >= f.Since && c.Timestamp < f.Until || f.AllTime()
	switch {
	case c.Type != keyvalue.Put:
		if inRange || !f.KeepDeletedCells {
			f.markers.Add(c)
			f.hasMarkers = true
		}
		return Marker
	case f.hasMarkers && f.markers.Hide(c.Timestamp):
		return Deleted
	case !inRange:
		return OutOfRange
	case f.versions >= f.Versions || f.versions > 0 && c.Timestamp == f.last:
		return Superseded
	case old && f.versions >= f.MinVersions && !f.showsOneMore():
		return Expired
	}
	f.versions++
	f.last = c.Timestamp
	return Shown
}

// showsOneMore is an oddity of scans that name their columns: they stop after the first expired version that is not
// needed for MinVersions, where others stop before it (HBase: ExplicitColumnTracker, ScanWildcardColumnTracker).
func (f *Filter) showsOneMore() bool { return f.NamedColumns && !f.PastFamilyTTL(f.last) }
