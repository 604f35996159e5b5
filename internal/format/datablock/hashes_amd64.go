//go:build !checked

package datablock

import "golang.org/x/sys/cpu"

// VBMI2 is not used. It rules out the first processors with AVX-512, which lower their clock for it.
var hasLanes = cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VBMI2

// sumHashes takes unencoded cells without tags, in half the instructions of its twin in hashes_other.go.
//
//go:noescape
func sumHashes(cells []byte) (sum uint64)

// sumHashesInLanes takes 1 to maxGroups groups of such cells. starts has each cell's offset, and then the last one's
// end. Lanes without a cell repeat that end. It reads up to a stripe past it.
//
//go:noescape
func sumHashesInLanes(cells *byte, starts *uint32, groups int) (sum uint64)
