package hfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The file info (HBase: HFileInfo) is "PBUF", then a FileInfoProto after its
// length: key and value pairs in order of key. Numbers in values are big-endian.
const fileInfoMagic = "PBUF"

const (
	infoReservedPrefix = "hfile."
	infoLastKey        = "hfile.LASTKEY"
	infoAverageKey     = "hfile.AVG_KEY_LEN"
	infoAverageValue   = "hfile.AVG_VALUE_LEN"
	infoCreated        = "hfile.CREATE_TIME_TS"
	infoBiggestKey     = "hfile.KEY_OF_BIGGEST_CELL"
	infoBiggestLength  = "hfile.LEN_OF_BIGGEST_CELL"
	infoMaxTagsLength  = "hfile.MAX_TAGS_LEN"
	infoTagsCompressed = "hfile.TAGS_COMPRESSED"

	infoEncoding          = "DATA_BLOCK_ENCODING"
	infoCellVersion       = "KEY_VALUE_VERSION"
	infoMaxSequenceID     = "MAX_MEMSTORE_TS_KEY"
	infoBloomType         = "BLOOM_FILTER_TYPE"
	infoBloomPrefixLength = "BLOOM_FILTER_PARAM"
	infoLastBloomKey      = "LAST_BLOOM_KEY"
	infoFamilyDeletes     = "DELETE_FAMILY_COUNT"
	infoTimeRange         = "TIMERANGE"
	infoEarliestPut       = "EARLIEST_PUT_TS"

	cellVersionWithSequenceID = 1
)

// isComputed reports whether HBase relies on the key to describe the cells truly.
func isComputed(key string) bool {
	return strings.HasPrefix(key, infoReservedPrefix) || slices.Contains([]string{
		infoEncoding, infoCellVersion, infoMaxSequenceID, infoBloomType, infoBloomPrefixLength, infoLastBloomKey,
		infoFamilyDeletes, infoTimeRange, infoEarliestPut, "INDEX_BLOCK_ENCODING",
	}, key)
}

type fileInfo map[string][]byte

// bulkFileInfo returns the keys that do not depend on the cells, with those of HFileOutputFormat2.
func bulkFileInfo(o Options) fileInfo {
	const javaFalse, javaTrue = 0, 0xFF
	info := fileInfo{
		infoCreated:                     int64Bytes(o.Created.UnixMilli()),
		infoTagsCompressed:              {javaFalse},
		infoCellVersion:                 int32Bytes(cellVersionWithSequenceID),
		infoMaxSequenceID:               int64Bytes(0),
		"BULKLOAD_TIMESTAMP":            int64Bytes(o.Created.UnixMilli()),
		"BULKLOAD_SOURCE_TASK":          []byte("hfilekit"),
		"MAJOR_COMPACTION_KEY":          {javaTrue},
		"EXCLUDE_FROM_MINOR_COMPACTION": {javaFalse},
		"HISTORICAL":                    {javaFalse},
	}
	if o.Encoding != NoEncoding {
		info[infoEncoding] = []byte(o.Encoding.String())
	}
	return info
}

func (info fileInfo) bytes() []byte {
	var message []byte
	for _, key := range slices.Sorted(maps.Keys(info)) {
		message = appendProtoBytes(message, 1, appendProtoBytes(appendProtoBytes(nil, 1, []byte(key)), 2, info[key]))
	}
	return protowire.AppendBytes([]byte(fileInfoMagic), message)
}

func parseFileInfo(payload []byte) (fileInfo, error) {
	info := fileInfo{}
	body, ok := bytes.CutPrefix(payload, []byte(fileInfoMagic))
	wellFormed := eachDelimitedField(body, func(_ protowire.Number, _ int64, pair []byte) {
		var parts [3][]byte
		ok = ok && eachField(pair, func(field protowire.Number, _ int64, content []byte) {
			if int(field) < len(parts) {
				parts[field] = content
			}
		})
		info[string(parts[1])] = parts[2]
	})
	if !ok || !wellFormed {
		return nil, errors.New("the file info is malformed")
	}
	return info, nil
}

// number returns a value of 4 or 8 bytes.
func (info fileInfo) number(key string) (n int64, ok bool) {
	switch value := info[key]; len(value) {
	case 4:
		return int64(int32(binary.BigEndian.Uint32(value))), true
	case 8:
		return int64(binary.BigEndian.Uint64(value)), true
	}
	return 0, false
}

// timeRange reads two longs, or the TimeRangeTracker message of some HBase 2 releases.
func (info fileInfo) timeRange() (oldest, newest int64, ok bool) {
	value := info[infoTimeRange]
	if message, isProto := bytes.CutPrefix(value, []byte(fileInfoMagic)); isProto && len(value) != 16 {
		ok = eachField(message, func(field protowire.Number, number int64, _ []byte) {
			if field == 1 {
				oldest = number
			} else {
				newest = number
			}
		})
		return oldest, newest, ok
	}
	if len(value) != 16 {
		return 0, 0, false
	}
	return int64(binary.BigEndian.Uint64(value)), int64(binary.BigEndian.Uint64(value[8:])), true
}

func int32Bytes(n int) []byte   { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
func int64Bytes(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
