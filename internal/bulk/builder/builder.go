// Package builder turns keyed records, in any order, into HFiles that each
// lie within one region: DIR/FAMILY/NAME. Records are sorted whole, and become
// cells only as they are written. The files' bytes depend on neither the thread
// count nor the memory budget.
package builder

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/progress"
	"github.com/hfilekit/hfilekit/internal/bulk/manifest"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// The defaults of Options.
const (
	DefaultMemory      = 1 << 30
	defaultMaxFileSize = 10 << 30 // hbase.hregion.max.filesize
)

// MinMemory is the smallest budget that a job may ask for.
const MinMemory = 64 << 10

// Options describe the files. Dir and Family are required.
type Options struct {
	Dir     storage.Path
	Columns *packedrow.Columns // of the records, if they use numbered columns
	// Family returns a family's file options, or why it is not allowed.
	Family func(name string) (hfile.Options, error)
	// Placement says how HDFS is to store a family's file that starts at a row. It may be nil.
	Placement func(family string, row []byte) storage.Placement

	// Splits are the first rows of all regions but the first. Where there are
	// none, the data is split into up to Regions regions of about equal size.
	Splits  [][]byte
	Regions int
	// Ascending promises that the rows of each region come in order, so that they need no sorting.
	Ascending bool
	// MaxFileSize is the size before compression at which a new file starts, between rows.
	MaxFileSize int64
	Duplicates  Rule
	Order       Order
	// Manifest asks for Dir's manifest as the last file.
	Manifest bool
	// NoDigest is for files that get no manifest, and are never compared with those of another run.
	NoDigest bool
	// Replacement, unless nil, adds markers for the rows of the table whose Splits these are.
	Replacement *Replacement

	Memory     int64
	TempDir    string
	Threads    int
	OnProgress func(doneBytes, totalBytes int64) // while sorted records are written; may be nil
}

// Result is what a Builder wrote.
type Result struct {
	Files  []manifest.File // by path
	Splits [][]byte
	Rows   int64 // distinct row keys
	Counts

	// These are set for a Replacement.
	Replaced    Replaced
	MarkersOnly map[string]bool // the paths of the files without a Put
}

// Builder takes records from one goroutine, and ends with Finish or Abort.
type Builder struct {
	ctx     context.Context
	options Options
	budget  budget

	families map[string]hfile.Options
	// Ascending records are streamed in as many families as the budget has open files for. The rest is sorted.
	streamed, sorted familyGroup
	streams          *streams       // nil until a family is streamed
	sorter           *sorter.Sorter // nil until a family is sorted
	sample           sample
	unpacker         packedrow.Unpacker

	mu       sync.Mutex // guards result, which the region writers share
	result   Result
	finished bool
}

// NewBuilder returns a builder whose work ends with ctx.
func NewBuilder(ctx context.Context, options Options) (*Builder, error) {
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	options.MaxFileSize = cmp.Or(options.MaxFileSize, defaultMaxFileSize)
	options.Columns = cmp.Or(options.Columns, new(packedrow.Columns))
	cores := runtime.GOMAXPROCS(0)
	if options.Threads <= 0 {
		options.Threads = cores
	}
	options.Threads = min(options.Threads, max(cores, 4))
	var err error
	if options.Splits, err = SortSplits(options.Splits); err != nil {
		return nil, err
	}
	b := &Builder{
		ctx:      ctx,
		options:  options,
		budget:   newBudget(options),
		families: map[string]hfile.Options{},
		unpacker: packedrow.Unpacker{Columns: options.Columns},
	}
	if options.Replacement != nil {
		if err := b.startReplacing(); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// startReplacing provides for the families and the regions that no record has, which get markers all the same.
func (b *Builder) startReplacing() error {
	b.options.MaxFileSize = math.MaxInt64
	b.options.Ascending = false
	b.options.Regions = 0
	b.result.MarkersOnly = map[string]bool{}
	if err := b.admitFamilies(b.options.Replacement.Families); err != nil {
		return err
	}
	b.startSorter()
	return nil
}

// Add copies a batch of records.
func (b *Builder) Add(batch *packedrow.Batch) error {
	copyRecords, err := b.Reserve(batch)
	if err == nil {
		copyRecords()
	}
	return err
}

// Reserve is Add that leaves copying to copyRecords, as sorter.Reserve does.
func (b *Builder) Reserve(batch *packedrow.Batch) (copyRecords func(), err error) {
	b.budget.largestRecord = max(b.budget.largestRecord, batch.Largest())
	if err := b.admitFamilies(slices.Concat(b.options.Columns.Families(), batch.NamedFamilies())); err != nil {
		return nil, err
	}
	if b.options.Replacement != nil {
		if err := b.checkReplacing(batch); err != nil {
			return nil, err
		}
	}
	if len(b.streamed.names) > 0 {
		if b.streams == nil {
			b.streams = newStreams(b)
		}
		if err := b.streams.add(batch); err != nil {
			return nil, err
		}
	}
	if len(b.sorted.names) > 0 {
		return b.reserveInSorter(batch)
	}
	return func() {}, nil
}

func (b *Builder) startSorter() {
	options := b.budget.mainSorter(b.streams != nil)
	options.TempDir = b.options.TempDir
	b.sorter = sorter.New(b.ctx, options)
}

func (b *Builder) reserveInSorter(batch *packedrow.Batch) (copyRecords func(), err error) {
	if b.sorter == nil {
		b.startSorter()
	}
	for i := range batch.Len() {
		b.sample.add(batch.At(i))
	}
	return b.sorter.Reserve(batch.Snapshot())
}

// Finish writes the files. Where that fails, it aborts.
func (b *Builder) Finish() (Result, error) {
	defer b.Abort()
	b.result.Splits = b.options.Splits
	if b.streams != nil {
		if err := b.streams.finish(); err != nil {
			return Result{}, err
		}
	}
	if b.sorter != nil {
		if err := b.writeSorted(); err != nil {
			return Result{}, err
		}
	}
	b.budget.collectAfter(b.budget.largestRecord)
	slices.SortFunc(b.result.Files, func(a, b manifest.File) int { return cmp.Compare(a.Path, b.Path) })
	if b.options.Manifest {
		if err := manifest.Write(b.ctx, b.options.Dir, b.result.Files); err != nil {
			// It may have its name and not be durable.
			ctx, cancel := progress.WithGrace(b.ctx, cleanUpGrace)
			defer cancel()
			_ = b.options.Dir.Join(manifest.Name).Remove(ctx)
			return Result{}, err
		}
	}
	b.finished = true
	return b.result, nil
}

// cleanUpGrace is how long removing files may go on after an interrupt, since the storage may be frozen.
const cleanUpGrace = 10 * time.Second

// Abort frees the builder's memory and removes its files. After a successful Finish it does nothing.
func (b *Builder) Abort() {
	if b.sorter != nil {
		b.sorter.Close()
	}
	if b.streams != nil {
		b.streams.abort()
	}
	if b.finished {
		return
	}
	// The job's own error is the one to report, and a folder without a manifest is not taken for whole.
	ctx, cancel := progress.WithGrace(b.ctx, cleanUpGrace)
	defer cancel()
	for _, file := range b.result.Files {
		_ = b.options.Dir.Join(file.Path).Remove(ctx)
	}
	for family := range b.families {
		_ = b.options.Dir.Join(family).Remove(ctx)
	}
	b.finished = true
}
