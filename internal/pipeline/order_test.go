package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/source"
)

// messy returns a CSV of many chunks, with quoted line breaks, stray and open quotes, bad numbers and one huge record.
func messy(records int) string {
	random := rand.New(rand.NewPCG(3, 4))
	values := []string{"plain", `"a,b"`, "\"two\nlines\"", `5" disk`, `"say ""hi"""`, `""`, "\"\n\"", `"open`, `"`, strings.Repeat("long ", 30)}
	var text strings.Builder
	text.WriteString("n,v\n")
	for i := range records {
		switch {
		case i == records/2:
			fmt.Fprintf(&text, "%d,\"%s\"\n", i, strings.Repeat("huge\n", 900_000))
		case random.IntN(500) == 0:
			text.WriteString("junk,x\n")
		default:
			fmt.Fprintf(&text, "%d,%s\n", i, values[random.IntN(len(values)*i/records+1)])
		}
	}
	return text.String()
}

func TestResultsAreTheSameAtAnyThreadCountAndMemorySize(t *testing.T) {
	inputs, rejects := []string{file(t, "a.csv", messy(30_000)), file(t, "b.csv", messy(100))}, filepath.Join(t.TempDir(), "bad")
	var first [4]string
	for i, run := range []pipeline.Run{{Threads: 1}, {Threads: 2, Memory: 1}, {Threads: 7, Memory: 1 << 24}, {Threads: 16}} {
		const flags = `"Type":{"n":"int"}`
		strict := read(t, options(t, flags, inputs...), run)
		lenient := read(t, options(t, flags+fmt.Sprintf(`,"Rejects":%q`, rejects), inputs...), run)
		if strict.err == nil || lenient.err != nil || lenient.Rejected < 100 || lenient.Rows < 25_000 {
			t.Fatalf("%v; with rejects %v, and %d rows", strict.err, lenient.err, lenient.Rows)
		}
		got := [4]string{strict.err.Error(), fmt.Sprint(lenient.shown()), contentOf(t, rejects), fmt.Sprint(lenient.Result, lenient.Warnings)}
		if i == 0 {
			first = got
		}
		for j, what := range []string{"first error", "cells", "rejects", "result"} {
			if got[j] != first[j] {
				t.Errorf("%d threads and %d bytes differ in the %s", run.Threads, run.Memory, what)
			}
		}
	}
}

func TestDeferredWorkFindsItsRecordsUnchanged(t *testing.T) {
	// Long keys make a chunk several batches.
	for _, flags := range []string{"", fmt.Sprintf(`,"Set":{"k":"{n}%s"},"RowKey":["k"]`, strings.Repeat("k", 300))} {
		o := options(t, fmt.Sprintf(`"Rejects":%q`, file(t, "bad", ""))+flags, file(t, "a.csv", messy(60_000)))
		var unchanged atomic.Int64
		got := read(t, o, pipeline.Run{Threads: 7}, func(batch *pipeline.Batch) error {
			records := batch.Snapshot()
			digest := func() (sum uint64) {
				for i := range records.Len() {
					sum = sum*31 + xxhash.Sum64(records.At(i))
				}
				return sum
			}
			want := digest()
			batch.Deferred = sync.OnceFunc(func() {
				time.Sleep(time.Millisecond) // so that another thread takes the task meanwhile
				if digest() == want {
					unchanged.Add(int64(records.Len()))
				}
			})
			return nil
		})
		if got.err != nil || got.Rows < 50_000 || unchanged.Load() != got.Rows {
			t.Errorf("%d of %d records were unchanged: %v", unchanged.Load(), got.Rows, got.err)
		}
	}
}

func TestProgressCountsInputBytes(t *testing.T) {
	text := "v\n" + strings.Repeat("some text\n", 100_000)
	inputs := []string{file(t, "a.csv", text), file(t, "b.csv.gz", compressed(t, newGzip, text))}
	var done []int64
	var total int64
	read(t, options(t, "", inputs...), pipeline.Run{OnProgress: func(d, t int64) { done, total = append(done, d), t }})
	if want := int64(len(text) + len(contentOf(t, inputs[1]))); len(done) < 6 || !slices.IsSorted(done) || total != want || done[len(done)-1] != want {
		t.Errorf("progress was %v of %d; want it to rise to %d", done, total, want)
	}
}

