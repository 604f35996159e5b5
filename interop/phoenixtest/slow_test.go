//go:build slow

package phoenixtest

import (
	"testing"

	"github.com/tsuna/gohbase/pb"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func TestSlowRandomSchemasGiveTheCellsOfUpsert(t *testing.T) { compareRandomSchemas(t, 2, 22) }

func indexOn(columns ...string) index { return index{on: columns} }

func TestSlowIndexesThatOnlyPhoenixCanWriteAreRefused(t *testing.T) {
	f := setUp(t)
	const definition = "(ID INTEGER PRIMARY KEY, A VARCHAR)"
	input := f.file("a.csv", "id,a\n1,a\n")

	table, index := f.create(definition), f.newName()
	f.SQL("CREATE INDEX %s ON %s (A) WHERE A > 'm'", index, table)
	f.fails(f.job(table, input), 2, index, "partial index")

	table, index = f.create(definition), f.newName()
	view, inner := "S."+f.newName(), f.newName()
	f.SQL("CREATE VIEW %s AS SELECT * FROM %s", view, table)
	f.SQL("CREATE VIEW %s AS SELECT * FROM %s", inner, view)
	f.importing(f.job(table, input))
	f.SQL("CREATE INDEX %s ON %s (A)", index, inner)
	f.fails(f.job(table, input), 2, index, "view index", inner)

	table = f.create(`(ID INTEGER PRIMARY KEY, A VARCHAR DEFAULT 'a' || 'b')`)
	index = f.createIndex(table, indexOn("A"))
	f.fails(f.job(table, input), 2, index, "column A", "not a literal")

	// Phoenix 5.2 makes no index of the old design, whose table lacks the coprocessor that checks rows.
	table = f.create(definition)
	index = f.createIndex(table, indexOn("A"))
	job, proxy := f.job(table, input), f.Proxy()
	job.Define = proxy.Define()
	bare := &pb.TableSchema{TableName: &pb.TableName{Namespace: []byte("default"), Qualifier: []byte("S." + index)}}
	proxy.On(testcluster.Rule{
		Method: "GetTableDescriptors", Fault: testcluster.Answer, Reply: &pb.GetTableDescriptorsResponse{TableSchema: []*pb.TableSchema{bare}},
	})
	f.fails(job, 2, index, "IndexUpgradeTool")

	table = f.create(definition + " COLUMN_ENCODED_BYTES=0")
	f.SQL("ALTER TABLE %s SET COLUMN_ENCODED_BYTES=2", table)
	f.fails(f.job(table, input), 2, "being transformed")
}

func TestSlowAResumedLoadComparesTheSchemaToo(t *testing.T) {
	f := setUp(t)
	table, proxy := f.create("(ID INTEGER PRIMARY KEY, A VARCHAR) SALT_BUCKETS=2"), f.Proxy()
	job := f.job(table, f.file("a.csv", "id,a\n1,a\n2,b\n")) // a row for each region
	job.Define, job.ParallelRegions = proxy.Define(), 1
	proxy.On(testcluster.Rule{Method: bulkLoad, Skip: 1, Times: -1, Fault: testcluster.Throw, Exception: accessDenied})
	f.fails(job, 3, "unfinished")
	proxy.Clear()
	f.SQL("ALTER TABLE %s ADD B VARCHAR", table)
	f.fails(job, 3, "has changed", "--restart")
	job.Restart = true
	f.importing(job)
	f.expectRows(table, "1|a|NULL", "2|b|NULL")
}

func TestSlowNamespaceMapping(t *testing.T) {
	c, err := testcluster.Start(testcluster.Options{Local: true, Phoenix: true, PhoenixNamespaces: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	f := on(t, c.For(t))
	f.SQL("CREATE SCHEMA S")
	for _, table := range []string{"S.T", "T", `S."lower"`} {
		f.SQL("CREATE TABLE %s (ID INTEGER PRIMARY KEY, A VARCHAR)", table)
		f.importing(f.job(table, f.file("a.csv", "id,a\n1,a\n")))
		f.expectRows(table, "1|a")
	}
	index := f.createIndex("S.T", indexOn("A"))
	job := f.job("S.T", f.file("b.csv", "id,a\n1,b\n2,c\n"))
	job.Snapshot = f.newName()
	f.importing(job)
	f.expectRows("S."+index, "b|1", "c|2")
	_, err = hfilekit.Restore(t.Context(), hfilekit.Job{
		Table: "S:T", Snapshot: job.Snapshot, Yes: true, HBaseSite: f.HBaseSite, StateDir: f.state,
	})
	f.ok(err)
	f.expectRows("S."+index, "a|1")
}
