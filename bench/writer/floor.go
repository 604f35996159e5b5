package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// parts are the times of a write's three steps, each alone on one core.
type parts struct{ build, compress, write time.Duration }

// floor is the least that a write can take: the steps spread evenly over the
// cores, unless writing, which one file cannot spread, takes longer.
func (p parts) floor() time.Duration {
	return max(p.write, (p.build+p.compress+p.write)/time.Duration(runtime.GOMAXPROCS(0)))
}

// build makes the blocks, with bloom and checksums, and neither compresses nor keeps them.
func build(out io.Writer, cells []keyvalue.Cell, encoding hfile.Encoding) (time.Duration, error) {
	start := time.Now()
	w, err := hfile.NewWriter(out, hfile.Options{Encoding: encoding, Threads: 1})
	if err != nil {
		return 0, err
	}
	err = appendAll(w, cells)
	return time.Since(start), err
}

// payloads returns what the codec is given for those cells.
func payloads(cells []keyvalue.Cell, encoding hfile.Encoding) (all [][]byte, err error) {
	const headerSize, sizeAt, payloadSizeAt = 33, 8, 12
	var file bytes.Buffer
	if _, err := build(&file, cells, encoding); err != nil {
		return nil, err
	}
	for rest := file.Bytes(); !bytes.HasPrefix(rest, []byte("TRABLK")); {
		all = append(all, rest[headerSize:][:binary.BigEndian.Uint32(rest[payloadSizeAt:])])
		rest = rest[headerSize+binary.BigEndian.Uint32(rest[sizeAt:]):]
	}
	return all, nil
}

// compress times the codec alone, on blocks that are in the cache as fresh ones are.
func compress(c codec.Codec, blocks [][]byte) (took time.Duration) {
	if c == codec.None {
		return 0
	}
	const batchSize = 256 << 10 // as in the writer
	c = c.TunedTo(blocks[0])
	var in, out []byte
	for len(blocks) > 0 {
		var fresh [][]byte
		for in = in[:0]; len(in) < batchSize && len(blocks) > 0; blocks = blocks[1:] {
			in = append(in, blocks[0]...)
			fresh = append(fresh, in[len(in)-len(blocks[0]):])
		}
		start := time.Now()
		batch := c.Batch(fresh)
		for range fresh {
			out = batch.AppendNext(out[:0])
		}
		batch.Release()
		took += time.Since(start)
	}
	return took
}

// writeBytes writes and syncs a new file as large as the one at like, from one small buffer.
func writeBytes(path, like string) (time.Duration, error) {
	model, err := os.Stat(like)
	if err != nil {
		return 0, err
	}
	_ = os.Remove(path)
	chunk := bytes.Repeat([]byte{1}, 256<<10)
	start := time.Now()
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	for left := model.Size(); left > 0 && err == nil; left -= int64(len(chunk)) {
		_, err = file.Write(chunk[:min(left, int64(len(chunk)))])
	}
	err = errors.Join(err, file.Sync(), file.Close())
	return time.Since(start), err
}
