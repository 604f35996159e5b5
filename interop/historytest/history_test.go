package historytest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/job/spec"
	"github.com/hfilekit/hfilekit/internal/mapping/celllines"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/readtest"
	"github.com/hfilekit/hfilekit/internal/read/snapshot"
	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

const (
	day  = 24 * time.Hour
	rows = 24
)

// Few rows, columns and timestamps make keys collide. No cell is near the end of a TTL.
var (
	families = map[string]testcluster.Attributes{
		"a": {"VERSIONS": "3", "DATA_BLOCK_ENCODING": "FAST_DIFF", "COMPRESSION": "SNAPPY", "BLOCKSIZE": "1024"},
		"b": {"VERSIONS": "3", "TTL": "86400", "MIN_VERSIONS": "1", "BLOOMFILTER": "ROWCOL"},
		"k": {"VERSIONS": "2", "TTL": "86400", "KEEP_DELETED_CELLS": "TRUE"},
		"m": {"VERSIONS": "2", "IS_MOB": "true", "MOB_THRESHOLD": "20"},
	}
	// The empty qualifier is left out, because HBase 2.6.4 mishandles it beside a family's markers. A scan can skip a
	// DeleteFamily, depending on where blocks end (StoreScanner.trySkipToNextColumn), and a compaction can loop for ever.
	qualifiers = []string{"o", "p", "q"}
	recent     = time.Now().Add(-time.Hour).UnixMilli()
	old        = time.Now().Add(-10 * day).UnixMilli()
)

// history is a table, and the seeded source of what happens to it.
type history struct {
	*hbase
	random *rand.Rand
	table  string
	splits []string
	values int
	// shared says that regions have references or links, with which they neither split nor merge.
	shared bool
}

