//go:build slow

package phoenixtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func TestSlowIndexesGetTheCellsOfUpsert(t *testing.T) { compareRandomIndexes(t, 1, 11) }

// The regions are empty when they change. On HBase 2.6.4, Phoenix 5.2.1 aborts
// a server that opens half of a local index's file, for want of a constructor.
func TestSlowRegionsThatChangeUnderALocalIndex(t *testing.T) {
	p := newPeople(t)
	p.Split(p.name, "t")
	job := p.load("u,n,graz,1", "u,u,lund,1")
	p.stopAfter(requestsBefore, job)
	p.Merge(p.name, "t")
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "split or merged")
	p.expectRight("n|graz|1", "u|lund|1")

	// This region is gone as its request sets out, and the other gets its files.
	p.during(requestsBefore, func() { p.Split(p.name, "b") })
	p.expectWords(fmt.Sprint(p.importing(p.load("u,a,oslo,1", "u,c,rome,1", "u,n,riga,1")).Warnings), "split or merged")
	p.expectRight("a|oslo|1", "c|rome|1", "n|riga|1", "u|lund|1")

	// An index's own regions may split as they like.
	job = p.load("u,a,aden,1", "u,n,york,1")
	p.stopAfter(1, job)
	p.Split("S."+p.indexes[0], "m")
	if summary := p.importing(job); !summary.Resumed || summary.FilesCut == 0 {
		t.Errorf("summary: %+v", summary)
	}
	p.expectRight()
}

func TestSlowAnIndexThatIsMadeDuringALoadStopsIt(t *testing.T) {
	p := newPeople(t)
	p.importing(p.load(firstPeople...))
	job := p.load(changes...)
	var added atomic.Value
	p.during(0, func() { added.Store(p.createIndex(p.name, index{"", []string{"CITY", "AGE"}, nil})) })
	p.fails(job, 3, "has changed")
	p.indexes = append(p.indexes, added.Load().(string))
	p.expectRight()
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "starts again")
	p.expectRight(changedPeople...)
}

func TestSlowSnapshotsUndoALoadInTheIndexesToo(t *testing.T) {
	p := newPeople(t)
	p.importing(p.load(firstPeople...))
	before := p.byIndex(peopleQueries[0], p.name, "")
	job := p.load(changes...)
	job.Snapshot = p.newName()
	p.importing(job)
	restore := hfilekit.Job{
		Table: p.name, Snapshot: job.Snapshot, Yes: true, HBaseSite: p.HBaseSite, StateDir: p.state, Define: job.Define,
	}
	p.proxy.On(testcluster.Rule{Method: "RestoreSnapshot", Fault: testcluster.Throw, Exception: accessDenied})
	if _, err := hfilekit.Restore(t.Context(), restore); err == nil || errors.Is(err, hfilekit.ErrPartial) {
		t.Fatalf("a restore that was refused: %v", err)
	}
	p.expectRight(changedPeople...)
	// The next run restores the table, and the one after it an index. The other index is offline until the last.
	for range 2 {
		p.proxy.On(testcluster.Rule{Method: "RestoreSnapshot", Skip: 1, Times: -1, Fault: testcluster.Throw, Exception: accessDenied})
		if _, err := hfilekit.Restore(t.Context(), restore); !errors.Is(err, hfilekit.ErrPartial) {
			t.Fatalf("a restore that lacks an index: %v", err)
		}
		p.proxy.Clear()
		p.expectLines("rows", p.byIndex(peopleQueries[0], p.name, ""), before)
	}
	summary, err := hfilekit.Restore(t.Context(), restore)
	p.ok(err)
	if !summary.Resumed {
		t.Errorf("summary: %+v", summary)
	}
	p.expectRight(before...)
}

func TestSlowARaceIsRepairedByTheNextRunWhereItsOwnStops(t *testing.T) {
	p := newPeople(t)
	p.importing(p.load(firstPeople...))
	const upsert = "UPSERT INTO %s (ID, AGE) VALUES ('a', 1)"

	// The same command does that, also where a compaction has left no trace of the load in the row.
	job := p.load("u,a,bonn,2")
	p.raceAfter(requestsBefore, upsert)
	p.proxy.On(testcluster.Rule{Method: "Multi", Times: -1, Fault: testcluster.Throw, Exception: accessDenied})
	p.fails(job, 3, `wrote the row "a"`, "grant W", "same command")
	if rows := p.byIndex(peopleQueries[0], p.name, p.indexes[0]); !slices.Contains(rows, "a|oslo|1") {
		t.Errorf("the race has left no wrong row: %q", rows)
	}
	p.proxy.Clear()
	p.Compact(p.name)
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "corrected")
	p.expectRight()

	// A compaction leaves nothing at all of a row that was deleted, not even the marker.
	job = p.load("u,b,pisa,2")
	p.raceAfter(requestsBefore, "DELETE FROM %s WHERE ID = 'b'")
	p.stopAfter(requestsBefore, job)
	p.Compact(p.name)
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "corrected")
	p.expectRight()

	// A load that starts again repairs too, and so does any other.
	for i, city := range []string{"graz", "riga"} {
		job = p.load("u,a," + city + ",2")
		p.raceAfter(requestsBefore, upsert)
		p.stopAfter(requestsBefore, job) // The proxy counts no request that the race's rule has taken.
		job.Restart = true
		if i > 0 {
			job = p.load("u,z,lund,1")
		}
		p.expectWords(fmt.Sprint(p.importing(job).Warnings), "corrected")
		p.expectRight()
	}
}

