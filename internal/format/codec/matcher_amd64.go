package codec

import "golang.org/x/sys/cpu"

// Every processor with these two has LZCNT as well.
var hasMatcher = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// stepUntilOneEnds goes round the ring, a step in each lane, until it comes to one that is past its last place.
// A lane's last match may go past the block's end.
//
//go:noescape
func stepUntilOneEnds(ring *lane)

//go:noescape
func putSnappyMatches(out, block *byte, done int, matches []match) (size, count int)

//go:noescape
func putLZ4Matches(out, block *byte, done int, matches []match) (size, count int)
