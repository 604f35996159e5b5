package checkpoint

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/source"
)

// entry is what is stored of one input.
type entry struct {
	Seed         uint64            `json:"seed,string"`
	Acknowledged pipeline.Position `json:"acknowledged"`
	Print        fingerprint       `json:"fingerprint"` // covers what is acknowledged
	// Sent are the batches after that, whose records may have reached a server.
	Sent []batch `json:"sent,omitempty"`
	// LeftOut counts the acknowledged records that were mapped and then rejected, by a server or for their table's name.
	LeftOut int64 `json:"left_out,omitempty"`

	url string
}

// batch is the records up to an offset, which share a timestamp.
type batch struct {
	End   int64       `json:"end"`
	Stamp int64       `json:"stamp"`
	Print fingerprint `json:"fingerprint"`
	// Final says that Stamp is above all the markers of earlier batches. Release 4f3fe17 did not make sure of that.
	Final bool `json:"final,omitempty"`
}

func (e *entry) valid() bool {
	return e != nil && e.Acknowledged.Offset >= 0 && e.Print.Length >= 0 &&
		!slices.ContainsFunc(e.Sent, func(b batch) bool { return b.End <= e.Acknowledged.Offset })
}

func allValid(inputs map[string]*entry) bool {
	for _, e := range inputs {
		if !e.valid() {
			return false
		}
	}
	return true
}

// stampedBatch is a batch of this run on its way from the reader to the sender.
type stampedBatch struct {
	batch
	input    *entry
	replayed bool
	// wholeEnd is after End where this is only a part of a batch that an earlier run recorded.
	wholeEnd int64
}

// Resume returns where to start in the next input: at its start if it has been replaced.
func (c *Checkpoint) Resume(ctx context.Context, input *source.Input) (pipeline.Position, error) {
	c.file.open(input)
	c.mu.Lock()
	e := c.state.Inputs[input.Path.URL()]
	c.mu.Unlock()

	e, err := c.stillValid(ctx, e)
	if err != nil {
		return pipeline.Position{}, err
	}
	e.url = input.Path.URL()
	c.input = e
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Inputs[e.url] = e
	c.leftOutBefore += e.LeftOut
	return e.Acknowledged, nil
}

// stillValid returns what holds of a recorded entry, which may be nil, for the input as it is now.
func (c *Checkpoint) stillValid(ctx context.Context, recorded *entry) (*entry, error) {
	if recorded == nil {
		recorded = &entry{Seed: rand.Uint64()}
	}
	e := *recorded
	same, err := c.file.adopt(ctx, e.Print)
	if err != nil {
		return nil, err
	}
	if !same {
		c.warn(c.file.input.Name + " has been replaced since the checkpoint was written, so it is read from its start")
		return &entry{Seed: rand.Uint64()}, nil
	}
	e.Print = c.file.print
	if len(e.Sent) == 0 {
		return &e, nil
	}
	same, err = c.file.adopt(ctx, e.Sent[len(e.Sent)-1].Print)
	c.file.print = e.Print
	if !same { // Other records must not get the keys and times of those that were sent.
		e.Sent = nil
		e.Seed = rand.Uint64()
	}
	return &e, err
}

// LeftOutBefore returns how many of the resumed inputs' records earlier runs mapped and then rejected.
func (c *Checkpoint) LeftOutBefore() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leftOutBefore
}

// Seed returns the seed of an input's generated keys.
func (c *Checkpoint) Seed(input *source.Input) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.Inputs[input.Path.URL()].Seed
}

// Stamp returns the timestamp and the end of the next batch of the input that
// was last resumed: now and end, or those that an earlier run gave it.
func (c *Checkpoint) Stamp(ctx context.Context, start, end, now int64) (stamp, splitAt int64, err error) {
	b := c.nextBatch(start, end, now)
	b.Print, err = c.file.cover(ctx, b.End)
	if err != nil {
		return 0, 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stamped = append(c.stamped, b)
	return b.Stamp, b.End, nil
}

func (c *Checkpoint) nextBatch(start, end, now int64) stampedBatch {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := stampedBatch{batch: batch{End: end, Stamp: max(now, c.state.LatestStamp)}, input: c.input, wholeEnd: end}
	if i := slices.IndexFunc(b.input.Sent, func(sent batch) bool { return sent.End > start }); i >= 0 {
		b.batch = b.input.Sent[i]
		b.wholeEnd = b.End
		b.End = min(end, b.End)
		b.replayed = true
	}
	if !b.Final {
		b.Stamp = max(b.Stamp, c.state.LatestDelete+1)
	}
	c.state.LatestStamp = max(c.state.LatestStamp, b.Stamp)
	return b
}

// Delivery is the place of some records in the checkpoint.
type Delivery struct {
	// Replayed says that an earlier run may have sent them.
	Replayed bool
	// First says that they start a batch. Floor is then the lowest timestamp that its records may get. That is above
	// the markers of all earlier batches, so a replay can give the same timestamps without knowing those.
	First bool
	Floor int64
	// Acknowledge moves the checkpoint past the batch, and reports whether no other is in flight,
	// in which case no SaveBegun is to come. It is nil where more of the batch follows.
	Acknowledge func(leftOut int64) (idle bool)
}

// Begin records the oldest stamped batch, whose records are about to be
// buffered. The pipeline may deliver it in parts; end is where it has got to.
func (c *Checkpoint) Begin(end pipeline.Position) Delivery {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.stamped[0]
	if end.Offset >= b.End {
		c.stamped = c.stamped[1:]
	}
	d := Delivery{Replayed: b.replayed, First: !c.delivering}
	if d.First {
		c.inFlight++
		d.Floor = c.record(b)
	}
	c.delivering = end.Offset < b.wholeEnd
	if !c.delivering {
		d.Acknowledge = func(leftOut int64) bool { return c.acknowledge(b, end, leftOut) }
	}
	return d
}

// record returns the batch's final timestamp. Stamp could not decide it, since
// the batches before had not all been mapped yet. The caller holds mu.
func (c *Checkpoint) record(b stampedBatch) int64 {
	e := b.input
	i := slices.IndexFunc(e.Sent, func(sent batch) bool { return sent.End == b.wholeEnd })
	if i < 0 {
		i = len(e.Sent)
		e.Sent = append(e.Sent, b.batch)
	}
	sent := &e.Sent[i]
	if !sent.Final {
		sent.Stamp = max(b.Stamp, c.state.LatestDelete+1)
		sent.Final = true
		c.changedInputs[e.url] = e
		c.changed, c.mustSave = true, true
	}
	return sent.Stamp
}

// NoteDelete must be told of a row's delete markers, and of its records after them, before they are buffered.
func (c *Checkpoint) NoteDelete(timestamp int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if timestamp > c.state.LatestDelete {
		c.state.LatestDelete = timestamp
		c.changed, c.mustSave = true, true
	}
}

func (c *Checkpoint) acknowledge(b stampedBatch, end pipeline.Position, leftOut int64) (idle bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := b.input
	e.Acknowledged = end
	e.Print = b.Print
	e.Sent = slices.DeleteFunc(e.Sent, func(sent batch) bool { return sent.End <= end.Offset })
	e.LeftOut += leftOut
	c.changedInputs[e.url] = e
	c.changed = true
	c.inFlight--
	return c.inFlight == 0
}
