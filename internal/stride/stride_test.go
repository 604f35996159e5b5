package stride_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/hfilekit/hfilekit/internal/stride"
)

func TestACursorWritesWhatAppendDoesAndKeepsWithinItsRoom(t *testing.T) {
	for _, size := range []int{0, 1, 15, 16, 17, 32, 33, 127, 128, stride.MaxLength} {
		text := make([]byte, size)
		for i := range text {
			text[i] = byte(i + 1)
		}
		want := append(append(binary.AppendUvarint([]byte("a\x01\x02\x03"), uint64(size)), text...), text...)

		memory := bytes.Repeat([]byte{'#'}, len(want)+2*stride.Spare)
		dst := stride.Grow(append(memory[:0:len(want)+stride.Spare], 'a'), len(want)-1)
		got := stride.After(dst).Word(0x010203<<40, 3).Length(size).Exactly(text).Bytes(stride.Clone(text)).Extend(dst)
		if !bytes.Equal(got, want) || &got[0] != &memory[0] {
			t.Errorf("%d bytes: got %q", size, got)
		}
		if past := memory[len(want)+stride.Spare:]; bytes.Count(past, []byte{'#'}) != len(past) {
			t.Errorf("%d bytes: it wrote past its room: %q", size, past)
		}
	}
}

func TestEqualSeesEachByteAndTheLength(t *testing.T) {
	for size := range 35 {
		a := bytes.Repeat([]byte{'a'}, size+1)
		if b := bytes.Clone(a); !stride.Equal(a, b) || stride.Equal(a, b[:size]) || stride.Equal(a[:size], b) {
			t.Errorf("%d bytes are misjudged", size)
		}
		for i := range a {
			b := bytes.Clone(a)
			if b[i]++; stride.Equal(a, b) || !stride.Equal(a[:i], b[:i]) {
				t.Errorf("a change at %d of %d bytes is misjudged", i, len(a))
			}
		}
	}
}
