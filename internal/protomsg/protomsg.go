// Package protomsg builds and reads protocol buffers by field number, for the
// few messages that have no generated code and for those on a hot path.
package protomsg

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is an encoded message. The With methods work like append.
type Message []byte

// WithBytes appends a field of bytes, or a nested message.
func (m Message) WithBytes(field protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// WithString appends a string field.
func (m Message) WithString(field protowire.Number, value string) Message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// WithInt appends a varint field.
func (m Message) WithInt(field protowire.Number, value int) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

// WithBool appends a bool field.
func (m Message) WithBool(field protowire.Number, value bool) Message {
	return m.WithInt(field, int(protowire.EncodeBool(value)))
}

// All yields each value of a field: a varint's own bytes, or what a length
// delimits. It ends early where the message is damaged.
func (m Message) All(field protowire.Number) iter.Seq[Message] {
	return func(yield func(Message) bool) {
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

// Get returns a field's first value, or nil.
func (m Message) Get(field protowire.Number) Message {
	for value := range m.All(field) {
		return value
	}
	return nil
}

// Number returns a varint field, or 0.
func (m Message) Number(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.Get(field))
	return value
}
