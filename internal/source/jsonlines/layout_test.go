package jsonlines

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hfilekit/hfilekit/internal/source/record"
)

func TestReadingByLayoutEqualsReadingTheNames(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	forms := []string{
		`{"a":%s,"b":%s}`, `{"a": %s, "b": %s} `, `{"\u0061":%s,"c":%s}`, `{"a":%s,"a":%s}`,
		`{"a":%s,"v":%s}`, `{"v":{"x":%s},"b":%s}`, `{"a":%s,"b":%s}{"a":1,"b":2}`,
	}
	values := []string{
		`1`, `-0.5`, ` 1e3`, `"x"`, `"\"\n"`, `""`, `null`, `true`, `NaN`, `[1,"}"]`, `{"x":2}`, `{}`,
		`0`, `0.25`, `12345678`, `123456789.1234567`, `1.`, `1.5e2`, `"1234567"`, `"12345678"`, `"ü 123456789012345"`,
	}
	const damage = `"\{},: 0x`
	var text []byte
	for range 600 {
		form := forms[r.IntN(len(forms))]
		for range r.IntN(12) {
			line := fmt.Appendf(nil, form, values[r.IntN(len(values))], values[r.IntN(len(values))])
			if r.IntN(6) == 0 {
				line[r.IntN(len(line))] = damage[r.IntN(len(damage))]
			}
			text = append(append(text, line...), '\n')
		}
	}
	describe := func(row *record.Row) string {
		if row.Err != nil {
			return fmt.Sprintf("%d %s: %v", row.Line, row.Text, row.Err)
		}
		return fmt.Sprintf("%d %s: %q %q", row.Line, row.Text, row.Shape.Names, row.Values)
	}
	for _, syntax := range []*Syntax{{}, {Expand: "v"}} {
		quick, plain := syntax.NewReader().(*reader), syntax.NewReader().(*reader)
		quick.Reset(text, 1)
		plain.Reset(text, 1)
		var got, want record.Row
		byLayout := 0
		for plain.Next(&want) {
			plain.layout.forget()
			quick.signature = quick.signature[:0]
			if !quick.Next(&got) || describe(&got) != describe(&want) {
				t.Fatalf("got %s, want %s", describe(&got), describe(&want))
			}
			if got.Err == nil && len(quick.signature) == 0 {
				byLayout++
			}
		}
		if byLayout < 200 {
			t.Errorf("only %d records were read by their layout", byLayout)
		}
	}
}

func TestAPlainNumberIsOneOfJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := make([]byte, 1+r.IntN(5))
		for i := range text {
			text[i] = "0019.-/:"[r.IntN(8)]
		}
		if isPlain := plainNumberLength(text) == len(text); isPlain != json.Valid(text) {
			t.Fatalf("%s: plain is %t", text, isPlain)
		}
	}
}
