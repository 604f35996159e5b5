package filereader

import (
	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/layout"
)

// readAhead is how much one read fetches while blocks are read in order.
const readAhead = 512 << 10

// Block is a block whose checksums are right.
type Block struct {
	layout.Header
	Offset int64
	Stored []byte // the payload as it is on disk
}

// End returns the offset of the next block.
func (b Block) End() int64 { return b.Offset + int64(b.Size) }

// BlockReader reads blocks through a buffer. What it returns holds until its next call.
type BlockReader struct {
	*File
	ahead        int
	window       []byte
	windowOffset int64
	decompressed []byte
}

// ReadAhead makes the reader fetch much at a time, for blocks that are read in order.
func (r *BlockReader) ReadAhead() { r.ahead = readAhead }

func (r *BlockReader) bytesAt(offset int64, size int) ([]byte, error) {
	if offset < 0 || size < 0 || int64(size) > r.End-offset {
		return nil, r.Corrupt(offset, "a block of %d bytes does not fit before the trailer at %d", size, r.End)
	}
	var held []byte
	if skip := offset - r.windowOffset; skip >= 0 && skip <= int64(len(r.window)) {
		held = r.window[skip:]
	}
	if len(held) >= size {
		return held[:size], nil
	}
	// Keeping what is held makes each read start where the last ended, which remote files need.
	want := int(min(int64(max(size, r.ahead)), r.End-offset))
	window := append(r.window[:0], held...)
	if want > cap(window) {
		window = append(make([]byte, 0, want+want/16), window...) // The next block may be a little larger.
	}
	window = window[:want]
	r.window = window[:0]
	if err := r.Fill(window[len(held):], offset+int64(len(held))); err != nil {
		return nil, err
	}
	r.window, r.windowOffset = window, offset
	return window[:size], nil
}

// Read reads the block at an offset.
func (r *BlockReader) Read(offset int64) (Block, error) {
	b, err := r.bytesAt(offset, layout.HeaderSize)
	if err != nil {
		return Block{}, err
	}
	h, err := layout.ParseHeader(b)
	if err != nil {
		return Block{}, r.Corrupt(offset, "%v", err)
	}
	if b, err = r.bytesAt(offset, h.Size); err != nil {
		return Block{}, err
	}
	if err := h.CheckSums(b); err != nil {
		return Block{}, r.Corrupt(offset, "%v", err)
	}
	return Block{h, offset, b[layout.HeaderSize:h.CheckedSize]}, nil
}

// Payload returns a block's content, decompressed.
func (r *BlockReader) Payload(b Block) (_ []byte, err error) {
	if r.Codec == codec.None && len(b.Stored) == b.UncompressedSize {
		return b.Stored, nil
	}
	r.decompressed, err = r.decompress(r.decompressed, b)
	return r.decompressed, err
}

// decompress returns a block's payload, in buffer's memory if it fits. It does not touch the file.
func (f *File) decompress(buffer []byte, b Block) ([]byte, error) {
	c := f.Codec
	if c == codec.ZstdPlain {
		c = codec.ZstdOf(b.Stored, b.UncompressedSize)
	}
	payload, err := c.Decompress(buffer, b.Stored, b.UncompressedSize)
	if err != nil {
		return nil, f.Corrupt(b.Offset, "the %s block does not decompress as %s: %v", b.Kind, f.CompressionName, err)
	}
	return payload, nil
}

// Load reads a block of a known kind into memory of its own.
func (f *File) Load(offset int64, kind layout.BlockKind) (Block, []byte, error) {
	r := BlockReader{File: f}
	b, err := r.Read(offset)
	if err != nil {
		return Block{}, nil, err
	}
	if b.Kind != kind {
		return Block{}, nil, f.Corrupt(offset, "a %s block stands where a %s block should", b.Kind, kind)
	}
	payload, err := r.Payload(b)
	return b, payload, err
}

// Follow loads the block that an index entry points to.
func (f *File) Follow(e blockindex.Entry, kind layout.BlockKind) ([]byte, error) {
	b, payload, err := f.Load(e.Offset, kind)
	if err == nil && b.Size != e.Size {
		return nil, f.Corrupt(e.Offset, "the %s block has %d bytes, and its index entry says %d", kind, b.Size, e.Size)
	}
	return payload, err
}