// Index keys hold the table's in other orders and types, and a repair must find its way back.
func TestSlowRacesInASaltedTableWithACompositeKey(t *testing.T) {
	f := setUp(t)
	p := &people{fixture: f, proxy: f.Proxy()}
	p.indexedTable = f.createIndexed("(ID INTEGER NOT NULL, OP VARCHAR, CITY VARCHAR, AGE INTEGER "+
		"CONSTRAINT PK PRIMARY KEY (ID DESC, OP DESC)) SALT_BUCKETS=1",
		index{"", []string{"CITY", "OP"}, []string{"AGE"}}, index{"LOCAL", []string{"CITY", "AGE"}, nil})
	load := func(lines ...string) hfilekit.Summary {
		job := p.load(lines...)
		job.DeleteIf = ""
		return p.importing(job)
	}
	load("u,1,oslo,1", ",2,rome,1", "u,3,bern,1")
	p.raceAfter(1, "UPSERT INTO %s (ID, OP, AGE) VALUES (1, 'u', 5)", "UPSERT INTO %s (ID, AGE) VALUES (2, 6)",
		"UPSERT INTO %s (ID, OP, CITY) VALUES (2, 'x', 'kyiv')")
	p.expectWords(fmt.Sprint(load("u,1,graz,2", ",2,lund,2", "u,3,riga,2").Warnings), "corrected")
	p.expectRight("1|graz|5", "2|kyiv|NULL", "2|lund|6", "3|riga|2")
}

func TestSlowAKilledLoadIsFinishedByTheSameCommand(t *testing.T) {
	p := newPeople(t)
	binary := p.buildCommand()
	for kill := range requestsInAll {
		p.proxy.Clear()
		reset := p.load(firstPeople...)
		reset.Replace = true
		p.importing(reset)
		args := append(p.proxy.Args(), p.load(changes...).Inputs[0], "--phoenix-table", p.name, "--delete-if", "op=d",
			"--parallel-regions", "1", "--hbase-site", p.HBaseSite, "--state-dir", p.state, "--staging", p.staging)
		command := func() *exec.Cmd { return exec.Command(binary, append([]string{"import"}, args...)...) }

		doomed, started := command(), make(chan struct{})
		p.proxy.On(testcluster.Rule{Method: bulkLoad, Skip: kill, After: func() {
			<-started
			_ = doomed.Process.Kill()
		}})
		p.ok(doomed.Start())
		close(started)
		if err := doomed.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Fatalf("request %d: %v", kill, err)
		}
		p.expectRight()
		if output, err := command().CombinedOutput(); err != nil {
			t.Fatalf("request %d: %v: %s", kill, err, output)
		}
		p.expectRight(changedPeople...)
	}
}

// Rows with an old ROW_TIMESTAMP are those that a query would delete from the index while they are unverified.
func TestSlowOldRowTimestampsGetTheirIndexRowsLast(t *testing.T) {
	f := setUp(t)
	p := &people{fixture: f, proxy: f.Proxy()}
	on := []string{"CITY"}
	p.indexedTable = f.createIndexed("(ID BIGINT NOT NULL, CITY VARCHAR, AGE INTEGER CONSTRAINT PK PRIMARY KEY (ID ROW_TIMESTAMP)) "+
		"IMMUTABLE_ROWS=true", index{"", on, []string{"AGE"}}, index{"UNCOVERED", on, nil})
	load := func(lines ...string) hfilekit.Job {
		job := p.load(lines...)
		job.DeleteIf, job.Exclude = "", []string{"op"}
		return job
	}
	job := load("u,1000,oslo,1", "u,2000,rome,2")
	p.stopAfter(1, job) // The table has its rows, which the indexes lack for now.
	for _, name := range p.indexes {
		p.expectLines("rows by "+name, p.byIndex(peopleQueries[0], p.name, name), nil)
	}
	job.Restart = true
	p.importing(job)
	for _, name := range p.indexes {
		p.Compact("S." + name)
	}
	p.expectRight("1000|oslo|1", "2000|rome|2")
	p.fails(load("u,1000,bern,1"), 1, "ROW_TIMESTAMP")
	p.fails(p.load("d,1000,,"), 2, "--delete-if", "ROW_TIMESTAMP")
	job = load("u,3000,bern,1")
	job.Replace = true
	p.fails(job, 2, "--replace", "ROW_TIMESTAMP")
	p.expectRight("1000|oslo|1", "2000|rome|2")
}

func TestSlowIndexesOfATableWithTenants(t *testing.T) {
	tenants := table{options: []string{"MULTI_TENANT=true", "SALT_BUCKETS=2"}, columns: []column{
		{name: "K0", typ: "VARCHAR", key: true, notNull: true}, {name: "K1", typ: "INTEGER", key: true, notNull: true},
		{name: "A", typ: "CHAR(4)"}, {name: "B", typ: "DOUBLE"},
	}}
	on := []string{"A"}
	setUp(t).compareIndexes(rand.New(rand.NewPCG(1, 1)), tenants,
		[]index{{"", on, []string{"B"}}, {"LOCAL", []string{"B DESC"}, on}, {"LOCAL", on, nil}})
}
