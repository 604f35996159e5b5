//go:build !amd64

package codec

// Go's compiler keeps the branches that the matcher is made to avoid, so without assembly the libraries are faster.
const hasMatcher = false

func stepUntilOneEnds(*lane) { panic("no matcher on this processor") }

func putSnappyMatches(_, _ *byte, _ int, _ []match) (size, count int) {
	panic("no matcher on this processor")
}

func putLZ4Matches(_, _ *byte, _ int, _ []match) (size, count int) {
	panic("no matcher on this processor")
}
