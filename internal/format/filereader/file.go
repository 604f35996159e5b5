// Package filereader reads the blocks and the cells of an HFile whose metadata package hfile has read.
// It has what hfilekit's own readers need beyond hfile.Scanner, which converts to its Scanner.
package filereader

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// The classes of error. Package hfile describes them.
var (
	ErrCorrupt     = errors.New("damaged HFile")
	ErrUnsupported = errors.New("unsupported HFile")
)

// File is an open file, and the maker of errors about it.
type File struct {
	In   io.ReaderAt
	Name string
	End  int64 // of the blocks, where the trailer starts

	Trailer layout.Trailer
	Root    []blockindex.Entry
	Codec   codec.Codec // ZstdPlain stands for both framings
	Format  datablock.Format

	CompressionName, EncodingName string // for errors
}

// Corrupt returns an ErrCorrupt about an offset.
func (f *File) Corrupt(offset int64, format string, args ...any) error {
	return fmt.Errorf("%s, offset %d: %w: %s; write or copy the file again",
		f.Name, offset, ErrCorrupt, fmt.Sprintf(format, args...))
}

// Unsupported returns an ErrUnsupported about an offset.
func (f *File) Unsupported(offset int64, format string, args ...any) error {
	return fmt.Errorf("%s, offset %d: %w: %s", f.Name, offset, ErrUnsupported, fmt.Sprintf(format, args...))
}

// Fill reads all of b.
func (f *File) Fill(b []byte, offset int64) error {
	n, err := f.In.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return f.Corrupt(offset+int64(n), "the file ends early")
	}
	return fmt.Errorf("%s, offset %d: %w", f.Name, offset, err)
}

// ParseKey reads a key from the block at offset.
func (f *File) ParseKey(key []byte, offset int64) (c keyvalue.Cell, err error) {
	if err := keyvalue.ParseKey(&c, key); err != nil {
		return c, f.Corrupt(offset, "in a stored key, %v", err)
	}
	return c, nil
}

// CheckComparator refuses the files whose order is not keyvalue.Compare's.
func (f *File) CheckComparator() error {
	if name := f.Trailer.Comparator; strings.Contains(name, "Meta") && strings.HasPrefix(name, "org.apache.hadoop.hbase.") {
		return f.Unsupported(f.End, "the file is in the order of hbase:meta, so it can only be scanned from its start")
	}
	return nil
}
