package hfile

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/filewriter"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Options shape a file. The zero value is HBase's default for a new family.
type Options struct {
	Compression Compression // the family's COMPRESSION
	ZstdFraming ZstdFraming // must match the servers' hbase.io.compress.zstd.codec
	Encoding    Encoding    // DATA_BLOCK_ENCODING
	Bloom       Bloom       // BLOOMFILTER

	// BloomPrefixLength is how much of each row BloomRowPrefix keeps, and is
	// required with it (RowPrefixBloomFilter.prefix_length).
	BloomPrefixLength int
	// BlockSize is the size at which a data block closes: 64 KiB by default (BLOCKSIZE).
	BlockSize int
	// IndexBlockSize is the same for an index block: 128 KiB by default
	// (hfile.index.block.max.size).
	IndexBlockSize int
	// Created is the time that the file records: now by default. Fix it to get the same
	// bytes again; with compression, on the same kind of processor.
	Created time.Time
	// Threads is how many blocks are compressed at once: one for each core by
	// default. With 1 the writer starts no goroutine. It never changes the bytes.
	Threads int
}

// maxBlockSize leaves room for the largest cell at the end of a block.
const maxBlockSize = 64 << 20

// Compression is the algorithm that compresses a file's blocks.
type Compression uint8

// The compressions.
const (
	NoCompression Compression = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// ZstdFraming is one of the two ways of storing Zstd blocks. A file does not
// record it, and a server reads only the one that its codec class uses.
type ZstdFraming uint8

// The framings.
const (
	ZstdPlain ZstdFraming = iota // Hadoop's native ZStandardCodec, HBase's default
	ZstdBlock                    // HBase's own ZstdCodec
)

// Encoding is the way in which a data block stores its cells.
type Encoding uint8

// The encodings.
const (
	NoEncoding Encoding = iota
	Prefix
	Diff
	FastDiff
	RowIndexV1
)

// Bloom says which part of each key goes into the bloom filter.
type Bloom uint8

// The kinds of bloom filter.
const (
	BloomRow       = Bloom(layout.BloomRow)
	BloomNone      = Bloom(layout.BloomNone)
	BloomRowCol    = Bloom(layout.BloomRowCol)
	BloomRowPrefix = Bloom(layout.BloomRowPrefix)
)

// HBase's names and numbers, in the order of the constants.
var (
	compressionNames = []string{"NONE", "GZ", "SNAPPY", "LZ4", "ZSTD"}
	framingNames     = []string{"PLAIN", "BLOCK"}
	encodingNames    = []string{"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"}

	codecs      = []codec.Codec{codec.None, codec.Gzip, codec.Snappy, codec.LZ4, codec.ZstdPlain}
	encodingIDs = []datablock.Encoding{
		datablock.None, datablock.Prefix, datablock.Diff, datablock.FastDiff, datablock.RowIndexV1,
	}
)

// String returns HBase's name for the compression.
func (c Compression) String() string { return nameOf(c, compressionNames) }

// String returns PLAIN or BLOCK.
func (f ZstdFraming) String() string { return nameOf(f, framingNames) }

// String returns HBase's name for the encoding.
func (e Encoding) String() string { return nameOf(e, encodingNames) }

// String returns HBase's name for the kind of filter.
func (b Bloom) String() string { return nameOf(b, layout.BloomNames) }

// ParseCompression undoes String, in any letter case. It also knows "gzip".
func ParseCompression(name string) (Compression, error) {
	if strings.EqualFold(name, "gzip") {
		return Gzip, nil
	}
	return parseName[Compression]("compression", name, compressionNames)
}

// ParseZstdFraming undoes String, in any letter case.
func ParseZstdFraming(name string) (ZstdFraming, error) {
	return parseName[ZstdFraming]("zstd framing", name, framingNames)
}

// ParseEncoding undoes String, in any letter case.
func ParseEncoding(name string) (Encoding, error) {
	return parseName[Encoding]("encoding", name, encodingNames)
}

// ParseBloom undoes String, in any letter case.
func ParseBloom(name string) (Bloom, error) {
	return parseName[Bloom]("bloom filter", name, layout.BloomNames)
}

func nameOf[T ~uint8](value T, names []string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprint(uint8(value))
}

func parseName[T ~uint8](what, name string, names []string) (T, error) {
	if i := slices.Index(names, strings.ToUpper(name)); i >= 0 {
		return T(i), nil
	}
	return 0, fmt.Errorf("%w: the %s %q is not one of %s", ErrOptions, what, name,
		strings.ToLower(strings.Join(names, ", ")))
}

// Validate reports why no writer would accept the options, or nil.
func (o Options) Validate() error {
	var cause string
	switch {
	case o.Compression > Zstd || o.ZstdFraming > ZstdBlock || o.Encoding > RowIndexV1 || o.Bloom > BloomRowPrefix:
		cause = "the compression, framing, encoding or bloom filter is not one of this package's constants"
	case o.Bloom == BloomRowPrefix && (o.BloomPrefixLength < 1 || o.BloomPrefixLength > keyvalue.MaxRowLength):
		cause = fmt.Sprintf("a rowprefix_fixed_length filter needs a bloom prefix length from 1 to %d", keyvalue.MaxRowLength)
	case o.Bloom != BloomRowPrefix && o.BloomPrefixLength != 0:
		cause = "a bloom prefix length goes only with a rowprefix_fixed_length filter"
	case min(o.BlockSize, o.IndexBlockSize) < 0 || max(o.BlockSize, o.IndexBlockSize) > maxBlockSize:
		cause = fmt.Sprintf("a block size must be from 1 to %d bytes", maxBlockSize)
	case o.Threads < 0:
		cause = "the thread count is negative; 0 uses every core"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrOptions, cause)
}

func (o Options) config() filewriter.Config {
	if o.Created.IsZero() {
		o.Created = time.Now()
	}
	cores := runtime.GOMAXPROCS(0)
	return filewriter.Config{
		Codec:             o.codec(),
		CompressionName:   o.Compression.String(),
		Encoding:          encodingIDs[o.Encoding],
		EncodingName:      o.Encoding.String(),
		Bloom:             layout.BloomKind(o.Bloom),
		BloomPrefixLength: o.BloomPrefixLength,
		BlockSize:         cmp.Or(o.BlockSize, 64<<10),
		IndexBlockSize:    cmp.Or(o.IndexBlockSize, 128<<10),
		Created:           o.Created,
		// More threads than cores would only hold more blocks in memory.
		Threads: min(cmp.Or(o.Threads, cores), max(cores, 4)),
	}
}

func (o Options) codec() codec.Codec {
	if o.Compression == Zstd && o.ZstdFraming == ZstdBlock {
		return codec.ZstdBlock
	}
	return codecs[o.Compression]
}
