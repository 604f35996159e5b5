package sender

import (
	"iter"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
)

const (
	// entryBytes is about what a buffer holds for each write besides its record.
	entryBytes = 128
	// keptBytes is how much memory a giant record may leave in a buffer or a call.
	keptBytes = 16 << 20
)

// buffer is the writes that are sent together.
type buffer[N any] struct {
	parts  []part // one for each lane
	notes  []N
	laneOf []uint8 // of each note's write
	marks  []func() error
	size   int64

	sending  sync.WaitGroup // counts the lanes that have yet to finish their parts
	reported chan struct{}
}

// part is one lane's writes in a buffer. They are stored contiguously, because
// they are no longer in the CPU cache when they are sent.
type part struct {
	records packedrow.Batch
	writes  []write
	queue   []*write
	failed  bool
}

func (b *buffer[N]) add(t *table, w *Write[N]) {
	outcome := Unsent
	if w.Replayed && w.Condition != nil {
		outcome = Unknown
	}
	lane := uint8(xxhash.Sum64(w.Record.Row()) >> 32 * uint64(len(b.parts)) >> 32)
	p := &b.parts[lane]
	p.records.AddRecord(w.Record)
	p.writes = append(p.writes, write{table: t, shift: w.Shift, condition: w.Condition, outcome: outcome})
	b.laneOf = append(b.laneOf, lane)
	b.notes = append(b.notes, w.Note)
	b.size += int64(len(w.Record) + w.NoteBytes + entryBytes)
}

func (b *buffer[N]) addMark(reached func() error) {
	b.marks = append(b.marks, reached)
	b.size += entryBytes
}

// ready points the writes at their records, which no longer move once the buffer is sealed.
func (p *part) ready() []*write {
	p.queue = p.queue[:0]
	for i := range p.writes {
		p.writes[i].record = p.records.At(i)
		p.queue = append(p.queue, &p.writes[i])
	}
	return p.queue
}

func (b *buffer[N]) failed() bool {
	for i := range b.parts {
		if b.parts[i].failed {
			return true
		}
	}
	return false
}

// results yields the writes in the order of add. stopped is the reason for those that were given up.
func (b *buffer[N]) results(stopped error) iter.Seq[*Result[N]] {
	return func(yield func(*Result[N]) bool) {
		result := new(Result[N])
		var next [MaxLanes]int
		var previous *table
		for i, lane := range b.laneOf {
			w := &b.parts[lane].writes[next[lane]]
			next[lane]++
			// Field by field, because copying a whole Result for each record shows in a job's CPU time.
			if w.table != previous {
				previous = w.table
				result.Table = w.table.name
			}
			result.Note = b.notes[i]
			result.Outcome = w.outcome
			result.Record = w.record
			result.Cells = int(w.cells)
			result.MayBeStored = w.doubtful || w.outcome == Applied || w.outcome == Unknown
			switch {
			case w.outcome == Refused:
				result.Err = w.err
			case w.outcome != Applied && (w.err != nil || w.cells == 0):
				result.Err = stopped
			default:
				result.Err = nil
			}
			if !yield(result) {
				return
			}
		}
	}
}

func (b *buffer[N]) reset(maxBytes int64) {
	if b.size-keptBytes > maxBytes {
		clear(b.parts)
	}
	for i := range b.parts {
		p := &b.parts[i]
		p.records.Reset()
		p.writes = p.writes[:0]
		p.failed = false
	}
	clear(b.notes)
	b.notes = b.notes[:0]
	b.laneOf = b.laneOf[:0]
	b.marks = nil
	b.size = 0
}
