package hfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"regexp"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestSeekFindsTheFirstCellFromAKeyOn(t *testing.T) {
	cells := celltest.Awkward(4, scaled(200))
	keys := slices.Concat(cells, celltest.Awkward(5, scaled(100)), []keyvalue.Cell{{}, put(strings.Repeat("\xFF", 999), "", 0)})
	slices.Reverse(keys)
	for _, options := range everyCodec() {
		options.BlockSize, options.IndexBlockSize = 300, 500
		scanner := open(t, celltest.Encode(t, cells, options)).Scan()
		for _, key := range keys {
			first := sort.Search(len(cells), func(i int) bool { return keyvalue.Compare(&cells[i], &key) >= 0 })
			var got []keyvalue.Cell
			for scanner.Seek(key); len(got) < 3 && scanner.Next(); {
				got = append(got, scanner.Cell().Clone())
			}
			must(t, scanner.Err())
			celltest.RequireEqual(t, got, cells[first:min(first+3, len(cells))])
		}
	}
}

var placedError = regexp.MustCompile(`^test\.hfile, offset -?\d+: (damaged|unsupported) HFile: .`)

// requireReportedOrUnchanged ends the test if a damaged file passes with other cells.
func requireReportedOrUnchanged(t *testing.T, file []byte, cells []keyvalue.Cell) {
	t.Helper()
	got, err := celltest.Decode(t, file)
	if err == nil {
		celltest.RequireEqual(t, got, cells)
	} else if !placedError.MatchString(err.Error()) || !errors.Is(err, hfile.ErrCorrupt) && !errors.Is(err, hfile.ErrUnsupported) {
		t.Fatalf("the error lacks a place or a class: %v", err)
	}
}

func smallFile(t *testing.T, options hfile.Options) ([]byte, []keyvalue.Cell) {
	var cells []keyvalue.Cell
	for _, row := range []string{"a", "b", "c", "d", "e", "f"} {
		tagged := put(row, "q", 5)
		tagged.Tags = []keyvalue.Tag{{Type: 64, Value: []byte("t")}}
		cells = append(cells, keyvalue.Cell{Row: []byte(row), Family: []byte("cf"), Timestamp: 3, Type: keyvalue.DeleteFamily}, tagged)
	}
	options.BlockSize, options.IndexBlockSize, options.Threads = 100, 60, 1
	return celltest.Encode(t, cells, options), cells
}

func TestEachChangedByteAndEachCutIsReported(t *testing.T) {
	if testing.Short() {
		t.Skip("one goroutine's work, which the race detector only slows down")
	}
	for _, options := range everyCodec() {
		file, cells := smallFile(t, options)
		for at := range file {
			if at > len(file)-4096+200 && at < len(file)-20 {
				continue // the trailer's padding
			}
			for _, flip := range []byte{0xFF, 0x01, 0x02}[:max(scaled(3), 1)] {
				file[at] ^= flip
				requireReportedOrUnchanged(t, file, cells)
				file[at] ^= flip
			}
		}
		for length := range len(file) {
			if _, err := celltest.Decode(t, file[:length]); err == nil {
				t.Fatalf("the first %d of %d bytes passed", length, len(file))
			}
		}
	}
}

// reseal gives a changed block the right checksum, as a faulty writer would.
func reseal(file []byte, b hfile.BlockInfo) {
	block := file[b.Offset:][:b.Size]
	binary.BigEndian.PutUint32(block[b.Size-4:], crc32.Checksum(block[:b.Size-4], crc32.MakeTable(crc32.Castagnoli)))
}

func blocksOf(t *testing.T, file []byte) (blocks []hfile.BlockInfo) {
	must(t, open(t, file).Blocks(func(b hfile.BlockInfo) error {
		blocks = append(blocks, b)
		return nil
	}))
	return blocks
}

