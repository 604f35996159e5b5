package codec

import (
	"slices"
	"sync"
)

// The matcher is the LZ77 search of Snappy, LZ4 and zstd. A greedy search of one block spends its
// time on mispredicted branches, and without branches on waiting for each step's loads. So this one
// has almost no branches, and takes steps in several blocks in turn, which the processor overlaps.
// What it finds in a block does not depend on the other blocks.
const (
	laneCount  = 4
	tableBits  = 13
	hashFactor = 0xB185EBCA87 << 24 // The shift leaves five bytes in the hash.
	probes     = 4                  // the positions that a step tries
	minMatch   = 4
	maxOffset  = 1<<16 - 1

	// After this many bytes without a match the data is likely incompressible. The search then
	// tries single positions, and skips 1 byte for each 32 since the last match.
	scanAfter   = 32
	strideShift = 5

	// The assembly compares and copies this many bytes at once, so it goes that far past the end of its data.
	vectorSize = 64
	// A shorter block is left to the libraries, as it does not pay for clearing the table.
	minSearched = 8 << 10

	// LZ4's rules for a block's end. They cost the others a few bytes.
	lastMatchMargin = 12 // no match starts nearer to it
	lastLiterals    = 5  // no match ends nearer to it
)

// match says that block[start:end] repeats the bytes that are offset before it.
type match struct{ start, end, offset uint32 }

// lane is the search of one block. The assembly uses its fields.
type lane struct {
	next     *lane  // in the ring of unfinished lanes
	block    []byte // with vectorSize bytes of spare capacity
	matches  []match
	at, last int                    // where the next step starts, and the last place where one may
	anchor   int                    // the end of the latest match
	padded   []byte                 // for a copy of a block without spare capacity
	table    [1 << tableBits]uint32 // the latest position with each hash
}

// matcher finds the matches of the blocks in its queue, several blocks at a time.
type matcher struct {
	queue        [][]byte
	started      int // counts the queue's blocks
	lanes        [laneCount]lane
	taken, ready int // count lanes
}

var matchers = sync.Pool{New: func() any { return new(matcher) }}

// release gives the matcher to other goroutines, without its hold on the caller's memory.
func (m *matcher) release() {
	clear(m.queue)
	m.queue = m.queue[:0]
	m.started = 0
	m.taken, m.ready = 0, 0
	for i := range m.lanes {
		m.lanes[i].block = nil
	}
	matchers.Put(m)
}

// next returns the finished lane of the queue's next block. It holds until the next call.
func (m *matcher) next() *lane {
	if m.taken == m.ready {
		m.taken = 0
		m.ready = min(laneCount, len(m.queue)-m.started)
		for i := range m.ready {
			m.lanes[i].start(m.queue[m.started+i])
		}
		m.started += m.ready
		search(m.lanes[:m.ready])
	}
	m.taken++
	return &m.lanes[m.taken-1]
}

func (l *lane) start(block []byte) {
	if cap(block)-len(block) < vectorSize {
		l.padded = append(slices.Grow(l.padded[:0], len(block)+vectorSize), block...)
		block = l.padded
	}
	l.block = block
	// One more than the most, since a step writes a match down before it knows whether that counts.
	l.matches = slices.Grow(l.matches[:0], len(block)/minMatch+1)
	l.at = 1 // An empty entry of the table stands for position 0.
	l.last = len(block) - lastMatchMargin - (probes - 1)
	l.anchor = 0
	clear(l.table[:])
}

// search runs the lanes to their ends.
func search(lanes []lane) {
	for ring := linkUnfinished(lanes); ring != nil; ring = linkUnfinished(lanes) {
		stepUntilOneEnds(ring)
	}
	for i := range lanes {
		if l := &lanes[i]; len(l.matches) > 0 {
			last := &l.matches[len(l.matches)-1]
			last.end = min(last.end, uint32(len(l.block)-lastLiterals))
		}
	}
}

// linkUnfinished returns a ring of the lanes that have a step left, or nil.
func linkUnfinished(lanes []lane) (ring *lane) {
	for i := range lanes {
		switch l := &lanes[i]; {
		case l.at > l.last:
		case ring == nil:
			ring, l.next = l, l
		default:
			ring.next, l.next = l, ring.next
		}
	}
	return ring
}