func newHistory(h *hbase, seed uint64, tracker string) *history {
	properties := testcluster.Attributes{testcluster.CompactionEnabled: "false", testcluster.StoreFileTracker: tracker}
	table := h.CreateTable(testcluster.Table{Families: families, Properties: properties})
	return &history{hbase: h, random: rand.New(rand.NewPCG(seed, 0)), table: table}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (h *history) row() string      { return fmt.Sprintf("r%02d", h.random.IntN(rows)) }
func (h *history) timestamp() int64 { return pick(h.random, recent, recent, old) + h.random.Int64N(4) }

func (h *history) cells(count int) (cells []keyvalue.Cell) {
	markers := []keyvalue.Type{keyvalue.Delete, keyvalue.DeleteColumn, keyvalue.DeleteFamily, keyvalue.DeleteFamilyVersion}
	for range count {
		c := keyvalue.Cell{
			Row: []byte(h.row()), Family: []byte(pick(h.random, "a", "b", "k", "m")),
			Qualifier: []byte(pick(h.random, qualifiers...)), Timestamp: h.timestamp(), Type: keyvalue.Put,
		}
		if h.random.IntN(12) == 0 {
			c.Type = pick(h.random, markers...)
		}
		switch c.Type {
		case keyvalue.DeleteFamily, keyvalue.DeleteFamilyVersion:
			c.Qualifier = nil
		case keyvalue.Put:
			h.values++
			c.Value = fmt.Appendf(nil, "%0*d", pick(h.random, 1, 40), h.values)
			if h.random.IntN(6) == 0 {
				c.Tags = []keyvalue.Tag{keyvalue.TTLTag(pick(h.random, time.Minute, 100*day))}
			}
		}
		cells = append(cells, c)
	}
	return cells
}

func (h *history) put()   { h.write(h.table, h.cells(500)) }
func (h *history) flush() { h.Flush(h.table) }

// load takes the rows of a random half, so that a split finds files that lie wholly on one side.
func (h *history) load() {
	var lines []byte
	middle, side := h.row(), h.random.IntN(2) == 0
	for _, c := range h.cells(600) {
		if (string(c.Row) <= middle) == side {
			lines = celllines.Append(lines, &c)
		}
	}
	job := h.importJob(h.table, "-")
	job.Format, job.Stdin = "cells", bytes.NewReader(lines)
	_, err := hfilekit.Import(h.t.Context(), job)
	h.ok(err)
}

func (h *history) compact() {
	h.ask("compact", request{"table": h.table})
	h.shared = false
}

func (h *history) split() {
	if h.shared {
		h.compact()
	}
	row := fmt.Sprintf("r%02d", 4+h.random.IntN(rows-8))
	if !slices.Contains(h.splits, row) {
		h.Split(h.table, row)
		h.splits, h.shared = append(h.splits, row), true
	}
}

// clone goes on with a clone of the table. The table is dropped, so that its files move to the archive.
func (h *history) clone() {
	clone := h.TableName()
	h.ask("clone", request{"snapshot": h.snapshot(h.table), "table": clone})
	h.Drop(h.table)
	h.table = clone
}

func allVersions() read.Query {
	query := read.All()
	query.Versions = math.MaxInt32
	return query
}

func (h *history) randomQuery() read.Query {
	query := read.All()
	query.Versions = pick(h.random, 1, 2, 5)
	query.Ranges = []read.Range{{Start: []byte(pick(h.random, "", "r03")), Stop: []byte(pick(h.random, "", "r20"))}}
	query.Since = pick(h.random, 0, 0, old+1)
	query.Until = pick(h.random, math.MaxInt64, recent+1, recent+3)
	query.Columns = map[string][][]byte{}
	for _, family := range []string{"a", "b", "k", "m"} {
		query.Columns[family] = pick(h.random, nil, [][]byte{[]byte("q")}, [][]byte{[]byte("o"), []byte("p")})
	}
	return query
}

func (h *history) open(name string) *snapshot.Snapshot {
	env, err := spec.OpenEnv(new(h.job()))
	h.ok(err)
	h.t.Cleanup(env.Close)
	folder, err := env.Storage.Resolve(h.t.Context(), h.snapshotFolder(name))
	h.ok(err)
	s, err := snapshot.Open(h.t.Context(), folder)
	h.ok(err)
	return s
}

func (h *history) read(s *snapshot.Snapshot, query read.Query) (cells []keyvalue.Cell) {
	parts, err := s.Parts(h.t.Context(), query)
	h.ok(err)
	for _, part := range parts {
		h.ok(part(h.t.Context(), func(more []keyvalue.Cell) error {
			for _, c := range more {
				cells = append(cells, c.Clone())
			}
			return nil
		}))
	}
	return cells
}

// check takes a snapshot and compares our reading of it with HBase's, in full and under so many random queries.
func (h *history) check(queries int) (name string, shown []keyvalue.Cell) {
	h.t.Helper()
	name = h.snapshot(h.table)
	s := h.open(name)
	kinds := map[snapshot.Kind]int{}
	for _, region := range s.Regions {
		for _, file := range region.Files {
			kinds[file.Kind]++
		}
	}
	shown = h.scanSnapshot(name, allVersions())
	h.t.Logf("%d cells show in %d regions with the files %v and %d MOB files", len(shown), len(s.Regions), kinds, len(s.MOBFiles))
	celltest.RequireEqual(h.t, h.read(s, allVersions()), shown)
	for range queries {
		query := h.randomQuery()
		h.t.Logf("the query %v", scanRequest("snapshot", name, query))
		celltest.RequireEqual(h.t, h.read(s, query), h.scanSnapshot(name, query))
		readtest.RequireGridsLikeCells(h.t, s, query)
	}
	readtest.RequireGridsLikeCells(h.t, s, read.All())
	// The snapshot has flushed the table, so its folder has the same cells.
	celltest.RequireEqual(h.t, h.cat(h.tableFolder(h.table)), h.cat(h.snapshotFolder(name)))
	return name, shown
}

func (h *history) verifyExactly(name, table string) (hfilekit.Summary, error) {
	job := h.job(h.snapshotFolder(name))
	job.Table, job.Exact = table, true
	return hfilekit.Verify(h.t.Context(), job)
}

// checkCopy copies a snapshot under other splits and another codec, and returns the new table.
func (h *history) checkCopy(name string, shown []keyvalue.Cell) string {
	h.t.Helper()
	job := h.importJob(h.TableName(), h.snapshotFolder(name))
	job.Splits, job.Compression = []string{"r02", "r15x"}, "gz"
	job.Verify = true
	_, err := hfilekit.Import(h.t.Context(), job)
	h.ok(err)
	celltest.RequireEqual(h.t, h.scanTable(job.Table, allVersions()), shown)
	celltest.RequireEqual(h.t, h.cat(h.tableFolder(job.Table)), h.cat(h.snapshotFolder(name)))

	copied := h.Describe(job.Table)
	for family, attributes := range families {
		for key, want := range attributes {
			if key == "COMPRESSION" {
				want = "GZ"
			}
			if got := copied.Families[family][key]; !strings.EqualFold(got, want) {
				h.t.Errorf("family %s of the copy has %s=%s, want %s", family, key, got, want)
			}
		}
	}
	if !slices.Equal(copied.Splits, job.Splits) {
		h.t.Errorf("the copy is split at %q", copied.Splits)
	}
	holds := h.job(h.snapshotFolder(name))
	holds.Table = job.Table
	_, err = hfilekit.Verify(h.t.Context(), holds)
	h.ok(err)
	summary, err := h.verifyExactly(name, job.Table)
	if err != nil || summary.Verified.Present != int64(len(shown)) {
		h.t.Fatalf("%+v of %d cells: %v", summary.Verified, len(shown), err)
	}
	return job.Table
}

func TestASnapshotOfASplitAndClonedTable(t *testing.T) {
	h := newHistory(startHBase(t), 1, "DEFAULT")
	for _, step := range []func(){h.put, h.flush, h.load, h.put, h.split, h.put, h.clone, h.load, h.put} {
		step()
	}
	name, shown := h.check(2)

	var lines bytes.Buffer
	job := h.job(h.snapshotFolder(name))
	job.Cells, job.Versions = true, "all"
	_, err := hfilekit.Scan(t.Context(), job, &lines)
	h.ok(err)
	celltest.RequireEqual(t, h.parseLines(&lines), shown)

	copied := h.checkCopy(name, shown)
	h.Put(copied, keyvalue.Cell{Row: []byte("z"), Family: []byte("a"), Timestamp: recent, Type: keyvalue.Put})
	summary, err := h.verifyExactly(name, copied)
	if err == nil || errors.Is(err, hfilekit.ErrUsage) || summary.Verified.Extra != 1 {
		t.Errorf("a cell that only the copy has gives %+v and %v", summary.Verified, err)
	}
}
