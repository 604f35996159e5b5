package cluster

import (
	"encoding/binary"
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hfilekit/hfilekit/keyvalue"
)

// message is a protocol buffer that is built and read by field number: one
// that gohbase lacks, or one on a hot path. The numbers are those of HBase's
// Client.proto and Master.proto.
type message []byte

func (m message) withBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withString(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withInt(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) withBool(field protowire.Number, value bool) message {
	return m.withInt(field, int(protowire.EncodeBool(value)))
}

// all yields each value of a field: a varint's own bytes, or what a length
// delimits. It ends early where the message is damaged.
func (m message) all(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, n := protowire.ConsumeTag(rest)
			if n < 0 {
				return
			}
			size := protowire.ConsumeFieldValue(number, kind, rest[n:])
			if size < 0 {
				return
			}
			value := rest[n : n+size]
			if rest = rest[n+size:]; number != field {
				continue
			}
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !yield(value) {
				return
			}
		}
	}
}

// get returns a field's first value, or nil.
func (m message) get(field protowire.Number) message {
	for value := range m.all(field) {
		return value
	}
	return nil
}

// number returns a varint field, or 0.
func (m message) number(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.get(field))
	return value
}

// appendCell appends a cell as a cell block has it (HBase: KeyValueCodec): its
// length as a uint32, then the KeyValue without tags.
func appendCell(block []byte, c *keyvalue.Cell) []byte {
	bare, start := *c, len(block)
	bare.Tags = nil
	block = keyvalue.AppendCell(append(block, 0, 0, 0, 0), &bare)
	binary.BigEndian.PutUint32(block[start:], uint32(len(block)-start-4))
	return block
}

var errCellBlock = errors.New("a cell's lengths do not fit the reply")

// parseCells appends the cells of a block, which point into it.
func parseCells(cells []keyvalue.Cell, block []byte) ([]keyvalue.Cell, error) {
	for len(block) > 0 {
		if len(block) < 12 {
			return nil, errCellBlock
		}
		end := 4 + int64(binary.BigEndian.Uint32(block))
		keyEnd := 12 + int64(binary.BigEndian.Uint32(block[4:]))
		valueEnd := keyEnd + int64(binary.BigEndian.Uint32(block[8:]))
		if valueEnd > end || end > int64(len(block)) {
			return nil, errCellBlock
		}
		cells = append(cells, keyvalue.Cell{Value: block[keyEnd:valueEnd:valueEnd]})
		if err := keyvalue.ParseKey(&cells[len(cells)-1], block[12:keyEnd]); err != nil {
			return nil, err
		}
		block = block[end:]
	}
	return cells, nil
}
