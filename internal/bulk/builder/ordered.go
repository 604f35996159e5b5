package builder

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Ordered is cells that are in HBase's order already, such as a snapshot's.
type Ordered struct {
	Families []string
	// Read gives out the cells from the row start up to stop, which is empty for the end. It is called concurrently.
	Read func(ctx context.Context, start, stop []byte, out *Sink) error
	// Size is about how many bytes the files will have, for OnProgress.
	Size int64
}

// WriteOrdered writes cells as they are, with no sort, to the regions of options.Splits. Where it fails it leaves no file.
func WriteOrdered(ctx context.Context, options Options, cells Ordered) (Result, error) {
	options.Order = Literal
	b, err := NewBuilder(ctx, options)
	if err != nil {
		return Result{}, err
	}
	defer b.Abort()
	for _, name := range cells.Families {
		if err := b.checkFamilyName(name); err != nil {
			return Result{}, err
		}
		if b.families[name], err = options.Family(name); err != nil {
			return Result{}, err
		}
	}
	var done atomic.Int64
	report := func(more int64) {
		if options.OnProgress != nil {
			options.OnProgress(min(done.Add(more), cells.Size), cells.Size)
		}
	}
	report(0)

	bounds := slices.Concat([][]byte{nil}, b.options.Splits, [][]byte{nil})
	regions := len(bounds) - 1
	writers := min(b.budget.writers, regions, max(b.budget.sortedFiles()/max(len(cells.Families), 1), 1))
	fileThreads := max(b.options.Threads/writers, 1)
	workers, ctx := safego.WithContext(ctx)
	workers.SetLimit(writers)
	for region := range regions {
		workers.Go(func() error {
			files := &fileSet{Builder: b, ctx: ctx, prefix: fmt.Sprintf("%06d0", region), threads: fileThreads}
			return files.copy(cells, bounds[region], bounds[region+1], report)
		})
	}
	if err := workers.Wait(); err != nil {
		return Result{}, err
	}
	return b.Finish()
}

// copy writes one region's cells, and closes the files.
func (s *fileSet) copy(source Ordered, start, stop []byte, report func(bytes int64)) error {
	defer s.abort()
	if err := source.Read(s.ctx, start, stop, &Sink{files: s, report: report}); err != nil {
		return err
	}
	s.mu.Lock()
	s.result.Rows += s.rows
	s.mu.Unlock()
	return s.close()
}

// Sink takes the cells of one region, in order.
type Sink struct {
	files      *fileSet
	row        []byte // the last that WriteCells has had
	report     func(bytes int64)
	unreported int64
}

// WriteCells copies cells of any rows.
func (s *Sink) WriteCells(cells []keyvalue.Cell) error {
	for len(cells) > 0 {
		if !bytes.Equal(cells[0].Row, s.row) {
			s.row = append(s.row[:0], cells[0].Row...)
			s.files.rows++
		}
		count, size := 0, 0
		for ; count < len(cells) && bytes.Equal(cells[count].Row, s.row); count++ {
			size += len(cells[count].Qualifier) + len(cells[count].Value)
		}
		if err := s.files.write(cells[:count]); err != nil {
			return err
		}
		s.count(size)
		cells = cells[count:]
	}
	return nil
}

// WriteRow copies all the cells of one row.
func (s *Sink) WriteRow(families []*datablock.Row) error {
	s.files.rows++
	for _, row := range families {
		if err := s.files.writeRow(row); err != nil {
			return err
		}
		s.count(row.Counts().QualifierBytes + row.Counts().ValueBytes)
	}
	return nil
}

func (s *Sink) count(size int) {
	s.unreported += int64(size)
	if s.unreported >= progressStep {
		s.report(s.unreported)
		s.unreported = 0
	}
}
