package builder

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
)

// progressStep is how many bytes of records pass between two reports.
const progressStep = 4 << 20

// task is what one writer takes at a time: a range of rows, in some families.
type task struct {
	span
	families *familyGroup
	threads  int // of each file
}

// writeSorted writes the sorter's records.
func (b *Builder) writeSorted() error {
	sampling := safego.NewGroup()
	sampling.Go(func() error {
		b.sample.sort()
		return nil
	})
	if err := cmp.Or(b.sorter.Finish(), sampling.Wait()); err != nil {
		return err
	}
	b.budget.collectAfter(b.budget.largestRecord)
	if len(b.result.Splits) == 0 && !b.options.Ascending {
		var err error
		if b.result.Splits, err = b.chooseSplits(); err != nil {
			return err
		}
	}
	spans := b.sample.spans(b.result.Splits)
	if b.options.Replacement != nil {
		spans = b.options.Replacement.spans(spans)
	}

	// Each group of families costs a pass over the records, so writers are given up before groups are made.
	maxFiles := b.budget.sortedFiles()
	groupSize := min(len(b.sorted.names), maxFiles)
	writers := min(b.budget.writers, len(spans), maxFiles/groupSize)
	groups := b.sortedGroups(groupSize)
	tasks := make(chan task, len(groups)*len(spans))
	for _, families := range groups {
		for _, s := range spans {
			fileThreads := min(s.threads(b.options.Threads), b.budget.fileThreads(writers*groupSize))
			tasks <- task{s, families, fileThreads}
		}
	}
	close(tasks)

	var done atomic.Int64
	report := func(more int) {
		if b.options.OnProgress != nil {
			b.options.OnProgress(done.Add(int64(more))/int64(len(groups)), b.sample.total)
		}
	}
	workers, ctx := safego.WithContext(b.ctx)
	for range writers {
		workers.Go(func() error {
			reader := b.sorter.NewReader()
			for t := range tasks {
				if err := b.writeTask(ctx, reader, t, report); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (b *Builder) writeTask(ctx context.Context, reader *sorter.Reader, t task, report func(bytes int)) error {
	w := newRowWriter(ctx, b, t.families, fmt.Sprintf("%06d%d", t.region, t.part), t.threads)
	defer w.abort()
	if b.options.Replacement != nil {
		markers := newMarkerMerge(&w.files, t.families, t.span)
		defer markers.old.Close()
		if err := markers.readNext(); err != nil {
			return err
		}
		w.files.markers = markers
	}
	unreported := 0
	err := reader.Read(ctx, t.start, t.stop, func(row, cells []byte) error {
		unreported += len(row) + len(cells)
		if unreported >= progressStep {
			report(unreported)
			unreported = 0
			b.budget.collectAfter(len(cells))
		}
		if reader.KnownLast() {
			return w.addLast(row, cells)
		}
		return w.add(row, cells)
	})
	if err != nil {
		return err
	}
	return w.close()
}
