package fuzz

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/javaio"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func optionsFrom(choice uint16) hfile.Options {
	o := hfile.Options{
		Compression: hfile.Compression(choice % 5), Encoding: hfile.Encoding(choice / 5 % 5), Bloom: hfile.Bloom(choice / 25 % 4),
		ZstdFraming: hfile.ZstdFraming(choice / 100 % 2), BlockSize: 1 + int(choice/200), IndexBlockSize: 60,
		Threads: 1, Created: time.UnixMilli(1),
	}
	if o.Bloom == hfile.BloomRowPrefix {
		o.BloomPrefixLength = 2
	}
	return o
}

// cellsFrom makes sorted cells of any bytes.
func cellsFrom(data []byte) (cells []keyvalue.Cell) {
	types := []keyvalue.Type{keyvalue.Put, keyvalue.Delete, keyvalue.DeleteColumn, keyvalue.DeleteFamily, keyvalue.DeleteFamilyVersion}
	in := javaio.Cursor{Data: data}
	field := func() []byte { return in.Bytes(min(int(in.Byte()), in.Remaining())) }
	for in.Remaining() > 0 {
		flags := in.Byte()
		c := keyvalue.Cell{
			Row: append([]byte{flags >> 6}, field()...), Family: []byte("f"), Qualifier: field(), Value: field(),
			Type: types[flags&7%5], Timestamp: int64(in.Byte()) << (in.Byte() % 56),
		}
		if flags&8 != 0 {
			c.Tags = []keyvalue.Tag{{Type: flags, Value: field()}}
		}
		cells = append(cells, c)
	}
	celltest.Sort(cells)
	return cells
}

const seedCells = "\x00\x01a\x01q\x01v\x05\x00" + "\x0B\x01a\x00\x00\x05\x08\x02tt" + "\x40\x02ab\x02qq\x01v\x09\x00" + "\x80\x00\x00\x00\x00\x00"

func FuzzRoundTrip(f *testing.F) {
	for choice := range uint16(40) {
		f.Add(choice*207, []byte(seedCells))
	}
	f.Fuzz(func(t *testing.T, choice uint16, data []byte) {
		cells := cellsFrom(data)
		file := celltest.Encode(t, cells, optionsFrom(choice))
		celltest.RequireFile(t, file, cells)
		r, err := hfile.NewReader(bytes.NewReader(file), int64(len(file)), "f")
		if err != nil {
			t.Fatal(err)
		}
		scanner := r.Scan()
		for _, c := range cells {
			if scanner.Seek(c); !scanner.Next() || keyvalue.Compare(scanner.Cell(), &c) != 0 {
				t.Fatalf("seeking %s found %s, %v", c, scanner.Cell(), scanner.Err())
			}
		}
	})
}

// mendChecksums lets a changed block get past its checksum to the parsers.
func mendChecksums(blocks []byte) {
	for table := crc32.MakeTable(crc32.Castagnoli); len(blocks) > 33; {
		checked := int(binary.BigEndian.Uint32(blocks[29:]))
		if checked+4 > len(blocks) {
			return
		}
		binary.BigEndian.PutUint32(blocks[checked:], crc32.Checksum(blocks[:checked], table))
		blocks = blocks[checked+4:]
	}
}

func FuzzReader(f *testing.F) {
	const trailerSize = 4096 // Most of it is padding, which would only slow the search.
	for choice := range uint16(30) {
		file := celltest.Encode(f, cellsFrom([]byte(seedCells)), optionsFrom(choice*11))
		blocks, trailer := file[:len(file)-trailerSize], file[len(file)-trailerSize:]
		f.Add(blocks, trailer[:120], binary.BigEndian.Uint32(trailer[trailerSize-4:]))
	}
	f.Fuzz(func(t *testing.T, blocks, trailer []byte, version uint32) {
		file := make([]byte, len(blocks)+trailerSize)
		copy(file[copy(file, blocks):], trailer)
		binary.BigEndian.PutUint32(file[len(file)-4:], version)
		mendChecksums(file[:len(blocks)])
		r, err := hfile.NewReader(bytes.NewReader(file), int64(len(file)), "f")
		if err != nil {
			return
		}
		verified, err := celltest.Decode(t, file)
		scanner := r.Scan()
		scanner.SeekRow([]byte{1})
		if err != nil {
			return
		}
		// What Verify passes must be found through the index.
		for _, c := range verified {
			if scanner.Seek(c); !scanner.Next() || keyvalue.Compare(scanner.Cell(), &c) != 0 {
				t.Fatalf("seeking %s found %s, %v", c, scanner.Cell(), scanner.Err())
			}
		}
	})
}

func FuzzBlockDecoders(f *testing.F) {
	encodings := []datablock.Encoding{datablock.None, datablock.Prefix, datablock.Diff, datablock.FastDiff, datablock.RowIndexV1}
	for i, encoding := range encodings {
		encoder := datablock.Encoder{Encoding: encoding}
		block := encoder.Begin(nil)
		for _, c := range cellsFrom([]byte(seedCells)) {
			block = encoder.Append(block, &c, encoder.Last.Step(&c), keyvalue.TagsLength(c.Tags))
		}
		f.Add(uint8(i), uint8(3), encoder.End(block))
	}
	f.Fuzz(func(t *testing.T, encoding, flags uint8, payload []byte) {
		d := datablock.Decoder{Format: datablock.Format{
			Encoding: encodings[int(encoding)%len(encodings)], Tags: flags&1 != 0, SequenceIDs: flags&2 != 0, CompressedTags: flags&4 != 0,
		}}
		cells := 0
		for err := d.Reset(payload); err == nil && d.More(); err = d.Next() {
			if cells++; cells > len(payload) {
				t.Fatal("the decoder does not advance")
			}
		}
		celltest.RequireRowsLikeCells(t, d.Format, payload)
	})
}

func FuzzCodecs(f *testing.F) {
	text := bytes.Repeat([]byte("some words "), 20)
	for c := codec.None; c <= codec.ZstdBlock; c++ {
		f.Add(uint8(c), c.Compress(nil, text), uint32(len(text)))
	}
	f.Fuzz(func(t *testing.T, choice uint8, data []byte, claimed uint32) {
		c, size := codec.Codec(choice)%(codec.ZstdBlock+1), int(claimed%(1<<31))
		if out, err := c.Decompress(nil, data, size); err == nil && len(out) != size {
			t.Fatalf("%d bytes passed for %d", len(out), size)
		}
		if out, err := c.Decompress(nil, c.Compress(nil, data), len(data)); err != nil || !bytes.Equal(out, data) {
			t.Fatalf("came back as %q, %v", out, err)
		}
	})
}
