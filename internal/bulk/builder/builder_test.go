package builder_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/manifest"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func put(row, family, qualifier string, timestamp int64, value string) keyvalue.Cell {
	return keyvalue.Cell{
		Row: []byte(row), Family: []byte(family), Qualifier: []byte(qualifier), Timestamp: timestamp, Type: keyvalue.Put, Value: []byte(value),
	}
}

type built struct {
	builder.Result
	content map[string][]byte
}

// build adds each cell as a record.
func build(t *testing.T, cells []keyvalue.Cell, options builder.Options) (built, error) {
	t.Helper()
	var batches []*packedrow.Batch
	for some := range slices.Chunk(cells, 100) {
		batch := new(packedrow.Batch)
		for i := range some {
			batch.AddCell(&some[i])
		}
		batches = append(batches, batch)
	}
	return buildBatches(t, batches, options, hfile.Options{Created: time.UnixMilli(1), BlockSize: 4096})
}

func buildBatches(t *testing.T, batches []*packedrow.Batch, options builder.Options, fileOptions hfile.Options) (built, error) {
	t.Helper()
	dir := t.TempDir()
	options.Dir, options.TempDir = storage.Local(dir), t.TempDir()
	options.Family = func(string) (hfile.Options, error) { return fileOptions, nil }
	builder, err := builder.NewBuilder(t.Context(), options)
	if err != nil {
		return built{}, err
	}
	defer builder.Abort()
	for _, batch := range batches {
		if err := builder.Add(batch); err != nil {
			return built{}, err
		}
	}
	b := built{content: map[string][]byte{}}
	if b.Result, err = builder.Finish(); err != nil {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("the failure left %v", left)
		}
		return b, err
	}
	for _, file := range b.Files {
		if b.content[file.Path], err = os.ReadFile(filepath.Join(dir, file.Path)); err != nil {
			return b, err
		}
	}
	return b, nil
}

func mustBuild(t *testing.T, cells []keyvalue.Cell, options builder.Options) built {
	t.Helper()
	b, err := build(t, cells, options)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// cells verifies each file against its description and its region, and returns all their cells.
func (b built) cells(t *testing.T) (all []keyvalue.Cell) {
	t.Helper()
	region := func(row []byte) int {
		i, atSplit := slices.BinarySearchFunc(b.Splits, row, bytes.Compare)
		if atSplit {
			i++
		}
		return i
	}
	lastRows := map[string][]byte{}
	for _, file := range b.Files {
		cells, err := celltest.Decode(t, b.content[file.Path])
		if err != nil {
			t.Fatal(err)
		}
		var tally manifest.Tally
		for i := range cells {
			tally.Add(&cells[i])
		}
		if want := tally.File(file.Path, int64(len(b.content[file.Path]))); file != want {
			t.Errorf("%s is described as %s, and holds %s", file.Path, file, want)
		}
		first, last := cells[0].Row, cells[len(cells)-1].Row
		if region(first) != region(last) || bytes.Compare(first, lastRows[file.Family]) <= 0 {
			t.Errorf("%s spans regions, or shares a row with the file before it", file.Path)
		}
		lastRows[file.Family], all = last, append(all, cells...)
	}
	celltest.Sort(all)
	return all
}

// resolved is the rule as design and docs state it, for cells in input order.
func resolved(cells []keyvalue.Cell, rule builder.Rule) (kept []keyvalue.Cell, duplicates, largestShift int64) {
	columns := map[[3]string][]keyvalue.Cell{}
	for _, c := range cells {
		if column := [3]string{string(c.Row), string(c.Family), string(c.Qualifier)}; c.Type == keyvalue.Put {
			columns[column] = append(columns[column], c)
		} else {
			kept = append(kept, c)
		}
	}
	for puts := range maps.Values(columns) {
		slices.SortStableFunc(puts, func(a, b keyvalue.Cell) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
		for i, c := range puts {
			repeats := i > 0 && c.Timestamp == puts[i-1].Timestamp
			if repeats {
				duplicates++
			}
			switch {
			case rule == builder.Versions && i > 0:
				c.Timestamp = max(c.Timestamp, kept[len(kept)-1].Timestamp+1)
				largestShift = max(largestShift, c.Timestamp-puts[i].Timestamp)
				kept = append(kept, c)
			case rule == builder.Last && repeats:
				kept[len(kept)-1] = c
			case !repeats:
				kept = append(kept, c)
			}
		}
	}
	celltest.Sort(kept)
	return kept, duplicates, largestShift
}

func TestTheSameBytesAtAnyThreadCountAndBudget(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var cells []keyvalue.Cell
	for i := range 20_000 {
		row := fmt.Sprint(r.IntN(600))
		if r.IntN(3) == 0 {
			row = "5 is far larger than a small budget"
		}
		c := put(row, []string{"f", "f0", "g"}[r.IntN(3)], []string{"", "\x00", "a", "a\x00", "\xFF"}[r.IntN(5)], r.Int64N(8)*50, fmt.Sprint(i))
		switch r.IntN(20) {
		case 0:
			c.Type, c.Value = []keyvalue.Type{keyvalue.Delete, keyvalue.DeleteColumn}[r.IntN(2)], nil
		case 1:
			c.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Duration(i) * time.Second)}
		}
		cells = append(cells, c)
	}
	rules := []builder.Rule{builder.Versions, builder.Last, builder.First}
	if testing.Short() { // The race detector sees the same threads under any rule.
		rules = rules[:1]
	}
	for _, rule := range rules {
		options := builder.Options{Splits: [][]byte{[]byte("7"), []byte("25"), []byte("x")}, Duplicates: rule, Threads: 1}
		reference := mustBuild(t, cells, options)
		want, duplicates, shift := resolved(cells, rule)
		celltest.RequireEqual(t, reference.cells(t), want)
		if reference.Duplicates != duplicates || reference.LargestShift != shift || len(reference.Files) != 9 {
			t.Errorf("rule %d: %+v in %d files, want %d duplicates and a shift of %d in 9",
				rule, reference.Counts, len(reference.Files), duplicates, shift)
		}
		for i, memory := range []int64{builder.MinMemory, 1 << 20, 0} {
			options.Threads, options.Memory = 1+i, memory
			if got := mustBuild(t, cells, options); !reflect.DeepEqual(got, reference) {
				t.Errorf("rule %d: the result differs under %d bytes and %d threads", rule, memory, 1+i)
			}
		}
	}
}

