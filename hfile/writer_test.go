package hfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/format/codec/codectest"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(row, qualifier string, timestamp int64) keyvalue.Cell {
	return keyvalue.Cell{
		Row: []byte(row), Family: []byte("cf"), Qualifier: []byte(qualifier), Timestamp: timestamp, Type: keyvalue.Put, Value: []byte("v"),
	}
}

func open(t *testing.T, file []byte) *hfile.Reader {
	t.Helper()
	r, err := hfile.NewReader(bytes.NewReader(file), int64(len(file)), "test.hfile")
	must(t, err)
	return r
}

// everyCodec returns options with each codec once, and each encoding and bloom filter at least once.
func everyCodec() []hfile.Options {
	all := []hfile.Options{
		{},
		{Compression: hfile.Gzip, Encoding: hfile.Prefix, Bloom: hfile.BloomRowCol},
		{Compression: hfile.Snappy, Encoding: hfile.FastDiff, Bloom: hfile.BloomNone},
		{Compression: hfile.LZ4, Encoding: hfile.Diff, Bloom: hfile.BloomRowPrefix, BloomPrefixLength: 2},
		{Compression: hfile.Zstd, Encoding: hfile.RowIndexV1},
		{Compression: hfile.Zstd, ZstdFraming: hfile.ZstdBlock},
	}
	for i := range all {
		all[i].Created = time.UnixMilli(1)
	}
	return all
}

// scaled shrinks a count under -short, which runs with the race detector. The full run covers the whole count.
func scaled(count int) int {
	if testing.Short() {
		return count / 5
	}
	return count
}

func TestBytesDoNotDependOnThreadsOrBatching(t *testing.T) {
	cells := celltest.Awkward(1, scaled(3000))
	for _, options := range everyCodec() {
		options.BlockSize, options.IndexBlockSize, options.Threads = 8000, 2000, 1
		want := celltest.Encode(t, cells, options)
		celltest.RequireFile(t, want, cells)
		info := open(t, want).Info()
		if info.Compression != options.Compression || info.ZstdFraming != options.ZstdFraming || info.Encoding != options.Encoding ||
			info.Bloom != options.Bloom || info.BloomPrefixLength != options.BloomPrefixLength || info.Cells != int64(len(cells)) {
			t.Errorf("%+v reads back as %+v", options, info)
		}
		for _, options.Threads = range []int{2, 4} {
			var file bytes.Buffer
			w, err := hfile.NewWriter(&file, options)
			must(t, err)
			for _, c := range cells {
				c = c.Clone()
				must(t, w.Append(c))
				clear(c.Row) // The writer must have copied them.
				clear(c.Qualifier)
				clear(c.Value)
			}
			must(t, w.Close())
			if !bytes.Equal(file.Bytes(), want) {
				t.Errorf("%+v: the bytes differ from those with one thread", options)
			}
		}
	}
}

func TestBytesDoNotDependOnThreadsOnceTheCodecIsTuned(t *testing.T) {
	if testing.Short() {
		t.Skip("compresses megabytes")
	}
	cells := codectest.Cells(2)
	for _, compression := range []hfile.Compression{hfile.Gzip, hfile.Zstd} {
		options := hfile.Options{Compression: compression, ZstdFraming: hfile.ZstdPlain, Threads: 1, Created: time.UnixMilli(1)}
		want := celltest.Encode(t, cells, options)
		celltest.RequireFile(t, want, cells)
		options.Threads = 4
		if !bytes.Equal(celltest.Encode(t, cells, options), want) {
			t.Errorf("%s: the bytes differ from those with one thread", compression)
		}
	}
}

