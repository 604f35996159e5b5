package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/merge"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// tagVisibility holds a cell's visibility labels (HBase: TagType).
const tagVisibility = 2

// selection is what is read of one family.
type selection struct {
	family     schema.Family
	rules      merge.Rules
	qualifiers [][]byte // sorted; nil for all
	keysOnly   bool     // MOB values need not be looked up
	// stored asks for what the files hold, with markers and tags, and not for what a scan shows.
	stored bool
}

// ReadStored gives yield the stored cells of some families in a range of rows, as a read.Part would: every version and
// delete marker, with its tags. MOB values take the place of their references. Of cells with one key only the last
// written is given, unless its own TTL can bring the next to light.
func (s *Snapshot) ReadStored(ctx context.Context, rows read.Range, families []string, yield func([]keyvalue.Cell) error) error {
	var selections []selection
	for _, family := range s.Table.Families {
		if slices.Contains(families, family.Name) {
			selections = append(selections, selection{family: family, rules: schema.ScanRules(family, time.Now()), stored: true})
		}
	}
	for _, region := range s.regionsIn(rows) {
		shared, _ := rows.Intersect(region.Range)
		p := piece{region: &region, ranges: []read.Range{shared}, selections: selections}
		if err := s.readCells(ctx, p, yield); err != nil {
			return err
		}
	}
	return nil
}

// regionsIn returns the regions that hold the rows of a range.
func (s *Snapshot) regionsIn(rows read.Range) []Region {
	first, _ := slices.BinarySearchFunc(s.Regions, rows, func(region Region, rows read.Range) int {
		return compareRanges(region.Range, rows)
	})
	end := first
	for end < len(s.Regions) && before(s.Regions[end].Start, rows.Stop) {
		end++
	}
	return s.Regions[first:end]
}

// output is where the cells go: to a batch, or else to a grid.
type output struct {
	batch *batch
	grid  *read.Grid
}

func (o output) add(c *keyvalue.Cell, family []byte) error {
	if o.batch != nil {
		return o.batch.add(c, family)
	}
	return o.grid.Add(c)
}

func (o output) endRow(row []byte) error {
	if o.batch != nil {
		o.batch.endRow()
		return nil
	}
	return o.grid.EndRow(row)
}

func (s *Snapshot) readCells(ctx context.Context, p piece, yield func([]keyvalue.Cell) error) error {
	cells := newBatch(yield)
	if err := s.readPiece(ctx, p, output{batch: cells}); err != nil {
		return err
	}
	return cells.flush()
}

func (s *Snapshot) readPiece(ctx context.Context, p piece, out output) error {
	var readers []*familyReader
	for _, selected := range p.selections {
		reader := s.newFamilyReader(ctx, selected, out)
		reader.serial = p.serial
		defer reader.close()
		if err := reader.open(ctx, s, p.region, selected.family.Name); err != nil {
			return err
		}
		readers = append(readers, reader)
	}
	for _, rows := range p.ranges {
		if err := readRange(readers, rows, out); err != nil {
			return err
		}
	}
	return nil
}

func readRange(readers []*familyReader, rows read.Range, out output) error {
	for _, reader := range readers {
		if err := reader.seek(rows, reader.filter.Since); err != nil {
			return err
		}
	}
	var row []byte
	for {
		first := firstCell(readers)
		if first == nil || !before(first.Row, rows.Stop) {
			return nil
		}
		row = append(row[:0], first.Row...)
		for _, reader := range readers {
			if err := reader.readRow(row); err != nil {
				return err
			}
		}
		if err := out.endRow(row); err != nil {
			return err
		}
	}
}

func firstCell(readers []*familyReader) (first *keyvalue.Cell) {
	for _, reader := range readers {
		if c := reader.Cell(); c != nil && (first == nil || bytes.Compare(c.Row, first.Row) < 0) {
			first = c
		}
	}
	return first
}

// familyReader takes the selected cells of a store to an output.
type familyReader struct {
	store
	selection
	name   []byte
	filter merge.Filter
	mob    *mobReader // nil unless it is a MOB family
	out    output
	plain  datablock.PlainRow // Its notes are the columns of the grid.

	lastQualifier int // the index of the row's last selected one

	// final is the key of the row's last stored cell, if that hides others with its key for good.
	final    keyvalue.Cell
	hasFinal bool
}

