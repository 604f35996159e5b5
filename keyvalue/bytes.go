package keyvalue

import (
	"encoding/binary"
	"errors"
)

// keyOverhead is the size of a key's lengths, timestamp and type.
const keyOverhead = 2 + 1 + 8 + 1

var errKeyLengths = errors.New("the row and family lengths do not fit the key")

// AppendKey appends the cell's key (HBase: KeyValue). Integers are big-endian.
//
//	rowLen     uint16
//	row        [rowLen]byte
//	familyLen  uint8
//	family     [familyLen]byte
//	qualifier  all but the last 9 bytes
//	timestamp  int64
//	type       uint8
func AppendKey(dst []byte, c *Cell) []byte {
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(c.Row))), c.Row...)
	dst = append(append(dst, byte(len(c.Family))), c.Family...)
	dst = append(dst, c.Qualifier...)
	return append(binary.BigEndian.AppendUint64(dst, uint64(c.Timestamp)), byte(c.Type))
}

// ParseKey undoes AppendKey: it sets the key fields of c, which then point into key.
func ParseKey(c *Cell, key []byte) error {
	if len(key) < keyOverhead {
		return errKeyLengths
	}
	rowEnd, qualifierEnd := 2+int(binary.BigEndian.Uint16(key)), len(key)-9
	if rowEnd >= qualifierEnd {
		return errKeyLengths
	}
	familyEnd := rowEnd + 1 + int(key[rowEnd])
	if familyEnd > qualifierEnd {
		return errKeyLengths
	}
	c.Row = key[2:rowEnd:rowEnd]
	c.Family = key[rowEnd+1 : familyEnd : familyEnd]
	c.Qualifier = key[familyEnd:qualifierEnd:qualifierEnd]
	c.Timestamp = int64(binary.BigEndian.Uint64(key[qualifierEnd:]))
	c.Type = Type(key[len(key)-1])
	return nil
}

// AppendCell appends the cell as a serialised KeyValue with its tags.
//
//	keyLen    uint32
//	valueLen  uint32
//	key       [keyLen]byte
//	value     [valueLen]byte
//	tagsLen   uint16         only where there are tags
//	tags      [tagsLen]byte
func AppendCell(dst []byte, c *Cell) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(keyOverhead+len(c.Row)+len(c.Family)+len(c.Qualifier)))
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(c.Value)))
	dst = append(AppendKey(dst, c), c.Value...)
	if len(c.Tags) == 0 {
		return dst
	}
	return AppendTags(binary.BigEndian.AppendUint16(dst, uint16(TagsLength(c.Tags))), c.Tags)
}