func TestVersionsMoveOnlyPuts(t *testing.T) {
	marker := put("r", "f", "q", 100, "")
	marker.Type = keyvalue.DeleteColumn
	b := mustBuild(t, []keyvalue.Cell{
		put("r", "f", "q", 101, "c"), put("r", "f", "q", 100, "a"), marker, put("r", "f", "q", 100, "b"), put("r", "f", "q", 200, "d"),
	}, builder.Options{})
	celltest.RequireEqual(t, b.cells(t), []keyvalue.Cell{
		put("r", "f", "q", 200, "d"), put("r", "f", "q", 102, "c"), put("r", "f", "q", 101, "b"), marker, put("r", "f", "q", 100, "a"),
	})
	if want := (builder.Counts{Duplicates: 1, LargestShift: 1, Versions: map[string]int{"f": 4}}); !reflect.DeepEqual(b.Counts, want) {
		t.Errorf("%+v, want %+v", b.Counts, want)
	}
}

func TestAFailureLeavesNoFile(t *testing.T) {
	for message, bad := range map[string]struct {
		cell keyvalue.Cell
		rule builder.Rule
	}{
		"two Puts have the key z/f:q/5/Put": {put("z", "f", "q", 5, ""), builder.Refuse},
		"--duplicates last":                 {put("z", "f", "q", math.MaxInt64, ""), builder.Versions},
		"no family named ../f":              {put("z", "../f", "q", 5, ""), builder.Versions},
	} {
		_, err := build(t, []keyvalue.Cell{put("a", "f", "q", 5, ""), bad.cell, bad.cell},
			builder.Options{Splits: [][]byte{[]byte("m")}, Duplicates: bad.rule, Threads: 1})
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %v", message, err)
		}
	}
}

func TestFilesRollBetweenRows(t *testing.T) {
	var cells []keyvalue.Cell
	for i := range 3000 {
		cells = append(cells, put(fmt.Sprintf("%02d", i/100), "f", fmt.Sprintf("%04d", i), 1, "value"))
	}
	b := mustBuild(t, cells, builder.Options{MaxFileSize: 10_000})
	celltest.RequireEqual(t, b.cells(t), cells)
	if len(b.Files) != 10 {
		t.Errorf("%d files, want one for each 3 rows of 3,500 bytes", len(b.Files))
	}
}

func TestSplitsFromSkewedDataShareItEvenly(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var cells []keyvalue.Cell
	for i := range 80_000 {
		prefix := []string{"aaaaaaaaaaaaaaaa", "aaaaaaaaaaaaaaaa", "aaaaaaaaaaaaaaab", "zzzzzzzzzzzzzzzz"}[i%4]
		cells = append(cells, put(fmt.Sprintf("%s%019d", prefix, r.Int64N(1<<r.IntN(40)+1000)), "f", fmt.Sprintf("%05d", i), 1, "v"))
	}
	b := mustBuild(t, cells, builder.Options{Regions: 5})
	if len(b.Splits) != 4 || len(b.cells(t)) != len(cells) {
		t.Fatalf("splits %q", b.Splits)
	}
	for _, file := range b.Files {
		if file.Cells < 15_000 || file.Cells > 17_000 {
			t.Errorf("%s has %d of 80,000 cells", file.Path, file.Cells)
		}
	}
	if b := mustBuild(t, cells[:1], builder.Options{Regions: 5}); len(b.Splits) != 0 {
		t.Errorf("one row gave the splits %q", b.Splits)
	}
}

func TestAscendingRecordsGiveTheSortedResult(t *testing.T) {
	var cells []keyvalue.Cell
	for i := range 5000 {
		cells = append(cells, put(fmt.Sprintf("%d-%04d", i%3, i/6), "f", "q", 1, fmt.Sprint(i)))
	}
	options := builder.Options{Splits: [][]byte{[]byte("1"), []byte("2")}}
	sorted := mustBuild(t, cells, options)
	options.Ascending = true
	if !reflect.DeepEqual(mustBuild(t, cells, options), sorted) {
		t.Error("streaming gives another result")
	}
}
