// Package indexed builds the files of a Phoenix table together with those of its indexes.
//
// Records are sorted by key. Those of one key make one change, which is laid over the row that the table
// has. The row before and the row after give each index's old key and its new row. The files go in three
// stages, as the writes of an UPSERT do (Phoenix: IndexRegionObserver):
//
//	before   global indexes: the mark "unverified", on the new rows and on those that are to go
//	table    its rows and its local indexes', in one request a region
//	after    global indexes: the new rows whole and verified, and markers for the old
//
// Phoenix checks an unverified row against the table as it reads it. So queries are right wherever a load
// stops, and another load may start from there. Guard and Repair are for those who write to the table meanwhile.
package indexed

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
	"github.com/hfilekit/hfilekit/internal/bulk/verify"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// Options describe the table and its files.
type Options struct {
	Cluster verify.Cluster
	Table   *phoenix.Table
	// Files are those of the table's files. Their Memory is shared with the indexes.
	// Of a Replacement only the Regions count: their rows that no record has are deleted.
	Files builder.Options
	// IndexFiles has the Splits, Family, Placement and MaxFileSize of each index that is not local.
	IndexFiles map[*phoenix.Index]builder.Options

	// Now is the time of the run. Unverified rows from before AgedBefore may be deleted by
	// Phoenix before the load ends, and the table's rows from before ExpiredBefore are past their TTL.
	Now, AgedBefore, ExpiredBefore int64
}

// Files are those that one table gets in one stage.
type Files struct {
	builder.Result
	Dir   storage.Path
	Table string // as in commit.File
	Stage int
}

// Builder takes records from one goroutine, and ends with Finish or Abort.
type Builder struct {
	ctx     context.Context
	options Options
	records *sorter.Sorter
	size    int64
	sources []int // the table's Places that an index reads
	outputs []*output
	routes  []int // the output of each of the table's Indexes

	duplicates atomic.Int64
	mu         sync.Mutex // guards replaced
	replaced   builder.Replaced
}

// NewBuilder returns a builder whose work ends with ctx. Each record is one UPSERT's cells, or one DELETE's.
func NewBuilder(ctx context.Context, options Options) *Builder {
	files := &options.Files
	files.Threads = cmp.Or(files.Threads, runtime.GOMAXPROCS(0))
	files.NoDigest = true // A stream is never resumed, since its index rows need a later timestamp.
	b := &Builder{ctx: ctx, options: options, sources: sourcePlaces(options.Table)}
	b.records = b.newSorter(files.Memory / 2)
	b.openOutputs()
	return b
}

func (b *Builder) newSorter(memory int64) *sorter.Sorter {
	files := &b.options.Files
	return sorter.New(b.ctx, sorter.Options{
		Memory: memory, TempDir: files.TempDir, Threads: files.Threads, Readers: builder.Writers(files.Threads),
	})
}

// Reserve takes a batch of records, as a builder.Builder does.
func (b *Builder) Reserve(batch *packedrow.Batch) (copyRecords func(), err error) {
	b.size += int64(batch.Size())
	return b.records.Reserve(batch.Snapshot())
}

// TableDir returns the folder of the table's own files.
func (b *Builder) TableDir() storage.Path { return b.options.Files.Dir.Join("table") }

// Finish reads the table's old rows and writes all the files. It returns the table's own.
// Where it fails, the caller removes the folder.
func (b *Builder) Finish() (builder.Result, error) {
	defer b.Abort()
	if err := b.records.Finish(); err != nil {
		return builder.Result{}, err
	}
	var result builder.Result
	var regionsRead atomic.Int64
	allRead := make(chan struct{})
	read := func(ctx context.Context, start, stop []byte, out *builder.Sink) error {
		err := b.readRegion(ctx, start, stop, out)
		if err == nil && int(regionsRead.Add(1)) == len(b.options.Files.Splits)+1 {
			close(allRead)
		}
		return err
	}
	writers, ctx := safego.WithContext(b.ctx)
	writers.Go(func() (err error) {
		files := b.options.Files
		files.Dir, files.Replacement = b.TableDir(), nil
		result, err = builder.WriteOrdered(ctx, files, builder.Ordered{Families: b.options.Table.Families(), Read: read, Size: b.size})
		return err
	})
	writers.Go(func() error { // This need not wait while the table's last files are synced.
		select {
		case <-allRead:
			return b.writeIndexes(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	err := writers.Wait()
	result.Duplicates, result.Replaced = b.duplicates.Load(), b.replaced
	return result, err
}

func (b *Builder) writeIndexes(ctx context.Context) error {
	b.records.Close()
	for _, out := range b.outputs {
		if err := out.write(ctx); err != nil {
			return err
		}
	}
	return nil
}

// IndexFiles returns the files of the indexes, after Finish.
func (b *Builder) IndexFiles() (files []Files) {
	for _, out := range b.outputs {
		files = append(files, out.stages...)
	}
	return files
}

// Abort frees the builder's memory.
func (b *Builder) Abort() {
	b.records.Close()
	for _, out := range b.outputs {
		out.rows.Close()
	}
}
