package indexed

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// batchSize is how many bytes of index rows a region gathers before it takes their output's lock.
const batchSize = 128 << 10

// regionWriter turns the records of one region into the table's cells and the indexes' rows.
type regionWriter struct {
	*Builder
	table   *phoenix.Table
	region  cluster.Region
	out     *builder.Sink
	writers []*indexWriter // of the table's Indexes
	batches []indexBatch   // for the outputs

	replaces bool // the records take the place of all the region's rows
	counts   builder.Replaced

	unpacker packedrow.Unpacker
	held     []byte // the cells of the key's first record, until it is known whether a second follows
	change   change
	old      oldRows
	// before and after are the values of the changed row.
	before, after  [][]byte
	keyParts       []byte
	oldKey, newKey []byte
	cells          []keyvalue.Cell
}

// readRegion gives out the table's new cells in a region, and the outputs the index rows that follow from them.
func (b *Builder) readRegion(ctx context.Context, start, stop []byte, out *builder.Sink) error {
	table := b.options.Table
	w := &regionWriter{
		Builder: b, table: table, out: out, unpacker: packedrow.Unpacker{Columns: b.options.Files.Columns},
		region:  cluster.Region{Start: start, End: stop},
		batches: make([]indexBatch, len(b.outputs)),
		change:  change{row: make(row, len(table.Places))},
		old:     oldRows{cluster: b.options.Cluster, table: table, stop: stop, row: make(row, len(table.Places))},
		before:  make([][]byte, len(table.Columns)), after: make([][]byte, len(table.Columns)),
	}
	defer w.old.close(ctx)
	if r := b.options.Files.Replacement; r != nil {
		w.replaces = r.Covers(builder.RegionOf(b.options.Files.Splits, start))
	}
	for i, index := range table.Indexes {
		w.writers = append(w.writers, newIndexWriter(table, index, &w.region, &b.outputs[b.routes[i]].columns))
	}
	err := b.records.NewReader().Read(ctx, start, stop, func(key, cells []byte) error {
		if bytes.Equal(key, w.change.key) {
			return w.addRepeated(cells)
		}
		err := w.moveTo(ctx, key)
		w.held = append(unsafebytes.Grow(w.held, len(cells)), cells...)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.moveTo(ctx, nil); err != nil {
		return err
	}
	b.mu.Lock()
	b.replaced.Add(w.counts)
	b.mu.Unlock()
	return w.flush(1)
}

// add adds a record to the change.
func (w *regionWriter) add(cells []byte) error {
	w.unpacker.Reset()
	w.unpacker.UnpackCells(w.change.key, cells)
	duplicates, err := w.change.add(w.table.Places, w.unpacker.Cells, &w.options.Files)
	if duplicates > 0 {
		w.duplicates.Add(duplicates)
	}
	return err
}

// addRepeated adds a record that is not its key's first.
func (w *regionWriter) addRepeated(cells []byte) error {
	if len(w.held) > 0 {
		if err := w.add(w.held); err != nil {
			return err
		}
		w.held = w.held[:0]
	}
	return w.add(cells)
}

// addLone adds the record that is held, if there is one, as its key's only one.
func (w *regionWriter) addLone() error {
	cells, c := w.held, &w.change
	if len(cells) == 0 {
		return nil
	}
	w.held = w.held[:0]
	puts, ok := w.unpacker.UnpackRows(c.key, cells)
	if !ok || w.replaces {
		return w.add(cells)
	}
	c.puts, c.upserts = puts, true
	c.timestamp = puts[0].Key().Timestamp
	return nil
}

// moveTo ends the change that has been gathered, and starts that of the next key, or with nil ends the region.
func (w *regionWriter) moveTo(ctx context.Context, key []byte) error {
	if len(w.change.key) > 0 {
		if err := w.addLone(); err != nil {
			return err
		}
		if err := w.old.find(ctx, w.change.key); err != nil {
			return err
		}
		if err := w.writeChange(); err != nil {
			return err
		}
	}
	if w.replaces {
		if err := w.removeRowsBefore(ctx, key); err != nil {
			return err
		}
	}
	w.change.start(key)
	return nil
}

// removeRowsBefore deletes the table's rows that no record has, unless they were written since the load began.
func (w *regionWriter) removeRowsBefore(ctx context.Context, end []byte) error {
	for {
		key, err := w.old.nextBefore(ctx, w.region.Start, end)
		if key == nil {
			return err
		}
		w.change.start(key)
		w.change.timestamp = w.options.Now
		if err := w.old.find(ctx, key); err != nil {
			return err
		}
		if !w.old.exists || w.old.newest >= w.options.Now {
			continue
		}
		if err := w.writeChange(); err != nil {
			return err
		}
	}
}

// flush passes on the batches that have at least so many bytes.
func (w *regionWriter) flush(size int) error {
	for i, out := range w.outputs {
		batch := &w.batches[i]
		if len(batch.data) < size {
			continue
		}
		if err := out.add(batch); err != nil {
			return err
		}
	}
	return nil
}

// writeChange writes the change of the row that has just been found.
func (w *regionWriter) writeChange() error {
	c := &w.change
	c.deletes = c.deletes || w.replaces
	if err := w.updateIndexes(); err != nil {
		return fmt.Errorf(`the row "%s" of %s: %w`, escape.Short(c.key), w.table.Name, err)
	}
	if err := w.flush(batchSize); err != nil {
		return err
	}
	if c.puts != nil {
		return w.out.WriteRow(c.puts)
	}
	w.cells = c.appendCells(w.cells[:0], w.table.Places, w.old.exists)
	if w.replaces {
		w.countReplaced()
	}
	return w.out.WriteCells(w.cells)
}

func (w *regionWriter) countReplaced() {
	if w.change.upserts {
		w.counts.RowsLeft++
	} else if w.old.exists {
		w.counts.RowsRemoved++
	}
	for i := range w.cells {
		if w.cells[i].Type == keyvalue.DeleteFamily {
			w.counts.Markers++
		}
	}
}

// readRow fills in before and after.
func (w *regionWriter) readRow() error {
	clear(w.after)
	w.keyParts = append(w.keyParts[:0], w.change.key...)
	if err := w.table.ReadKey(w.after, w.keyParts); err != nil {
		return err
	}
	var kept row
	if w.old.exists {
		copy(w.before, w.after)
		if err := readValues(w.before, w.table, w.sources, w.old.row, nil); err != nil {
			return err
		}
		if !w.change.deletes && w.old.newest >= w.options.ExpiredBefore {
			kept = w.old.row
		}
	}
	if err := readValues(w.after, w.table, w.sources, w.change.row, kept); err != nil {
		return err
	}
	return readPuts(w.after, w.table, w.sources, w.change.puts)
}

func (w *regionWriter) updateIndexes() error {
	if err := w.readRow(); err != nil {
		return err
	}
	c := &w.change
	if w.old.newest > c.timestamp || w.old.newest == c.timestamp && c.upserts {
		// Timestamps cannot then put the change after what the table has. That is harmless if no index sees it.
		if !w.leavesIndexes() {
			return w.errNotNewer()
		}
		if w.old.newest > c.timestamp {
			return nil
		}
	}
	for i, index := range w.table.Indexes {
		if err := w.updateIndex(i); err != nil {
			return fmt.Errorf("the index %s: %w", index.Name, err)
		}
	}
	return nil
}

func (w *regionWriter) leavesIndexes() bool {
	if !w.old.exists || w.change.deletes {
		return !w.old.exists && !w.change.upserts
	}
	differs := func(column int) bool {
		before, after := w.before[column], w.after[column]
		return !bytes.Equal(before, after) || (before == nil) != (after == nil)
	}
	return !slices.ContainsFunc(w.table.Indexes, func(x *phoenix.Index) bool { return slices.ContainsFunc(x.Sources, differs) })
}

func (w *regionWriter) errNotNewer() error {
	if w.table.RowTimestamp() >= 0 {
		return fmt.Errorf("the table has another version of it, or has deleted it, at the timestamp %d, and a ROW_TIMESTAMP "+
			"leaves no later one for its indexes; leave the record out, or drop the indexes for the load", w.old.newest)
	}
	return fmt.Errorf("it has a write with the timestamp %d, which is not before the load's, %d (if nobody has just written it, "+
		"check this host's clock and the servers'), so %w", w.old.newest, w.change.timestamp, commit.ErrOutdated)
}

func (w *regionWriter) updateIndex(i int) (err error) {
	writer, batch := w.writers[i], &w.batches[w.routes[i]]
	w.oldKey, w.newKey = w.oldKey[:0], w.newKey[:0]
	if w.old.exists {
		if w.oldKey, err = writer.appendKey(w.oldKey, w.before); err != nil {
			return err
		}
	}
	if w.change.upserts {
		if w.newKey, err = writer.appendKey(w.newKey, w.after); err != nil {
			return err
		}
	}
	stays := bytes.Equal(w.oldKey, w.newKey)
	if w.old.exists && !stays {
		writer.retire(batch, w.change.timestamp)
		batch.endRow(w.oldKey)
	}
	if !w.change.upserts {
		return nil
	}
	if writer.index.Kind == phoenix.Local {
		w.addLocalRow(writer, &batch.first, stays)
	} else {
		w.addGlobalRow(writer, batch)
	}
	batch.endRow(w.newKey)
	return nil
}

// addLocalRow adds the new row of a local index, whose key may be that of the old one.
func (w *regionWriter) addLocalRow(writer *indexWriter, batch *packedrow.Batch, sameKey bool) {
	c := &w.change
	switch {
	case sameKey && c.deletes:
		writer.AddDelete(batch, c.timestamp-1)
	case sameKey:
		writer.AddErasures(batch, c.timestamp, keyvalue.DeleteColumn, w.after)
	}
	writer.AddRow(batch, c.timestamp, writer.finalState(), w.after)
}

func (w *regionWriter) addGlobalRow(writer *indexWriter, batch *indexBatch) {
	timestamp := w.change.timestamp
	// The key may have older cells, also from a load that was given up. A query that verifies the row keeps them.
	hasPast := w.old.newest >= 0
	if hasPast {
		writer.AddErasures(&batch.first, timestamp, keyvalue.Put, w.after)
		writer.AddErasures(&batch.last, timestamp, keyvalue.DeleteColumn, w.after)
	}
	// A query would delete an unverified row that is aged, and its marker would hide the row for good. Nor can the
	// mark get a later timestamp: Phoenix's compactions take a marker for one version as one for the older ones too.
	aged := timestamp < w.options.AgedBefore
	if !aged {
		writer.AddState(&batch.first, timestamp, phoenix.Unverified)
	}
	// Where UPSERT leaves the mark, that is all of a new row. A query may have changed that of an older one.
	if state := writer.finalState(); hasPast || !bytes.Equal(state, phoenix.Unverified) {
		writer.AddRow(&batch.last, timestamp, state, w.after)
	}
}
