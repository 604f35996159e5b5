package hfile

import (
	"sync"

	"github.com/hfilekit/hfilekit/internal/codec"
	"github.com/hfilekit/hfilekit/internal/guard"
)

const (
	// segmentSize spreads the cost of a hand-over and of a write over several
	// blocks, and still fits a core's cache.
	segmentSize = 256 << 10
	// A segment this far past a block's size holds a huge cell. It goes through
	// alone, and its memory is not kept.
	hugeExcess = 4 << 20
)

// segment is a run of data blocks that is compressed and written as one.
type segment struct {
	raw        []byte
	compressed []byte
	keys       []byte // the blocks' index keys
	blocks     []dataBlock
}

type dataBlock struct {
	extent               // in raw, and once compressed in compressed
	keyEnd int           // in keys
	chunks []filterChunk // follow the block in the file
	last   bool
}

var segments = sync.Pool{New: func() any { return new(segment) }}

func (s *segment) reset() { s.raw, s.keys, s.blocks = s.raw[:0], s.keys[:0], s.blocks[:0] }

// compress returns the buffer that holds the blocks, ready to be sealed.
func (s *segment) compress(c codec.Codec) []byte {
	if c == codec.None {
		for _, block := range s.blocks {
			block.sumLaterChunks(s.raw)
		}
		return s.raw
	}
	s.compressed = s.compressed[:0]
	for i := range s.blocks {
		block := &s.blocks[i]
		s.compressed, block.extent = appendBlock(s.compressed, block.payload(s.raw), c)
	}
	return s.compressed
}

func appendBlock(dst, payload []byte, c codec.Codec) ([]byte, extent) {
	dst, e := reserveChecksums(c.Compress(reserveHeader(dst), payload), len(dst), len(payload))
	e.sumLaterChunks(dst)
	return dst, e
}

// pipeline is a ring of segments. The Writer fills one while goroutines
// compress the others and take turns to write them. A goroutine lives for one
// segment, so an abandoned Writer leaves none behind.
type pipeline struct {
	output      *output
	slots       []slot
	filling     int
	compressors chan struct{} // holds a token for each one at work
	hugeSize    int
	err         error
}

type slot struct {
	segment *segment
	busy    bool
	turn    chan error // brings the right to write, or an earlier failure
	done    chan error
}

func newPipeline(out *output, o Options) *pipeline {
	p := &pipeline{output: out, slots: make([]slot, 1), hugeSize: o.BlockSize + hugeExcess}
	if o.Threads > 1 {
		p.slots, p.compressors = make([]slot, 2*o.Threads+2), make(chan struct{}, o.Threads)
		for i := range p.slots {
			p.slots[i] = slot{turn: make(chan error, 1), done: make(chan error, 1)}
		}
		p.slots[0].turn <- nil
	}
	return p
}

// current returns the segment to fill.
func (p *pipeline) current() *segment {
	s := &p.slots[p.filling]
	if s.segment == nil {
		s.segment = segments.Get().(*segment)
	}
	return s.segment
}

// submit sends the current segment on its way, and frees the next.
func (p *pipeline) submit() error {
	s := &p.slots[p.filling]
	huge := len(s.segment.raw) > p.hugeSize
	if len(p.slots) == 1 {
		p.err = p.output.writeSegment(s.segment, s.segment.compress(p.output.codec))
		s.segment.reset()
	} else {
		p.filling = (p.filling + 1) % len(p.slots)
		s.busy = true
		go p.process(s, &p.slots[p.filling])
		p.await(&p.slots[p.filling])
	}
	if huge {
		p.await(s)
		s.segment = nil
	}
	return p.err
}

func (p *pipeline) process(s, next *slot) {
	var blocks []byte
	p.compressors <- struct{}{}
	err := guard.Call(func() error {
		blocks = s.segment.compress(p.output.codec)
		return nil
	})
	<-p.compressors
	if earlier := <-s.turn; earlier != nil {
		err = earlier
	}
	if err == nil {
		err = guard.Call(func() error { return p.output.writeSegment(s.segment, blocks) })
	}
	s.done <- err
	next.turn <- err // Last, so that this core goes straight on to the next write.
}

func (p *pipeline) await(s *slot) {
	if !s.busy {
		return
	}
	if err := <-s.done; p.err == nil {
		p.err = err
	}
	s.busy = false
	s.segment.reset()
}

// wait returns once every submitted segment is written or has failed.
func (p *pipeline) wait() error {
	for i := range p.slots {
		p.await(&p.slots[i])
	}
	return p.err
}

// release waits, and gives the segments to other writers.
func (p *pipeline) release() {
	_ = p.wait() // The Writer has reported it, or is being aborted.
	for i := range p.slots {
		if s := p.slots[i].segment; s != nil {
			s.reset()
			segments.Put(s)
			p.slots[i].segment = nil
		}
	}
}
