package hfilekit

import (
	"context"
	"fmt"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/escape"
	"github.com/hfilekit/hfilekit/internal/ingest"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/keygen"
	"github.com/hfilekit/hfilekit/internal/record"
	"github.com/hfilekit/hfilekit/internal/regionfiles"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/units"
	"github.com/hfilekit/hfilekit/internal/usage"
)

// maxRegions bounds --regions. A region server does well with a few hundred.
const maxRegions = 10000

// filePlan is what the destination decides about an import's files.
type filePlan struct {
	dir      storage.Path
	manifest bool // dir is the job's output, not a place on the way
	splits   [][]byte
	// regions is how many to take from the data where there are no splits.
	regions int
	// family returns a family's own settings, over which the flags are laid. It may be nil.
	family      func(name string) (hfile.Options, error)
	maxFileSize int64
	// read has the run's Timestamp, Seed, Counter and TableFamilies.
	read ingest.Run
}

// splits returns the keys of --splits, in order.
func (r *run) splits() ([][]byte, error) {
	splits := make([][]byte, len(r.job.Splits))
	for i, text := range r.job.Splits {
		var err error
		if splits[i], err = escape.Parse(text); err != nil {
			return nil, usage.Errorf("--splits: %w", err)
		}
	}
	splits, err := regionfiles.SortSplits(splits)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--splits: %w", err)
	case r.job.Regions < 0 || r.job.Regions > maxRegions:
		return nil, usage.Errorf("--regions must be from 1 to %d", maxRegions)
	case r.job.Regions > 0 && len(splits) > 0:
		return nil, usage.Errorf("--splits and --regions both say where regions start; give one")
	}
	return splits, nil
}

// sortOptions checks the flags of sorting and of files, and returns those of sorting.
func (r *run) sortOptions(in *ingest.Stream) (o regionfiles.Options, err error) {
	o.TempDir, o.Threads = r.job.TempDir, r.threads()
	if o.Memory, err = units.ParseSize(r.job.Memory, regionfiles.DefaultMemory); err != nil {
		return o, usage.Errorf("--memory: %w", err)
	}
	if o.Memory < regionfiles.MinMemory {
		return o, usage.Errorf("--memory %s is under %s; give a unit, as in 256MiB", r.job.Memory, units.Size(regionfiles.MinMemory))
	}
	rule := r.job.Duplicates
	if rule == "" {
		rule = in.DefaultDuplicates()
	}
	o.Duplicates, err = regionfiles.ParseRule(rule)
	return o, err
}

// buildFiles reads the records and writes their HFiles. Where it fails it leaves none.
func (r *run) buildFiles(ctx context.Context, in *ingest.Stream, plan filePlan) (regionfiles.Result, error) {
	options, err := r.sortOptions(in)
	if err != nil {
		return regionfiles.Result{}, err
	}
	options.Dir, options.Splits, options.Regions, options.MaxFileSize = plan.dir, plan.splits, plan.regions, plan.maxFileSize
	options.Columns, options.Family, options.Manifest = new(record.Columns), r.familyOptions(plan), plan.manifest
	options.OnProgress = func(done, total int64) { r.progress("writing", done, total) }
	if options.Ascending = in.GeneratedKeys() == mapping.KeySequence; options.Ascending && len(plan.splits) == 0 && plan.regions > 1 {
		options.Splits = keygen.UniformSplits(plan.regions)
	}
	families, _ := in.Families()
	for _, family := range families { // A bad flag should show before the reading, not after.
		if _, err := options.Family(family); err != nil {
			return regionfiles.Result{}, err
		}
	}
	builder, err := regionfiles.NewBuilder(ctx, options)
	if err != nil {
		return regionfiles.Result{}, err
	}
	defer builder.Abort()

	read := plan.read
	read.Storage, read.Columns, read.Threads, read.Memory = r.site.Storage, options.Columns, options.Threads, options.Memory
	read.RegionStarts = append([][]byte{nil}, options.Splits...)
	read.OnProgress, read.OnWarning = func(done, total int64) { r.progress("reading", done, total) }, r.warn
	records, err := in.Run(ctx, read, func(batch *ingest.Batch) error { return builder.Add(&batch.Batch) })
	r.summary.Rows, r.summary.Rejected = records.Rows, records.Rejected
	if err != nil {
		return regionfiles.Result{}, err
	}
	result, err := builder.Finish()
	if err == nil {
		r.countBuilt(result)
	}
	return result, err
}

func (r *run) familyOptions(plan filePlan) func(string) (hfile.Options, error) {
	return func(name string) (own hfile.Options, err error) {
		if plan.family != nil {
			if own, err = plan.family(name); err != nil {
				return own, err
			}
		}
		own.Created = r.started
		return r.fileOptions(own)
	}
}

func (r *run) countBuilt(result regionfiles.Result) {
	r.summary.Files, r.summary.Duplicates, r.summary.LargestShift = len(result.Files), result.Duplicates, result.LargestShift
	for _, file := range result.Files {
		r.summary.Cells += file.Cells
		r.summary.Bytes += file.Size
	}
	if shift := time.Duration(result.LargestShift) * time.Millisecond; shift > time.Second {
		r.warn(fmt.Sprintf("duplicates moved timestamps forward by up to %s, and cells in the future hide later writes; "+
			"check the row key, or pass --duplicates last", shift))
	}
}
