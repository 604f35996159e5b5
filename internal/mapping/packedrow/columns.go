package packedrow

import (
	"bytes"
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/format/datablock"
)

// Column is the number of a family and qualifier in a job's Columns.
type Column uint32

// NoColumn is the Column of a cell that carries its family and qualifier.
const NoColumn Column = 0

// The table is held for the whole job, outside any memory budget, so it is bounded.
const (
	maxColumns         = 1 << 14
	maxNumberedNameLen = 256
)

type columnName struct {
	column *datablock.Column
	family []byte
	// run is the first of the columns, up to this one, that are of one family and ascend.
	run Column
	// A cell of under 128 bytes, with no attributes, has startSize bytes before its value. Under startMask they
	// are start, little-endian. The first column of a run has a start that nothing matches.
	start, startMask, startSize uint32
}

func (n *columnName) setStart(number Column) {
	var head [4]byte
	size := binary.PutUvarint(head[:], uint64(number)<<1)
	n.start = binary.LittleEndian.Uint32(head[:])
	n.startMask = 0x80<<(8*size) | (1<<(8*size) - 1)
	n.startSize = uint32(size + 1)
}

// Columns numbers the columns that many records share, so that a record need
// not repeat their names. The zero value is empty. Any goroutine may use it.
type Columns struct {
	mu       sync.Mutex
	numbers  map[[2]string]Column
	families familyList
	names    atomic.Pointer[[]columnName] // names[0] is column 1
}

// Number returns the column's number, the same on every call. It returns
// NoColumn where the table has no room. It takes a lock: keep the result.
func (c *Columns) Number(family, qualifier []byte) Column {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]string{string(family), string(qualifier)}
	if number, ok := c.numbers[key]; ok {
		return number
	}
	if len(c.numbers) == maxColumns || len(qualifier) > maxNumberedNameLen {
		return NoColumn
	}
	if c.numbers == nil {
		c.numbers = map[[2]string]Column{}
	}
	c.families.add(family)
	names := c.snapshot()
	name := columnName{family: bytes.Clone(family), run: Column(len(names) + 1), start: 1}
	var previous *datablock.Column
	if last := len(names) - 1; last >= 0 && bytes.Equal(names[last].family, family) {
		name.family = names[last].family // One slice is quicker to compare than two equal ones.
		if bytes.Compare(names[last].column.Qualifier, qualifier) < 0 {
			name.run, previous = names[last].run, names[last].column
			name.setStart(Column(len(names) + 1))
		}
	}
	name.column = datablock.NewColumn(qualifier, previous)
	names = append(names, name)
	c.names.Store(&names)
	c.numbers[key] = Column(len(names))
	return Column(len(names))
}

// Families returns the families of the numbered columns. It stops at one more than MaxFamilies.
func (c *Columns) Families() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.families.names
}

func (c *Columns) snapshot() []columnName {
	if names := c.names.Load(); names != nil {
		return *names
	}
	return nil
}
