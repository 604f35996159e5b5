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
