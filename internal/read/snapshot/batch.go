package snapshot

import "github.com/hfilekit/hfilekit/keyvalue"

// A batch stays in a core's own cache between being filled and being used.
const (
	batchCells = 512
	batchBytes = 128 << 10
)

// batch collects copies of cells, since a scanner reuses its own, and passes them on when it is full.
type batch struct {
	yield func([]keyvalue.Cell) error
	cells []keyvalue.Cell
	bytes []byte
	tags  []keyvalue.Tag
	row   []byte // the copy of the current row, or nil
}

func newBatch(yield func([]keyvalue.Cell) error) *batch {
	return &batch{yield: yield, cells: make([]keyvalue.Cell, 0, batchCells)}
}

func (b *batch) endRow() { b.row = nil }

// add copies a cell of the current row, without its tags. family must outlive the batch.
func (b *batch) add(c *keyvalue.Cell, family []byte) error {
	if len(b.cells) == batchCells || len(b.bytes) >= batchBytes {
		if err := b.flush(); err != nil {
			return err
		}
	}
	if b.row == nil {
		b.row = b.copyOf(c.Row)
	}
	b.cells = b.cells[:len(b.cells)+1]
	kept := &b.cells[len(b.cells)-1]
	kept.Row, kept.Family = b.row, family
	kept.Qualifier = b.copyOf(c.Qualifier)
	kept.Timestamp, kept.Type = c.Timestamp, c.Type
	kept.Value = b.copyOf(c.Value)
	kept.Tags = nil
	return nil
}

// addTags gives the last cell copies of these tags.
func (b *batch) addTags(tags []keyvalue.Tag) {
	first := len(b.tags)
	for _, tag := range tags {
		b.tags = append(b.tags, keyvalue.Tag{Type: tag.Type, Value: b.copyOf(tag.Value)})
	}
	b.cells[len(b.cells)-1].Tags = b.tags[first:len(b.tags):len(b.tags)]
}

func (b *batch) copyOf(field []byte) []byte {
	start := len(b.bytes)
	b.bytes = append(b.bytes, field...)
	return b.bytes[start:len(b.bytes):len(b.bytes)]
}

func (b *batch) flush() error {
	if len(b.cells) == 0 {
		return nil
	}
	err := b.yield(b.cells)
	b.cells, b.tags = b.cells[:0], b.tags[:0]
	b.bytes, b.row = b.bytes[:0], nil
	return err
}
