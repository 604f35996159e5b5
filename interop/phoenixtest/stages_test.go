package phoenixtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

const (
	bulkLoad     = "BulkLoadHFile"
	accessDenied = "org.apache.hadoop.hbase.security.AccessDeniedException"
)

// people is a table of two regions with an index of each kind, on its column CITY.
type people struct {
	*fixture
	indexedTable
	proxy *testcluster.Proxy
}

var peopleQueries = []string{
	"SELECT %s ID, CITY, AGE FROM %s WHERE CITY >= 'a' OR CITY IS NULL",
	"SELECT %s ID FROM %s WHERE CITY >= 'a' AND COALESCE(AGE, 0) = 1", // Under a local index Phoenix fails on NULL = 1.
}

func newPeople(t *testing.T) *people {
	f := setUp(t)
	on, included := []string{"CITY"}, []string{"AGE"}
	p := &people{fixture: f, proxy: f.Proxy()}
	p.indexedTable = f.createIndexed("(ID VARCHAR PRIMARY KEY, CITY VARCHAR, X.AGE INTEGER) SPLIT ON ('m')",
		index{"", on, included}, index{"LOCAL", on, included}, index{"UNCOVERED", on, nil})
	for _, name := range p.indexes {
		f.expectIndexUsed(peopleQueries[0], p.name, name)
	}
	return p
}

// load returns a job that sends one request at a time, through the proxy. Its lines are op,id,city,age.
func (p *people) load(lines ...string) hfilekit.Job {
	job := p.job(p.name, p.file("people.csv", "op,id,city,age\n"+strings.Join(lines, "\n")+"\n"))
	job.DeleteIf, job.ParallelRegions, job.Define = "op=d", 1, p.proxy.Define()
	return job
}

// expectRight compares the answers through each index with the table's, and those with want, if given.
func (p *people) expectRight(want ...string) {
	p.Helper()
	for _, query := range peopleQueries {
		byTable := p.byIndex(query, p.name, "")
		for _, name := range p.indexes {
			p.expectLines(query+" by "+name, p.byIndex(query, p.name, name), byTable)
		}
	}
	if want != nil {
		p.expectLines("rows", p.byIndex(peopleQueries[0], p.name, ""), want)
	}
}

// stopAfter runs a job that fails once so many bulk loads are done.
func (p *people) stopAfter(loads int, job hfilekit.Job) {
	p.Helper()
	p.proxy.On(testcluster.Rule{
		Method: bulkLoad, Skip: loads, Times: -1, Fault: testcluster.Throw, Exception: accessDenied,
	})
	defer p.proxy.Clear()
	p.fails(job, 3, "unfinished")
}

// during acts as a load's request sets out, after so many others.
func (p *people) during(loads int, action func()) {
	p.proxy.Clear()
	p.proxy.On(testcluster.Rule{Method: bulkLoad, Skip: loads, Before: action})
}

// raceAfter is during for statements, which have %s for the table.
func (p *people) raceAfter(loads int, statements ...string) {
	p.during(loads, func() {
		for _, sql := range statements {
			if _, err := p.Try(testcluster.Statement{SQL: fmt.Sprintf(sql, p.name)}); err != nil {
				p.Error(err)
			}
		}
	})
}

var (
	firstPeople = []string{"u,a,oslo,1", "u,b,rome,1", "u,c,bern,1", "u,n,oslo,1", "u,o,rome,1", "u,p,bern,1"}
	// These move a row, empty a covered and an indexed column, delete, repeat a key, and add a row.
	changes = []string{
		"u,a,bonn,1", "u,b,rome,", "d,c,,", "u,n,riga,5", "u,n,kyiv,2", "u,o,,1", "d,p,,", "u,p,bern,", "u,q,oslo,1",
	}
	changedPeople = []string{"a|bonn|1", "b|rome|NULL", "n|kyiv|2", "o|NULL|1", "p|bern|NULL", "q|oslo|1"}
)

// A load has two requests before the table's two, and two after them.
const requestsBefore, requestsInAll = 2, 6

func TestQueriesAreRightWhereverALoadStops(t *testing.T) {
	p := newPeople(t)
	dry := p.load(firstPeople...)
	dry.DryRun = true
	p.expectWords(fmt.Sprint(p.importing(dry).Plan), p.indexes[0], p.indexes[2])
	p.expectRows(p.name)
	p.importing(p.load(firstPeople...))

	job := p.load(changes...)
	job.Verify, job.Snapshot = true, p.newName()
	for range requestsInAll - 1 {
		p.stopAfter(1, job)
		p.expectRight()
	}
	if summary := p.importing(job); !summary.Resumed || summary.Rows != int64(len(changes)) || len(summary.Warnings) > 0 {
		t.Errorf("summary: %+v", summary)
	}
	p.expectRight(changedPeople...)
	for _, table := range []string{p.name, "S." + p.indexes[0], "S." + p.indexes[2]} { // Phoenix has its own rules for these.
		p.Compact(table)
	}
	p.expectRight(changedPeople...)

	// A write to one of its rows makes a stopped load start again, and a write to another does not.
	job = p.load("u,a,lund,7")
	p.stopAfter(requestsBefore, job)
	p.SQL("UPSERT INTO %s (ID, AGE) VALUES ('b', 1)", p.name)
	p.stopAfter(1, job)
	job = p.load("u,a,graz,8")
	p.stopAfter(requestsBefore, job)
	p.SQL("UPSERT INTO %s (ID, AGE) VALUES ('a', 1)", p.name)
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "starts again", `"a" has been written`)
	p.expectRight("a|graz|8", "b|rome|1", "n|kyiv|2", "o|NULL|1", "p|bern|NULL", "q|oslo|1")

	// These come too late for that, and Phoenix indexes them with the rows' old values.
	p.raceAfter(requestsBefore,
		"UPSERT INTO %s (ID, AGE) VALUES ('a', 1)", "UPSERT INTO %s (ID, CITY) VALUES ('b', 'pisa')",
		"DELETE FROM %s WHERE ID = 'n'", "UPSERT INTO %s (ID, AGE) VALUES ('o', 1)", "UPSERT INTO %s (ID, AGE) VALUES ('p', 1)")
	job = p.load("u,a,linz,9", "u,b,gent,", "u,n,york,1", "d,o,,", "u,q,oslo,2")
	p.expectWords(fmt.Sprint(p.importing(job).Warnings), "somebody else wrote", "corrected")
	p.expectRight("a|linz|1", "b|pisa|NULL", "o|NULL|1", "p|bern|1", "q|oslo|2")

	job = p.load("u,a,graz,", "u,z,oslo,1")
	job.Replace, job.Verify = true, true
	if removed := *p.importing(job).RowsRemoved; removed != 4 {
		t.Errorf("--replace removed %d rows", removed)
	}
	p.expectRight("a|graz|NULL", "z|oslo|1")
}
