package template

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/internal/source/value"
)

func TestMD5StartAgreesWithTheLibraryAtEveryLength(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{})
	buffer := make([]byte, longestID+1)
	for i := range 20 * len(buffer) {
		_, _ = noise.Read(buffer) // It never fails.
		text := buffer[:i%len(buffer)]
		if got, want := md5Start(text), md5.Sum(text); got != binary.BigEndian.Uint32(want[:]) {
			t.Fatalf("%x: got %08x, want %x", text, got, want)
		}
	}
}

func TestDirectPartsGiveWhatTheirStepsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	parts := []string{
		"_", `\x00-`, "{a}", "{b}", "{a|pad:1}", "{b|pad:3}", "{a|pad:10}",
		"{a|md5|hex}", "{b|md5|hex|first:1}", "{a|md5|hex|first:4}", "{b|md5|hex|first:8}", "{b|md5|hex|first:9}",
		"{a|md5|hex|first:33}",
	}
	texts := []string{"", "7", "-12", "äö", "1234567890", strings.Repeat("x", 70)}
	e := Evaluator{Converter: new(value.Converter)}
	taken := 0
	for range 2000 {
		var text string
		for range 1 + r.IntN(3) {
			text += parts[r.IntN(len(parts))]
		}
		parsed, err := Parse(text)
		if err != nil || parsed.direct == nil {
			t.Fatalf("%s is not direct: %v", text, err)
		}
		var fields []value.Value
		for range parsed.Fields() {
			typ := []value.Type{value.String, value.String, value.String, value.Binary}[r.IntN(4)]
			text := texts[r.IntN(len(texts))]
			fields = append(fields, value.Value{Bytes: bytes.Repeat([]byte(text), 20)[:len(text)], Type: typ})
		}
		if _, ok := appendDirect(nil, parsed.direct, fields); ok {
			taken++
		}
		got, gotErr := e.Append([]byte("k"), parsed, fields, true)
		want, wantErr := e.appendBySteps([]byte("k"), parsed, fields, true)
		if !bytes.Equal(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%s of %q: got %q, %v; want %q, %v", text, fields, got, gotErr, want, wantErr)
		}
	}
	if taken < 500 {
		t.Errorf("only %d went the direct way", taken)
	}
}
