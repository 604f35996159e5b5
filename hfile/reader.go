package hfile

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/hfilekit/hfilekit/blockindex"
	"github.com/hfilekit/hfilekit/bloom"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// maxIndexLevels is the most that HBase writes.
const maxIndexLevels = 16

// Reader reads one HFile. Any number of goroutines may use it, each with its own Scanner.
type Reader struct {
	file    filereader.File
	closer  io.Closer // nil under NewReader
	info    Info
	midKey  []byte
	filters [layout.FilterCount]*bloom.Meta
}

// Open opens a file on local disk, and reads its trailer, root index and file info.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	var r *Reader
	if err == nil {
		r, err = NewReader(file, stat.Size(), path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.closer = file
	return r, nil
}

// NewReader is Open for a file of size bytes in any place. Errors call it name.
func NewReader(in io.ReaderAt, size int64, name string) (*Reader, error) {
	r := &Reader{file: filereader.File{In: in, Name: name}, info: Info{Size: size}}
	if err := r.readTrailer(); err != nil {
		return nil, err
	}
	if err := r.readMetadata(); err != nil {
		return nil, err
	}
	return r, nil
}

// Close closes the file of Open. Under NewReader it does nothing.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

func (r *Reader) readTrailer() error {
	size := r.info.Size
	if size < 4 {
		return r.file.Corrupt(0, "%d bytes are too few for an HFile", size)
	}
	tail := make([]byte, min(size, layout.TrailerSize))
	if err := r.file.Fill(tail, size-int64(len(tail))); err != nil {
		return err
	}
	version := binary.BigEndian.Uint32(tail[len(tail)-4:])
	major, minor := int(version&0xFFFFFF), int(version>>24)
	length := layout.TrailerSize
	if major == 2 {
		length = layout.TrailerSizeV2
	}
	switch {
	case !strings.Contains(string(tail), layout.TrailerMagic) || major == 0 || major > 0xFF:
		return r.file.Corrupt(size-4, "the file does not end in a trailer, so it is cut short or is no HFile")
	case major < 2 || major == 2 && minor < 2 || major > layout.MajorVersion:
		return r.file.Unsupported(size-4, "the file has format version %d.%d, and versions 2.2 to 3 are read; "+
			"have HBase rewrite it with hfile.format.version=3", major, minor)
	case len(tail) < length:
		return r.file.Corrupt(0, "%d bytes are too few for a trailer", size)
	}
	r.info.MajorVersion, r.info.MinorVersion = major, minor
	r.file.End = size - int64(length)

	t, err := layout.ParseTrailer(tail[len(tail)-length:])
	switch {
	case err != nil:
		return r.file.Corrupt(r.file.End, "%v", err)
	case t.Encrypted:
		return r.file.Unsupported(r.file.End, "the file is encrypted, and only HBase has its key")
	case t.Codec < 0 || t.Codec >= int64(len(layout.HBaseCodecs)):
		return r.file.Unsupported(r.file.End, "the compression has the unknown number %d", t.Codec)
	case t.IndexLevels < 1 || t.IndexLevels > maxIndexLevels || t.Cells < 0 || (t.Cells == 0) != (t.RootEntries == 0):
		return r.file.Corrupt(r.file.End, "the trailer gives %d cells under %d index levels with %d root entries",
			t.Cells, t.IndexLevels, t.RootEntries)
	}
	if r.info.Compression, err = ParseCompression(layout.HBaseCodecs[t.Codec]); err != nil {
		return r.file.Unsupported(r.file.End, "the file is compressed with %s; have HBase rewrite it with one of %s",
			layout.HBaseCodecs[t.Codec], strings.Join(compressionNames, ", "))
	}
	r.file.Trailer = t
	r.file.Codec, r.file.CompressionName = codecs[r.info.Compression], r.info.Compression.String()
	r.info.Cells = t.Cells
	r.info.Comparator = t.Comparator
	r.info.IndexLevels = int(t.IndexLevels)
	r.info.RootIndexEntries = int(t.RootEntries)
	r.info.MetaBlocks = int(t.MetaBlocks)
	r.info.UncompressedSize = t.UncompressedBytes
	return nil
}

// readMetadata reads the blocks between the root index and the trailer.
func (r *Reader) readMetadata() error {
	root, payload, err := r.file.Load(r.file.Trailer.RootIndexOffset, layout.KindRootIndex)
	if err != nil {
		return err
	}
	if r.file.Root, r.midKey, err = blockindex.ParseRoot(payload, int(r.file.Trailer.RootEntries)); err != nil {
		return r.file.Corrupt(root.Offset, "%v", err)
	}
	if len(r.midKey) > 0 && (len(r.midKey) != midKeySize || r.file.Trailer.IndexLevels == 1) {
		return r.file.Corrupt(root.Offset, "the root index has more than the trailer's %d entries", len(r.file.Root))
	}
	if len(r.file.Root) > 0 {
		if r.info.First, err = r.file.ParseKey(r.file.Root[0].Key, root.Offset); err != nil {
			return err
		}
	}
	r.info.Checksum = layout.ChecksumNames[root.ChecksumType]
	if r.info.Compression == Zstd && codec.ZstdOf(root.Stored, root.UncompressedSize) == codec.ZstdBlock {
		r.info.ZstdFraming = ZstdBlock
	}

	metaIndex, _, err := r.file.Load(root.End(), layout.KindRootIndex)
	if err != nil {
		return err
	}
	infoBlock, payload, err := r.file.Load(metaIndex.End(), layout.KindFileInfo)
	if err != nil {
		return err
	}
	if err := r.useFileInfo(payload, infoBlock.Offset); err != nil {
		return err
	}
	return r.readFilters(infoBlock.End())
}

func (r *Reader) useFileInfo(payload []byte, offset int64) error {
	info, err := layout.ParseFileInfo(payload)
	if err != nil {
		return r.file.Corrupt(offset, "%v", err)
	}
	r.info.FileInfo, r.file.Trailer.FileInfoOffset = info, offset
	if name, ok := info[layout.InfoEncoding]; ok {
		if r.info.Encoding, err = ParseEncoding(string(name)); err != nil {
			return r.file.Unsupported(offset, "the blocks have the encoding %q; have HBase rewrite the file with another", name)
		}
	}
	r.info.Bloom = BloomNone
	if name, ok := info[layout.InfoBloomType]; ok {
		if r.info.Bloom, err = ParseBloom(string(name)); err != nil {
			return r.file.Unsupported(offset, "the bloom filter is of the kind %q; have HBase rewrite the file with another", name)
		}
	}
	if r.info.Bloom == BloomRowPrefix {
		length, _ := info.Number(layout.InfoBloomPrefixLength)
		if length < 1 || length > keyvalue.MaxRowLength {
			return r.file.Corrupt(offset, "the bloom filter's prefix length is %d", length)
		}
		r.info.BloomPrefixLength = int(length)
	}
	if r.info.Cells > 0 {
		if r.info.Last, err = r.file.ParseKey(info[layout.InfoLastKey], offset); err != nil {
			return err
		}
	}
	cellVersion, _ := info.Number(layout.InfoCellVersion)
	_, tags := info[layout.InfoMaxTagsLength]
	compressed := info[layout.InfoTagsCompressed]
	r.file.EncodingName = r.info.Encoding.String()
	r.file.Format = datablock.Format{
		Encoding:       encodingIDs[r.info.Encoding],
		Tags:           tags,
		CompressedTags: len(compressed) == 1 && compressed[0] != 0,
		SequenceIDs:    cellVersion == layout.CellVersionWithSequenceID,
	}
	return nil
}

func (r *Reader) readFilters(offset int64) error {
	for offset < r.file.End {
		blocks := filereader.BlockReader{File: &r.file}
		b, err := blocks.Read(offset)
		if err != nil {
			return err
		}
		for filter, kind := range layout.FilterMetaKinds {
			if b.Kind != kind {
				continue
			}
			payload, err := blocks.Payload(b)
			if err != nil {
				return err
			}
			meta, err := bloom.ParseMeta(payload)
			if err != nil {
				return r.file.Unsupported(offset, "%v", err)
			}
			r.filters[filter] = &meta
			r.info.Filters = append(r.info.Filters, FilterInfo{
				DeleteFamily: filter == layout.DeleteFamilyFilter,
				Keys:         meta.Keys, Bytes: meta.Bytes, Chunks: len(meta.Index), Hashes: meta.HashCount,
			})
		}
		offset = b.End()
	}
	return nil
}
