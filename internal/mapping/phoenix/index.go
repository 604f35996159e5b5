package phoenix

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// The values of the empty cell in a global index. Phoenix believes a verified row, and checks any other against the table.
var (
	Verified   = []byte{1}
	Unverified = []byte{2}
)

// LocalPrefix returns what the keys of a region's local index rows start with.
func LocalPrefix(regionStart, regionEnd []byte) []byte {
	if len(regionStart) == 0 {
		return make([]byte, len(regionEnd))
	}
	return regionStart
}

// IndexWriter makes an index's rows from those of its table (Phoenix: IndexMaintainer).
// Its records have cells and no key. One goroutine may use it at a time.
type IndexWriter struct {
	table      *Table
	index      *Index
	rows       *RowWriter
	emptyPlace int

	covered     [][]byte
	part, owner []byte
}

// NewIndexWriter returns a writer for batches whose columns have these numbers.
func (t *Table) NewIndexWriter(index *Index, columns *packedrow.Columns) *IndexWriter {
	layout := index.Table
	layout.StoreNulls, layout.Immutable = true, false // An index copies each cell that there is, also an empty one.
	return &IndexWriter{
		table: t, index: index, rows: layout.NewRowWriter(columns), covered: make([][]byte, len(index.Columns)),
		emptyPlace: index.EmptyPlace(),
	}
}

// AppendKey appends the key of the index's row for a row of the table. A local index's follows its LocalPrefix.
func (w *IndexWriter) AppendKey(dst []byte, values [][]byte) ([]byte, error) {
	x, start := w.index, len(dst)
	if x.SaltBuckets > 0 {
		dst = append(dst, 0)
	}
	dst = append(dst, x.ID...)
	end := len(dst) // of what is left without the trailing NULLs, and the last separator if that is 00
	for _, column := range x.Key {
		c, source := &x.Columns[column], &w.table.Columns[x.Sources[column]]
		value := values[x.Sources[column]]
		if value == nil {
			value = source.Default
		}
		part, err := w.asIndexed(value, column)
		if err != nil {
			return dst, err
		}
		dst = x.AppendKeyPart(dst, c, part)
		switch {
		case c.Width() > 0 || dst[len(dst)-1] != separator:
			end = len(dst)
		case len(part) > 0:
			end = len(dst) - 1
		}
	}
	dst = dst[:end]
	if len(dst) > keyvalue.MaxRowLength {
		return dst, fmt.Errorf("the index's key would have %d bytes, and HBase takes %d", len(dst), keyvalue.MaxRowLength)
	}
	if x.SaltBuckets > 0 {
		dst[start] = SaltByte(dst[start+1:], x.SaltBuckets)
	}
	return dst, nil
}

// OwnerOfIndexRow returns the parts of an index's key that come from the table's. They are the same in all the index
// rows that stand for one row, and hold until the next call. prefix is a local index's LocalPrefix.
func (w *IndexWriter) OwnerOfIndexRow(prefix, key []byte) ([]byte, error) {
	key, inRegion := bytes.CutPrefix(key, prefix)
	key, inIndex := bytes.CutPrefix(key, w.index.ID)
	if !inRegion || !inIndex {
		return nil, errOtherIndex
	}
	w.part = append(w.part[:0], key...)
	if err := w.index.ReadKey(w.covered, w.part); err != nil {
		return nil, err
	}
	return w.joinOwner(), nil
}

var errOtherIndex = errors.New("the row is another index's")

// OwnerOfRow returns what OwnerOfIndexRow does for the index rows of the table's row that has this key.
func (w *IndexWriter) OwnerOfRow(key []byte) ([]byte, error) {
	values := make([][]byte, len(w.table.Columns))
	if err := w.table.ReadKey(values, bytes.Clone(key)); err != nil {
		return nil, err
	}
	for column, source := range w.index.Sources {
		if w.table.Columns[source].Family != "" {
			continue
		}
		part, err := w.asIndexed(values[source], column)
		if err != nil {
			return nil, err
		}
		w.covered[column] = bytes.Clone(part)
	}
	return w.joinOwner(), nil
}

func (w *IndexWriter) joinOwner() []byte {
	w.owner = w.owner[:0]
	for column, source := range w.index.Sources {
		if part := w.covered[column]; w.table.Columns[source].Family == "" {
			w.owner = append(binary.AppendUvarint(w.owner, uint64(len(part))), part...)
		}
	}
	return w.owner
}

// asIndexed returns a value as the column of an index's key takes it (Phoenix: IndexUtil.getIndexColumnDataType).
// That has the value's own type, or one whose width varies. The result holds until the next call.
func (w *IndexWriter) asIndexed(value []byte, column int) (_ []byte, err error) {
	indexed, source := &w.index.Columns[column], &w.table.Columns[w.index.Sources[column]]
	switch {
	case len(value) == 0 && indexed.Width() > 0:
		return nil, fmt.Errorf("the column %s is NULL, which the index's key cannot hold, since the column has a default",
			source.FullName())
	case indexed.Type == Varchar && bytes.IndexByte(value, separator) >= 0:
		return nil, indexed.checkKeyPart(value)
	case len(value) > 0 && indexed.Type == Decimal && source.Type != Decimal:
		w.part, err = source.appendAsDecimal(w.part[:0], value)
		return w.part, err
	default: // A CHAR or a BINARY keeps its padding.
		return value, nil
	}
}

// AddRow adds the index's row, with state as the value of its empty cell, or with nil that of a table's.
func (w *IndexWriter) AddRow(batch *packedrow.Batch, timestamp int64, state []byte, values [][]byte) {
	for column, source := range w.index.Sources {
		value := values[source]
		if value == nil && w.table.SingleCell && w.table.Columns[source].Expression == "" {
			value = Null
		}
		w.covered[column] = value
	}
	w.rows.EmptyValue = emptyValue
	if state != nil {
		w.rows.EmptyValue = state
	}
	w.rows.Add(batch, nil, timestamp, w.covered)
}

// AddErasures hides what an earlier row of that key had in the covered columns for which AddRow adds no cell.
// typ is DeleteColumn, or Put for a cell that reads as a missing one does and leaves the older versions.
func (w *IndexWriter) AddErasures(batch *packedrow.Batch, timestamp int64, typ keyvalue.Type, values [][]byte) {
	for i := range w.index.Places {
		place := &w.index.Places[i]
		if place.Column < 0 || values[w.index.Sources[place.Column]] != nil {
			continue
		}
		var value []byte
		if typ == keyvalue.Put {
			value = w.table.Columns[w.index.Sources[place.Column]].Default
		}
		w.addCell(batch, timestamp, typ, i, value)
	}
}

// AddState adds only the empty cell.
func (w *IndexWriter) AddState(batch *packedrow.Batch, timestamp int64, state []byte) {
	w.addCell(batch, timestamp, keyvalue.Put, w.emptyPlace, state)
}

func (w *IndexWriter) addCell(batch *packedrow.Batch, timestamp int64, typ keyvalue.Type, place int, value []byte) {
	batch.Begin(nil)
	batch.SetAttributes(typ, timestamp, nil)
	w.rows.addValue(batch, place, value)
	batch.End()
}

// AddDelete adds the markers that remove the index's row.
func (w *IndexWriter) AddDelete(batch *packedrow.Batch, timestamp int64) {
	w.rows.AddDelete(batch, nil, timestamp)
}