func (s *Snapshot) newFamilyReader(ctx context.Context, selected selection, out output) *familyReader {
	r := &familyReader{
		selection: selected, name: []byte(selected.family.Name), filter: merge.Filter{Rules: selected.rules}, out: out,
	}
	r.plain.Since, r.plain.Until = selected.rules.PlainTimes()
	if selected.family.MOB() {
		r.mob = &mobReader{ctx: ctx, snapshot: s}
	}
	return r
}

func (r *familyReader) close() {
	r.store.close()
	if r.mob != nil {
		r.mob.close()
	}
}

func (r *familyReader) readRow(row []byte) error {
	if c := r.Cell(); r.out.grid != nil && c != nil && bytes.Equal(c.Row, row) && r.TakeRow(&r.plain) {
		return r.takePlain(row)
	}
	r.filter.StartRow()
	r.hasFinal, r.lastQualifier = false, -1
	for c := r.Cell(); c != nil && unsafebytes.Equal(c.Row, row); c = r.Cell() {
		var err error
		verdict := r.filter.Judge(c)
		switch {
		case r.stored:
			err = r.takeStored(c, verdict)
		case verdict == merge.Shown:
			err = r.takeShown(c)
		case (verdict == merge.Marker || verdict == merge.Deleted) && hasTag(c, tagVisibility):
			err = fmt.Errorf("%s has visibility labels and takes part in a delete, which is not supported; "+
				"read it through HBase, with scan --table", c)
		}
		if err != nil {
			return err
		}
		r.Advance()
	}
	return r.Err()
}

// takePlain takes a row of which every cell shows.
func (r *familyReader) takePlain(row []byte) error {
	plain, grid := &r.plain, r.out.grid
	for at := len(plain.Notes); at < len(plain.Values); at++ {
		column := read.Unwanted
		if qualifier := plain.Qualifier(at); r.qualifiers == nil || r.selects(qualifier) {
			var err error
			if column, err = grid.Find(&keyvalue.Cell{Row: row, Family: r.name, Qualifier: qualifier}); err != nil {
				return err
			}
		}
		plain.Notes = append(plain.Notes, column)
	}
	grid.AddValues(plain.Notes, plain.Values)
	r.Advance()
	return r.Err()
}

func (r *familyReader) takeShown(c *keyvalue.Cell) (err error) {
	if r.qualifiers != nil && !r.selects(c.Qualifier) {
		return nil
	}
	if r.mob != nil && !r.keysOnly && hasTag(c, tagMOBReference) {
		if c, err = r.mob.resolve(c); err != nil {
			return err
		}
	}
	return r.out.add(c, r.name)
}

// selects reports whether the query names a qualifier.
func (r *familyReader) selects(qualifier []byte) bool {
	// In most rows it is the one after the last.
	if next := r.lastQualifier + 1; next < len(r.qualifiers) && unsafebytes.Equal(r.qualifiers[next], qualifier) {
		r.lastQualifier = next
		return true
	}
	at, found := slices.BinarySearchFunc(r.qualifiers, qualifier, bytes.Compare)
	if found {
		r.lastQualifier = at
	}
	return found
}

func (r *familyReader) takeStored(c *keyvalue.Cell, verdict merge.Verdict) (err error) {
	if r.hasFinal && c.Timestamp == r.final.Timestamp && c.Type == r.final.Type && bytes.Equal(c.Qualifier, r.final.Qualifier) {
		return nil
	}
	_, expires := merge.OwnTTL(c)
	r.hasFinal = !expires
	r.final.Qualifier = append(r.final.Qualifier[:0], c.Qualifier...)
	r.final.Timestamp, r.final.Type = c.Timestamp, c.Type

	if r.mob != nil && hasTag(c, tagMOBReference) {
		c, err = r.mob.resolve(c)
		// HBase removes MOB values that no scan shows, and leaves their references until a compaction.
		if verdict != merge.Shown && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotInMOBFile)) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	if err := r.out.add(c, r.name); err != nil {
		return err
	}
	if len(c.Tags) > 0 {
		r.out.batch.addTags(c.Tags)
	}
	return nil
}