func TestNoContentBehindRightChecksumsPanicsOrTakesWhatItClaims(t *testing.T) {
	for _, options := range append(everyCodec(),
		hfile.Options{Encoding: hfile.Prefix}, hfile.Options{Encoding: hfile.Diff},
		hfile.Options{Encoding: hfile.FastDiff}, hfile.Options{Encoding: hfile.RowIndexV1, Bloom: hfile.BloomRowCol}) {
		file, cells := smallFile(t, options)
		for _, b := range blocksOf(t, file) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for at := b.Offset; at < b.Offset+int64(b.Size)-4; at++ {
				for _, value := range []byte{0x7F, 0, 0xFF}[:max(scaled(3), 1)] {
					changed := bytes.Clone(file)
					changed[at] = value
					reseal(changed, b)
					if r, err := hfile.NewReader(bytes.NewReader(changed), int64(len(changed)), "f"); err == nil {
						_ = r.Verify(t.Context(), nil)
						r.Scan().Seek(cells[7])
					}
				}
			}
			runtime.ReadMemStats(&after)
			if after.TotalAlloc-before.TotalAlloc > 1<<30 {
				t.Errorf("%s: changes to a %s block took %d bytes", options.Compression, b.Type, after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

func TestVerifyFindsWhatChecksumsCannot(t *testing.T) {
	replace := func(old, with string) func([]byte) {
		return func(block []byte) { copy(block[bytes.LastIndex(block, []byte(old)):], with) }
	}
	for _, test := range []struct {
		block   string
		edit    func(block []byte)
		message string
	}{
		{"DATA", replace("\x01b\x02cf", "\x01A\x02cf"), "sorts before"},
		{"DATA", replace("\x02cfq", "\x02cgq"), "another family"},
		{"DATA", func(block []byte) { block[23] = 0 }, "previous data block"},
		{"LEAF_INDEX", replace("\x00\x01c\x00", "\x00\x01z\x00"), "does not lead to the block"},
		{"ROOT_INDEX", func(block []byte) { block[len(block)-5] = 99 }, "middle key"},
		{"BLOOM_CHUNK", func(block []byte) { clear(block[33:]) }, "a bloom filter denies a/cf:"},
		{"FILE_INFO", replace("\x01f\x02cfq", "\x01e\x02cfq"), "the last key is"},
		{"FILE_INFO", replace("LAST_BLOOM_KEY\x12\x01f", "LAST_BLOOM_KEY\x12\x01e"), "last bloom key"},
		{"FILE_INFO", replace("TIMERANGE\x12\x10\x00", "TIMERANGE\x12\x10\x01"), "affect times from 0 to 5"},
		{"FILE_INFO", replace("TAGS_LEN\x12\x04\x00\x00\x00\x04", "TAGS_LEN\x12\x04\x00\x00\x00\x00"), "cells have tags"},
	} {
		file, _ := smallFile(t, hfile.Options{})
		blocks := blocksOf(t, file)
		b := blocks[slices.IndexFunc(blocks, func(b hfile.BlockInfo) bool { return b.Type == test.block })]
		test.edit(file[b.Offset:][:b.Size])
		reseal(file, b)
		if _, err := celltest.Decode(t, file); !errors.Is(err, hfile.ErrCorrupt) || !strings.Contains(err.Error(), test.message) {
			t.Errorf("want %q, got %v", test.message, err)
		}
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	// The trailer's message ends with its codec field.
	editTrailer := func(tail string) func([]byte) {
		return func(file []byte) {
			trailer := file[len(file)-4096:]
			copy(trailer[9+int(trailer[8])-2:], tail)
			trailer[8] += byte(len(tail) - 2)
		}
	}
	for message, edit := range map[string]func([]byte){
		"version 1.0":          func(file []byte) { copy(file[len(file)-4:], "\x00\x00\x00\x01") },
		"version 2.1":          func(file []byte) { copy(file[len(file)-4:], "\x01\x00\x00\x02") },
		"version 4.0":          func(file []byte) { copy(file[len(file)-4:], "\x00\x00\x00\x04") },
		"compressed with LZMA": editTrailer("\x60\x07"),
		"encrypted":            editTrailer("\x60\x02\x6A\x01k"),
		"":                     editTrailer("\x60\x02\x7A\x01k"), // an unknown field is skipped
	} {
		file, _ := smallFile(t, hfile.Options{})
		edit(file)
		_, err := celltest.Decode(t, file)
		if message == "" {
			must(t, err)
		} else if !errors.Is(err, hfile.ErrUnsupported) || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %v", message, err)
		}
	}
}