func TestARefusedCellChangesNothing(t *testing.T) {
	change := func(edit func(*keyvalue.Cell)) keyvalue.Cell {
		c := put("z", "q", 5)
		edit(&c)
		return c
	}
	marker := put("r", "q", 5)
	marker.Type = keyvalue.DeleteColumn
	for _, test := range []struct {
		first, refused keyvalue.Cell
		class          error
		message        string
	}{
		{put("a\x00", "q", 5), put("a", "q", 5), hfile.ErrOrder, `cell 2, a/cf:q/5/Put, sorts before a\x00/cf:q/5/Put`},
		{put("ab", "", 5), put("a\x00", "z", 5), hfile.ErrOrder, "sorts before"},
		{put("\x80", "q", 5), put("\x7F", "q", 5), hfile.ErrOrder, `\x7F/cf:q/5/Put, sorts before \x80/cf:q/5/Put`},
		{put("r", "AMTUSD", 5), put("r", "AMT", 5), hfile.ErrOrder, "r/cf:AMT/5/Put, sorts before r/cf:AMTUSD/5/Put"},
		{put("r", "\xFF", 5), put("r", "", 5), hfile.ErrOrder, "sorts before"},
		{put("r", "q", 5), put("r", "q", 6), hfile.ErrOrder, "newest first"},
		{put("r", "q", 5), marker, hfile.ErrOrder, "delete markers before Puts"},
		{put("r", "q", 5), change(func(c *keyvalue.Cell) { c.Family = []byte("g") }), hfile.ErrOrder, "another family"},
		{put("r", "q", 5), change(func(c *keyvalue.Cell) { c.Row = nil }), keyvalue.ErrInvalid, "cell 2"},
		{put("r", "q", 5), put(strings.Repeat("z", 32768), "q", 5), keyvalue.ErrInvalid, "32767"},
		{put("r", "q", 5), change(func(c *keyvalue.Cell) { c.Family = make([]byte, 128) }), keyvalue.ErrInvalid, "127"},
		{put("r", "q", 5), put("z", "q", -1), keyvalue.ErrInvalid, "negative"},
		{put("r", "q", 5), change(func(c *keyvalue.Cell) { c.Type = 0 }), keyvalue.ErrInvalid, "set Type"},
		{put("r", "q", 5), change(func(c *keyvalue.Cell) { c.Tags = []keyvalue.Tag{{Value: make([]byte, 65533)}} }), keyvalue.ErrInvalid, "65535"},
	} {
		options := hfile.Options{Encoding: hfile.FastDiff, BlockSize: 1, Created: time.UnixMilli(1)}
		var file bytes.Buffer
		w, err := hfile.NewWriter(&file, options)
		must(t, err)
		last := put(strings.Repeat("\xFF", keyvalue.MaxRowLength), "", 0)
		added, err := w.AppendBatch([]keyvalue.Cell{test.first, test.refused, last})
		if added != 1 || !errors.Is(err, test.class) || !strings.Contains(err.Error(), test.message) {
			t.Errorf("added %d with the error %v, want 1 and %q", added, err, test.message)
		}
		must(t, errors.Join(w.Append(test.first), w.Append(last), w.Close()))
		if !bytes.Equal(file.Bytes(), celltest.Encode(t, []keyvalue.Cell{test.first, test.first, last}, options)) {
			t.Errorf("refusing %s changed the file", test.refused)
		}
	}
}

