package builder_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func limitOpenFiles(t *testing.T, count uint64) {
	t.Helper()
	var old unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &old); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: count, Max: old.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &old) })
}

func TestMoreFamiliesThanOpenFilesGiveTheSameResult(t *testing.T) {
	var cells []keyvalue.Cell
	for i := range 1300 { // Each cell comes twice, and most families come late.
		cells = append(cells, put(fmt.Sprintf("%d-%04d", i/2%2, i/4), fmt.Sprint("f", i/2%(1+i/10)), "q", 1, fmt.Sprint(i)))
	}
	options := builder.Options{Splits: [][]byte{[]byte("1")}}
	reference := mustBuild(t, cells, options)
	want, duplicates, _ := resolved(cells, builder.Versions)
	celltest.RequireEqual(t, reference.cells(t), want)
	if reference.Duplicates != duplicates || reference.Rows != 650 || len(reference.Files) < 130 {
		t.Errorf("%d duplicates and %d rows in %d files", reference.Duplicates, reference.Rows, len(reference.Files))
	}
	limitOpenFiles(t, 48)
	for _, options.Ascending = range []bool{false, true} {
		if !reflect.DeepEqual(mustBuild(t, cells, options), reference) {
			t.Errorf("the result differs (ascending: %t)", options.Ascending)
		}
	}
}

func TestABadFamilyIsRefusedWithItsBatch(t *testing.T) {
	var tooMany []string
	for i := range packedrow.MaxFamilies + 1 {
		tooMany = append(tooMany, fmt.Sprint("f", i))
	}
	for message, families := range map[string][]string{
		"more than 1000 families": tooMany, "loaders skip": {"f", "_temporary"}, "a:b": {"a:b"},
	} {
		b, err := builder.NewBuilder(t.Context(), builder.Options{
			Dir: storage.Local(t.TempDir()), Manifest: true,
			Family: func(string) (hfile.Options, error) { return hfile.Options{}, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		var batch packedrow.Batch
		for _, family := range families {
			batch.AddCell(new(put("r", family, "q", 1, "v")))
		}
		if err := b.Add(&batch); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %v", message, err)
		}
		b.Abort()
	}
}

func TestManyRegionsWithLongKeysAreEven(t *testing.T) {
	if testing.Short() {
		t.Skip("16 MB of keys are slow under the race detector")
	}
	var cells []keyvalue.Cell
	for _, i := range rand.New(rand.NewPCG(3, 3)).Perm(4000) {
		cells = append(cells, put(fmt.Sprintf("%04000d", i), "f", "q", 1, "v"))
	}
	b := mustBuild(t, cells, builder.Options{Regions: 100})
	if len(b.Files) != 100 {
		t.Errorf("%d regions", len(b.Files))
	}
	for _, file := range b.Files {
		if file.Rows < 39 || file.Rows > 41 {
			t.Errorf("%s has %d of 4,000 rows", file.Path, file.Rows)
		}
	}
}

func TestWideAndLargeRecordsGiveTheirCells(t *testing.T) {
	var batch packedrow.Batch
	var cells []keyvalue.Cell
	add := func(row string, qualifiers []int, value string) {
		tags := []keyvalue.Tag{keyvalue.TTLTag(time.Duration(len(cells)+1) * time.Second)}
		batch.Begin([]byte(row))
		batch.SetAttributes(keyvalue.Put, 1, tags)
		for _, qualifier := range qualifiers {
			c := put(row, "f", fmt.Sprintf("%04d", qualifier), 1, value)
			c.Tags = tags
			batch.AddNamed(c.Family, c.Qualifier, c.Value)
			cells = append(cells, c)
		}
		batch.End()
	}
	shuffled := rand.New(rand.NewPCG(4, 4)).Perm(1000)
	ascending := slices.Sorted(slices.Values(shuffled))
	large := strings.Repeat("v", 300<<10)
	add("ascending", ascending, "1")
	add("falls at a step", slices.Concat(ascending[744:], ascending[:744]), "2")
	add("large", []int{1}, large)
	add("large twice", []int{1}, large+"1")
	add("large twice", []int{1}, large+"2")
	add("large, then small", []int{1}, large)
	add("large, then small", []int{1}, "3")
	add("shuffled", shuffled, "4")
	add("twice", ascending, "5")
	add("twice", ascending, "6")
	want, _, _ := resolved(cells, builder.Versions)
	for _, options := range []builder.Options{{}, {Memory: builder.MinMemory}, {Memory: builder.MinMemory, Ascending: true}} {
		b, err := buildBatches(t, []*packedrow.Batch{&batch}, options, hfile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		celltest.RequireEqual(t, b.cells(t), want)
	}
}

func TestShuffledRecordsCannotOrderAPutAndItsDelete(t *testing.T) {
	for _, typ := range []keyvalue.Type{keyvalue.DeleteColumn, keyvalue.DeleteFamily} {
		marker := put("r", "f", "", 5, "")
		marker.Type = typ
		options := builder.Options{Order: builder.Shuffled, Duplicates: builder.Refuse}
		mustBuild(t, []keyvalue.Cell{put("r", "f", "", 4, "v"), marker, put("r", "f", "", 6, "v")}, options)
		_, err := build(t, []keyvalue.Cell{put("r", "f", "", 5, "v"), marker}, options)
		if err == nil || !strings.Contains(err.Error(), "order_by") {
			t.Errorf("%s: %v", typ, err)
		}
	}
}

func TestBlocksThatCannotFitAreRefusedWithTheBudgetThatTheyNeed(t *testing.T) {
	var batch packedrow.Batch
	batch.AddCell(new(put("r", "f", "q", 1, "v")))
	batches, fileOptions := []*packedrow.Batch{&batch}, hfile.Options{BlockSize: 32 << 20}
	_, err := buildBatches(t, batches, builder.Options{Memory: 64 << 20}, fileOptions)
	if err == nil || !strings.Contains(err.Error(), "--memory 129MiB") {
		t.Errorf("64 MiB gives %v", err)
	}
	if _, err := buildBatches(t, batches, builder.Options{Memory: 129 << 20}, fileOptions); err != nil {
		t.Error(err)
	}
}
