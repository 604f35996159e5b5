package sorter

import "sync"

// Pairs are some pairs, in their input order.
type Pairs interface {
	Len() int
	Pair(i int) (key, value []byte)
	// PairBytes returns the total length of the keys and the values.
	PairBytes() int
}

// Reserve adds pairs, but may leave reading them to copyPairs, which any goroutine may call while later pairs are
// added. The pairs must not change until a call has returned. The sorter makes one where it needs them first.
func (s *Sorter) Reserve(pairs Pairs) (copyPairs func(), err error) {
	if s.filling != nil && s.filling.hasRoom(pairs.Len(), pairs.PairBytes()) {
		return s.filling.reserve(pairs), nil
	}
	for i := 0; i < pairs.Len() && err == nil; i++ {
		err = s.Add(pairs.Pair(i))
	}
	return func() {}, err
}

// reservation is the place of some pairs in a buffer.
type reservation struct {
	first, count int // of the entries
	shared       int // where their digits are from, once they are copied
	copyPairs    func()
}

// reserve needs the buffer's first pair, which add has copied.
func (b *buffer) reserve(pairs Pairs) (copyPairs func()) {
	r := &reservation{first: b.count, count: pairs.Len(), shared: b.shared}
	offset := b.used
	r.copyPairs = sync.OnceFunc(func() {
		for i := range r.count {
			key, _ := pairs.Pair(i)
			r.shared = b.sharedWith(key, r.shared)
		}
		for i := range r.count {
			key, value := pairs.Pair(i)
			offset = b.put(r.first+i, offset, r.shared, key, value)
		}
	})
	b.reserved = append(b.reserved, r)
	b.grow(r.count, r.count*pairHeaderSize+pairs.PairBytes())
	return r.copyPairs
}

// finishCopies copies the reserved pairs, or waits for that, and takes account of their keys.
func (b *buffer) finishCopies() {
	for _, r := range b.reserved {
		r.copyPairs()
		if r.shared < b.shared {
			b.shared, b.stale = r.shared, r.first
		} else if r.shared > b.shared {
			b.stale = r.first + r.count
		}
	}
	b.reserved = nil
}
