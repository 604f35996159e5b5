package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/pipeline"
)

// inEachStorage calls test with the text as a plain file, a compressed one and standard input.
func inEachStorage(t *testing.T, text, flags string, test func(outcome)) {
	t.Helper()
	test(readText(t, "a.csv", text, flags))
	test(readText(t, "a.csv.gz", compressed(t, newGzip, text), flags))
	o := options(t, flags, "-")
	o.Source.Stdin = strings.NewReader(text)
	test(read(t, o, pipeline.Run{}))
}

func TestAStrayQuoteIsOneBadRecordHoweverMuchFollows(t *testing.T) {
	flags := byID + fmt.Sprintf(`,"MaxRecordSize":"1KiB","Rejects":%q`, filepath.Join(t.TempDir(), "bad"))
	lines := manyLines("k,%s")
	for _, last := range []string{"", "z,\"quoted\"\n", "z,\"\"\n"} {
		inEachStorage(t, "id,v\nbad,\"5 inch\n"+lines+"worse,\"x\n"+lines+last, flags, func(got outcome) {
			got.warns(t, "line 2", "quote")
			if got.Rejected != 2 || got.Rows < 8000 {
				t.Errorf("before %q: %+v", last, got.Result)
			}
		})
	}
}

func TestTheLinesOfAnOversizedQuotedFieldNeverPassForRecords(t *testing.T) {
	flags := byID + fmt.Sprintf(`,"MaxRecordSize":"1KiB","Rejects":%q`, filepath.Join(t.TempDir(), "bad"))
	for _, end := range []string{"\"", "\"\nz,1\n"} {
		inEachStorage(t, "id,v\nbig,\"x\n"+manyLines("k,%s")+end, flags, func(got outcome) {
			got.fails(t, "line 2", "--max-record-size")
		})
	}
}

func TestAnyNumberOfBlankLinesMayPrecedeTheHeader(t *testing.T) {
	for _, blank := range []string{"\n", " \r\n", ",\n"} {
		text := strings.Repeat(blank, 100_000) + "id,v\na,1\nb\n"
		got := readText(t, "a.csv", text, byID+`,"MaxRecordSize":"1KiB","Separator":","`)
		got.fails(t, "line 100003", "1 fields")
	}
}

func TestAShapeThatCannotFitIsRefusedWithTheBudgetThatItNeeds(t *testing.T) {
	if testing.Short() {
		t.Skip("60,000 fields are slow under the race detector")
	}
	var names, members []string
	for i := range 60_000 {
		names = append(names, fmt.Sprint("c", i))
		members = append(members, fmt.Sprintf(`"c%d":1`, i))
	}
	var columns []column
	for _, name := range names[:300] {
		columns = append(columns, column{name, arrow.PrimitiveTypes.Int64, "1"})
	}
	for name, content := range map[string]string{
		"a.csv":     strings.Join(names, ",") + "\n" + strings.Repeat("1,", len(names)-1) + "1\n",
		"a.jsonl":   "{" + strings.Join(members, ",") + "}\n",
		"a.parquet": parquetOf(t, batchOf(columns...)),
	} {
		o := options(t, `"RowKey":["c0"]`, file(t, name, content))
		got := read(t, o, pipeline.Run{Memory: 1 << 20})
		needed := regexp.MustCompile(`needs --memory (\d+)MiB`).FindStringSubmatch(fmt.Sprint(got.err))
		if !errors.Is(got.err, errs.ErrUsage) || needed == nil {
			t.Fatalf("%s gave %v", name, got.err)
		}
		mebibytes, _ := strconv.ParseInt(needed[1], 10, 64)
		if got := read(t, o, pipeline.Run{Memory: mebibytes << 20}); got.err != nil || got.Rows != 1 {
			t.Errorf("%s with the budget that it asked for: %v", name, got.err)
		}
		o.DefaultMemory = true
		read(t, o, pipeline.Run{Memory: 1 << 20}).warns(t, needed[0])
	}
}

func TestParquetThatRepeatsALongValueIsReadAFewRowsAtATime(t *testing.T) {
	if testing.Short() {
		t.Skip("a measure of memory, which the race detector only slows down")
	}
	const rows, valueBytes = 400, 100_000
	schema := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "doc", Type: arrow.BinaryTypes.String})}}, nil)
	for _, encoding := range [][]parquet.WriterProperty{
		{parquet.WithDictionaryDefault(true)},
		{parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaByteArray)},
	} {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		structs := builder.Field(0).(*array.StructBuilder)
		long := strings.Repeat("x", valueBytes)
		for range rows {
			structs.Append(true)
			structs.FieldBuilder(0).(*array.StringBuilder).Append(long)
		}
		var content bytes.Buffer
		writer, err := pqarrow.NewFileWriter(schema, &content, parquet.NewWriterProperties(encoding...), pqarrow.DefaultWriterProps())
		check(t, err)
		check(t, errors.Join(writer.Write(builder.NewRecordBatch()), writer.Close()))

		stream, err := pipeline.Open(options(t, "", file(t, "a.parquet", content.String())))
		check(t, err)
		before, peak := liveHeap(), int64(0)
		result, err := stream.Run(t.Context(), pipeline.Run{Columns: &packedrow.Columns{}, Threads: 1}, func(*pipeline.Batch) error {
			peak = max(peak, liveHeap()-before)
			return nil
		})
		if err != nil || result.Rows != rows || peak > rows*valueBytes/2 {
			t.Errorf("%d rows took %d bytes: %v", result.Rows, peak, err)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // This empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
