// Package filewriter is the engine of hfile.Writer. It is apart so that imports can append
// whole rows to it, which package hfile does not offer.
package filewriter

import (
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/hfilekit/hfilekit/internal/base/atomicfile"
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxPayloadSize keeps a block within an int32 after checksums and a compression that expands it.
const maxPayloadSize = math.MaxInt32 - 1<<27

// The codec is tuned after so many bytes, which keeps the cost away from small files, and then at this interval.
const (
	firstTuning    = 1 << 20
	tuningInterval = 32 << 20
)

// Writer writes one HFile. hfile.Writer is this type without AppendRow, and documents the other methods.
type Writer struct {
	options Config
	file    *atomicfile.File // nil under New
	err     error

	encoder    datablock.Encoder
	fastPaths  bool // a later Put of a row needs nothing but its bytes
	filters    filterWriter
	stats      layout.CellStats
	info       layout.FileInfo
	pipeline   *pipeline
	segment    *segment    // takes the cells
	blockStart int         // of the open block, in the segment
	submitted  int64       // the bytes of the earlier segments
	codec      codec.Codec // as last tuned
	nextTuning int64       // the value of submitted for that
}

// Create starts a file on local disk, which gets its name in Close.
func Create(path string, options Config) (*Writer, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	w := New(file, options)
	w.file = file
	return w, nil
}

// New starts a file on out.
func New(out io.Writer, options Config) *Writer {
	w := &Writer{
		options:  options,
		encoder:  datablock.Encoder{Encoding: options.Encoding},
		filters:  newFilterWriter(options),
		stats:    layout.NewCellStats(),
		info:     bulkFileInfo(options),
		pipeline: newPipeline(newOutput(out, options), options),

		codec:      options.Codec,
		nextTuning: firstTuning,
	}
	w.segment = w.pipeline.current()
	w.fastPaths = w.encoder.HasFastPaths() && options.Bloom != layout.BloomRowCol
	return w
}

// AppendBatch adds cells, and returns how many it added before any error.
func (w *Writer) AppendBatch(cells []keyvalue.Cell) (int, error) {
	for i := range cells {
		if err := w.Append(&cells[i]); err != nil {
			return i, err
		}
	}
	return len(cells), nil
}

// AppendRow adds a row's cells, with the checks of one cell where they fit the open block.
func (w *Writer) AppendRow(row *datablock.Row) error {
	first := row.Cell(0)
	step, err := w.admit(first)
	if err != nil {
		return err
	}
	if w.fastPaths && row.Biggest() <= w.stats.NotBiggest(first) &&
		w.encoder.Size(w.segment.raw)+row.Size() < w.options.BlockSize {
		w.segment.raw = w.encoder.AppendRow(w.segment.raw, row, step)
		w.stats.AddTime(first)
		w.stats.AddInRow(first, row.Counts())
		return nil
	}
	w.encode(first, step)
	for i := 1; i < len(row.Cells) && err == nil; i++ {
		err = w.Append(row.Cell(i))
	}
	return err
}

// Append adds a copy of a cell.
func (w *Writer) Append(c *keyvalue.Cell) error {
	if w.encoder.AppendInRow(&w.segment.raw, c) {
		w.stats.AddInRow(c, datablock.Counts{Cells: 1, QualifierBytes: len(c.Qualifier), ValueBytes: len(c.Value)})
		return nil
	}
	step, err := w.admit(c)
	if err == nil {
		w.encode(c, step)
	}
	return err
}

// admit checks a cell, adds it to the filters, and opens the block that it belongs in.
func (w *Writer) admit(c *keyvalue.Cell) (step datablock.Step, err error) {
	if w.err != nil {
		return step, w.err
	}
	if err := c.Validate(); err != nil {
		return step, fmt.Errorf("cell %d: %w", w.stats.Cells+1, err)
	}
	step = w.encoder.Last.Step(c)
	if step.Order <= 0 || !unsafebytes.Equal(c.Family, w.encoder.Last.Family) {
		if err := w.checkOrder(c, step); err != nil {
			return step, err
		}
	}

	// HBase feeds the filters first, so a chunk that this cell fills comes before the cell's block.
	w.filters.add(c, step)
	if w.stats.Cells == 0 {
		w.beginBlock(c, step)
	} else if w.encoder.Size(w.segment.raw) >= w.options.BlockSize && step.Order != 0 {
		w.endBlock(c)
		if w.err != nil {
			return step, w.err
		}
		w.beginBlock(c, step)
	}
	return step, nil
}

func (w *Writer) encode(c *keyvalue.Cell, step datablock.Step) {
	s, tagsLength := w.segment, keyvalue.TagsLength(c.Tags)
	if len(c.Value) > hugeExcess {
		s.raw = reserve(s.raw, len(c.Qualifier)+len(c.Value))
	}
	s.raw = w.encoder.Append(s.raw, c, step, tagsLength)
	w.stats.Add(c, tagsLength)
	if w.fastPaths {
		s.raw = w.encoder.AllowInRow(s.raw, w.options.BlockSize, w.stats.NotBiggest(c))
	}
}

// checkOrder decides on a cell that is not simply a later one of the same family.
func (w *Writer) checkOrder(c *keyvalue.Cell, step datablock.Step) error {
	position, last := w.stats.Cells+1, &w.encoder.Last
	switch {
	case w.stats.Cells == 0:
		return nil
	case !bytes.Equal(c.Family, last.Family):
		return fmt.Errorf("%w: cell %d, %s, is of another family than %s before it; write one file for each family",
			ErrOrder, position, c.String(), last.String())
	case step.Order < 0:
		return fmt.Errorf("%w: cell %d, %s, sorts before %s, which came first; "+
			"sort by row and qualifier as unsigned bytes, then newest first, then delete markers before Puts",
			ErrOrder, position, c.String(), last.String())
	case w.encoder.Size(w.segment.raw)+len(c.Qualifier)+len(c.Value) > maxPayloadSize:
		return fmt.Errorf("cell %d: %w %s: cells with equal keys share a block, which is full; drop the duplicates",
			position, keyvalue.ErrInvalid, c.String())
	}
	return nil
}

func (w *Writer) beginBlock(first *keyvalue.Cell, step datablock.Step) {
	s := w.segment
	s.keys = w.encoder.Last.AppendIndexKey(s.keys, first, step)
	w.blockStart = len(s.raw)
	s.raw = w.encoder.Begin(layout.ReserveHeader(s.raw))
}

// endBlock closes the open block before the next cell, which is nil at the end of the file.
func (w *Writer) endBlock(next *keyvalue.Cell) {
	last := next == nil
	s := w.segment
	s.raw = w.encoder.End(s.raw)
	block := dataBlock{keyEnd: len(s.keys), chunks: w.filters.takeChunks(last), last: last}
	s.raw, block.Extent = layout.ReserveChecksums(s.raw, w.blockStart, len(s.raw)-w.blockStart-layout.HeaderSize)
	s.blocks = append(s.blocks, block)
	if last || len(s.raw) >= segmentSize {
		w.tuneCodec(s)
		s.codec = w.codec
		w.submitted += int64(len(s.raw))
		w.err = w.pipeline.submit(!last && len(next.Value) > hugeExcess)
		w.segment = w.pipeline.current()
	}
}

// tuneCodec tries the codec's variants on a block now and then. It runs here, and not
// on a worker, so that the file's bytes do not depend on the number of threads.
func (w *Writer) tuneCodec(s *segment) {
	if w.submitted >= w.nextTuning {
		w.codec = w.options.Codec.TunedTo(s.blocks[0].Payload(s.raw))
		w.nextTuning = w.submitted + tuningInterval
	}
}

// UncompressedSize returns the size of the data blocks so far.
func (w *Writer) UncompressedSize() int64 { return w.submitted + int64(len(w.segment.raw)) }

// SetFileInfo adds a copy of a key and a value to the file info.
func (w *Writer) SetFileInfo(key string, value []byte) error {
	if w.err != nil {
		return w.err
	}
	if layout.IsComputed(key) {
		return fmt.Errorf("%w: the file info key %q is the writer's own; choose another", ErrOptions, key)
	}
	w.info[key] = bytes.Clone(value)
	return nil
}

// Close finishes the file. Where that fails it aborts, and returns the first error.
func (w *Writer) Close() error {
	if w.err == nil && w.stats.Cells > 0 {
		w.endBlock(nil)
	}
	if w.err == nil {
		w.err = w.finish()
	}
	err := w.err
	w.Abort()
	return err
}

func (w *Writer) finish() error {
	if err := w.pipeline.wait(); err != nil {
		return err
	}
	w.stats.Record(w.info)
	if w.stats.Cells > 0 {
		w.info[layout.InfoLastKey] = keyvalue.AppendKey(nil, &w.encoder.Last.Cell)
	}
	if err := w.pipeline.output.finish(w.stats.Cells, w.info, w.filters.describe(w.info)); err != nil {
		return err
	}
	if w.file != nil {
		return w.file.Commit()
	}
	return nil
}

// Abort ends the writer. It does nothing after Close.
func (w *Writer) Abort() {
	w.submitted = w.UncompressedSize()
	w.segment = new(segment)
	w.encoder.ForbidInRow()
	w.pipeline.release()
	if w.file != nil {
		w.file.Abort()
	}
	if w.err == nil {
		w.err = ErrClosed
	}
}
