package value

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
)

// nearlyPlain returns a number of any length, which now and then has a fault or another notation.
func nearlyPlain(r *rand.Rand) []byte {
	text := []byte([]string{"", "", "-"}[r.IntN(3)])
	if r.IntN(8) == 0 {
		text = strconv.AppendUint(text, 1<<r.IntN(64)-uint64(r.IntN(3))+1, 10)
	} else {
		for range 1 + r.IntN(1+r.IntN(20)) {
			text = append(text, "00123456789"[r.IntN(11)])
		}
	}
	for _, odds := range []int{2, 10} {
		if r.IntN(odds) == 0 {
			at, mark := r.IntN(len(text)+1), "....,-+e /:"[r.IntN(odds+1)]
			text = append(text[:at:at], append([]byte{mark}, text[at:]...)...)
		}
	}
	return text
}

func TestThePlainPathGivesTheGeneralOnesBytesAndNeverRounds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	words := []string{"true", "false", "True", "t", "-", "2024-02-29", "2023-02-29", "2024-01-31T01:02:03.0456Z"}
	taken := map[Type]int{}
	for range 4000 {
		v := Value{Bytes: nearlyPlain(r), Type: []Type{String, String, JSON, Binary}[r.IntN(4)]}
		if r.IntN(10) == 0 {
			v.Bytes = []byte(words[r.IntN(len(words))])
		}
		c := Converter{DecimalMark: "\x00\x00.,"[r.IntN(4)], CommaLikely: r.IntN(2) == 0}
		for to := Null; to <= JSON; to++ {
			var got [PlainRoom]byte
			size := c.PutPlain(&got, &v, to)
			if size == 0 {
				continue
			}
			taken[to]++
			want, err := c.appendAny(nil, v, to)
			if err != nil || !bytes.Equal(got[:size], want) {
				t.Fatalf("%q as %s under %+v: got %x, want %x, %v", v.Bytes, to, c, got[:size], want, err)
			}
			if _, err := c.AppendExact(nil, v, to); err != nil {
				t.Fatalf("%q as %s: %v", v.Bytes, to, err)
			}
		}
	}
	for _, to := range []Type{Short, Int, Long, Float, Double, Decimal, Boolean, Timestamp} {
		if taken[to] < 10 {
			t.Errorf("the plain path took only %d values of the type %s", taken[to], to)
		}
	}
}

func TestEightBytesAtOnceEqualOneAtATime(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := make([]byte, 8)
		for i := range text {
			text[i] = "0011223456789..-/:\xAE\xB0"[r.IntN(20)]
		}
		text = text[:1+r.IntN(8)]
		n, digits, scale := scanPlain(text)
		if wantN, wantDigits, wantScale := scanByBytes(text); n != wantN || digits != wantDigits || scale != wantScale {
			t.Fatalf("%q: got %d with %d digits and the scale %d", text, n, digits, scale)
		}
	}
}

func TestASmallDecimalHasTheBytesOfAnyOther(t *testing.T) {
	for shift := range 64 {
		for _, n := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			got, want := AppendSmallDecimal(nil, n, -3), AppendDecimal(nil, AppendInt(nil, n, Long), -3)
			if !bytes.Equal(got, want) {
				t.Errorf("%d: got %x, want %x", n, got, want)
			}
		}
	}
}
