package hfile

import (
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Scanner reads a file's cells in order, and checks each block's checksums. One
// goroutine may use it at a time.
type Scanner filereader.Scanner

func (s *Scanner) engine() *filereader.Scanner { return (*filereader.Scanner)(s) }

// Scan returns a scanner that is before the first cell.
func (r *Reader) Scan() *Scanner { return (*Scanner)(r.file.Scan()) }

// Next moves to the next cell. It returns false at the end, and after an error.
func (s *Scanner) Next() bool { return s.engine().Next() }

// Cell returns the current cell. It and its slices hold until the scanner
// moves, and must not be changed; keyvalue.Cell.Clone makes a copy to keep.
func (s *Scanner) Cell() *keyvalue.Cell { return s.engine().Cell() }

// SequenceID returns the current cell's sequence id, which is 0 in bulk output.
func (s *Scanner) SequenceID() int64 { return s.engine().SequenceID() }

// Err returns the error that stopped the scanner, if any.
func (s *Scanner) Err() error { return s.engine().Err() }

// SeekRow moves, in either direction, to just before the first cell of row or of a later row.
func (s *Scanner) SeekRow(row []byte) { s.engine().SeekRow(row) }

// Seek moves, in either direction, to just before the first cell that does not
// sort before key. An error shows in Next and Err.
func (s *Scanner) Seek(key keyvalue.Cell) { s.engine().Seek(key) }
