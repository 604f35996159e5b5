package sorter

import (
	"bytes"
	"context"

	"github.com/hfilekit/hfilekit/internal/base/safego"
)

// Bounds on what a reader buffers of each run.
const (
	minWindow = 8 << 10
	maxWindow = 256 << 10
)

// cursor steps through one sorted source.
type cursor interface {
	// seek moves to before the first pair from start on, or somewhat earlier.
	seek(start []byte)
	// next moves on. The key holds until the next move.
	next() (key []byte, ok bool, err error)
	// value returns the pair's value, in *spare if the cursor does not hold it.
	value(spare *[]byte) ([]byte, error)
}

type head struct {
	key    []byte
	source int // earlier sources have earlier pairs
}

func (a *head) before(b *head) bool {
	order := bytes.Compare(a.key, b.key)
	return order < 0 || order == 0 && a.source < b.source
}

// Reader merges a sorter's runs and buffers. One goroutine may use it at a time.
type Reader struct {
	cursors []cursor // the runs', then the buffers'
	runs    int
	heap    []head
	spare   []byte
	key     []byte // a copy, while a large value is visited
	last    bool
}

func newReader(runs []*run, buffers []*buffer, memory int) *Reader {
	r := Reader{runs: len(runs)}
	for _, run := range runs {
		r.cursors = append(r.cursors, &runCursor{run: run, windowSize: min(max(memory/len(runs), minWindow), maxWindow)})
	}
	for _, b := range buffers {
		r.cursors = append(r.cursors, &bufferCursor{buffer: b})
	}
	return &r
}

// Read calls visit, in order, with each pair from the key start on and before
// the key stop. An empty stop means no end. A pair holds during the call.
func (r *Reader) Read(ctx context.Context, start, stop []byte, visit func(key, value []byte) error) error {
	if err := r.seek(start); err != nil {
		return err
	}
	var slice safego.Slice
	for count := 0; len(r.heap) > 0; count++ {
		if count%256 == 0 {
			slice.Renew()
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		first := &r.heap[0]
		if len(stop) > 0 && bytes.Compare(first.key, stop) >= 0 {
			break
		}
		value, err := r.cursors[first.source].value(&r.spare)
		if err != nil {
			return err
		}
		switch {
		case first.source >= r.runs:
			err = r.visitLasting(first.key, value, visit)
		case len(value) > maxWindow: // It is in no cursor's window, but its key is.
			r.key = append(r.key[:0], first.key...)
			err = r.visitLasting(r.key, value, visit)
		default:
			err = r.visitInWindow(first.key, value, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// visitLasting is for a pair that outlives its cursor's next move. It looks at the next key before the visit.
func (r *Reader) visitLasting(key, value []byte, visit func(key, value []byte) error) error {
	if err := r.advance(); err != nil {
		return err
	}
	r.last = len(r.heap) == 0 || !bytes.Equal(r.heap[0].key, key)
	return visit(key, value)
}

func (r *Reader) visitInWindow(key, value []byte, visit func(key, value []byte) error) error {
	r.last = false
	if err := visit(key, value); err != nil {
		return err
	}
	return r.advance()
}

// KnownLast reports, during a visit, that no later pair has the same key, which saves
// the caller a copy. For a small pair from a run, the reader does not find that out.
func (r *Reader) KnownLast() bool { return r.last }

// advance moves past the smallest pair.
func (r *Reader) advance() error {
	first := &r.heap[0]
	key, ok, err := r.cursors[first.source].next()
	if err != nil {
		return err
	}
	first.key = key
	if !ok {
		last := len(r.heap) - 1
		*first = r.heap[last]
		r.heap = r.heap[:last]
	}
	r.siftDown(0)
	return nil
}

func (r *Reader) seek(start []byte) error {
	r.heap = r.heap[:0]
	for i, source := range r.cursors {
		source.seek(start)
		key, ok, err := source.next()
		for ok && bytes.Compare(key, start) < 0 {
			key, ok, err = source.next()
		}
		if err != nil {
			return err
		}
		if ok {
			r.heap = append(r.heap, head{key, i})
		}
	}
	for i := len(r.heap)/2 - 1; i >= 0; i-- {
		r.siftDown(i)
	}
	return nil
}

func (r *Reader) siftDown(at int) {
	for heap := r.heap; ; {
		child := 2*at + 1
		if child+1 < len(heap) && heap[child+1].before(&heap[child]) {
			child++
		}
		if child >= len(heap) || heap[at].before(&heap[child]) {
			return
		}
		heap[at], heap[child] = heap[child], heap[at]
		at = child
	}
}
