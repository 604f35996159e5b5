// Package sorter sorts key and value pairs of any total size within a memory
// budget. Pairs with equal keys keep their order.
//
// Pairs fill a few buffers in turn. A full buffer is sorted while the next one
// fills, and once the buffers run low the oldest is spilled to disk as a run.
// Readers merge the runs and the buffers, each for a range of keys of its own.
package sorter

import (
	"cmp"
	"context"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/safego"
)

const (
	bufferCount = 4
	minMemory   = 128 << 10
	maxFanIn    = 64
)

// Options configure a Sorter.
type Options struct {
	Memory  int64  // the budget in bytes, for the buffers and the readers
	TempDir string // empty means the system's
	Threads int    // at least 1
	Readers int    // at once; by default Threads
	// FanIn is how many runs of one size are merged into a larger one, which bounds
	// the open files and the readers' buffers. It is from 2 to 64, and 64 by default.
	FanIn int
}

// Sorter takes pairs from one goroutine until Finish, and then serves Readers until Close.
type Sorter struct {
	ctx     context.Context
	options Options
	filling *buffer
	sorting safego.Group // works on one full buffer at a time, and owns the fields below until it is waited for

	runs   []*run    // the oldest pairs
	sorted []*buffer // the later ones
	free   []*buffer
}

// New returns an empty sorter, whose work on disk ends with ctx.
func New(ctx context.Context, options Options) *Sorter {
	options.Memory = max(options.Memory, minMemory)
	options.FanIn = min(cmp.Or(options.FanIn, maxFanIn), maxFanIn)
	return &Sorter{ctx: ctx, options: options, sorting: safego.NewGroup()}
}

// readerMemory is the part of the budget that is left for reading runs.
func (s *Sorter) readerMemory() int { return int(s.options.Memory / 8) }

func (s *Sorter) bufferSize() int { return (int(s.options.Memory) - s.readerMemory()) / bufferCount }

// Add copies a pair.
func (s *Sorter) Add(key, value []byte) error {
	if s.filling != nil && s.filling.add(key, value) {
		return nil
	}
	if err := s.sorting.Wait(); err != nil {
		return err
	}
	if footprint(1, len(key)+len(value)) > s.bufferSize() {
		return s.addHuge(key, value)
	}
	full := s.filling
	s.filling = nil
	if full != nil {
		s.sorted = append(s.sorted, full)
	}
	if last := len(s.free) - 1; last >= 0 {
		s.filling, s.free = s.free[last], s.free[:last]
	} else {
		var err error
		if s.filling, err = newBuffer(s.bufferSize()); err != nil {
			return err
		}
	}
	if full != nil {
		s.sorting.Go(func() error {
			if err := full.sort(s.options.Threads); err != nil || len(s.sorted) < bufferCount-1 {
				return err
			}
			return s.spillOldest()
		})
	}
	s.filling.add(key, value)
	return nil
}

// addHuge puts a pair that no buffer can hold in a run of its own, after all earlier pairs.
func (s *Sorter) addHuge(key, value []byte) error {
	if err := s.Finish(); err != nil {
		return err
	}
	for len(s.sorted) > 0 {
		if err := s.spillOldest(); err != nil {
			return err
		}
	}
	return s.addRun(0, int64(len(key)+len(value)), func(w *runWriter) error { return w.add(key, value) })
}

func (s *Sorter) spillOldest() error {
	oldest := s.sorted[0]
	err := s.addRun(0, int64(oldest.used), func(w *runWriter) error {
		return w.addAll(s.ctx, newReader(nil, s.sorted[:1], 0))
	})
	if err == nil {
		oldest.reset()
		s.sorted, s.free = s.sorted[1:], append(s.free, oldest)
	}
	return err
}

// addRun appends a run of about size bytes, and merges the latest runs where FanIn are of one level.
func (s *Sorter) addRun(level int, size int64, fill func(*runWriter) error) error {
	r, err := writeRun(s.options.TempDir, level, size, fill)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, r)
	first := len(s.runs) - s.options.FanIn
	if first < 0 || s.runs[first].level != level {
		return nil
	}
	merged := slices.Clone(s.runs[first:])
	s.runs, size = s.runs[:first], 0
	for _, r := range merged {
		defer r.close()
		size += r.size
	}
	return s.addRun(level+1, size, func(w *runWriter) error {
		return w.addAll(s.ctx, newReader(merged, nil, s.readerMemory()))
	})
}

// Finish ends the adding.
func (s *Sorter) Finish() error {
	if err := s.sorting.Wait(); err != nil || s.filling == nil {
		return err
	}
	last := s.filling
	s.filling = nil
	s.sorted = append(s.sorted, last)
	return last.sort(s.options.Threads)
}

// NewReader returns a reader of all the pairs, after Finish. Each goroutine needs its own.
func (s *Sorter) NewReader() *Reader {
	return newReader(s.runs, s.sorted, s.readerMemory()/cmp.Or(s.options.Readers, s.options.Threads))
}

// Close frees the memory and the disk. Readers, and what they returned, must not be used afterwards.
func (s *Sorter) Close() {
	_ = s.sorting.Wait() // Add or Finish has reported it, or the caller has given up.
	for _, r := range s.runs {
		r.close()
	}
	for _, b := range slices.Concat(s.sorted, s.free, []*buffer{s.filling}) {
		if b != nil {
			b.close()
		}
	}
	s.runs = nil
	s.filling = nil
	s.sorted, s.free = nil, nil
}
