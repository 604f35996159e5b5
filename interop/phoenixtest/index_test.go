package phoenixtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// index is an index of a table.
type index struct {
	kind         string // "", "LOCAL" or "UNCOVERED"
	on, included []string
}

func (f *fixture) createIndex(table string, x index) (name string) {
	f.Helper()
	name = f.newName()
	sql := fmt.Sprintf("CREATE %s INDEX %s ON %s (%s)", x.kind, name, table, strings.Join(x.on, ", "))
	if len(x.included) > 0 {
		sql += fmt.Sprintf(" INCLUDE (%s)", strings.Join(x.included, ", "))
	}
	f.SQL("%s", sql)
	return name
}

// byIndex returns the sorted rows of a query, which has %s for its hint and for its table.
func (f *fixture) byIndex(query, table, index string) []string {
	f.Helper()
	hint := fmt.Sprintf("/*+ INDEX(%s %s) */", table, index)
	if index == "" {
		hint = "/*+ NO_INDEX */"
	}
	return slices.Sorted(slices.Values(f.selected(query, hint, table)))
}

func (f *fixture) expectIndexUsed(query, table, index string) {
	f.Helper()
	f.expectWords(strings.Join(f.byIndex("EXPLAIN "+query, table, index), "\n"), index)
}

func (f *fixture) expectSameAnswer(query, table, index string) {
	f.Helper()
	f.expectLines(query+" by "+index, f.byIndex(query, table, index), f.byIndex(query, table, ""))
}

func randomIndex(r *rand.Rand, t table, kind string) (x index) {
	x.kind = kind
	parts := 1 + r.IntN(3)
	for _, i := range r.Perm(len(t.columns)) {
		c := t.columns[i]
		// Phoenix makes a broken key of a NULL in a fixed-width column with a default.
		indexable := !c.array && !c.isBinary() && (c.key || c.varies() || c.sqlDefault == "")
		switch {
		case len(x.on) < parts && indexable && (!c.key || len(x.on) > 0):
			x.on = append(x.on, c.name+oneOf(r, "", "", " DESC"))
		case !c.key && kind != "UNCOVERED" && r.IntN(2) == 0:
			x.included = append(x.included, c.name)
		}
	}
	return x
}

// randomIndexedTable returns a table on which Phoenix allows indexes, and one of each kind.
func randomIndexedTable(r *rand.Rand) (table, []index) {
	for {
		t := randomTable(r)
		indexes := []index{randomIndex(r, t, ""), randomIndex(r, t, "LOCAL"), randomIndex(r, t, "UNCOVERED")}
		if len(indexes[0].on) > 0 && (t.isImmutable() || !t.hasRowTimestamp()) {
			return t, indexes
		}
	}
}

func (t table) isImmutable() bool { return strings.Contains(t.definition(), "IMMUTABLE_ROWS") }

func TestIndexesGetTheCellsOfUpsert(t *testing.T) { compareRandomIndexes(t, 0, 1) }

func compareRandomIndexes(t *testing.T, first, end uint64) {
	t.Parallel()
	for seed := first; seed < end; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 6))
			schema, indexes := randomIndexedTable(r)
			setUp(t).compareIndexes(r, schema, indexes)
		})
	}
}

// indexedTable is a table and the names of its indexes.
type indexedTable struct {
	name    string
	indexes []string
}

func (f *fixture) createIndexed(definition string, indexes ...index) indexedTable {
	f.Helper()
	made := indexedTable{name: f.create(definition)}
	for _, x := range indexes {
		made.indexes = append(made.indexes, f.createIndex(made.name, x))
	}
	return made
}

