package datablock

import "github.com/hfilekit/hfilekit/internal/base/unsafebytes"

// Column is the qualifier of cells in many Rows. It holds what FastDiff makes of it after the column
// that usually precedes it, which is then worked out once and not for each cell.
type Column struct {
	Qualifier []byte // which unsafebytes.Fits

	previous       *Column
	shared         int // the bytes that the two qualifiers have in common
	rest           []byte
	flagsAndKeyLen int // their size, which is 1 where the two qualifiers have one length
	flags          byte
}

// NewColumn returns a column with a copy of the qualifier. previous may be nil.
func NewColumn(qualifier []byte, previous *Column) *Column {
	c := &Column{Qualifier: unsafebytes.Clone(qualifier), previous: previous, flagsAndKeyLen: 2, flags: fastInRow}
	if previous == nil {
		return c
	}
	c.shared = unsafebytes.SharedPrefix(c.Qualifier, previous.Qualifier)
	c.rest = c.Qualifier[c.shared:]
	if len(qualifier) == len(previous.Qualifier) {
		c.flagsAndKeyLen = 1
		c.flags |= fastSameKeyLen
	}
	return c
}
