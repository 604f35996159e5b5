package pipeline

import (
	"bytes"
	"context"
	"runtime/debug"
	"time"

	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/source"
	"github.com/hfilekit/hfilekit/internal/source/record"
)

// Past either of these a chunk is delivered in parts.
const (
	maxBatchBytes = 2 << 20
	maxBadRecords = 1000
)

// giantBytes is the size of record from which its dead copies are worth a garbage collection.
const giantBytes = 16 << 20

// task takes one chunk after another from rows to a batch. One goroutine has it at a time.
type task struct {
	delivery *delivery
	mapper   mapping.Mapper
	state    mapping.State
	row      record.Row

	chunk   source.Chunk
	resumed Position // where this run started in the chunk's input
	err     error    // in place of the chunk

	batch    Batch
	whole    bool // the batch ends the chunk
	doubts   []record.Doubt
	bad      []badRecord
	badBytes int
	cellless int64
	skipped  int64

	huge   bool // the chunk is one very long record, and the task is not used again
	mapped bool // guarded by scheduler.mu
}

type badRecord struct {
	Origin
	reason error
}

func (d *delivery) newTask() *task {
	t := &task{delivery: d}
	t.state = mapping.State{Columns: d.Columns, TableFamilies: d.TableFamilies, Budget: d.budget, Now: time.Now().UnixMilli()}
	t.mapper = d.mapping.NewMapper(&t.state)
	return t
}

// start maps the chunk's first batch, which is nearly always its only one.
func (t *task) start(ctx context.Context) {
	t.chunk.Load()
	t.state.Strict = t.chunk.Input.Index == 0
	giant := t.chunk.Size() >= giantBytes
	if giant { // The buffers that the record outgrew.
		debug.FreeOSMemory()
	}
	t.whole = t.fill(ctx)
	if giant && t.whole { // The sink will make copies, so keep only the one in the batch.
		t.chunk.Release()
		t.mapper, t.row = nil, record.Row{}
		debug.FreeOSMemory()
	}
}

// memory estimates what the task will hold once it has mapped its chunk.
func (t *task) memory() int64 {
	fields := max(t.chunk.Width(), len(t.row.Values))
	return 3*int64(max(t.chunk.Size(), minChunkBytes)) + int64(fields)*record.FieldMemory/2
}

// deliver delivers the batch, and maps and delivers any others of the chunk.
func (t *task) deliver(ctx context.Context) error {
	defer t.chunk.Release()
	if t.huge { // Its memory must be free before the next is read.
		defer t.batch.finishDeferred()
	}
	if t.err != nil {
		return t.err
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.delivery.deliver(t); err != nil || t.whole {
			return err
		}
		t.whole = t.fill(ctx)
	}
}

// fill maps rows, and reports whether it reached the chunk's end.
func (t *task) fill(ctx context.Context) (whole bool) {
	defer func() { t.doubts = append(t.doubts, t.chunk.TakeDoubts()...) }()
	row, batch := &t.row, &t.batch
	batch.finishDeferred()
	live := t.delivery.Live != nil
	stamp := t.delivery.timestamp(t.chunk.Stamp)
	tableMapper, mayHaveTable := t.mapper.(mapping.TableMapper)
	for t.chunk.Next(row) {
		before, err := batch.Len(), row.Err
		if err == nil {
			err = t.mapper.Map(row, stamp, &batch.Batch)
		}
		switch {
		case err != nil && t.delivery.skips(err):
			t.skipped++
		case err != nil:
			t.addBad(t.origin(row.Line), err)
			if isFatal(err) || len(t.bad) == maxBadRecords {
				return false
			}
		case batch.Len() == before:
			t.cellless++
		case live:
			t.addDetails()
		case mayHaveTable && tableMapper.MapsTables():
			table := t.chunk.Table()
			mayHaveTable = table != nil
			if mayHaveTable {
				tableMapper.MapFollowing(table, &batch.Batch, maxBatchBytes)
			}
		}
		if batch.Size()+len(batch.details)+t.badBytes > maxBatchBytes && !t.huge || ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (t *task) origin(line int64) Origin {
	return Origin{Input: t.chunk.Input.Name, Unit: t.chunk.Unit(), Line: line}
}

func (t *task) addBad(origin Origin, reason error) {
	origin.Byte = t.chunk.Byte()
	origin.Text = bytes.Clone(t.row.AsText())
	t.bad = append(t.bad, badRecord{origin, reason})
	t.badBytes += len(origin.Text)
}

func (t *task) addDetails() {
	t.batch.Lines = append(t.batch.Lines, t.row.Line)
	if t.delivery.options.Rejects == "" {
		t.batch.addDetail(nil)
	} else {
		t.batch.addDetail(t.row.AsText())
	}
	for _, extra := range t.state.Extras {
		t.batch.addDetail(extra)
	}
}
