package export_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/hfilekit/hfilekit/internal/mapping/readback"
	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/export"
)

// byRecords is the Arrow stream of a decoder whose kind is hidden, so that it is not used a column at a time.
//
//nolint:revive // It takes the place of a method, whose receiver comes first.
func byRecords(r export.Records, ctx context.Context, out io.Writer) (read.Counts, error) {
	r.Decoder = struct{ tabular.Decoder }{r.Decoder}
	return r.ArrowStream(ctx, out)
}

func TestColumnsGiveWhatRecordsGive(t *testing.T) {
	people := load(t, "id,n,s\na,1,x\nb,,\nc,3,é", `"RowKey":["id"],"Type":{"n":"int"},"Empty":"keep"`)
	for name, tb := range map[string]table{
		"every type":            load(t, everyType, typed),
		"empty values":          people,
		"a salted key":          load(t, "id,s\na,x\nb,y", `"RowKey":["id"],"Salt":4`),
		"a key of two fields":   load(t, "a,b,s\n1,k,x\n2,l,y", `"RowKey":["a","b"],"KeyFormat":"ordered","Type":{"a":"int"}`),
		"a character in two":    people.with(stray("d", "s", "\xC3"), stray("e", "s", "\xA9")),
		"a key that is no text": people.with(stray("\xFF", "s", "")),
		"a stray column":        people.with(stray("b", "o", "")),
		"a misfit":              people.with(stray("d", "n", "1")),
	} {
		tb.rowsInPart = 10
		got, err := tb.write(t, export.Records.ArrowStream, readback.Flags{})
		want, wantErr := tb.write(t, byRecords, readback.Flags{})
		if got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s: got %q: %v; want %q: %v", name, got, err, want, wantErr)
		}
	}
}

func TestTextWithoutRepeatsGetsHuffmanCodesUnlessACodecIsNamed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	csv := []byte("id,hash,same\n")
	for i := range 203 {
		csv = fmt.Appendf(csv, "%03d,", i)
		for range i % 5 * 10 {
			csv = fmt.Appendf(csv, "%x", r.Uint64())
		}
		csv = fmt.Appendf(csv, ",%s\n", strings.Repeat("words ", 40))
	}
	original := load(t, string(csv), `"RowKey":["id"]`)
	original.rowsInPart = 1000
	snappy, zstd := compress.Codecs.Snappy, compress.Codecs.Zstd
	for codec, want := range map[string][]compress.Compression{"": {snappy, zstd, snappy}, "snappy": {snappy, snappy, snappy}} {
		out, err := original.write(t, parquetWith(t, codec), readback.Flags{})
		if err != nil || !slices.EqualFunc(load(t, out, `"RowKey":["id"]`).cells, original.cells, sameCell) {
			t.Fatalf("%q: the cells differ: %v", codec, err)
		}
		reader, err := file.NewParquetReader(strings.NewReader(out))
		if err != nil {
			t.Fatal(err)
		}
		for i := range want {
			chunk, _ := reader.MetaData().RowGroup(0).ColumnChunk(i)
			if chunk.Compression() != want[i] {
				t.Errorf("%q: column %d has %s; want %s", codec, i, chunk.Compression(), want[i])
			}
			statistics, _ := chunk.Statistics()
			if i == 0 && string(statistics.EncodeMin())+string(statistics.EncodeMax()) != "000202" || i == 1 && statistics.NullCount() != 41 {
				t.Errorf("%q: column %d has the wrong statistics", codec, i)
			}
		}
	}
}
