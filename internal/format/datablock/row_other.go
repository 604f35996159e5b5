//go:build !amd64 || checked

package datablock

import (
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func writeKeyValues(room []byte, r *Row, timestamp int64, sized bool) {
	out := unsafebytes.After(room)
	head, values := r.head, r.values
	for _, c := range r.Cells {
		qualifier, valueLen := c.Column.Qualifier, int(c.ValueLen)
		keyLen := len(head) + len(qualifier) + timeAndTypeSize
		if sized {
			out = out.Word(uint64(lengthsSize+keyLen+valueLen)<<32, sizeLen)
		}
		out = out.Word(uint64(keyLen)<<32|uint64(valueLen), lengthsSize)
		out = out.Bytes(head).Bytes(qualifier).Word(uint64(timestamp), 8).Byte(byte(keyvalue.Put))
		out = out.Part(values, int(c.ValueAt), valueLen)
		if !sized {
			out = out.Word(0, bareEndSize)
		}
	}
}
