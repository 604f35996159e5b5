package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/interop/judge"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// result is the median times of one workload under one setting.
type result struct {
	name                         string
	codec                        codec.Codec
	cells                        int
	theirWrite, write, oneThread time.Duration
	theirScan, scan, verify      time.Duration
	parts                        parts
	size                         float64 // ours over HBase's
}

func compare(hbase *judge.Judge, dir, name string, cells []keyvalue.Cell, s setting) (result, error) {
	theirs, ours := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	raw := filepath.Join(dir, "c")
	oneThread := s.Options
	oneThread.Threads = 1
	blocks, err := payloads(cells, s.Encoding)
	if err != nil {
		return result{}, err
	}
	contestants := []func() (time.Duration, error){
		func() (time.Duration, error) {
			_ = os.Remove(theirs)
			return hbase.Write(theirs, judge.Bulk, s.Options)
		},
		func() (time.Duration, error) { return write(ours, cells, s.Options) },
		func() (time.Duration, error) { return write(ours, cells, oneThread) },
		func() (time.Duration, error) { return hbase.Scan(theirs) },
		func() (time.Duration, error) { return read(theirs, scan) },
		func() (time.Duration, error) { return read(theirs, verify) },
		func() (time.Duration, error) { return build(io.Discard, cells, s.Encoding) },
		func() (time.Duration, error) { return compress(s.codec, blocks), nil },
		func() (time.Duration, error) { return writeBytes(raw, ours) },
	}
	for start := time.Now(); time.Since(start) < 2*time.Second; { // until the JIT has done its work
		if _, err := measure.Medians(1, contestants[0], contestants[1], contestants[3]); err != nil {
			return result{}, err
		}
	}
	t, err := measure.Medians(cmp.Or(*rounds, s.rounds), contestants...)
	theirFile, theirErr := os.Stat(theirs)
	ourFile, ourErr := os.Stat(ours)
	if err := cmp.Or(err, theirErr, ourErr); err != nil {
		return result{}, err
	}
	return result{
		name: name, codec: s.codec, cells: len(cells),
		theirWrite: t[0], write: t[1], oneThread: t[2], theirScan: t[3], scan: t[4], verify: t[5],
		parts: parts{t[6], t[7], t[8]}, size: float64(ourFile.Size()) / float64(theirFile.Size()),
	}, nil
}

func write(path string, cells []keyvalue.Cell, options hfile.Options) (time.Duration, error) {
	_ = os.Remove(path)
	start := time.Now()
	w, err := hfile.Create(path, options)
	if err != nil {
		return 0, err
	}
	err = appendAll(w, cells)
	return time.Since(start), err
}

func appendAll(w *hfile.Writer, cells []keyvalue.Cell) error {
	defer w.Abort()
	for i := range cells {
		if err := w.Append(cells[i]); err != nil {
			return err
		}
	}
	return w.Close()
}

func read(path string, use func(*hfile.Reader) error) (time.Duration, error) {
	start := time.Now()
	r, err := hfile.Open(path)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	err = use(r)
	return time.Since(start), err
}

func scan(r *hfile.Reader) error {
	cells := r.Scan()
	for more := true; more; {
		more = cells.Next()
	}
	return cells.Err()
}

func verify(r *hfile.Reader) error { return r.Verify(context.Background(), nil) }
