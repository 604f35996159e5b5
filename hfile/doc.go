// Package hfile writes, reads and verifies HFiles, the files in which Apache
// HBase keeps a column family's cells.
//
// It writes version 3, with the bytes that HBase's own bulk output would have,
// and reads versions 2 and 3. docs/format.md describes the format.
package hfile

import (
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/internal/format/filewriter"
)

// The classes of error, for errors.Is. A cell that HBase could not store at all
// is refused with keyvalue.ErrInvalid.
var (
	// ErrOrder means that a cell sorts before the previous one, or is of another family.
	ErrOrder = filewriter.ErrOrder
	// ErrOptions means that an option or a file info key is not allowed.
	ErrOptions = filewriter.ErrOptions
	// ErrClosed means that the writer has been closed or aborted.
	ErrClosed = filewriter.ErrClosed
	// ErrCorrupt means that a file is damaged, or is no HFile.
	ErrCorrupt = filereader.ErrCorrupt
	// ErrUnsupported means that a file uses a part of the format that is not read.
	ErrUnsupported = filereader.ErrUnsupported
)
