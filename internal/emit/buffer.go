package emit

import (
	"cmp"
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/guard"
	"github.com/hfilekit/hfilekit/internal/record"
)

const (
	// entryBytes is about what a buffer holds for each write besides its record.
	entryBytes = 256
	// keptBytes is how much memory a giant record may leave in a buffer or a call.
	keptBytes = 16 << 20
)

// write is a Write as its lane sees it.
type write struct {
	table     *table
	record    record.Record
	shift     int64
	condition *cluster.Condition

	cells   int
	outcome Outcome
	err     error // of the last try
}

// buffer is the writes that leave together.
type buffer[N any] struct {
	records record.Batch
	writes  []write
	results []Result[N]
	marks   []func() error
	size    int64
	shares  [laneCount][]*write
}

func (b *buffer[N]) add(t *table, w Write[N]) {
	outcome := Unsent
	if w.Replayed && w.Condition != nil {
		outcome = Unknown
	}
	b.records.AddRecord(w.Record)
	b.writes = append(b.writes, write{table: t, shift: w.Shift, condition: w.Condition, outcome: outcome})
	b.results = append(b.results, Result[N]{Note: w.Note, Table: w.Table})
	b.size += int64(len(w.Record) + w.NoteBytes + entryBytes)
}

// shareOut gives each write to its row's lane. The records no longer move by now.
func (b *buffer[N]) shareOut() {
	for i := range b.writes {
		w := &b.writes[i]
		w.record = b.records.At(i)
		share := &b.shares[xxhash.Sum64(w.record.Row())%laneCount]
		*share = append(*share, w)
	}
}

func (b *buffer[N]) reset(maxBytes int64) {
	if b.size-keptBytes > maxBytes {
		*b = buffer[N]{}
	}
	b.records.Reset()
	clear(b.writes)
	clear(b.results)
	b.writes, b.results, b.marks, b.size = b.writes[:0], b.results[:0], nil, 0
	for i := range b.shares {
		b.shares[i] = b.shares[i][:0]
	}
}

// progress is what a buffer's successor waits for.
type progress struct {
	lanes    [laneCount]chan struct{}
	reported chan struct{}
}

func newProgress() *progress {
	p := &progress{reported: make(chan struct{})}
	for i := range p.lanes {
		p.lanes[i] = make(chan struct{})
	}
	return p
}

func finishedProgress() *progress {
	p := newProgress()
	for _, lane := range p.lanes {
		close(lane)
	}
	close(p.reported)
	return p
}

// trip is one buffer's way to the servers and back.
type trip[N any] struct {
	*Emitter[N]
	buffer             *buffer[N]
	patience           *patience
	previous, progress *progress
}

func (t *trip[N]) run() error {
	b := t.buffer
	defer func() {
		b.reset(t.MaxBytes)
		t.spare <- b
		close(t.progress.reported)
	}()
	b.shareOut()
	if t.BeforeSending != nil && len(b.writes) > 0 && t.patience.Err() == nil {
		_ = t.step(t.BeforeSending) // The lanes see a failure, and send nothing.
	}
	lanes := guard.NewGroup()
	for i, share := range b.shares {
		lanes.Go(func() error {
			defer close(t.progress.lanes[i])
			<-t.previous.lanes[i]
			return t.step(func() error { return t.lanes[i].send(t.patience, share) })
		})
	}
	sendErr := lanes.Wait()
	<-t.previous.reported
	err := cmp.Or(sendErr, t.step(t.report))
	for _, mark := range b.marks {
		if err == nil && t.reportedAll {
			err = t.step(mark)
		}
	}
	t.reportedAll = t.reportedAll && err == nil
	return nil
}

// step runs f, and makes its error or its panic the Emitter's failure.
func (t *trip[N]) step(f func() error) error {
	err := guard.Call(f)
	if err != nil && t.patience.Err() == nil {
		if t.patience.giveUp(err); t.OnFailure != nil {
			t.OnFailure()
		}
	}
	return err
}

func (t *trip[N]) report() error {
	b := t.buffer
	for i := range b.writes {
		w, result := &b.writes[i], &b.results[i]
		result.Row, result.Cells, result.Outcome = w.record.Row(), w.cells, w.outcome
		switch {
		case w.outcome == Refused:
			result.Err = w.err
		case w.outcome != Applied && (w.err != nil || w.cells == 0):
			result.Err = context.Cause(t.patience)
		}
	}
	return t.Report(b.results)
}
