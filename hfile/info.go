package hfile

import (
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Info is what a file's trailer and metadata say. Verify checks it against the cells.
type Info struct {
	Size             int64
	UncompressedSize int64
	MajorVersion     int
	MinorVersion     int
	Cells            int64
	First, Last      keyvalue.Cell // only the keys; zero in a file without cells

	Compression       Compression
	ZstdFraming       ZstdFraming
	Encoding          Encoding
	Bloom             Bloom
	BloomPrefixLength int
	Checksum          string // CRC32C, CRC32 or NULL
	Comparator        string // a Java class

	IndexLevels      int
	RootIndexEntries int
	MetaBlocks       int
	Filters          []FilterInfo
	FileInfo         map[string][]byte
}

// FilterInfo describes one bloom filter.
type FilterInfo struct {
	DeleteFamily   bool // it holds the rows with a family's delete marker
	Keys, Bytes    int64
	Chunks, Hashes int
}

// Info describes the file. The caller must not change what it points to.
func (r *Reader) Info() Info { return r.info }

// BlockInfo describes one block.
type BlockInfo struct {
	Type             string // HBase's name, such as DATA or LEAF_INDEX
	Offset           int64
	Size             int // on disk, with header and checksums
	UncompressedSize int // of the payload
}

// Blocks calls visit for each block before the trailer, in order, and checks their checksums.
func (r *Reader) Blocks(visit func(BlockInfo) error) error {
	blocks := filereader.BlockReader{File: &r.file}
	blocks.ReadAhead()
	for offset := int64(0); offset < r.file.End; {
		b, err := blocks.Read(offset)
		if err != nil {
			return err
		}
		if err := visit(BlockInfo{b.Kind.String(), offset, b.Size, b.UncompressedSize}); err != nil {
			return err
		}
		offset = b.End()
	}
	return nil
}
