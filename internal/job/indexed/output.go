package indexed

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// output sorts the rows of a global index, or those of all local ones, and writes their files. An index's key holds
// its table's, so each key comes once. It is sorted once too, with the cells of both stages as its value:
//
//	firstLen  uint32   little-endian
//	first     [firstLen]byte   packed cells, in any order; all of a local index's
//	last      the same, to the end
type output struct {
	files    builder.Options // but for their Dir
	families []string
	columns  packedrow.Columns
	stages   []Files

	mu   sync.Mutex // guards rows, which the regions' goroutines share
	rows *sorter.Sorter
}

const firstLenSize = 4

func (b *Builder) openOutputs() {
	local := -1
	for _, index := range b.options.Table.Indexes {
		to := len(b.outputs)
		switch table := index.Physical.String(); {
		case index.Kind != phoenix.Local:
			b.addOutput(b.options.IndexFiles[index],
				Files{Table: table, Stage: commit.BeforeTable}, Files{Table: table, Stage: commit.AfterTable})
		case local < 0:
			b.addOutput(b.options.Files, Files{})
			local = to
		default:
			to = local
		}
		b.routes = append(b.routes, to)
		b.outputs[to].families = append(b.outputs[to].families, index.Families()...)
	}
	for _, out := range b.outputs {
		out.rows = b.newSorter(b.options.Files.Memory / 2 / int64(len(b.outputs)))
	}
}

// addOutput adds an output that follows the settings of its table.
func (b *Builder) addOutput(table builder.Options, stages ...Files) {
	own := &b.options.Files
	for i := range stages {
		stages[i].Dir = own.Dir.Join(fmt.Sprintf("index-%d-%d", len(b.outputs), i))
	}
	b.outputs = append(b.outputs, &output{stages: stages, files: builder.Options{
		Splits: table.Splits, Family: table.Family, Placement: table.Placement, MaxFileSize: table.MaxFileSize,
		Memory: own.Memory / int64(len(stages)), Threads: own.Threads, NoDigest: own.NoDigest,
	}})
}

// add empties a batch into the sorter.
func (o *output) add(batch *indexBatch) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	start := 0
	for _, end := range batch.ends {
		if err := o.rows.Add(batch.data[start:end.key], batch.data[end.key:end.value]); err != nil {
			return err
		}
		start = end.value
	}
	batch.data, batch.ends = batch.data[:0], batch.ends[:0]
	return nil
}

// write writes the files of the stages, side by side.
func (o *output) write(ctx context.Context) error {
	defer o.rows.Close()
	if err := o.rows.Finish(); err != nil {
		return err
	}
	writers, ctx := safego.WithContext(ctx)
	for i := range o.stages {
		writers.Go(func() (err error) {
			files := o.files
			files.Dir = o.stages[i].Dir
			o.stages[i].Result, err = builder.WriteOrdered(ctx, files, builder.Ordered{
				Families: slices.Compact(slices.Sorted(slices.Values(o.families))),
				Read: func(ctx context.Context, start, stop []byte, out *builder.Sink) error {
					return o.readStage(ctx, i == 0, start, stop, out)
				},
			})
			return err
		})
	}
	return writers.Wait()
}

func (o *output) readStage(ctx context.Context, first bool, start, stop []byte, out *builder.Sink) error {
	unpacker := packedrow.Unpacker{Columns: &o.columns}
	return o.rows.NewReader().Read(ctx, start, stop, func(key, value []byte) error {
		firstEnd := firstLenSize + int(binary.LittleEndian.Uint32(value))
		cells := value[firstEnd:]
		if first {
			cells = value[firstLenSize:firstEnd]
		}
		if len(cells) == 0 {
			return nil
		}
		if row, ok := unpacker.UnpackRows(key, cells); ok {
			return out.WriteRow(row)
		}
		unpacker.Reset()
		unpacker.UnpackCells(key, cells)
		slices.SortFunc(unpacker.Cells, func(a, b keyvalue.Cell) int { return keyvalue.Compare(&a, &b) })
		return out.WriteCells(unpacker.Cells)
	})
}

// indexBatch gathers one region's rows for an output.
type indexBatch struct {
	first, last packedrow.Batch // the cells of the row at hand
	data        []byte
	ends        []struct{ key, value int }
}

// endRow gives the cells at hand their key.
func (b *indexBatch) endRow(key []byte) {
	data := append(b.data, key...)
	keyEnd := len(data)
	data = takeCells(binary.LittleEndian.AppendUint32(data, 0), &b.first)
	binary.LittleEndian.PutUint32(data[keyEnd:], uint32(len(data)-keyEnd-firstLenSize))
	b.data = takeCells(data, &b.last)
	b.ends = append(b.ends, struct{ key, value int }{keyEnd, len(b.data)})
}

// takeCells appends the cells of a batch's records, which then are those of one record, and empties the batch.
func takeCells(dst []byte, batch *packedrow.Batch) []byte {
	for i := range batch.Len() {
		dst = append(dst, batch.At(i).Cells()...)
	}
	batch.Reset()
	return dst
}
