package indexed_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/indexed"
	"github.com/hfilekit/hfilekit/keyvalue"
)

const loadTime = 200

// servers is the world as a repair sees it.
type servers struct {
	*world
	mu        sync.Mutex
	refusal   error
	compacted bool
}

func (s *servers) storeOf(table schema.TableName) *store {
	if table == s.table.Physical {
		return &s.data
	}
	return &s.index
}

func (s *servers) Scan(table schema.TableName, q cluster.Query) cluster.CellScanner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.storeOf(table).Scan(table, q)
}

func (s *servers) Regions(context.Context, schema.TableName) (cluster.Regions, error) {
	return cluster.Regions{{}}, nil
}

func (s *servers) HasBulkLoadedFile(context.Context, *cluster.Region, string) (bool, error) {
	return !s.compacted, nil
}

func (s *servers) Write(_ context.Context, table schema.TableName, cells []keyvalue.Cell) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		return s.refusal
	}
	for _, cell := range cells {
		*s.storeOf(table) = append(*s.storeOf(table), cell.Clone())
	}
	return nil
}

func (s *servers) repair() (int64, error) {
	r := indexed.Repair{Cluster: s, Table: s.table, Timestamp: loadTime, CheckLock: func(context.Context) error { return nil }}
	return r.Run(s.Context(), commit.Sent{Files: []commit.File{{Family: "0", First: []byte("a"), Last: []byte("z")}}, Whole: true})
}

func (w *world) stages(timestamp int64, records ...string) map[int]store {
	stages, err := w.build(timestamp, records, nil)
	check(w.T, err)
	return stages
}

func (w *world) apply(stages map[int]store) {
	w.data = slices.Concat(w.data, stages[0])
	w.index = slices.Concat(w.index, stages[commit.BeforeTable], stages[commit.AfterTable])
}

func TestARepairRightsTheIndexesAfterAWriteThatRacedWithTheLoad(t *testing.T) {
	first := &world{T: t, table: newTable(t)}
	first.apply(first.stages(100, "k a x"))
	// An UPSERT is a load that knows only the rows before the other. The rows l are new.
	records := []string{"k b y", "k _ -", "k", "l a _", "l _ x"}
	writes := map[string]map[int]store{}
	for _, record := range slices.Concat(records[1:], []string{"k c _", "k a z"}) {
		writes[record] = first.stages(loadTime+1, record)
	}
	wrong := 0
	for _, ours := range records {
		load := first.stages(loadTime, ours)
		for theirs, write := range writes {
			for _, compacted := range []bool{false, true} {
				w := *first
				w.apply(write)
				w.apply(load)
				if compacted {
					w.data = w.data.cells(cluster.Query{Families: []string{"0", "L#0"}})
				}
				when := fmt.Sprintf("%q under %q, compacted: %t", ours, theirs, compacted)
				repaired, err := (&servers{world: &w, compacted: compacted}).repair()
				check(t, err)
				w.expectRight(when)
				if want := upserted(first.byTable(), []string{ours, theirs}); !slices.Equal(w.byTable(), want) {
					t.Fatalf("%s: the table has %q, want %q", when, w.byTable(), want)
				}
				if repaired > 0 && ours[0] != theirs[0] {
					t.Errorf("%s: a write to another row was repaired", when)
				}
				wrong += int(repaired)
			}
		}
	}
	if wrong == 0 {
		t.Error("no race needed a repair")
	}
}

func TestARepairWritesOnlyWhereAnIndexIsWrongAndSaysWhyItCannot(t *testing.T) {
	w := &world{T: t, table: newTable(t)}
	s := &servers{world: w, refusal: cluster.ErrDenied}
	raced := w.stages(loadTime+1, "l b _")
	w.apply(w.stages(loadTime, "k a x", "l a x"))
	w.apply(w.stages(loadTime+1, "k b -"))
	if repaired, err := s.repair(); repaired > 0 || err != nil {
		t.Fatalf("after a write that came after the load: %d, %v", repaired, err)
	}

	w.apply(raced)
	if _, err := s.repair(); !errors.Is(err, cluster.ErrDenied) || !strings.Contains(err.Error(), "grant W") {
		t.Fatalf("without the grant: %v", err)
	}
	s.refusal = nil
	for _, want := range []bool{true, false} {
		if repaired, err := s.repair(); (repaired > 0) != want || err != nil {
			t.Fatalf("repaired %d: %v", repaired, err)
		}
	}
	w.expectRight("at the end")

	w.index = append(w.index, keyvalue.Cell{Row: []byte("b\x00l"), Family: []byte("0"), Type: keyvalue.DeleteFamily, Timestamp: 999})
	if _, err := s.repair(); err == nil || !strings.Contains(err.Error(), "drop the index") {
		t.Errorf("under a later marker: %v", err)
	}
}
