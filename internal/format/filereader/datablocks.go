package filereader

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/format/codec"
)

// A scan has at most maxBatches of about batchSize uncompressed bytes ahead of it.
const (
	batchSize  = 256 << 10
	maxBatches = 8
	// Blocks of this size do not start the reading ahead, which would hold several copies of them.
	hugeBlock = 16 << 20
)

var errNoMoreBlocks = errors.New("no more data blocks")

// dataBlocks yields a file's data blocks in order, and decompresses those ahead
// on other cores. Only the caller's goroutine reads the file, and the others
// live for one batch, so an abandoned scan needs no closing.
type dataBlocks struct {
	reader      BlockReader
	offset, end int64    // of the next block to read, and of the last
	untilAhead  int      // the bytes to yield before reading ahead
	serial      bool     // no other core is to help
	taken       []loaded // what is left of current
	current     *batch
	ahead       []*batch
	spare       []*batch
}

// loaded is a block with its payload, or the error that comes in its place.
type loaded struct {
	Block
	payload []byte
	err     error
}

// batch is a run of blocks that one goroutine decompresses.
type batch struct {
	blocks []loaded
	stored []byte
	size   int
	last   bool // it ends in an error
	done   sync.WaitGroup
}

// seek goes to offset. Another seek may follow soon, so nothing is read ahead until the scan has gone on for a while.
func (d *dataBlocks) seek(offset int64) {
	d.offset = offset
	d.taken, d.ahead = nil, nil
	d.reader.ahead = 0
	d.untilAhead = batchSize
}

// next returns a block that holds until the next call, and errNoMoreBlocks after the last.
func (d *dataBlocks) next() loaded {
	if d.untilAhead > 0 {
		b := d.load()
		if b.UncompressedSize < hugeBlock {
			d.untilAhead -= b.UncompressedSize
		}
		return b
	}
	d.reader.ReadAhead()
	if d.serial || d.reader.Codec == codec.None {
		return d.load()
	}
	if len(d.taken) == 0 {
		if d.current != nil && d.current.size < 4*batchSize { // A huge block's memory is not kept.
			d.spare = append(d.spare, d.current)
		}
		d.fill()
		d.current = d.ahead[0]
		d.ahead = slices.Delete(d.ahead, 0, 1)
		d.current.done.Wait()
		d.taken = d.current.blocks
	}
	b := d.taken[0]
	d.taken = d.taken[1:]
	return b
}

func (d *dataBlocks) load() (b loaded) {
	b.Block, b.err = d.read()
	if b.err == nil {
		b.payload, b.err = d.reader.Payload(b.Block)
	}
	return b
}

func (d *dataBlocks) read() (Block, error) {
	for d.offset < d.end {
		b, err := d.reader.Read(d.offset)
		if err != nil {
			return Block{}, err
		}
		d.offset = b.End()
		if b.Kind.IsData() {
			return b, nil
		}
	}
	return Block{}, errNoMoreBlocks
}

// fill starts batches until enough bytes are under way, or one ends in an error.
func (d *dataBlocks) fill() {
	room := min(2*runtime.GOMAXPROCS(0), maxBatches) * batchSize
	for i := 0; room > 0; i++ {
		if i == len(d.ahead) {
			d.ahead = append(d.ahead, d.start())
		}
		room -= d.ahead[i].size
		if d.ahead[i].last {
			return
		}
	}
}

func (d *dataBlocks) start() *batch {
	b := new(batch)
	if last := len(d.spare) - 1; last >= 0 {
		b, d.spare = d.spare[last], d.spare[:last]
	}
	b.blocks, b.stored = b.blocks[:0], b.stored[:0]
	b.size, b.last = 0, false
	for b.size < batchSize {
		b.blocks = slices.Grow(b.blocks, 1)[:len(b.blocks)+1] // keeps the memory of an earlier payload
		next := &b.blocks[len(b.blocks)-1]
		next.Block, next.err = d.read()
		if next.err != nil {
			b.last = true
			break
		}
		b.stored = append(b.stored, next.Stored...)
		next.Stored = b.stored[len(b.stored)-len(next.Stored):]
		b.size += max(next.Size, next.UncompressedSize, batchSize/256)
	}
	file := d.reader.File
	b.done.Go(func() { b.decompress(file) })
	return b
}

// decompress runs on a goroutine of its own, so a panic becomes its block's error.
func (b *batch) decompress(file *File) {
	for i := range b.blocks {
		if next := &b.blocks[i]; next.err == nil {
			next.err = safego.Call(func() (err error) {
				next.payload, err = file.decompress(next.payload, next.Block)
				return err
			})
		}
	}
}
