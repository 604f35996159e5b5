package filereader

import (
	"bytes"

	"github.com/hfilekit/hfilekit/blockindex"
)

// SplitRows returns ascending row keys that divide the file into at most so many parts of about equal size. It reads
// only the index, so a part has at least one block, and a key may lie between two rows.
func (f *File) SplitRows(parts int) ([][]byte, error) {
	if err := f.CheckComparator(); err != nil || parts < 2 || len(f.Root) == 0 {
		return nil, err
	}
	first, err := f.ParseKey(f.Root[0].Key, f.Trailer.RootIndexOffset)
	if err != nil {
		return nil, err
	}
	partSize := f.Trailer.RootIndexOffset/int64(parts) + 1
	var rows [][]byte
	lastRow, lastPart := first.Row, int64(0)
	err = f.eachDataBlock(f.Root, int(f.Trailer.IndexLevels), func(entry blockindex.Entry) error {
		part := entry.Offset / partSize
		if part <= lastPart {
			return nil
		}
		key, err := f.ParseKey(entry.Key, entry.Offset)
		if err == nil && bytes.Compare(key.Row, lastRow) > 0 {
			lastRow, lastPart = bytes.Clone(key.Row), part
			rows = append(rows, lastRow)
		}
		return err
	})
	return rows, err
}

// eachDataBlock visits the index entry of each data block below some entries of the given level.
func (f *File) eachDataBlock(entries []blockindex.Entry, level int, visit func(blockindex.Entry) error) error {
	for _, entry := range entries {
		if level == 1 {
			if err := visit(entry); err != nil {
				return err
			}
			continue
		}
		children, err := f.Children(entry, level)
		if err != nil {
			return err
		}
		if err := f.eachDataBlock(children, level-1, visit); err != nil {
			return err
		}
	}
	return nil
}
