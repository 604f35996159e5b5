package job

import (
	"context"
	"fmt"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/base/units"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/job/load"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/keygen"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// FilePlan is what the destination decides about an import's files.
type FilePlan struct {
	Dir      storage.Path
	Manifest bool // Dir is the job's output, not a place on the way
	Splits   [][]byte
	// Regions is how many to take from the data where there are no splits.
	Regions int
	// Family returns a family's own settings, over which the flags are laid. It may be nil.
	Family      func(name string) (hfile.Options, error)
	MaxFileSize int64
	// Placement is the builder's. It may be nil.
	Placement func(family string, row []byte) storage.Placement
	// Shuffled says that the records' order means nothing.
	Shuffled bool
	// Replacement is the builder's. It may be nil.
	Replacement *builder.Replacement
	// NoRecords leaves the input unread, so that the files have only the Replacement's markers.
	NoRecords bool
	// Read has the run's Timestamp, Seed, Counter and TableFamilies.
	Read pipeline.Run

	// newBuilder, unless nil, stands in for builder.NewBuilder.
	newBuilder func(context.Context, builder.Options) (fileBuilder, error)
}

// fileBuilder is what BuildFiles needs of a builder.Builder.
type fileBuilder interface {
	Reserve(*packedrow.Batch) (copyRecords func(), err error)
	Finish() (builder.Result, error)
	Abort()
}

func (p *FilePlan) openBuilder(ctx context.Context, options builder.Options) (fileBuilder, error) {
	if p.newBuilder != nil {
		return p.newBuilder(ctx, options)
	}
	return builder.NewBuilder(ctx, options)
}

// builderLimits returns the options that say what a builder may use.
func builderLimits(r *run.Run) (o builder.Options, err error) {
	o.TempDir, o.Threads = r.Job.TempDir, r.Threads()
	if o.Memory, err = units.ParseSize(r.Job.Memory, builder.DefaultMemory); err != nil {
		return o, errs.Usagef("--memory: %w", err)
	}
	if o.Memory < builder.MinMemory {
		return o, errs.Usagef("--memory %s is under %s; give a unit, as in 256MiB", r.Job.Memory, units.Size(builder.MinMemory))
	}
	return o, nil
}

// SortOptions checks the flags of sorting and of files, and returns those of sorting.
func SortOptions(r *run.Run, in *pipeline.Stream) (o builder.Options, err error) {
	if o, err = builderLimits(r); err != nil {
		return o, err
	}
	if in.InOrder() {
		o.Order = builder.InputOrder
	}
	rule := r.Job.Duplicates
	if rule == "" {
		rule = in.DefaultDuplicates()
	}
	o.Duplicates, err = builder.ParseRule(rule)
	return o, err
}

// BuildFiles reads the records and writes their HFiles. Where it fails it leaves none.
func BuildFiles(ctx context.Context, r *run.Run, in *pipeline.Stream, plan FilePlan) (builder.Result, error) {
	options, err := SortOptions(r, in)
	if err != nil {
		return builder.Result{}, err
	}
	options.Dir, options.Manifest = plan.Dir, plan.Manifest
	options.Splits, options.Regions = plan.Splits, plan.Regions
	options.MaxFileSize = plan.MaxFileSize
	options.Placement = plan.Placement
	options.Replacement = plan.Replacement
	options.Columns = new(packedrow.Columns)
	options.Family = familyOptions(r, plan)
	options.OnProgress = func(done, total int64) { r.Progress("writing", done, total) }
	if plan.Shuffled && in.InOrder() {
		options.Order = builder.Shuffled
	}
	options.Ascending = in.GeneratedKeys() == mapping.KeySequence
	if options.Ascending && len(plan.Splits) == 0 && plan.Regions > 1 {
		options.Splits = keygen.UniformSplits(plan.Regions)
	}
	families, _ := in.Families()
	for _, family := range families { // A bad flag should show before the reading, not after.
		if _, err := options.Family(family); err != nil {
			return builder.Result{}, err
		}
	}
	files, err := plan.openBuilder(ctx, options)
	if err != nil {
		return builder.Result{}, err
	}
	defer files.Abort()
	if plan.NoRecords {
		return files.Finish()
	}

	read := plan.Read
	read.Storage, read.Columns = r.Env.Storage, options.Columns
	read.Threads, read.Memory = options.Threads, options.Memory
	read.RegionStarts = append([][]byte{nil}, options.Splits...)
	read.OnProgress = func(done, total int64) { r.Progress("reading", done, total) }
	read.OnWarning = r.Warn
	r.EnterPhase("reading")
	records, err := in.Run(ctx, read, func(batch *pipeline.Batch) (err error) {
		batch.Deferred, err = files.Reserve(&batch.Batch)
		return err
	})
	r.Summary.Rows, r.Summary.Rejected = records.Rows, records.Rejected
	r.Summary.Skipped = records.Skipped
	if err != nil {
		return builder.Result{}, err
	}
	if records.Rows == 0 && plan.Replacement != nil && plan.Replacement.Regions == nil { // Spare the scan of the table.
		return builder.Result{}, errReplaceByNothing
	}
	r.EnterPhase("writing")
	result, err := files.Finish()
	if err != nil {
		return result, err
	}
	countBuilt(r, result)
	if in.RecordPerCell() {
		r.Summary.Rows = result.Rows
	}
	return result, nil
}

func familyOptions(r *run.Run, plan FilePlan) func(string) (hfile.Options, error) {
	return func(name string) (own hfile.Options, err error) {
		if plan.Family != nil {
			if own, err = plan.Family(name); err != nil {
				return own, err
			}
		}
		own.Created = r.Started
		return load.FamilyFileOptions(r, name, own)
	}
}

func countBuilt(r *run.Run, result builder.Result) {
	r.Summary.Files = len(result.Files)
	r.Summary.Duplicates, r.Summary.LargestShift = result.Duplicates, result.LargestShift
	for _, file := range result.Files {
		r.Summary.Cells += file.Cells
		r.Summary.Bytes += file.Size
	}
	r.Summary.Cells -= result.Replaced.Markers
	if shift := time.Duration(result.LargestShift) * time.Millisecond; shift > time.Second {
		r.Warn(fmt.Sprintf("duplicates moved timestamps forward by up to %s, and cells in the future hide later writes; "+
			"check the row key, or pass --duplicates last", shift))
	}
}
