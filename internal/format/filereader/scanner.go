package filereader

import (
	"errors"
	"sort"

	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Scanner reads a file's cells in order, and checks each block's checksums. One
// goroutine may use it at a time.
type Scanner struct {
	file    *File
	blocks  dataBlocks
	decoder datablock.Decoder
	block   Block // the one being decoded
	cells   int64
	sought  bool
	held    bool // Seek has decoded the cell that Next is to return
	err     error
}

// Scan returns a scanner that is before the first cell.
func (f *File) Scan() *Scanner {
	return &Scanner{
		file:    f,
		blocks:  dataBlocks{reader: BlockReader{File: f}, end: f.Trailer.RootIndexOffset},
		decoder: datablock.Decoder{Format: f.Format},
	}
}

// Next moves to the next cell. It returns false at the end, and after an error.
func (s *Scanner) Next() bool {
	if s.held {
		s.held = false
		return true
	}
	if s.err != nil || !s.decoder.More() && !s.NextBlock() {
		return false
	}
	if err := s.decoder.Next(); err != nil {
		s.err = s.file.Corrupt(s.block.Offset, "%v", err)
		return false
	}
	s.cells++
	return true
}

// TakeRow reads from the current cell to the last of its row at once, or reports false and stays.
func (s *Scanner) TakeRow(row *datablock.PlainRow) bool {
	if !s.decoder.TakeRow(row) {
		return false
	}
	s.cells += int64(len(row.Values) - 1)
	return true
}

// Cell returns the current cell. It and its slices hold until the scanner
// moves, and must not be changed; keyvalue.Cell.Clone makes a copy to keep.
func (s *Scanner) Cell() *keyvalue.Cell { return &s.decoder.Cell }

// SequenceID returns the current cell's sequence id, which is 0 in bulk output.
func (s *Scanner) SequenceID() int64 { return s.decoder.SequenceID }

// Err returns the error that stopped the scanner, if any.
func (s *Scanner) Err() error { return s.err }

// File returns the file that is scanned.
func (s *Scanner) File() *File { return s.file }

// StayOnOneCore does without the help of other cores, for a caller that keeps those busy. That takes less memory too.
func (s *Scanner) StayOnOneCore() { s.blocks.serial = true }

// Block returns the current cell's block.
func (s *Scanner) Block() Block { return s.block }

// MoreInBlock reports whether that has another cell.
func (s *Scanner) MoreInBlock() bool { return s.decoder.More() }

// NextInBlock moves to that cell. Its error does not name the place.
func (s *Scanner) NextInBlock() error {
	s.cells++
	return s.decoder.Next()
}

// NextBlock moves to just before the first cell of the next data block.
func (s *Scanner) NextBlock() bool {
	f, b := s.file, s.blocks.next()
	switch {
	case errors.Is(b.err, errNoMoreBlocks):
		if !s.sought && s.cells != f.Trailer.Cells {
			s.err = f.Corrupt(f.End, "the file has %d cells, and its trailer says %d", s.cells, f.Trailer.Cells)
		}
	case b.err != nil:
		s.err = b.err
	case b.Kind != layout.DataKind(f.Format.Encoding):
		s.err = f.Corrupt(b.Offset, "a %s block is in a file whose encoding is %s", b.Kind, f.EncodingName)
	default:
		s.block = b.Block
		if err := s.decoder.Reset(b.payload); err != nil {
			s.err = f.Corrupt(b.Offset, "%v", err)
		}
	}
	return b.err == nil && s.err == nil
}

// SeekRow moves, in either direction, to just before the first cell of row or of a later row.
func (s *Scanner) SeekRow(row []byte) { s.Seek(datablock.FirstOn(row, nil, nil)) }

// Seek moves, in either direction, to just before the first cell that does not
// sort before key. An error shows in Next and Err.
func (s *Scanner) Seek(key keyvalue.Cell) {
	if s.err != nil {
		return
	}
	key = key.Clone() // It may be the scanner's own cell.
	s.sought, s.held = true, false
	offset, err := s.file.findBlock(&key)
	if err != nil {
		s.err = err
		return
	}
	s.blocks.seek(offset)
	if !s.NextBlock() {
		return
	}
	for s.Next() {
		if keyvalue.Compare(s.Cell(), &key) >= 0 {
			s.held = true
			return
		}
	}
}

// findBlock returns the offset of the last data block whose index key is before
// key. Equal keys may span blocks in files from other writers.
func (f *File) findBlock(key *keyvalue.Cell) (int64, error) {
	if err := f.CheckComparator(); err != nil || len(f.Root) == 0 {
		return 0, err
	}
	entries, offset := f.Root, f.Trailer.RootIndexOffset
	for level := int(f.Trailer.IndexLevels); ; level-- {
		var err error
		after := sort.Search(len(entries), func(i int) bool {
			indexKey, parseErr := f.ParseKey(entries[i].Key, offset)
			if parseErr != nil {
				err = parseErr
			}
			return keyvalue.Compare(&indexKey, key) >= 0
		})
		entry := entries[max(after-1, 0)]
		if err != nil || level == 1 {
			return entry.Offset, err
		}
		if entries, err = f.Children(entry, level); err != nil {
			return 0, err
		}
		offset = entry.Offset
	}
}

// Children returns the entries under an entry of the given level, where level 1 points to data.
func (f *File) Children(parent blockindex.Entry, level int) ([]blockindex.Entry, error) {
	kind := layout.KindIntermediateIndex
	if level == 2 {
		kind = layout.KindLeafIndex
	}
	payload, err := f.Follow(parent, kind)
	if err != nil {
		return nil, err
	}
	entries, err := blockindex.ParseNonRoot(payload)
	if err != nil {
		return nil, f.Corrupt(parent.Offset, "%v", err)
	}
	return entries, nil
}