// newestCells returns the cells of the HBase table that holds an index. It leaves out the older cells of
// an index's row, which UPSERT keeps where a covered column becomes NULL, and which Phoenix ignores.
func (f *fixture) newestCells(t indexedTable, i int, x index, timestamps bool) []string {
	if x.kind == "LOCAL" {
		return cellLines(f.Scan(t.name), timestamps)
	}
	cells, newest := f.Scan("S."+t.indexes[i]), map[string]int64{}
	for _, c := range cells {
		newest[string(c.Row)] = max(newest[string(c.Row)], c.Timestamp)
	}
	return cellLines(slices.DeleteFunc(cells, func(c keyvalue.Cell) bool { return c.Timestamp < newest[string(c.Row)] }), timestamps)
}

// compareIndexes writes the same rows to two tables with the same indexes, by import and by UPSERT.
func (f *fixture) compareIndexes(r *rand.Rand, t table, indexes []index) {
	const rowCount = 30
	f.Logf("%s %q", t.definition(), indexes)
	ours, theirs := f.createIndexed(t.definition(), indexes...), f.createIndexed(t.definition(), indexes...)
	expectSameCells := func(when string) {
		for i, x := range indexes {
			timestamps := t.hasRowTimestamp() && x.kind != "LOCAL" // UPSERT gives a local index's cells the server's time.
			f.expectLines(fmt.Sprint(x, when), f.newestCells(ours, i, x, timestamps), f.newestCells(theirs, i, x, timestamps))
		}
	}
	// Phoenix rounds some indexed values on their way back, so the cells stand for those.
	queryOf := func(x index) string {
		return fmt.Sprintf("SELECT %%s %s FROM %%s", strings.Join(slices.Concat(t.names()[:1], x.included), ", "))
	}
	// Without that answer a load looks for index rows that have no row in the table, and must find none.
	proxy := f.Proxy()
	proxy.On(testcluster.Rule{Method: "GetStoreFile", Times: -1, Fault: testcluster.Throw, Exception: accessDenied})
	load := func(t table, rows [][]any) {
		job := f.job(ours.name, f.inputOf("jsonl", t, rows))
		job.Verify, job.Define = true, proxy.Define()
		if summary := f.importing(job); len(summary.Warnings) > 0 || summary.IndexCells == 0 {
			f.Errorf("summary: %+v", summary)
		}
	}

	first := t.randomRows(r, rowCount, nil)
	load(t, first)
	f.Cluster.Run(t.upsertOf(theirs.name, first))
	expectSameCells(" at first")
	allCells := func() (lines []string) {
		for i, x := range indexes {
			lines = append(lines, f.newestCells(ours, i, x, true)...)
		}
		return lines
	}
	if t.hasRowTimestamp() { // Its rows cannot change, but they can be loaded again.
		before := allCells()
		load(t, first)
		f.expectLines("cells after the same load", allCells(), before)
	}
	var sound []int // the indexes that Phoenix reads rightly after its own UPSERTs
	for i, x := range indexes {
		query := queryOf(x)
		f.expectIndexUsed(query, ours.name, ours.indexes[i])
		answer := f.byIndex(query, theirs.name, theirs.indexes[i])
		if slices.Equal(answer, f.byIndex(query, theirs.name, "")) {
			f.expectLines(query, f.byIndex(query, ours.name, ours.indexes[i]), answer)
			sound = append(sound, i)
		} else {
			f.Logf("Phoenix misreads its own index %q", x)
		}
	}
	if t.hasRowTimestamp() {
		return
	}

	// A second load repeats keys, its own and the table's, and leaves out columns.
	left := map[string]bool{}
	for _, c := range t.columns {
		left[c.name] = !c.key && r.IntN(3) == 0
	}
	var fewer table
	var all [][]any
	for range 3 {
		var more [][]any
		fewer, more = t.without(t.randomRows(r, rowCount, first), func(c column) bool { return left[c.name] })
		f.Cluster.Run(fewer.upsertOf(theirs.name, more))
		all = append(all, more...)
	}
	load(fewer, all)
	if !t.isImmutable() { // There UPSERT leaves the old index rows.
		expectSameCells(" after a reload")
	}
	for _, i := range sound {
		f.expectSameAnswer(queryOf(indexes[i]), ours.name, ours.indexes[i])
	}
}
