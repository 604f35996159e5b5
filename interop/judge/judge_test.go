package judge_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/format/codec/codectest"
	"github.com/hfilekit/hfilekit/interop/judge"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var (
	encodings    = []hfile.Encoding{hfile.NoEncoding, hfile.Prefix, hfile.Diff, hfile.FastDiff, hfile.RowIndexV1}
	compressions = []hfile.Compression{hfile.NoCompression, hfile.Gzip, hfile.Snappy, hfile.LZ4, hfile.Zstd}
	blooms       = []hfile.Bloom{hfile.BloomNone, hfile.BloomRow, hfile.BloomRowCol, hfile.BloomRowPrefix}

	// The JVM ends with this process.
	sharedJudge = sync.OnceValues(func() (*judge.Judge, error) { return judge.Start(jvm.QuickStart...) })
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hbaseWith returns the judge, holding the cells.
func hbaseWith(t *testing.T, cells []keyvalue.Cell) *judge.Judge {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Java")
	}
	j, err := sharedJudge()
	must(t, err)
	must(t, j.SetCells(cells))
	return j
}

// tiny returns options that give a few hundred cells a deep index.
func tiny(compression hfile.Compression, encoding hfile.Encoding, bloom hfile.Bloom) hfile.Options {
	o := hfile.Options{
		Compression: compression, ZstdFraming: hfile.ZstdBlock, Encoding: encoding, Bloom: bloom,
		BlockSize: 300, IndexBlockSize: 700, Created: time.UnixMilli(1234567890123),
	}
	if bloom == hfile.BloomRowPrefix {
		o.BloomPrefixLength = 3
	}
	return o
}

func writtenByHBase(t *testing.T, j *judge.Judge, style judge.Style, options hfile.Options) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "abc")
	_, err := j.Write(path, style, options)
	must(t, err)
	file, err := os.ReadFile(path)
	must(t, err)
	return file
}

func requireSameBytes(t *testing.T, j *judge.Judge, cells []keyvalue.Cell, options hfile.Options) hfile.Info {
	t.Helper()
	ours, theirs := celltest.Encode(t, cells, options), writtenByHBase(t, j, judge.Bulk, options)
	if !bytes.Equal(ours, theirs) {
		at := 0
		for at < min(len(ours), len(theirs)) && ours[at] == theirs[at] {
			at++
		}
		t.Fatalf("our %d bytes and HBase's %d differ from offset %d:\n%.60q\n%.60q", len(ours), len(theirs), at, ours[at:], theirs[at:])
	}
	celltest.RequireFile(t, ours, cells)
	return open(t, ours).Info()
}

func open(t *testing.T, file []byte) *hfile.Reader {
	t.Helper()
	r, err := hfile.NewReader(bytes.NewReader(file), int64(len(file)), "test.hfile")
	must(t, err)
	return r
}

func requireHBaseReads(t *testing.T, j *judge.Judge, cells []keyvalue.Cell, options hfile.Options) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "abc")
	must(t, os.WriteFile(path, celltest.Encode(t, cells, options), 0o644))
	must(t, j.Check(path))
}

func TestOurBytesAreHBases(t *testing.T) {
	for seed := range uint64(3) {
		cells := celltest.Awkward(seed, 400)
		j := hbaseWith(t, cells)
		for _, encoding := range encodings {
			for _, bloom := range blooms {
				t.Run(fmt.Sprint(seed, "/", encoding, "/", bloom), func(t *testing.T) {
					if levels := requireSameBytes(t, j, cells, tiny(hfile.NoCompression, encoding, bloom)).IndexLevels; levels < 3 {
						t.Errorf("the index has only %d levels", levels)
					}
				})
			}
		}
	}
}

func TestOurBytesAreHBasesAtEachIndexShape(t *testing.T) {
	all := celltest.Awkward(7, 3000)
	for _, count := range []int{0, 1, 2, 3, 5, 8, 13, 40, 100, len(all)} {
		j := hbaseWith(t, all[:count])
		for _, sizes := range [][2]int{{0, 0}, {1, 1}, {1, 200}, {2000, 200}, {100, 4000}} {
			options := tiny(hfile.NoCompression, hfile.FastDiff, hfile.BloomRow)
			options.BlockSize, options.IndexBlockSize = sizes[0], sizes[1]
			t.Run(fmt.Sprint(count, sizes), func(t *testing.T) { requireSameBytes(t, j, all[:count], options) })
		}
	}
}

func TestOurBytesAreHBasesWithSeveralBloomChunks(t *testing.T) {
	cells := make([]keyvalue.Cell, 240_000)
	for i := range cells {
		cells[i] = keyvalue.Cell{Row: fmt.Appendf(nil, "\xE9%06d", i), Family: []byte("f"), Timestamp: 5, Type: keyvalue.DeleteFamily}
	}
	j := hbaseWith(t, cells)
	for _, bloom := range []hfile.Bloom{hfile.BloomRow, hfile.BloomRowCol} {
		// With one cell a block, each chunk fills exactly at a block's end.
		for _, blockSize := range []int{0, 1} {
			options := hfile.Options{Bloom: bloom, BlockSize: blockSize, Created: time.UnixMilli(1)}
			for _, filter := range requireSameBytes(t, j, cells, options).Filters {
				if filter.Chunks != 3 {
					t.Errorf("%s: a filter has %d chunks, want 3", bloom, filter.Chunks)
				}
			}
		}
	}
}

