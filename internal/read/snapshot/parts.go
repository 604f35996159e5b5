package snapshot

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/keyvalue"
)

const (
	// partSize is about how many bytes a part's cells have. Parts are delivered in order, so the cores stay busy
	// only if a whole part's output may wait in memory.
	partSize = 32 << 20
	// uncutSize is the stored size under which a region is not worth a look at its indexes.
	uncutSize = 1 << 20
)

// piece is what one part reads: ascending ranges of a region. The selections are in the order of their families.
type piece struct {
	region     *Region
	ranges     []read.Range
	selections []selection
	serial     bool // other pieces are read at the same time
}

// Parts implements read.Source. TTLs are judged by the time of the call.
func (s *Snapshot) Parts(ctx context.Context, query read.Query) (parts []read.Part, err error) {
	pieces, err := s.divide(ctx, query)
	for _, p := range pieces {
		parts = append(parts, func(ctx context.Context, yield func([]keyvalue.Cell) error) error {
			return s.readCells(ctx, p, yield)
		})
	}
	return parts, err
}

// GridParts implements read.GridSource.
func (s *Snapshot) GridParts(ctx context.Context, query read.Query) (parts []read.GridPart, err error) {
	pieces, err := s.divide(ctx, query)
	for _, p := range pieces {
		parts = append(parts, func(ctx context.Context, grid *read.Grid) error {
			return s.readPiece(ctx, p, output{grid: grid})
		})
	}
	return parts, err
}

func (s *Snapshot) divide(ctx context.Context, query read.Query) (pieces []piece, err error) {
	selections, err := s.selectFor(query, time.Now())
	if err != nil {
		return nil, err
	}
	type work struct {
		region *Region
		ranges []read.Range
		cuts   [][]byte
	}
	var regions []*work
	for i := range s.Regions {
		if ranges := within(query.Ranges, s.Regions[i].Range); len(ranges) > 0 {
			regions = append(regions, &work{region: &s.Regions[i], ranges: ranges})
		}
	}
	err = safego.Each(ctx, parallelLookups, regions, func(ctx context.Context, w *work) error {
		if query.Limit > 0 || w.region.Size() < uncutSize || !slices.ContainsFunc(w.ranges, spansRows) {
			return nil
		}
		samples, err := s.sampleIndexes(ctx, w.region, func(_ *File, size int64) int64 { return size * samplesPerPart / partSize })
		total := sizeOf(samples)
		w.cuts = cut(samples, total/(total/partSize+1)+1) // Equal parts leave no small row group at the end.
		return err
	})
	if err != nil {
		return nil, err
	}

	for _, w := range regions {
		start := w.region.Start
		for _, stop := range append(w.cuts, w.region.Stop) {
			if ranges := within(w.ranges, read.Range{Start: start, Stop: stop}); len(ranges) > 0 {
				pieces = append(pieces, piece{w.region, ranges, selections, query.Limit == 0})
			}
			start = stop
		}
	}
	return pieces, nil
}

// spansRows reports whether a range can hold more than one row.
func spansRows(rows read.Range) bool {
	return !bytes.Equal(rows.Stop, append(slices.Clip(rows.Start), 0))
}

// within cuts ascending ranges to some bounds.
func within(ranges []read.Range, bounds read.Range) (inside []read.Range) {
	first, _ := slices.BinarySearchFunc(ranges, bounds, compareRanges)
	for _, rows := range ranges[first:] {
		if !before(rows.Start, bounds.Stop) {
			break
		}
		if shared, ok := rows.Intersect(bounds); ok {
			inside = append(inside, shared)
		}
	}
	return inside
}

func (s *Snapshot) selectFor(query read.Query, now time.Time) (selections []selection, err error) {
	families := s.Table.FamilyNames()
	if len(query.Columns) > 0 {
		families = slices.Sorted(maps.Keys(query.Columns))
	}
	if err := s.CheckScannable(families); err != nil {
		return nil, err
	}
	for _, name := range families {
		family, _ := s.Table.Family(name)
		selected := selection{family: family, rules: schema.ScanRules(family, now), keysOnly: query.KeysOnly || query.FirstKeyOnly}
		selected.rules.Versions = min(selected.rules.Versions, query.Versions)
		selected.rules.Since, selected.rules.Until = query.Since, query.Until
		if qualifiers := query.Columns[name]; len(qualifiers) > 0 {
			selected.qualifiers = slices.SortedFunc(slices.Values(qualifiers), bytes.Compare)
			selected.rules.NamedColumns = true
		}
		selections = append(selections, selected)
	}
	return selections, nil
}
