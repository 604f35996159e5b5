package read

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// waitingBytes is how much output a part may have ready before its turn. It then stops.
const waitingBytes = 16 << 20

// Scan is a query, and where to run it.
type Scan struct {
	Source  Source
	Query   Query
	Threads int
}

// Counts say what was read, also where that failed.
type Counts struct{ Rows, Cells int64 }

// Emit takes the next chunk of a part's output, and its size in bytes. It blocks while too much waits.
type Emit[T any] func(chunk T, size int) error

// Run calls encode for each part of the scan, on its threads. It calls deliver, on the caller's goroutine, with the
// chunks that they emit in the order of the rows. Of several errors it returns the first in that order.
func Run[T any](
	ctx context.Context, s Scan, encode func(context.Context, Part, Emit[T]) error, deliver func(T) error,
) (Counts, error) {
	parts, err := s.parts(ctx)
	if err != nil {
		return Counts{}, err
	}
	var total tally
	err = inOrder(ctx, parts, s.Threads, func(ctx context.Context, part Part, emit Emit[T]) error {
		return encode(ctx, total.count(part), emit)
	}, deliver)
	return total.counts(), err
}

func (s Scan) parts(ctx context.Context) ([]Part, error) {
	parts, err := s.Source.Parts(ctx, s.Query)
	if err == nil && s.Query.Limit > 0 {
		parts = []Part{firstRows(parts, s.Query.Limit)}
	}
	return parts, err
}

// Count returns the number of the scan's rows.
func Count(ctx context.Context, s Scan) (int64, error) {
	s.Query.FirstKeyOnly = true
	s.Query.Versions = 1
	discard := func(ctx context.Context, part Part, _ Emit[struct{}]) error {
		return part(ctx, func([]keyvalue.Cell) error { return nil })
	}
	counts, err := Run(ctx, s, discard, func(struct{}) error { return nil })
	return counts.Rows, err
}

func inOrder[P, T any](
	ctx context.Context, parts []P, threads int, encode func(context.Context, P, Emit[T]) error, deliver func(T) error,
) error {
	starter := safego.NewGroup()
	defer func() { _ = starter.Wait() }() // Each part's error is in its queue.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	outputs := make(chan *queue[T], threads)
	starter.Go(func() error {
		defer close(outputs)
		workers := safego.NewGroup()
		workers.SetLimit(threads)
		for _, part := range parts {
			out := newQueue[T](waitingBytes)
			if send(ctx, outputs, out) != nil {
				break
			}
			workers.Go(func() error {
				emit := func(chunk T, size int) error { return out.add(ctx, chunk, size) }
				out.fill(func() error { return encode(ctx, part, emit) })
				return nil
			})
		}
		return workers.Wait()
	})
	for out := range outputs {
		if err := out.drain(deliver); err != nil {
			return err
		}
	}
	return context.Cause(ctx) // Parts may have been left out.
}

// tally counts the rows and cells of parts that run at once.
type tally struct{ rows, cells atomic.Int64 }

func (t *tally) counts() Counts { return Counts{t.rows.Load(), t.cells.Load()} }

func (t *tally) count(part Part) Part {
	return func(ctx context.Context, yield func([]keyvalue.Cell) error) error {
		var kept []byte
		return part(ctx, func(cells []keyvalue.Cell) error {
			rows, row := int64(0), kept
			for i := range cells {
				if !bytes.Equal(cells[i].Row, row) {
					rows++
					row = cells[i].Row
				}
			}
			kept = append(kept[:0], row...)
			t.rows.Add(rows)
			t.cells.Add(int64(len(cells)))
			return yield(cells)
		})
	}
}

var errEnoughRows = errors.New("the limit is reached")

// firstRows returns one part that reads the parts in turn, up to a number of rows.
func firstRows(parts []Part, limit int64) Part {
	return func(ctx context.Context, yield func([]keyvalue.Cell) error) error {
		var row []byte
		left := limit
		limited := func(cells []keyvalue.Cell) error {
			for i := range cells {
				if bytes.Equal(cells[i].Row, row) {
					continue
				}
				if left == 0 {
					if err := yield(cells[:i]); err != nil {
						return err
					}
					return errEnoughRows
				}
				left--
				row = append(row[:0], cells[i].Row...)
			}
			return yield(cells)
		}
		for _, part := range parts {
			if err := part(ctx, limited); err != nil && !errors.Is(err, errEnoughRows) {
				return err
			}
			if left == 0 {
				break
			}
		}
		return nil
	}
}
