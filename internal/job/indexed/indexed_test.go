package indexed_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/indexed"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// newTable returns a table (K, A, B) with a global and a local index on A that cover B.
func newTable(t *testing.T) *phoenix.Table {
	column := func(family, name string) phoenix.Column {
		return phoenix.Column{Name: name, Family: family, Qualifier: []byte(name), Type: phoenix.Varchar}
	}
	table := &phoenix.Table{Name: "T", Key: []int{0}, Columns: []phoenix.Column{column("", "K"), column("0", "A"), column("0", "B")}}
	check(t, table.Prepare())
	for _, index := range []*phoenix.Index{{Kind: phoenix.Global}, {Kind: phoenix.Local, ID: []byte("#")}} {
		family := map[phoenix.IndexKind]string{phoenix.Global: "0", phoenix.Local: "L#0"}[index.Kind]
		if index.Kind == phoenix.Global {
			index.Physical = schema.TableName{Qualifier: "I"}
		}
		index.Columns = []phoenix.Column{column("", "A"), column("", "K"), column(family, "B")}
		index.Key, index.Sources = []int{0, 1}, []int{1, 0, 2}
		check(t, index.Prepare())
		table.Indexes = append(table.Indexes, index)
	}
	return table
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// store is an HBase table's cells and markers, oldest load first.
type store []keyvalue.Cell

func (s store) isLive(c keyvalue.Cell) bool {
	return c.Type == keyvalue.Put && !slices.ContainsFunc(s, func(m keyvalue.Cell) bool {
		covers := m.Type == keyvalue.DeleteFamily || m.Type == keyvalue.DeleteColumn && bytes.Equal(m.Qualifier, c.Qualifier)
		return covers && m.Timestamp >= c.Timestamp && bytes.Equal(m.Row, c.Row) && bytes.Equal(m.Family, c.Family)
	})
}

// rows returns each row's live values in a family, by qualifier.
func (s store) rows(family string) map[string]map[string]string {
	rows := map[string]map[string]string{}
	for _, c := range s.cells(cluster.Query{Families: []string{family}}) {
		if rows[string(c.Row)] == nil {
			rows[string(c.Row)] = map[string]string{}
		}
		rows[string(c.Row)][string(c.Qualifier)] = string(c.Value)
	}
	return rows
}

func (s store) Scan(_ schema.TableName, q cluster.Query) cluster.CellScanner {
	return &scanner{s.cells(q)}
}

// cells answers a query. Of two cells with one timestamp the later load's wins.
func (s store) cells(q cluster.Query) store {
	region := cluster.Region{Start: q.Start, End: q.Stop}
	found := slices.DeleteFunc(slices.Clone(s), func(c keyvalue.Cell) bool {
		return !region.Contains(c.Row) || !slices.Contains(q.Families, string(c.Family)) ||
			c.Timestamp < q.Since || q.Until > 0 && c.Timestamp >= q.Until || !q.Raw && !s.isLive(c) ||
			q.Qualifiers != nil && !bytes.Equal(q.Qualifiers[string(c.Family)][0], c.Qualifier)
	})
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b keyvalue.Cell) int { return keyvalue.Compare(&a, &b) })
	if !q.Raw {
		found = slices.CompactFunc(found, func(a, b keyvalue.Cell) bool {
			return bytes.Equal(a.Row, b.Row) && bytes.Equal(a.Family, b.Family) && bytes.Equal(a.Qualifier, b.Qualifier)
		})
	}
	return found
}

type scanner struct{ rest store }

func (s *scanner) Close(context.Context) {}

func (s *scanner) Next(context.Context) (keyvalue.Cell, error) {
	if len(s.rest) == 0 {
		return keyvalue.Cell{}, io.EOF
	}
	cell := s.rest[0]
	s.rest = s.rest[1:]
	return cell, nil
}

// world is the table and its global index.
type world struct {
	*testing.T
	table       *phoenix.Table
	data, index store
}

// build returns the cells of each stage. A record is "K A B" with - for NULL and _ for a column left out, or only K to delete.
func (w *world) build(timestamp int64, records []string, replacement *builder.Replacement) (map[int]store, error) {
	files := builder.Options{
		Dir: storage.Local(w.TempDir()), Columns: new(packedrow.Columns), Memory: 1 << 20, Threads: 1, Duplicates: builder.Last,
		Family: func(string) (hfile.Options, error) { return hfile.Options{}, nil }, Replacement: replacement,
	}
	b := indexed.NewBuilder(w.Context(), indexed.Options{
		Cluster: w.data, Table: w.table, Files: files, Now: timestamp,
		IndexFiles: map[*phoenix.Index]builder.Options{w.table.Indexes[0]: files},
	})
	var batch packedrow.Batch
	writer := w.table.NewRowWriter(files.Columns)
	for _, record := range records {
		var values [][]byte
		for _, word := range strings.Fields(record) {
			value, special := map[string][]byte{"-": phoenix.Null, "_": nil}[word]
			if !special {
				value = []byte(word)
			}
			values = append(values, value)
		}
		if len(values) == 1 {
			writer.AddDelete(&batch, values[0], timestamp)
		} else {
			writer.Add(&batch, values[0], timestamp, values)
		}
	}
	_, err := b.Reserve(&batch)
	check(w.T, err)
	own, err := b.Finish()
	stages := map[int]store{}
	for _, part := range append(b.IndexFiles(), indexed.Files{Result: own, Dir: b.TableDir()}) {
		for _, file := range part.Files {
			check(w.T, part.Dir.Join(file.Path).ReadHFile(w.Context(), func(r *hfile.Reader) error {
				return r.Verify(w.Context(), func(c *keyvalue.Cell) error {
					stages[part.Stage] = append(stages[part.Stage], c.Clone())
					return nil
				})
			}))
		}
	}
	return stages, err
}