func TestHBaseScansSeeksAndFindsUnderEveryCodec(t *testing.T) {
	cells := celltest.Awkward(11, 150)
	j := hbaseWith(t, cells)
	for i, compression := range compressions {
		for k, encoding := range encodings {
			options := tiny(compression, encoding, blooms[(i+k)%len(blooms)])
			t.Run(fmt.Sprint(compression, "/", encoding, "/", options.Bloom), func(t *testing.T) { requireHBaseReads(t, j, cells, options) })
		}
	}
}

func TestTheJudgeNoticesAWrongFile(t *testing.T) {
	cells := celltest.Awkward(11, 20)
	j := hbaseWith(t, cells)
	cells[5].Value = []byte("changed")
	path := filepath.Join(t.TempDir(), "abc")
	must(t, os.WriteFile(path, celltest.Encode(t, cells, hfile.Options{}), 0o644))
	if j.Check(path) == nil {
		t.Error("HBase accepted a file with another value")
	}
}

func TestBlocksLargerThanTheJavaCodecsBuffers(t *testing.T) {
	noise := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var cells []keyvalue.Cell
	for i, value := range [][]byte{noise[:200<<10], noise[:256<<10], noise, bytes.Repeat([]byte("words "), 1<<20)} {
		cells = append(cells, keyvalue.Cell{Row: []byte{byte(i)}, Family: []byte("f"), Type: keyvalue.Put, Value: value})
	}
	j := hbaseWith(t, cells)
	for _, compression := range compressions {
		t.Run(compression.String(), func(t *testing.T) {
			options := tiny(compression, hfile.NoEncoding, hfile.BloomRow)
			requireHBaseReads(t, j, cells, options)
			celltest.RequireFile(t, writtenByHBase(t, j, judge.Bulk, options), cells)
		})
	}
}

// Small blocks go to the libraries, and these to our own encoders.
func TestHBaseReadsLargeBlocksOfNoiseAndRepeats(t *testing.T) {
	cells := codectest.Cells(1)
	j := hbaseWith(t, cells)
	for _, compression := range compressions[1:] {
		for _, blockSize := range []int{8 << 10, 64 << 10} {
			options := hfile.Options{Compression: compression, ZstdFraming: hfile.ZstdBlock, BlockSize: blockSize}
			t.Run(fmt.Sprint(compression, "/", blockSize), func(t *testing.T) { requireHBaseReads(t, j, cells, options) })
		}
	}
}

func TestHBaseReadsAFileWithoutCells(t *testing.T) {
	j := hbaseWith(t, nil)
	for _, compression := range compressions {
		options := tiny(compression, hfile.NoEncoding, hfile.BloomRow)
		requireHBaseReads(t, j, nil, options)
		celltest.RequireFile(t, writtenByHBase(t, j, judge.Bulk, options), nil)
	}
}

func TestWeReadWhatHBaseWrites(t *testing.T) {
	tagged := celltest.Awkward(13, 400)
	untagged := celltest.Awkward(13, 400)
	for i := range untagged {
		untagged[i].Tags = nil
	}
	for style, cells := range map[judge.Style][]keyvalue.Cell{
		judge.Bulk: tagged, judge.Flush: tagged, judge.Bare: untagged, judge.Version2: untagged,
	} {
		j := hbaseWith(t, cells)
		for i, compression := range compressions {
			for k, encoding := range encodings {
				options := tiny(compression, encoding, blooms[(i+k)%len(blooms)])
				if i%2 == 0 {
					options.BlockSize = 1 << 20 // so that the tag dictionary overflows
				}
				t.Run(fmt.Sprint(style, "/", compression, "/", encoding), func(t *testing.T) {
					file := writtenByHBase(t, j, style, options)
					celltest.RequireFile(t, file, cells)
					r := open(t, file)
					if got := r.Info().MajorVersion; (got == 2) != (style == judge.Version2) {
						t.Errorf("version %d", got)
					}
					scanner := r.Scan()
					for n := len(cells); scanner.Next(); n-- {
						want := int64(0)
						if style == judge.Flush || style == judge.Version2 {
							want = 1000 * int64(n)
						}
						if scanner.SequenceID() != want {
							t.Fatalf("%s has the sequence id %d, want %d", scanner.Cell(), scanner.SequenceID(), want)
						}
					}
					middle := cells[len(cells)/2]
					scanner.SeekRow(middle.Row)
					if !scanner.Next() || !bytes.Equal(scanner.Cell().Row, middle.Row) {
						t.Errorf("seeking %s found %s, %v", middle, scanner.Cell(), scanner.Err())
					}
				})
			}
		}
	}
}

// Hadoop's native codec, which reads plain frames, does not run from Maven.
func TestTheReferenceLibraryReadsOurPlainZstdFrames(t *testing.T) {
	cells := celltest.Awkward(3, 3000)
	j := hbaseWith(t, nil)
	payloads := func(compression hfile.Compression, blockSize int) (all []byte) {
		file := celltest.Encode(t, cells, hfile.Options{Compression: compression, BlockSize: blockSize})
		must(t, open(t, file).Blocks(func(b hfile.BlockInfo) error {
			if block := file[b.Offset:]; b.Type == "DATA" || b.Type == "BLOOM_CHUNK" {
				all = append(all, block[33:binary.BigEndian.Uint32(block[29:])]...)
			}
			return nil
		}))
		return all
	}
	for _, blockSize := range []int{0, 2 << 20} {
		path := filepath.Join(t.TempDir(), "frames")
		must(t, os.WriteFile(path, payloads(hfile.Zstd, blockSize), 0o644))
		must(t, j.Unzstd(path))
		got, err := os.ReadFile(path)
		must(t, err)
		if !bytes.Equal(got, payloads(hfile.NoCompression, blockSize)) {
			t.Errorf("blocks of %d bytes come back changed", blockSize)
		}
	}
}
