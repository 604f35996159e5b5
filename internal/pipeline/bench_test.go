package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/pipeline"
)

// table returns rows of a key and ten values of 16 bytes, in three formats.
func table(rows int) map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	var plain, quoted, lines strings.Builder
	names := strings.Fields("id f0 f1 f2 f3 f4 f5 f6 f7 f8 f9")
	add := func(fields []string) {
		fmt.Fprintf(&plain, "%s\n", strings.Join(fields, "\t"))
		fmt.Fprintf(&quoted, "\"%s\"\n", strings.Join(fields, "\"\t\""))
	}
	add(names)
	for range rows {
		fields := []string{fmt.Sprintf("user%020d", random.Uint64())}
		fmt.Fprintf(&lines, `{"id":%q`, fields[0])
		for _, name := range names[1:] {
			fields = append(fields, fmt.Sprintf("%016d", random.Uint32()))
			fmt.Fprintf(&lines, `,%q:%q`, name, fields[len(fields)-1])
		}
		add(fields)
		lines.WriteString("}\n")
	}
	return map[string]string{"plain.tsv": plain.String(), "quoted.tsv": quoted.String(), "lines.jsonl": lines.String()}
}

func discard(t testing.TB, o pipeline.Options) {
	t.Helper()
	stream, err := pipeline.Open(o)
	if err == nil {
		_, err = stream.Run(t.Context(), pipeline.Run{Columns: &packedrow.Columns{}, Threads: 1}, func(*pipeline.Batch) error { return nil })
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsAllocatedForEachRecord(t *testing.T) {
	if testing.Short() {
		t.Skip("a measure of memory, which the race detector only slows down")
	}
	const rows = 20_000
	small, large := table(rows/10), table(rows)
	for name := range large {
		allocations := func(content string) float64 {
			o := options(t, byID+`,"Type":{"f1":"long","f2":"double","f3":"decimal"},"TimestampField":"f4","TTL":5`, file(t, name, content))
			return testing.AllocsPerRun(1, func() { discard(t, o) })
		}
		if more := allocations(large[name]) - allocations(small[name]); more > rows/50 {
			t.Errorf("%s: %v more allocations for ten times the rows", name, more)
		}
	}
}

func BenchmarkSparseJSON(b *testing.B) {
	const rows = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	var lines strings.Builder
	for i := range rows {
		fmt.Fprintf(&lines, `{"id":%d`, i)
		for _, name := range random.Perm(300)[:10] {
			fmt.Fprintf(&lines, `,"k%d":1`, name)
		}
		lines.WriteString("}\n")
	}
	o := options(b, byID, file(b, "a.jsonl", lines.String()))
	for b.Loop() {
		discard(b, o)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
}

func BenchmarkParseAndMap(b *testing.B) {
	const rows = 100_000
	for name, content := range table(rows) {
		o := options(b, byID, file(b, name, content))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				discard(b, o)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
