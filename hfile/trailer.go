package hfile

import (
	"bytes"
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// The trailer (HBase: FixedFileTrailer).
//
//	magic    [8]byte
//	message  FileTrailerProto, after its length as a protobuf varint
//	zeros    up to the trailer's fixed size
//	version  uint8 minor, then uint24 major
const (
	trailerMagic  = `TRABLK"$`
	trailerSize   = 4096
	trailerSizeV2 = 212
	majorVersion  = 3
	minorVersion  = 3

	// legacyComparator is the name that HBase still writes, so that HBase 1 can read its files.
	legacyComparator = "org.apache.hadoop.hbase.KeyValue$KVComparator"
)

// The fields of FileTrailerProto that are not in trailer.numbers.
const (
	fieldComparator    = 11
	fieldCodec         = 12
	fieldEncryptionKey = 13
)

// hbaseCodecs is HBase's Compression.Algorithm, whose order gives the trailer's codec number.
var hbaseCodecs = []string{"LZO", "GZ", "NONE", "SNAPPY", "LZ4", "BZIP2", "ZSTD", "LZMA", "BROTLI"}

const codecNone = 2

type trailer struct {
	fileInfoOffset        int64
	rootIndexOffset       int64 // the start of what HBase reads on opening the file
	uncompressedIndexSize int64
	uncompressedBytes     int64
	rootEntries           int64
	metaBlocks            int64
	cells                 int64
	indexLevels           int64
	firstDataOffset       int64
	lastDataOffset        int64
	comparator            string
	codec                 int64
	encrypted             bool
}

// numbers returns fields 1 to 10.
func (t *trailer) numbers() []*int64 {
	return []*int64{
		&t.fileInfoOffset, &t.rootIndexOffset, &t.uncompressedIndexSize, &t.uncompressedBytes, &t.rootEntries,
		&t.metaBlocks, &t.cells, &t.indexLevels, &t.firstDataOffset, &t.lastDataOffset,
	}
}

func (t *trailer) bytes() []byte {
	var message []byte
	for i, number := range t.numbers() {
		message = appendProtoVarint(message, protowire.Number(i+1), *number)
	}
	message = appendProtoVarint(appendProtoBytes(message, fieldComparator, []byte(t.comparator)), fieldCodec, t.codec)

	out := make([]byte, trailerSize)
	protowire.AppendBytes(append(out[:0], trailerMagic...), message)
	binary.BigEndian.PutUint32(out[trailerSize-4:], minorVersion<<24|majorVersion)
	return out
}

func parseTrailer(b []byte) (trailer, error) {
	body, ok := bytes.CutPrefix(b, []byte(trailerMagic))
	if !ok {
		return trailer{}, errors.New("the trailer's magic is missing")
	}
	t := trailer{codec: codecNone}
	numbers := t.numbers()
	ok = eachDelimitedField(body, func(field protowire.Number, number int64, content []byte) {
		switch {
		case int(field) <= len(numbers):
			*numbers[field-1] = number
		case field == fieldComparator:
			t.comparator = string(content)
		case field == fieldCodec:
			t.codec = number
		case field == fieldEncryptionKey:
			t.encrypted = true
		}
	})
	if !ok {
		return trailer{}, errors.New("the trailer is malformed")
	}
	return t, nil
}
