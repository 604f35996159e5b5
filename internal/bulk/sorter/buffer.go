package sorter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/base/units"
)

// A pair, in a buffer and in a run. Integers are little-endian.
//
//	keyLen    uint32
//	valueLen  uint32
//	key, value
const pairHeaderSize = 8

const entrySize = int(unsafe.Sizeof(entry{}))

// footprint is what count pairs take of a buffer: the size of their keys and values, their headers, their entries,
// the entries' twins during the sort, and slack to align the entries.
func footprint(count, size int) int { return size + count*(pairHeaderSize+2*entrySize) + entrySize }

func pairLengths(header []byte) (keyLen, valueLen int) {
	both := binary.LittleEndian.Uint64(header)
	return int(uint32(both)), int(both >> 32)
}

func appendPairHeader(dst, key, value []byte) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(len(key))|uint64(len(value))<<32)
}

// buffer holds pairs from its start, and their entries from its end. Its memory is
// mapped: on the heap, the collector would let as much garbage again pile up beside it.
type buffer struct {
	memory  []byte
	used    int
	count   int
	shared  int     // the bytes that all keys start with
	stale   int     // how many entries have digits from before shared last shrank
	entries []entry // in order, once sorted

	reserved []*reservation // of which shared and stale do not know yet

	prepareAt   int // where prepare is due again
	front, back int // the memory between them has not been prepared
	preparing   safego.Group
}

func newBuffer(size int) (*buffer, error) {
	const flags = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("reserving %s to sort in: %w; lower --memory", units.Size(int64(size)), err)
	}
	preferHugePages(memory)
	return &buffer{memory: memory, back: size, preparing: safego.NewGroup()}, nil
}

func (b *buffer) close() {
	b.finishCopies()
	_ = b.preparing.Wait()    // Where it fails, as on an old kernel, the first write asks for the memory.
	_ = unix.Munmap(b.memory) // It fails only for memory that is not mapped.
}

func (b *buffer) reset() {
	b.used, b.count = 0, 0
	b.shared, b.stale = 0, 0
	b.entries = nil
}

func (b *buffer) hasRoom(count, size int) bool {
	return b.used+2*entrySize*b.count+footprint(count, size) <= len(b.memory)
}

// add reports whether the pair had room.
func (b *buffer) add(key, value []byte) bool {
	if !b.hasRoom(1, len(key)+len(value)) {
		return false
	}
	if b.reserved != nil {
		b.finishCopies()
	}
	shared := len(key)
	if b.count > 0 {
		shared = b.sharedWith(key, b.shared)
	}
	if shared != b.shared {
		b.shared, b.stale = shared, b.count
	}
	end := b.put(b.count, b.used, shared, key, value)
	b.grow(1, end-b.used)
	return true
}

// sharedWith returns how many of the first key's first n bytes key starts with.
func (b *buffer) sharedWith(key []byte, n int) int {
	first := b.memory[pairHeaderSize:]
	n = min(n, len(key))
	for !bytes.Equal(key[:n], first[:n]) {
		n--
	}
	return n
}

// put writes pair i at offset, and its entry with the digits from depth on. It returns where the pair ends.
func (b *buffer) put(i, offset, depth int, key, value []byte) int {
	slots := b.slots()
	slots[len(slots)-1-i] = entry{digitsOf(key, depth), offset}
	return len(append(append(appendPairHeader(b.memory[:offset], key, value), key...), value...))
}

func (b *buffer) grow(count, size int) {
	b.count += count
	b.used += size
	if b.used > b.prepareAt {
		b.prepare()
	}
}

// prepare pre-faults memory on another core. The kernel takes time to clear it, and all input waits for
// the goroutines that copy. It keeps well ahead of that, since the core may be busy for some milliseconds.
func (b *buffer) prepare() {
	const step, mostAhead = 4 << 20, 12 << 20
	b.prepareAt = b.used/step*step + step
	if b.used < step { // A small job pays nothing.
		return
	}
	// The entries and their twins grow from the other end.
	total := min(b.used+min(b.used, mostAhead), len(b.memory))
	pairs := total / step * step
	entries := int(float64(total) / float64(b.used) * float64(2*entrySize*b.count))
	tail := max(min((len(b.memory)-entries)/step*step+step, len(b.memory)), pairs)
	front := b.memory[min(max(b.front, step), pairs):pairs]
	back := b.memory[min(tail, b.back):b.back]
	b.front, b.back = max(b.front, pairs), min(b.back, tail)
	if len(front)+len(back) > 0 {
		b.preparing.Go(func() error { return errors.Join(populate(front), populate(back)) })
	}
}

func (b *buffer) pair(offset int) (key, value []byte) {
	keyLen, valueLen := pairLengths(b.memory[offset:])
	pair := b.memory[offset+pairHeaderSize:][:keyLen+valueLen]
	return pair[:keyLen:keyLen], pair[keyLen:]
}

func (b *buffer) key(e entry) []byte {
	key, _ := b.pair(e.offset)
	return key
}

// slots returns the whole memory as entries.
func (b *buffer) slots() []entry {
	return unsafe.Slice((*entry)(unsafe.Pointer(unsafe.SliceData(b.memory))), len(b.memory)/entrySize)
}

func (b *buffer) sort(threads int) error {
	b.finishCopies()
	slots := b.slots()
	both := slots[len(slots)-2*b.count:]
	b.entries = both[b.count:]
	slices.Reverse(b.entries)
	for i, e := range b.entries[:b.stale] {
		b.entries[i].digits = digitsOf(b.key(e), b.shared)
	}
	return radixSort(b, both[:b.count], threads)
}

// bufferCursor reads a sorted buffer.
type bufferCursor struct {
	*buffer
	at int
}

// prefetchStep is how many pairs a cursor prefetches at once. They lie far apart, and each would miss the cache.
// Even a prefetch waits for a miss of the TLB, but those of several in a row overlap.
const prefetchStep = 16

func (c *bufferCursor) seek(start []byte) {
	c.at = sort.Search(len(c.entries), func(i int) bool { return bytes.Compare(c.key(c.entries[i]), start) >= 0 }) - 1
}

func (c *bufferCursor) next() (key []byte, ok bool, err error) {
	c.at++
	if c.at >= len(c.entries) {
		return nil, false, nil
	}
	if ahead := c.at + prefetchStep; c.at%prefetchStep == 0 && ahead < len(c.entries) {
		for _, e := range c.entries[ahead:min(ahead+prefetchStep, len(c.entries))] {
			prefetch(&c.memory[e.offset])
		}
	}
	return c.key(c.entries[c.at]), true, nil
}

func (c *bufferCursor) value(*[]byte) ([]byte, error) {
	_, value := c.pair(c.entries[c.at].offset)
	return value, nil
}