func TestBadOptionsAreErrors(t *testing.T) {
	for _, options := range []hfile.Options{
		{Compression: 9}, {Encoding: 9}, {Bloom: 9}, {ZstdFraming: 9}, {Bloom: hfile.BloomRowPrefix}, {BloomPrefixLength: 3},
		{BlockSize: -1}, {IndexBlockSize: 1 << 30}, {Threads: -1},
	} {
		if _, err := hfile.Create(filepath.Join(t.TempDir(), "f"), options); !errors.Is(err, hfile.ErrOptions) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestFileInfo(t *testing.T) {
	var file bytes.Buffer
	w, err := hfile.NewWriter(&file, hfile.Options{})
	must(t, err)
	must(t, w.Append(put("r", "q", 5)))
	must(t, w.SetFileInfo("owner", []byte("us")))
	for _, key := range []string{"hfile.mine", "TIMERANGE", "DATA_BLOCK_ENCODING"} {
		if err := w.SetFileInfo(key, nil); !errors.Is(err, hfile.ErrOptions) {
			t.Errorf("setting %s: %v", key, err)
		}
	}
	must(t, w.Close())
	info := open(t, file.Bytes()).Info().FileInfo
	if len(info) != 21 || string(info["owner"]) != "us" || string(info["BULKLOAD_SOURCE_TASK"]) != "hfilekit" {
		t.Errorf("file info: %q", info)
	}
}

func TestOnlyCloseGivesTheFileItsName(t *testing.T) {
	dir := t.TempDir()
	names := func() []string {
		found, err := filepath.Glob(filepath.Join(dir, "*"))
		must(t, err)
		return found
	}
	path := filepath.Join(dir, "file")
	for _, finish := range []bool{false, true} {
		w, err := hfile.Create(path, hfile.Options{})
		must(t, err)
		_, err = w.AppendBatch(celltest.Awkward(1, 1000))
		must(t, err)
		if found := names(); len(found) != 1 || filepath.Base(found[0])[0] != '_' {
			t.Errorf("while writing, the folder holds %v", found)
		}
		var want []string
		if finish {
			must(t, w.Close())
			want = []string{path}
		}
		w.Abort()
		if !slices.Equal(names(), want) {
			t.Errorf("the folder holds %v, want %v", names(), want)
		}
		if !errors.Is(w.Append(put("r", "q", 1)), hfile.ErrClosed) || !errors.Is(w.Close(), hfile.ErrClosed) {
			t.Error("an ended writer took more")
		}
	}
}

func TestAFailedRenameLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "taken", "inside"), 0o755))
	w, err := hfile.Create(filepath.Join(dir, "taken"), hfile.Options{})
	must(t, err)
	if w.Close() == nil {
		t.Error("Close replaced a folder")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestEachFailedWriteSurfacesAndSticks(t *testing.T) {
	cells, diskFull := celltest.Awkward(2, scaled(1200)), errors.New("disk full")
	for _, threads := range []int{1, 3} {
		for failing := 0; ; failing++ {
			writes := 0
			w, err := hfile.NewWriter(writerFunc(func(b []byte) (int, error) {
				writes++
				if writes == failing+1 {
					return 0, diskFull
				}
				return len(b), nil
			}), hfile.Options{Threads: threads, BlockSize: 20000, IndexBlockSize: 1500})
			must(t, err)
			_, appendErr := w.AppendBatch(cells)
			closeErr := w.Close()
			if writes <= failing {
				must(t, errors.Join(appendErr, closeErr))
				break
			}
			if appendErr != nil && !errors.Is(appendErr, diskFull) || !errors.Is(closeErr, diskFull) || !errors.Is(w.Close(), diskFull) {
				t.Fatalf("write %d failed, and the writer said %v, then %v", failing, appendErr, closeErr)
			}
			if writes != failing+1 {
				t.Fatalf("%d writes followed the failed one", writes-failing-1)
			}
		}
	}
}

func TestAPanicInAnotherGoroutineIsAnError(t *testing.T) {
	w, err := hfile.NewWriter(writerFunc(func([]byte) (int, error) { panic("broken") }), hfile.Options{Threads: 2})
	must(t, err)
	must(t, w.Append(put("r", "q", 1)))
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("Close: %v", err)
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	w, err := hfile.NewWriter(io.Discard, hfile.Options{Threads: 2})
	must(t, err)
	defer w.Abort()
	c := put("", "q", 5)
	c.Value = make([]byte, 1000)
	var held [2]runtime.MemStats
	for i := range held {
		for row := range scaled(200_000) {
			c.Row = fmt.Appendf(c.Row[:0], "%d-%07d", i, row)
			must(t, w.Append(c))
		}
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&held[i])
	}
	if growth := int64(held[1].HeapAlloc) - int64(held[0].HeapAlloc); growth > 1<<20 {
		t.Errorf("twice the cells took %d more bytes", growth)
	}
}

func TestABlockMayEndBetweenQualifiersThatAgreeOnMoreThanTheRowHas(t *testing.T) {
	cells := []keyvalue.Cell{put("r", strings.Repeat("q", 100)+"a", 1), put("r", strings.Repeat("q", 100)+"z", 1)}
	celltest.RequireFile(t, celltest.Encode(t, cells, hfile.Options{BlockSize: 1}), cells)
}