func (w *world) byTable() (rows []string) {
	for key, row := range w.data.rows("0") {
		rows = append(rows, key+" "+row["A"]+" "+row["B"])
	}
	slices.Sort(rows)
	return rows
}

// byIndex reads as Phoenix does: it believes a row that is not marked unverified, and asks the table about the others.
func (w *world) byIndex(index map[string]map[string]string, prefix string) (rows []string, unverified int) {
	table := w.data.rows("0")
	for key, row := range index {
		a, k, _ := strings.Cut(strings.TrimPrefix(key, prefix), "\x00")
		if row["_0"] == string(phoenix.Unverified) {
			unverified++
			row = table[k]
			if row == nil || row["A"] != a {
				continue
			}
		}
		rows = append(rows, k+" "+a+" "+row["B"])
	}
	slices.Sort(rows)
	return rows, unverified
}

func (w *world) expectRight(when string) (unverified int) {
	w.Helper()
	global, unverified := w.byIndex(w.index.rows("0"), "")
	local, _ := w.byIndex(w.data.rows("L#0"), "#")
	if want := w.byTable(); !slices.Equal(global, want) || !slices.Equal(local, want) {
		w.Fatalf("%s: the table has %q, the global index %q, the local one %q", when, want, global, local)
	}
	return unverified
}

// upserted returns the rows that SQL would leave.
func upserted(before, records []string) []string {
	rows := map[string][]string{}
	for _, row := range before {
		rows[row[:1]] = strings.Split(row, " ")
	}
	for _, record := range records {
		words := strings.Fields(record)
		row := rows[words[0]]
		if row == nil {
			row = []string{words[0], "", ""}
		}
		for i, word := range words {
			if word != "_" {
				row[i] = strings.TrimPrefix(word, "-")
			}
		}
		rows[words[0]] = row
		if len(words) == 1 {
			delete(rows, words[0])
		}
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		lines = append(lines, strings.Join(rows[key], " "))
	}
	return lines
}

func TestIndexesAgreeWithTheTableWhereverLoadsAreGivenUp(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 1))
		w := &world{T: t, table: newTable(t)}
		for load := range int64(10) {
			var records []string
			for range 6 {
				record := fmt.Sprintf("%c %c %c", "klm"[r.IntN(3)], "ab-_"[r.IntN(4)], "xy-_"[r.IntN(4)])
				records = append(records, record[:[]int{1, 5, 5, 5}[r.IntN(4)]])
			}
			want := upserted(w.byTable(), records)
			var replacement *builder.Replacement
			if r.IntN(5) == 0 {
				records = records[:2]
				want, replacement = upserted(nil, records), new(builder.Replacement)
			}
			stages, err := w.build(100+10*load, records, replacement)
			check(t, err)
			when := fmt.Sprintf("seed %d, load %d of %q", seed, load, records)
			w.index = append(w.index, stages[commit.BeforeTable]...)
			w.expectRight(when + ", before the table")
			if r.IntN(4) == 0 {
				continue
			}
			w.data = append(w.data, stages[0]...)
			w.expectRight(when + ", after the table")
			if got := w.byTable(); !slices.Equal(got, want) {
				t.Fatalf("%s: the table has %q, want %q", when, got, want)
			}
			if r.IntN(4) > 0 {
				w.index = append(w.index, stages[commit.AfterTable]...)
				w.expectRight(when + ", at the end")
			}
		}
	}
}

func TestAFinishedLoadLeavesOnlyVerifiedRowsAndNoEarlierOneFollows(t *testing.T) {
	w := &world{T: t, table: newTable(t)}
	for i, records := range [][]string{{"k a x", "l a x", "m a x"}, {"k b _", "l", "m _ -"}} {
		stages, err := w.build(int64(100+i), records, nil)
		check(t, err)
		w.data, w.index = append(w.data, stages[0]...), slices.Concat(w.index, stages[commit.BeforeTable], stages[commit.AfterTable])
		if unverified := w.expectRight("at the end"); unverified > 0 {
			t.Errorf("%d rows are unverified", unverified)
		}
	}
	for _, record := range []string{"k c x", "l a x"} {
		if _, err := w.build(101, []string{record}, nil); !errors.Is(err, commit.ErrOutdated) {
			t.Errorf("%s at the time of the row's last change: %v", record, err)
		}
	}
}
