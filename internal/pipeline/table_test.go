package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/source"
)

// mixedBatch has empty keys, empty rows, and values on both sides of each size at which packing changes.
func mixedBatch(rows int) arrow.RecordBatch {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string {
		values := make([]string, rows)
		for i := range values {
			values[i] = choices[random.IntN(len(choices))]
			if random.IntN(100) == 0 && values[i][0] == '"' {
				values[i] = `"` + strings.Repeat("y", []int{15, 16, 17, 127, 128, 9000, 16383, 16384}[random.IntN(8)]) + `"`
			}
		}
		return strings.Join(values, ",")
	}
	return batchOf(
		column{"id", text, pick(`"k1"`, `"k2"`, `"k3"`, `"k4"`, `"k5"`, `"k6"`, `""`, "null")},
		column{"a", text, pick(`"f"`, `"g"`, `"NA"`, `""`, "null")},
		column{"b", arrow.BinaryTypes.LargeString, pick(`"x"`, `"z"`, `""`, "null")},
		column{"n", types.Int64, pick("7", "1700000000000", "null")},
		column{"u", types.Uint64, strings.Repeat("null,1,", rows/2-1) + "2,18446744073709551615"},
	)
}

func TestParquetsFlatNumbersEqualArrows(t *testing.T) {
	const rows = 300
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices ...string) string {
		values := make([]string, rows)
		for i := range values {
			values[i] = choices[random.IntN(len(choices))]
		}
		return strings.Join(values, ",")
	}
	times := []string{"0", "-1", "-1001", "1700000000123456", "null"}
	batch := batchOf(
		column{"id", types.Int32, pick("-2147483648", "-1", "0", "2147483647")},
		column{"long", types.Int64, pick(`"-9223372036854775808"`, `"9223372036854775807"`, "7", "null", "null")},
		column{"double", types.Float64, pick(`"NaN"`, `"-Inf"`, "-0.0", "1.5", "null")},
		column{"day", arrow.FixedWidthTypes.Date32, pick("-719162", "0", "19000", "null")},
		column{"us", arrow.FixedWidthTypes.Timestamp_us, pick(times...)},
		column{"ns", &arrow.TimestampType{Unit: arrow.Nanosecond}, pick(times...)},
		column{"price", &arrow.Decimal128Type{Precision: 9, Scale: 2}, pick(`"0.00"`, `"-1.28"`, `"1.28"`, `"9999999.99"`, "null")},
		column{"sum", &arrow.Decimal128Type{Precision: 18, Scale: 0}, pick(`"-999999999999999999"`, `"255"`, "null")},
		column{"none", types.Int64, pick("null")},
	)
	for _, flags := range []string{`"RowKey":["id"]`, `"RowKey":["id"],"TimeZone":"Asia/Tokyo"`, `"RowKey":["id"],"Qualifier":"q"`} {
		want := read(t, inMemory(t, flags, batch), pipeline.Run{})
		for _, dictionary := range []bool{false, true} {
			content := parquetOf(t, batch, parquet.WithStoreDecimalAsInteger(true), parquet.WithDictionaryDefault(dictionary),
				parquet.WithMaxRowGroupLength(70))
			readText(t, "a.parquet", content, flags).is(t, want.shown()...)
		}
		if len(want.cells) < rows {
			t.Errorf("%s gives %d cells, and %v", flags, len(want.cells), want.err)
		}
	}
}

