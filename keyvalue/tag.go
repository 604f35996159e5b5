package keyvalue

import (
	"encoding/binary"
	"errors"
	"time"
)

// Tag is metadata that HBase keeps with a cell and does not send to clients.
type Tag struct {
	Type  uint8
	Value []byte
}

// TagTTL is the type of the tag that limits a cell's life: 8 bytes of milliseconds.
const TagTTL = 8

// TTLTag returns the tag that makes a cell expire ttl after its timestamp.
func TTLTag(ttl time.Duration) Tag {
	return Tag{TagTTL, binary.BigEndian.AppendUint64(nil, uint64(ttl.Milliseconds()))}
}

// TagsLength returns the number of bytes that AppendTags appends.
func TagsLength(tags []Tag) int {
	n := 0
	for i := range tags {
		n += 3 + len(tags[i].Value)
	}
	return n
}

// AppendTags appends each tag as HBase stores it (HBase: ArrayBackedTag).
//
//	length  uint16  of type and value
//	type    uint8
//	value   [length-1]byte
func AppendTags(dst []byte, tags []Tag) []byte {
	for _, tag := range tags {
		dst = binary.BigEndian.AppendUint16(dst, uint16(1+len(tag.Value)))
		dst = append(append(dst, tag.Type), tag.Value...)
	}
	return dst
}

// ParseTags undoes AppendTags. It appends to dst tags that point into data.
func ParseTags(dst []Tag, data []byte) ([]Tag, error) {
	for len(data) > 0 {
		if len(data) < 3 {
			return dst, errors.New("a tag is cut short")
		}
		end := 2 + int(binary.BigEndian.Uint16(data))
		if end < 3 || end > len(data) {
			return dst, errors.New("a tag's length does not fit the cell's tags")
		}
		dst = append(dst, Tag{data[2], data[3:end:end]})
		data = data[end:]
	}
	return dst, nil
}
