package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/source"
)

// scheduler runs tasks on all threads and delivers them in input order, through a reorder buffer.
//
// A thread reads the next chunk into a free task, under a lock, and then maps it. It never waits
// for its turn to deliver: it leaves the task in the queue and takes another. Whichever thread
// finishes the task at the head of the queue delivers it, and the finished ones behind it.
type scheduler struct {
	delivery *delivery
	threads  int
	window   int // the most tasks that exist at once

	reading chan struct{} // a lock, held while a thread takes a task and reads into it
	reader  *source.Reader
	ended   bool // the reader has returned an error or ErrNoMore
	resumed map[*source.Input]Position

	mu         sync.Mutex
	queue      []*task // in input order
	free       []*task // a stack, so that the task that is still in the CPU cache is used next
	limit      int     // the most tasks that fit in memory, going by the latest
	delivering bool
	freed      chan struct{} // signals that a task has left the queue
}

func newScheduler(d *delivery, threads int) *scheduler {
	return &scheduler{
		delivery: d, threads: threads, window: 2 * threads, limit: 1, resumed: map[*source.Input]Position{},
		reading: make(chan struct{}, 1), freed: make(chan struct{}, 1),
	}
}

func (s *scheduler) run(ctx context.Context) error {
	threads, ctx := safego.WithContext(ctx)
	for range s.threads {
		threads.Go(func() error { return s.work(ctx) })
	}
	err := threads.Wait()
	for _, t := range s.queue { // Some are left after an error.
		t.chunk.Release()
	}
	return err
}

func (s *scheduler) work(ctx context.Context) error {
	for {
		t, err := s.read(ctx)
		if t == nil {
			return err
		}
		if t.err == nil {
			t.start(ctx)
		}
		if err := s.finish(ctx, t); err != nil {
			return err
		}
	}
}

// read queues a task with the next chunk, or with the reader's error, which so
// comes after the errors of earlier chunks. It returns nil where nothing is left.
func (s *scheduler) read(ctx context.Context) (*task, error) {
	s.reading <- struct{}{}
	defer func() { <-s.reading }()
	if s.ended {
		return nil, nil
	}
	s.ended = true // It stays so where the reader panics.
	t := s.freeTask()
	for ; t == nil; t = s.freeTask() {
		select {
		case <-s.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	t.err = s.reader.Next(ctx, &t.chunk)
	if errors.Is(t.err, source.ErrNoMore) {
		return nil, nil
	}
	s.ended = t.err != nil
	t.resumed = s.resumed[t.chunk.Input]

	s.mu.Lock()
	defer s.mu.Unlock()
	t.mapped, t.huge = false, t.chunk.Huge()
	s.limit = s.fitting(t)
	s.queue = append(s.queue, t)
	return t, nil
}

// fitting returns how many tasks like t may exist at once.
func (s *scheduler) fitting(t *task) int {
	const unlimited = 256 << 20
	if t.huge {
		return 1
	}
	memory := int64(unlimited)
	if budget := s.delivery.budget; budget.Memory > 0 {
		memory = budget.Bytes() / 4 // The rest is for the open input, and for garbage.
	}
	return int(min(max(memory/t.memory(), 1), int64(s.window)))
}

// freeTask returns nil where the queue is full.
func (s *scheduler) freeTask() *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) >= s.limit {
		return nil
	}
	if last := len(s.free) - 1; last >= 0 {
		t := s.free[last]
		s.free = slices.Delete(s.free, last, last+1)
		return t
	}
	return s.delivery.newTask()
}

// finish marks a task as mapped, and delivers what is ready unless another thread is doing so.
// It does what the sink has deferred afterwards, while another thread can deliver.
func (s *scheduler) finish(ctx context.Context, t *task) error {
	var deferred []func()
	for head := s.markMapped(t); head != nil; head = s.removeHead() {
		if err := head.deliver(ctx); err != nil {
			return err // s.delivering stays set, so nothing later is delivered.
		}
		if head.batch.Deferred != nil {
			deferred = append(deferred, head.batch.Deferred)
		}
	}
	for _, work := range deferred {
		work()
	}
	return nil
}

// markMapped returns the head of the queue if the caller is to deliver it.
func (s *scheduler) markMapped(t *task) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.mapped = true
	if s.delivering {
		return nil
	}
	return s.claimHead()
}

// removeHead frees the task that was delivered, and returns the next if the caller is to deliver that too.
func (s *scheduler) removeHead() *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.queue[0]; !t.huge && len(s.free) < s.limit {
		s.free = append(s.free, t)
	}
	s.queue = slices.Delete(s.queue, 0, 1)
	select {
	case s.freed <- struct{}{}:
	default:
	}
	return s.claimHead()
}

func (s *scheduler) claimHead() *task {
	s.delivering = len(s.queue) > 0 && s.queue[0].mapped
	if !s.delivering {
		return nil
	}
	return s.queue[0]
}

// resume is source.Reading.Resume.
func (s *scheduler) resume(input *source.Input) (source.Position, error) {
	position, err := s.delivery.Live.Resume(input)
	s.resumed[input] = position
	return position.Position, err
}