func TestRowsTakenByColumnEqualThoseTakenOneByOne(t *testing.T) {
	flagSets := []string{
		`"Empty":"skip"`, `"Empty":"keep"`, `"Empty":"keep-text"`,
		`"Empty":"delete"`, `"Null":["NA"]`, `"Salt":4`, `"KeyFormat":"ordered"`, `"RowKey":["n"]`,
		`"RowKey":["id","n"],"KeySeparator":"6"`, `"RowKey":["n","a"],"KeyFormat":"ordered"`, `"Type":{"id":"long"},"RowKey":["id","n"]`,
		`"RowKey":["id","a"],"KeySeparator":"-"`, `"RowKey":null,"RowKeyExpr":"'k' + id"`, `"Family":"f","ExtraFamily":["e"]`,
		`"Column":{"a":["z:q"],"n":["d:"]}`, `"Select":["id","b"]`, `"Exclude":["u"]`, `"Type":{"n":"string"}`, `"Type":{"id":"binary"}`,
		`"DeleteIf":["a=g"]`, `"ValueEncoding":"base64"`, `"FamilyField":"a","Exclude":["b"]`, `"Qualifier":"q"`, `"Qualifier":"q","ValueField":"a"`,
		`"QualifierField":["a"],"ValueField":"b"`, `"Timestamp":5`, `"TimestampField":"n","TimestampUnit":"ms"`, `"TTL":60`, `"TTLField":"n"`,
		`"MaxRecordSize":"10KiB"`, `"Set":{"s":"{a}!"},"Select":["s"]`, `"SkipIf":["a=g"]`,
		`"Recorded":{"columns":{"cf:n":{"type":"string"}}}`,
	}
	// Generated keys differ between the two kinds of run, and the rest only bear on conversions or on Live runs.
	const untried = "GenerateKey GenerateQualifier RowKeyFunc DeleteNeeds DecimalMark TimeFormat TimeZone Extras"
	for field := range reflect.TypeFor[mapping.Options]().Fields() {
		if !strings.Contains(strings.Join(flagSets, ""), `"`+field.Name+`"`) && !strings.Contains(untried, field.Name) {
			t.Errorf("no case has %s; see whether Plan.copiesFields must know of it", field.Name)
		}
	}

	if testing.Short() { // The race detector makes each case ten times slower.
		flagSets = flagSets[:5]
	}

	batch := mixedBatch(3000)
	folder := filepath.Dir(filepath.Dir(file(t, "day=monday/a.parquet", parquetOf(t, batch))))
	oneByOne := pipeline.Run{Live: &pipeline.Live{Stamp: func(_ *source.Input, _, end int64) (int64, int64, error) { return now, end, nil }}}
	for _, flags := range flagSets {
		flags = fmt.Sprintf(`"RowKey":["id"],"Rejects":%q,%s`, filepath.Join(t.TempDir(), "rejects"), flags)
		for _, input := range []func() pipeline.Options{
			func() pipeline.Options {
				return inMemory(t, flags, batch.NewSlice(3, 2000), batch.NewSlice(2000, 3000))
			},
			func() pipeline.Options { return options(t, flags, folder) },
		} {
			got, want := read(t, input(), pipeline.Run{}), read(t, input(), oneByOne)
			if len(want.cells) == 0 && want.err == nil {
				t.Errorf("%s gives no cell", flags)
			}
			if fmt.Sprint(got.err) != fmt.Sprint(want.err) || want.err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("with %s: %d cells, %+v and %v; one by one: %d cells, %+v and %v",
					flags, len(got.cells), got.Result, got.err, len(want.cells), want.Result, want.err)
			}
		}
	}
}

func TestLargePagesThatAreReadAheadKeepTheirOrderAndTheirErrors(t *testing.T) {
	const rows = 40
	var ids, texts []string
	for i := range rows {
		ids = append(ids, fmt.Sprint(i))
		texts = append(texts, fmt.Sprintf(`"%d%s"`, i, strings.Repeat("x", 80_000)))
	}
	batch := batchOf(column{"id", types.Int32, strings.Join(ids, ",")}, column{"text", text, strings.Join(texts, ",")})
	content := parquetOf(t, batch, parquet.WithDictionaryDefault(false), parquet.WithStats(false), parquet.WithBatchSize(1),
		parquet.WithDataPageSize(600<<10), parquet.WithMaxRowGroupLength(17), parquet.WithCompression(compress.Codecs.Uncompressed))
	const flags = `"RowKey":["id"]`
	want := read(t, inMemory(t, flags, batch), pipeline.Run{})
	got := read(t, options(t, flags, file(t, "a.parquet", content)), pipeline.Run{Threads: 2})
	if got.err != nil || len(got.cells) != rows || !reflect.DeepEqual(got.cells, want.cells) {
		t.Errorf("got %d cells and %v, or they differ from Arrow's", len(got.cells), got.err)
	}

	// The second page's header lies between two values.
	damaged := []byte(content)
	between := strings.Index(content, "8xxxx")
	clear(damaged[between-40 : between])
	if got := read(t, options(t, flags, file(t, "b.parquet", string(damaged))), pipeline.Run{Threads: 2}); got.err == nil {
		t.Errorf("a damaged page gives %d cells and no error", len(got.cells))
	}
}
