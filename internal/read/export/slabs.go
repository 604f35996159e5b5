package export

import "sync"

type slab = [256 << 10]byte

var slabPool = sync.Pool{New: func() any { return new(slab) }}

// slabs hold the pages of a row group's columns as they come. A buffer for each column would grow to twice the
// largest chunk that it has ever held, and so with the table.
type slabs struct {
	taken []*slab
	free  []byte // of the last
}

// appendCopy adds a copy of p to a column's pieces.
func (s *slabs) appendCopy(pieces [][]byte, p []byte) [][]byte {
	for len(p) > 0 {
		if len(s.free) == 0 {
			next := slabPool.Get().(*slab)
			s.taken = append(s.taken, next)
			s.free = next[:]
		}
		n := copy(s.free, p)
		pieces = append(pieces, s.free[:n])
		s.free, p = s.free[n:], p[n:]
	}
	return pieces
}

func (s *slabs) release() {
	for _, taken := range s.taken {
		slabPool.Put(taken)
	}
	*s = slabs{}
}
