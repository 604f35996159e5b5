package fuzz

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/golang/snappy"

	"github.com/hfilekit/hfilekit/internal/base/wire"
	"github.com/hfilekit/hfilekit/internal/format/codec"
)

// expand reads each four bytes as a step that adds noise or a repeat, so that a short input gives a block of any size.
func expand(steps []byte) (block []byte) {
	noise := rand.New(rand.NewPCG(uint64(len(steps)), 0))
	for ; len(steps) >= 4 && len(block) < 256<<10; steps = steps[4:] {
		length := int(steps[0]) << (steps[1] & 7)
		distance := int(binary.LittleEndian.Uint16(steps[2:])) + int(steps[1]>>4)
		for range length {
			if steps[1]&8 != 0 && distance > 0 && distance <= len(block) {
				block = append(block, block[len(block)-distance])
			} else {
				block = append(block, byte(noise.IntN(1+int(steps[2]))))
			}
		}
	}
	return block
}

// snappyChunks decodes Hadoop's framing with the library alone.
func snappyChunks(t *testing.T, packed []byte) (block []byte) {
	for rest := packed[4:]; len(rest) > 0; {
		end := 4 + binary.BigEndian.Uint32(rest)
		chunk, err := snappy.Decode(nil, rest[4:end])
		if err != nil {
			t.Fatal(err)
		}
		block, rest = append(block, chunk...), rest[end:]
	}
	return block
}

// FuzzCompressors holds our own encoders to the libraries' decoders.
func FuzzCompressors(f *testing.F) {
	f.Add([]byte("\x40\x07\xFF\x00\x40\x09\x00\x01\x03\x00\x0F\x00\xFF\x0F\x01\x00"))
	f.Add(bytes.Repeat([]byte("\x09\x00\xFF\x00\x0B\x08\x21\x00\xFF\x00\x03\x00"), 100))
	f.Add([]byte("\xFF\x07\xFF\x00\xFF\x07\xFF\x00\xFF\x01\xFF\x00\x40\x08\xFF\xFF\x40\x18\xFF\xFF"))
	// On noise a codec takes its fastest variant, which for zstd is our own.
	ownZstd := codec.ZstdPlain.TunedTo(expand([]byte("\xFF\x07\xFF\x00")))
	f.Fuzz(func(t *testing.T, steps []byte) {
		block := expand(steps)
		for writer, reader := range map[codec.Codec]codec.Codec{codec.Snappy: codec.Snappy, codec.LZ4: codec.LZ4, ownZstd: codec.ZstdPlain} {
			packed := writer.Compress(nil, block)
			got, err := reader.Decompress(nil, packed, len(block))
			if err != nil || !bytes.Equal(got, block) {
				t.Fatalf("codec %d changes %d bytes: %v", writer, len(block), err)
			}
			if reader == codec.Snappy && !bytes.Equal(snappyChunks(t, packed), block) {
				t.Fatalf("the library reads %d bytes of our Snappy as others", len(block))
			}
		}
	})
}

// FuzzSnappyDecoder holds our own decoder to the library's, on damaged input too.
func FuzzSnappyDecoder(f *testing.F) {
	f.Add(snappy.Encode(nil, bytes.Repeat([]byte("some words, and some more words; "), 30)))
	f.Add(snappy.Encode(nil, expand(bytes.Repeat([]byte("\x09\x00\xFF\x00\x0B\x08\x21\x00\x50\x00\x03\x00"), 10))))
	guard := bytes.Repeat([]byte("after the output"), 32)
	f.Fuzz(func(t *testing.T, chunk []byte) {
		size, err := snappy.DecodedLen(chunk)
		if err != nil || size == 0 || size > 1<<20 {
			return
		}
		want, wantErr := snappy.Decode(nil, chunk)
		framed := wire.Append(binary.BigEndian.AppendUint32(nil, uint32(size)), chunk)
		buffer := append(make([]byte, size), guard...)
		got, err := codec.Snappy.Decompress(buffer, framed, size)
		if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) || !bytes.Equal(buffer[size:], guard) {
			t.Fatalf("got %x: %v; want %x: %v", buffer, err, want, wantErr)
		}
	})
}
