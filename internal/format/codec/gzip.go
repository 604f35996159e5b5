package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
)

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	// The library's level 5 compresses about as well as zlib's level 6, which HBase uses.
	gzipWriters = map[Codec]*sync.Pool{Gzip: gzipPool(5), gzipFaster: gzipPool(4), gzipFastest: gzipPool(2)}
)

func gzipPool(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, level) // It fails only on a bad level.
		return w
	}}
}

// TunedTo returns the fastest variant of c that compresses the sample nearly as well as c does. Only Gzip
// has variants. They are up to 1.6 times as fast, and cost text 2% in size, but typed cells over 10%.
func (c Codec) TunedTo(sample []byte) Codec {
	const tolerance, maxSample = 1.045, 128 << 10
	if c != Gzip {
		return c
	}
	sample = sample[:min(len(sample), maxSample)]
	packed := c.Compress(nil, sample)
	limit := int(tolerance * float64(len(packed)))
	for _, variant := range []Codec{gzipFastest, gzipFaster} {
		packed = variant.Compress(packed[:0], sample)
		if len(packed) <= limit {
			return variant
		}
	}
	return c
}

func compressGzip(dst, src []byte, writers *sync.Pool) []byte {
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, _ = w.Write(src) // A bytes.Buffer takes every write.
	_ = w.Close()
	return out.Bytes()
}

func decompressGzip(dst, src []byte, limit int) ([]byte, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return dst, err
	}
	return appendStream(dst, r, limit)
}
