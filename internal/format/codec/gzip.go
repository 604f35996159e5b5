package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// gzipAt returns a compressor. The library's level 5 does about as well as zlib's level 6, which HBase uses.
func gzipAt(level int) func(dst, src []byte) []byte {
	writers := sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, level) // It fails only on a bad level.
		return w
	}}
	return func(dst, src []byte) []byte {
		w := writers.Get().(*gzip.Writer)
		defer writers.Put(w)
		out := bytes.NewBuffer(dst)
		w.Reset(out)
		_, _ = w.Write(src) // A bytes.Buffer takes every write.
		_ = w.Close()
		return out.Bytes()
	}
}

func decompressGzip(dst, src []byte, limit int) ([]byte, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return dst, err
	}
	return appendStream(dst, r, limit)
}
