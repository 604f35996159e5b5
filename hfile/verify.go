package hfile

import (
	"bytes"
	"context"

	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/internal/format/javaio"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// midKeySize is the size of the record that ends a multi-level root index.
const midKeySize = 16

// Verify reads the whole file and checks all that HBase relies on and does not
// check itself: every checksum, one family, the order of the cells, the index,
// the bloom filters, and the trailer and file info against the cells.
//
// visit, which may be nil, gets each cell, valid during the call. Its error ends the check.
func (r *Reader) Verify(ctx context.Context, visit func(*keyvalue.Cell) error) error {
	if err := r.file.CheckComparator(); err != nil {
		return err
	}
	v := verifier{
		Reader: r, ctx: ctx, visit: visit, scanner: r.file.Scan(), filters: newFilterChecker(r), stats: layout.NewCellStats(),
		previousOffset: -1, midKeyFound: len(r.midKey) == 0,
	}
	if err := v.checkEntries(r.file.Root, r.info.IndexLevels, r.file.Trailer.RootIndexOffset); err != nil {
		return err
	}
	if v.scanner.NextBlock() {
		return r.file.Corrupt(v.scanner.Block().Offset, "the index leaves out this data block")
	}
	if err := v.scanner.Err(); err != nil {
		return err
	}
	return v.checkMetadata()
}

// verifier walks the index and the data blocks side by side.
type verifier struct {
	*Reader
	ctx     context.Context
	visit   func(*keyvalue.Cell) error
	scanner *filereader.Scanner
	filters *filterChecker

	stats          layout.CellStats
	last           datablock.LastKey
	previousOffset int64 // of a data block
	midKeyFound    bool
}

// checkEntries checks all below the entries of the index block at offset.
func (v *verifier) checkEntries(entries []blockindex.Entry, level int, offset int64) error {
	for _, entry := range entries {
		if level == 1 {
			if err := v.checkBlock(entry, offset); err != nil {
				return err
			}
			continue
		}
		children, err := v.file.Children(entry, level)
		if err != nil {
			return err
		}
		if !bytes.Equal(children[0].Key, entry.Key) {
			return v.file.Corrupt(entry.Offset, "the index block does not start with the key that points to it")
		}
		if mid := (javaio.Cursor{Data: v.midKey}); level == 2 && mid.Int64() == entry.Offset && !mid.Failed {
			v.midKeyFound = mid.Int32() == entry.Size && uint(mid.Int32()) < uint(len(children))
		}
		if err := v.checkEntries(children, level-1, entry.Offset); err != nil {
			return err
		}
	}
	return nil
}

// checkBlock checks the next data block against its entry in the index block at indexOffset.
func (v *verifier) checkBlock(entry blockindex.Entry, indexOffset int64) error {
	if err := context.Cause(v.ctx); err != nil {
		return err
	}
	s := v.scanner
	found := s.Next()
	if err := s.Err(); err != nil {
		return err
	}
	switch b := s.Block(); {
	case !found || b.Offset != entry.Offset || b.Size != entry.Size:
		return v.file.Corrupt(indexOffset, "the index points to %d bytes at offset %d, which are not the next data block",
			entry.Size, entry.Offset)
	case b.Previous != v.previousOffset:
		return v.file.Corrupt(b.Offset, "the block puts the previous data block at %d, not %d", b.Previous, v.previousOffset)
	case v.previousOffset < 0 && b.Offset != v.file.Trailer.FirstDataOffset:
		return v.file.Corrupt(v.file.End, "the trailer puts the first data block at %d, not %d", v.file.Trailer.FirstDataOffset, b.Offset)
	}
	v.previousOffset = entry.Offset

	key, err := v.file.ParseKey(entry.Key, indexOffset)
	if err != nil {
		return err
	}
	first := s.Cell()
	misplaced := keyvalue.Compare(&key, first) > 0
	if v.stats.Cells == 0 {
		misplaced = misplaced || !bytes.Equal(key.Row, first.Row) // HBase takes the file's first row from it.
	} else if keyvalue.Compare(first, &v.last.Cell) > 0 {
		misplaced = misplaced || keyvalue.Compare(&key, &v.last.Cell) <= 0
	}
	if misplaced {
		return v.file.Corrupt(indexOffset, "the index key %s does not lead to the block that starts with %s", key, first)
	}
	return v.checkCells()
}

// checkCells checks the current cell and the rest of its block.
func (v *verifier) checkCells() error {
	s := v.scanner
	for c := s.Cell(); ; {
		inRow := false
		if v.info.Bloom != BloomRowCol {
			_, inRow = v.last.SetInRow(c)
		}
		var err error
		if inRow {
			v.stats.Cells++ // It changes nothing else that is checked.
		} else {
			err = v.checkAnyCell(c)
		}
		if err == nil && v.visit != nil {
			err = v.visit(c)
		}
		if err != nil || !s.MoreInBlock() {
			return err
		}
		if err := s.NextInBlock(); err != nil {
			return v.file.Corrupt(s.Block().Offset, "%v", err)
		}
	}
}

func (v *verifier) checkAnyCell(c *keyvalue.Cell) error {
	var step datablock.Step
	if v.stats.Cells > 0 {
		step = v.last.Step(c)
		if !bytes.Equal(c.Family, v.last.Family) {
			return v.file.Corrupt(v.previousOffset, "cell %d, %s, is of another family than %s", v.stats.Cells+1, c, v.last.Cell)
		}
		if step.Order < 0 {
			return v.file.Corrupt(v.previousOffset, "cell %d, %s, sorts before %s, which comes first", v.stats.Cells+1, c, v.last.Cell)
		}
	}
	v.last.Set(c, step)
	v.stats.Add(c, keyvalue.TagsLength(c.Tags))
	return v.filters.check(c, step)
}

// checkMetadata checks the values by which HBase decides to skip a file, or a part of it.
func (v *verifier) checkMetadata() error {
	if v.stats.Cells == 0 {
		return nil
	}
	info, offset := layout.FileInfo(v.info.FileInfo), v.file.Trailer.FileInfoOffset
	oldest, newest, hasTimeRange := info.TimeRange()
	familyDeletes, hasFamilyDeletes := info.Number(layout.InfoFamilyDeletes)
	maxTagsLength, _ := info.Number(layout.InfoMaxTagsLength)
	switch {
	case v.file.Trailer.LastDataOffset != v.previousOffset:
		return v.file.Corrupt(v.file.End, "the trailer puts the last data block at %d, not %d", v.file.Trailer.LastDataOffset, v.previousOffset)
	case !v.midKeyFound:
		return v.file.Corrupt(v.file.Trailer.RootIndexOffset, "the middle key points to no index entry")
	case keyvalue.Compare(&v.info.Last, &v.last.Cell) != 0:
		return v.file.Corrupt(offset, "the last key is %s, and the file info says %s", v.last.Cell, v.info.Last)
	case hasTimeRange && (oldest > v.stats.Oldest || newest < v.stats.Newest):
		return v.file.Corrupt(offset, "the cells affect times from %d to %d, and the file info says %d to %d",
			v.stats.Oldest, v.stats.Newest, oldest, newest)
	case hasFamilyDeletes && familyDeletes == 0 && v.stats.FamilyDeletes > 0:
		return v.file.Corrupt(offset, "%d cells delete a family, and the file info says none", v.stats.FamilyDeletes)
	case maxTagsLength == 0 && v.stats.MaxTagsLength > 0:
		return v.file.Corrupt(offset, "cells have tags, and the file info says that none has")
	}
	return v.filters.checkLastKey()
}
