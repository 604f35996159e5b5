package datablock

import "slices"

// With AVX-512, small cells are hashed in groups, a cell in each lane of a vector.
const (
	laneCount = 8
	maxGroups = 16
	// A group takes as long as its largest cell, so a row with a larger one than this is hashed cell by cell.
	maxSizeInLanes = 256
	// maxPendingCells leaves room for the row that passes it.
	maxPendingCells = 96
	stripeSize      = 32 // what xxhash64 takes in a step
)

// HashSum adds up the xxhash64, with seed 0, of cells as serialised KeyValues. The zero value has seen none.
type HashSum struct {
	sum     uint64
	pending []byte   // unencoded cells
	starts  []uint32 // of those
}

// Add adds a row's cells.
func (h *HashSum) Add(r *Row) {
	overhead := r.overhead()
	if !hasLanes || overhead+r.biggest > maxSizeInLanes {
		h.sum += sumHashes(r.unencoded())
		return
	}
	at, starts := len(h.pending), h.starts
	for _, c := range r.Cells {
		starts = append(starts, uint32(at))
		at += overhead + len(c.Column.Qualifier) + int(c.ValueLen)
	}
	h.starts = starts
	if r.plain == nil {
		h.pending = r.appendPlain(h.pending)
	} else {
		h.pending = append(h.pending, r.plain...)
	}
	if len(h.starts) > maxPendingCells {
		h.hashPending()
	}
}

// Sum returns the sum so far.
func (h *HashSum) Sum() uint64 {
	h.hashPending()
	return h.sum
}

func (h *HashSum) hashPending() {
	groups := (len(h.starts) + laneCount - 1) / laneCount
	for len(h.starts) <= groups*laneCount {
		h.starts = append(h.starts, uint32(len(h.pending)))
	}
	cells := slices.Grow(h.pending, stripeSize)
	for done := 0; done < groups; done += maxGroups {
		h.sum += sumHashesInLanes(&cells[0], &h.starts[done*laneCount], min(groups-done, maxGroups))
	}
	h.pending, h.starts = cells[:0], h.starts[:0]
}
