package sorter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/safego"
)

// entry stands for a pair during the sort, which rarely needs to look at the pair itself.
type entry struct {
	digits uint64 // the next bytes of the key, then how many there were
	offset int    // in the buffer, and so in input order
}

const (
	digitBytes = 7
	keyGoesOn  = digitBytes + 1
	// Below this many entries, counting 256 buckets costs more than comparing.
	minRadixEntries = 48
	// Keys that agree this far are compared whole, which bounds the recursion.
	maxRadixDepth = 128
	// Below this many entries, some buckets are not worth a goroutine.
	minParallelEntries = 1 << 13
)

// digitsOf returns digits that order keys by their bytes from depth on. The count
// in the lowest byte puts "a" before "a\x00".
func digitsOf(key []byte, depth int) uint64 {
	key = key[depth:]
	if len(key) > digitBytes {
		return binary.BigEndian.Uint64(key)&^0xFF | keyGoesOn
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(key))
}

type radix struct {
	*buffer
	workers safego.Group
}

// radixSort is a stable sort from the most significant byte down.
func radixSort(b *buffer, scratch []entry, threads int) error {
	r := radix{b, safego.NewGroup()}
	r.workers.SetLimit(threads)
	r.workers.Go(func() error {
		r.sort(b.entries, scratch, b.shared)
		return nil
	})
	return r.workers.Wait()
}

// sort orders entries whose keys agree before depth, and whose digits are from there.
func (r radix) sort(entries, scratch []entry, depth int) {
	if len(entries) < 2 {
		return
	}
	var differing uint64
	for {
		for _, e := range entries {
			differing |= e.digits ^ entries[0].digits
		}
		if differing != 0 {
			break
		}
		if uint8(entries[0].digits) != keyGoesOn {
			return
		}
		depth += digitBytes
		if depth > r.shared+maxRadixDepth {
			slices.SortFunc(entries, func(a, b entry) int {
				return cmp.Or(bytes.Compare(r.key(a)[depth:], r.key(b)[depth:]), cmp.Compare(a.offset, b.offset))
			})
			return
		}
		for i, e := range entries {
			entries[i].digits = digitsOf(r.key(e), depth)
		}
	}
	if len(entries) < minRadixEntries {
		r.sortFew(entries, scratch, depth)
		return
	}

	ends := distribute(entries, scratch, max(bits.Len64(differing)-8, 0))
	if len(entries) < minParallelEntries {
		r.sortBuckets(entries, scratch, depth, 0, ends[:])
	} else {
		r.shareBuckets(entries, scratch, depth, 0, slices.Clone(ends[:]))
	}
}

// sortBuckets sorts each of the buckets that lie from start on.
func (r radix) sortBuckets(entries, scratch []entry, depth, start int, ends []int) {
	for _, end := range ends {
		if end-start > 1 {
			r.sort(entries[start:end], scratch[start:end], depth)
		}
		start = end
	}
}

// shareBuckets is sortBuckets that gives half of the buckets to an idle thread, whenever there is one.
func (r radix) shareBuckets(entries, scratch []entry, depth, start int, ends []int) {
	half := len(ends) / 2
	if half == 0 || ends[len(ends)-1]-start < minParallelEntries {
		r.sortBuckets(entries, scratch, depth, start, ends)
		return
	}
	sortSecondHalf := func() error {
		r.shareBuckets(entries, scratch, depth, ends[half-1], ends[half:])
		return nil
	}
	handedOver := r.workers.TryGo(sortSecondHalf)
	r.shareBuckets(entries, scratch, depth, start, ends[:half])
	if !handedOver {
		_ = sortSecondHalf() // It never fails.
	}
}

// distribute orders entries by the 8 bits at shift, and returns where each bucket ends.
func distribute(entries, scratch []entry, shift int) (ends [256]int) {
	for _, e := range entries {
		ends[uint8(e.digits>>shift)]++
	}
	total := 0
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	for _, e := range entries {
		bucket := uint8(e.digits >> shift)
		scratch[ends[bucket]] = e
		ends[bucket]++
	}
	copy(entries, scratch)
	return ends
}

// sortFew is an insertion sort by the digits. Only then does it look at the keys of those that tie,
// all together, so that the cache misses overlap.
func (r radix) sortFew(entries, scratch []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0 && entries[at-1].digits > e.digits; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = e
	}
	for i := 1; i < len(entries); i++ {
		if entries[i].digits == entries[i-1].digits {
			prefetch(&r.memory[entries[i-1].offset])
			prefetch(&r.memory[entries[i].offset])
		}
	}
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].digits == entries[start].digits {
			end++
		}
		r.sort(entries[start:end], scratch[start:end], depth)
	}
}
