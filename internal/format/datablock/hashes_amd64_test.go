//go:build !checked

package datablock

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"
)

// guardedMemory returns whole pages, a read past which faults.
func guardedMemory(t *testing.T, size int) []byte {
	pages, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	if err := unix.Mprotect(pages[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return pages[:size:size]
}

// randomCells returns what has the lengths of unencoded cells, where each starts, and the sum of the library's hashes.
func randomCells(r *rand.Rand, count, longest int) (cells []byte, starts []uint32, sum uint64) {
	for range count {
		start, length := len(cells), r.IntN(longest+1)
		keyLen := r.IntN(length + 1)
		cells = binary.BigEndian.AppendUint64(cells, uint64(keyLen)<<32|uint64(length-keyLen))
		for range length {
			cells = append(cells, byte(r.Uint32()))
		}
		starts = append(starts, uint32(start))
		sum += xxhash.Sum64(cells[start:])
		cells = append(cells, make([]byte, bareEndSize)...)
	}
	return cells, starts, sum
}

func TestTheAssemblyHashesAsTheLibraryDoesWithinItsBounds(t *testing.T) {
	r, memory := rand.New(rand.NewPCG(1, 2)), guardedMemory(t, 64<<10)
	beforeGuard := func(cells []byte, spare int) []byte {
		room := memory[len(memory)-spare-len(cells):]
		return room[:copy(room, cells)]
	}
	for range 2000 {
		cells, starts, want := randomCells(r, 1+r.IntN(3*maxGroups*laneCount>>r.IntN(8)), r.IntN(150))
		if got := sumHashes(beforeGuard(cells, 0)); got != want {
			t.Fatalf("one by one, %x gives %x, not %x", cells, got, want)
		}
		if !hasLanes {
			continue
		}
		inLanes := HashSum{pending: beforeGuard(cells, stripeSize), starts: starts}
		if got := inLanes.Sum(); got != want {
			t.Fatalf("in lanes, %x gives %x, not %x", cells, got, want)
		}
	}
}
