package regionfiles

// SplitsOf returns the split points that share a sample of rows, which it sorts, among up to that many regions.
func SplitsOf(rows [][]byte, regions int) [][]byte {
	(&sample{rows: rows}).sort()
	return quantiles(rows, regions)
}
