package filewriter

import (
	"cmp"
	"sync"

	"github.com/hfilekit/hfilekit/internal/base/safego"
)

// A segment this far past a block's size holds a huge cell. It goes through
// alone, and its memory is kept only for another huge cell that follows at once.
const hugeExcess = 4 << 20

// pipeline is a ring of segments. The Writer fills one while workers compress
// the others, oldest first, and write them in order. A worker ends when it finds
// nothing to do, so an abandoned Writer leaves none behind.
type pipeline struct {
	output   *output
	slots    []slot
	threads  int
	hugeSize int

	mu                          sync.Mutex
	wrote                       sync.Cond
	submitted, claimed, written int // count segments
	workers, compressing        int
	writing                     bool
	err                         error
}

type slot struct {
	segment *segment
	blocks  []byte // as compress left them
	ready   bool
}

func newPipeline(out *output, o Config) *pipeline {
	p := &pipeline{output: out, slots: make([]slot, 1), threads: o.Threads, hugeSize: o.BlockSize + hugeExcess}
	p.wrote.L = &p.mu
	if o.Threads > 1 {
		p.slots = make([]slot, 2*o.Threads+2)
	}
	return p
}

func (p *pipeline) slot(n int) *slot { return &p.slots[n%len(p.slots)] }

// current returns the segment to fill.
func (p *pipeline) current() *segment {
	s := p.slot(p.submitted)
	if s.segment == nil {
		s.segment = segments.Get().(*segment)
	}
	return s.segment
}

// submit queues the current segment, and frees the next.
func (p *pipeline) submit(hugeFollows bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.slot(p.submitted)
	huge := len(s.segment.raw) > p.hugeSize
	p.submitted++
	p.startWorker()
	if huge {
		p.await(p.submitted)
		written := s.segment
		*s = slot{}
		if hugeFollows {
			*p.slot(p.submitted) = slot{segment: written}
		}
	}
	p.await(p.submitted + 1 - len(p.slots))
	return p.err
}

// await returns once count segments are written or have failed. Meanwhile the
// caller compresses too: a thread of C or Java is costly to put to sleep and to wake.
func (p *pipeline) await(count int) {
	for p.written < count {
		switch {
		case p.compressNext():
			p.startWorker()
		case p.threads > 1:
			p.wrote.Wait()
		default:
			p.writeNext()
		}
	}
}

// startWorker starts one, if threads allows it. A worker runs each step through safego.Call.
func (p *pipeline) startWorker() {
	if p.threads == 1 || p.workers == p.threads {
		return
	}
	p.workers++
	go func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for worked := true; worked; {
			worked = p.writeNext() || p.compressNext()
		}
		p.workers--
	}()
}

func (p *pipeline) compressNext() bool {
	if p.claimed == p.submitted || p.compressing == p.threads {
		return false
	}
	s := p.slot(p.claimed)
	p.claimed++
	p.compressing++
	p.unlocked(func() error {
		s.blocks = s.segment.compress()
		return nil
	})
	s.ready = true
	p.compressing--
	return true
}

func (p *pipeline) writeNext() bool {
	s := p.slot(p.written)
	if p.writing || !s.ready {
		return false
	}
	p.writing = true
	p.unlocked(func() error { return p.output.writeSegment(s.segment, s.blocks) })
	s.segment.reset()
	s.ready, p.writing = false, false
	p.written++
	p.wrote.Signal()
	return true
}

// unlocked runs a step without the lock, unless an earlier one has failed.
func (p *pipeline) unlocked(step func() error) {
	if p.err == nil {
		p.mu.Unlock()
		err := safego.Call(step)
		p.mu.Lock()
		p.err = cmp.Or(p.err, err)
	}
}

// wait returns once every submitted segment is written or has failed.
func (p *pipeline) wait() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.await(p.submitted)
	return p.err
}

// release waits, and gives the segments to other writers.
func (p *pipeline) release() {
	_ = p.wait() // The Writer has reported it, or is being aborted.
	for i := range p.slots {
		if s := &p.slots[i]; s.segment != nil {
			s.segment.reset()
			segments.Put(s.segment)
			s.segment, s.blocks = nil, nil
		}
	}
}
