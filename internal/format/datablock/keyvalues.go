package datablock

import (
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// keyvalue.AppendCell defines a KeyValue's bytes. This package has three faster copies, which tests hold
// to it, and a second FastDiff encoder. Without each, a whole job on ten 16-byte columns takes more instructions:
//
//	writeKeyValues, with the rest of Row       import  over +49%
//	Encoder.AppendInRow                        write   +19%, or +6% with a call of AppendKeyValue
//	AppendKeyValue                             verify  +6%
//	Encoder.writeFastDiffInRow                 write   +60%

// SameSlice reports whether a and b are the very same bytes in memory, and not empty.
func SameSlice(a, b []byte) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// AppendHead appends the bytes of a key before its qualifier. The result unsafebytes.Fits.
func AppendHead(dst []byte, c *keyvalue.Cell) []byte {
	dst = unsafebytes.Grow(dst, 3+len(c.Row)+len(c.Family))
	out := unsafebytes.After(dst).Word(uint64(len(c.Row))<<48, 2).Exactly(c.Row)
	return out.Byte(byte(len(c.Family))).Exactly(c.Family).Extend(dst)
}

// AppendKeyValue is keyvalue.AppendCell without the tags, given the AppendHead of the cell's row.
func AppendKeyValue(dst, head []byte, c *keyvalue.Cell) []byte {
	keyLen := len(head) + len(c.Qualifier) + timeAndTypeSize
	dst = unsafebytes.Grow(dst, lengthsSize+keyLen+len(c.Value))
	out := unsafebytes.After(dst).Word(uint64(keyLen)<<32|uint64(len(c.Value)), lengthsSize)
	out = out.Bytes(head).Exactly(c.Qualifier).Word(uint64(c.Timestamp), 8).Byte(byte(c.Type))
	return out.Exactly(c.Value).Extend(dst)
}
