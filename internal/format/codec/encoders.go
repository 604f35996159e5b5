package codec

// encoder is how a codec compresses.
type encoder struct {
	framed  bool // in Hadoop's chunks
	library func(dst, src []byte) []byte

	// An encoder of our own writes down what the matcher found in a chunk of up to maxSearched bytes.
	appendLane  func(dst []byte, finished *lane) []byte
	maxSearched int

	// The variants write the same format, the best first. One is taken if its output is at most this many times as large.
	variants  []Codec
	tolerance float64
}

// The tolerances keep files within 5% of HBase's. Gzip starts level with it, and zstd 3% above.
var encoders = [codecCount]encoder{
	None: {library: func(dst, src []byte) []byte { return append(dst, src...) }},

	// The library finds the repeats of four bytes that the matcher misses. Some data has no others.
	Snappy: {
		framed: true, library: compressSnappy, appendLane: appendSnappyBlock, maxSearched: chunkSize,
		variants: []Codec{snappySmaller}, tolerance: 0.96,
	},
	snappySmaller: {framed: true, library: compressSnappy},

	LZ4: {framed: true, library: compressLZ4, appendLane: lz4Format.appendSequences, maxSearched: chunkSize},

	Gzip:        {library: gzipAt(5), variants: []Codec{gzipFastest, gzipFaster}, tolerance: 1.045},
	gzipFaster:  {library: gzipAt(4)},
	gzipFastest: {library: gzipAt(2)},

	ZstdPlain:       {library: compressZstd, variants: []Codec{zstdPlainFaster}, tolerance: 1.018},
	ZstdBlock:       {framed: true, library: compressZstd, variants: []Codec{zstdBlockFaster}, tolerance: 1.018},
	zstdPlainFaster: {library: compressZstd, appendLane: appendZstdFrame, maxSearched: zstdMaxBlock},
	zstdBlockFaster: {framed: true, library: compressZstd, appendLane: appendZstdFrame, maxSearched: zstdMaxBlock},
}

func (e *encoder) searches(chunk []byte) bool {
	return hasMatcher && len(chunk) >= minSearched && len(chunk) <= e.maxSearched
}

// TunedTo returns the first variant of c that compresses the sample well enough, or else c. Those of gzip
// and zstd are about 1.5 times as fast. They make text 1 to 4% larger, but typed cells over 10%.
func (c Codec) TunedTo(sample []byte) Codec {
	e := &encoders[c]
	if len(e.variants) == 0 {
		return c
	}
	sample = sample[:min(len(sample), zstdMaxBlock)]
	packed := c.Compress(nil, sample)
	limit := int(e.tolerance * float64(len(packed)))
	for _, variant := range e.variants {
		if own := &encoders[variant]; own.appendLane != nil && !own.searches(sample) {
			continue // The library would compress the sample, which says nothing of the variant.
		}
		packed = variant.Compress(packed[:0], sample)
		if len(packed) <= limit {
			return variant
		}
	}
	return c
}
