package codec

import "slices"

// lzFormat is a way to write matches down in whole bytes.
type lzFormat struct {
	// sequence appends literals, and then a match unless its length is 0.
	sequence func(dst, literals []byte, length, offset int) []byte
	// put is sequence in assembly, for the matches after block[:done] until one is too large for it.
	// It returns the bytes that it wrote at out, and how many matches they hold.
	put func(out, block *byte, done int, matches []match) (size, count int)
}

// maxSequencesSize is room enough for a block. Only a tag of literals can make it longer, by
// a byte for over 60 of them in Snappy and for 255 in LZ4; and the last put overshoots.
func maxSequencesSize(size int) int { return size + size/60 + 2*vectorSize }

// appendSequences appends the block of a finished lane.
func (f *lzFormat) appendSequences(dst []byte, l *lane) []byte {
	block, matches := l.block, l.matches
	done := 0
	dst = slices.Grow(dst, maxSequencesSize(len(block))) // put checks no bounds.
	for {
		size, count := f.put(&dst[:cap(dst)][len(dst)], &block[0], done, matches)
		dst = dst[:len(dst)+size]
		if count > 0 {
			done = int(matches[count-1].end)
		}
		if count == len(matches) {
			return f.sequence(dst, block[done:], 0, 0)
		}
		large := matches[count]
		dst = f.sequence(dst, block[done:large.start], int(large.end-large.start), int(large.offset))
		done, matches = int(large.end), matches[count+1:]
	}
}