func TestAFailingSinkOrACancelStopsTheRun(t *testing.T) {
	failure := errors.New("disk full")
	o := options(t, "", "-")
	o.Source.Stdin = repeating("x\n")
	if got := read(t, o, pipeline.Run{Threads: 4}, func(*pipeline.Batch) error { return failure }); !errors.Is(got.err, failure) {
		t.Errorf("got %v", got.err)
	}

	silent, feed := io.Pipe()
	defer feed.Close()
	o.Source.Stdin = silent
	stream, _ := pipeline.Open(o)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = io.WriteString(feed, "v\n"); cancel() }()
	if _, err := stream.Run(ctx, pipeline.Run{Columns: &packedrow.Columns{}}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestALiveRunDeliversWhenThePipePauses(t *testing.T) {
	pipe, feed := io.Pipe()
	o := options(t, byID+fmt.Sprintf(`,"Type":{"old":"short"},"Rejects":%q`, file(t, "bad", "")), "-")
	o.Source.Stdin, o.Mapping.Extras = pipe, []mapping.Extra{{Field: "old"}, {Expr: "'t_' + v"}}
	// Each part is sent only once the one before it has been delivered.
	parts := make(chan string, 1)
	parts <- "id,v,old\n1,a,7\n2,\"half"
	go func() {
		for part := range parts {
			_, _ = io.WriteString(feed, part)
		}
		feed.Close()
	}()
	var got []string
	outcome := read(t, o, pipeline.Run{Live: &pipeline.Live{}}, func(b *pipeline.Batch) error {
		for i := range b.Len() {
			got = append(got, fmt.Sprintf("%s %s %d %q %q %q %v", b.Input.Name, b.Unit, b.Lines[i], b.Text(i), b.Extra(i, 0), b.Extra(i, 1), b.End))
			if len(got) == 1 {
				parts <- "\nof it\",\n"
			} else {
				close(parts)
			}
		}
		return nil
	})
	want := []string{
		`standard input line 2 "1,a,7" "\x00\a" "t_a" {{15 2} 1}`,
		`standard input line 3 "2,\"half\nof it\"," "" "t_half\nof it" {{31 4} 2}`,
	}
	if outcome.err != nil || !slices.Equal(got, want) || len(outcome.cells) != 2 || outcome.cells[0].Timestamp < 1e12 {
		t.Errorf("got %q and %q: %v", got, outcome.shown(), outcome.err)
	}
}

func TestALiveRunFollowsAGrowingFileUntilItIsReplaced(t *testing.T) {
	path := file(t, "a.csv", "id,v\n1,a\n2,")
	steps := []string{"id,v\n1,a\n2,b\n", "id,v\n9,z\n9,z\n9,z\n"}
	got := read(t, options(t, byID+`,"Follow":true,"Timestamp":1000`, path), pipeline.Run{Live: &pipeline.Live{}}, func(*pipeline.Batch) error {
		next := file(t, "next", steps[0])
		steps = steps[1:]
		return os.Rename(next, path)
	})
	got.fails(t, "replaced")
	if shown := got.shown(); !slices.Equal(shown, []string{"1 cf:v=a", "2 cf:v=b"}) {
		t.Errorf("got %q", shown)
	}
}

func TestAReplayGivesTheSameKeysAndStamps(t *testing.T) {
	text := "\uFEFFv\n" + strings.Repeat("some text of about forty bytes in a line\n", 25_000) + "\"open\n"
	for name, content := range map[string]string{"a.csv": text, "a.csv.gz": compressed(t, newGzip, text), "a.parquet": parquetOf(t, numbers(20_000))} {
		o := options(t, fmt.Sprintf(`"Rejects":%q`, file(t, "bad", "")), age(t, file(t, name, content)))
		live := &pipeline.Live{Stamp: func(_ *source.Input, start, end int64) (int64, int64, error) {
			return start, min(end, start+41*5000), nil
		}}
		var ends []pipeline.Position
		whole := read(t, o, pipeline.Run{Seed: 1, Live: live}, func(b *pipeline.Batch) error { ends = append(ends, b.End); return nil })
		wholeRejects := contentOf(t, o.Rejects)
		if whole.err != nil || len(ends) < 4 {
			t.Fatalf("%s: %d batches: %v", name, len(ends), whole.err)
		}
		live.Resume = func(*source.Input) (pipeline.Position, error) { return ends[1], nil }
		read(t, o, pipeline.Run{Seed: 1, Live: live}).is(t, whole.shown()[ends[1].Records:]...)
		if rejects := contentOf(t, o.Rejects); rejects != wholeRejects {
			t.Errorf("%s: rejects were %q, and on the replay %q", name, wholeRejects, rejects)
		}
	}
}

func TestAReplayEndsItsBatchesWhereTheEarlierRunDid(t *testing.T) {
	const rows, resumeAt = 9000, 50
	earlierEnds := []int64{70, 71, 1000, 4500, 8999, rows}
	batch := mixedBatch(rows)
	flags := fmt.Sprintf(`"RowKey":["id"],"Rejects":%q`, file(t, "bad", ""))
	for name, content := range inEachFormat(t, batch) {
		o := options(t, flags, age(t, file(t, name, content)))
		resume := func(*source.Input) (pipeline.Position, error) {
			return pipeline.Position{Position: source.Position{Offset: resumeAt}}, nil
		}
		uncut := &pipeline.Live{Resume: resume, Stamp: func(_ *source.Input, _, end int64) (int64, int64, error) { return now, end, nil }}
		want := read(t, o, pipeline.Run{Live: uncut}).shown()

		cut := &pipeline.Live{Resume: resume, Stamp: func(_ *source.Input, start, end int64) (int64, int64, error) {
			next, _ := slices.BinarySearch(earlierEnds, start+1)
			return now, min(end, earlierEnds[next]), nil
		}}
		var ends []int64
		note := func(b *pipeline.Batch) error { ends = append(ends, b.End.Offset); return nil }
		read(t, o, pipeline.Run{Live: cut}, note).is(t, want...)
		for _, end := range earlierEnds {
			if !slices.Contains(ends, end) || len(want) < rows {
				t.Errorf("%s: no batch of the %d cells ends at row %d: %d", name, len(want), end, ends)
			}
		}
	}
}
