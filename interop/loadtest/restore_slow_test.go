//go:build slow

package loadtest

import (
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func TestSlowARestoreAcrossSplitsKeepsTheCellsAndTheMapping(t *testing.T) {
	f := setUp(t)
	job := f.job(f.CreateTable(testcluster.Table{}), f.csv("a c m x"))
	job.RowKey = []string{"id"}
	f.importing(job)
	f.Split(job.Table, "m")
	f.Compact(job.Table)
	before := f.RawScan(job.Table)

	// load does not use the catalog, so its snapshot has no copy of the entry.
	load := f.job(job.Table, f.fill(f.localDir(), puts("cf", 2, "b y")))
	load.Snapshot = testcluster.UniqueName()
	f.load(load)
	f.Split(job.Table, "c")
	f.Compact(job.Table)
	if s := f.restore(f.restoreJob(job.Table, load.Snapshot)); len(s.Warnings) > 0 {
		t.Errorf("the restore warns: %q", s.Warnings)
	}
	f.expectTable(job.Table, -1, before)
	if regions := f.Regions(job.Table); len(regions) != 2 {
		t.Errorf("the regions are %v", regions)
	}
	recorded, err := hfilekit.Schema(t.Context(), hfilekit.Job{Table: job.Table, HBaseSite: f.HBaseSite})
	if err != nil || !strings.Contains(string(recorded), "cf:q") {
		t.Errorf("the catalog has %s: %v", recorded, err)
	}
	job.Verify = true
	f.importing(job)
}

func TestSlowASnapshotAndARestoreNeedTheGrantA(t *testing.T) {
	f := setUp(t)
	table, user, snapshot := f.table(), testcluster.UniqueName(), testcluster.UniqueName()
	staging := f.remoteDir()
	f.Chown(staging, user)
	dir := f.fill(f.localDir(), puts("cf", 1, "a"))
	as := func(status int, name string, args ...string) string {
		cmd := f.command(name, append(args, "--table", table, "--snapshot", snapshot)...)
		cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+user)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%s: %v, want status %d\n%s", name, cmd.ProcessState, status, output)
		}
		return string(output)
	}
	f.Grant(user, "C", table)
	f.expectWords(as(1, "load", dir, "--staging", staging), "--snapshot needs the grant A")
	f.Grant(user, "CA", table)
	f.expectWords(as(0, "load", dir, "--staging", staging), "is in the snapshot "+snapshot)
	f.expectWords(as(0, "restore", "--yes"), "restored "+table)
	f.expectTable(table, -1)
}

func TestSlowARestorePutsTheCatalogsEntryBackEvenForADisabledOrDroppedTable(t *testing.T) {
	f := setUp(t)
	job := f.job(f.TableName(), f.write(f.localDir()+"/in.csv", []byte("id,n\na,1\n")))
	job.RowKey, job.Type, job.Regions = []string{"id"}, map[string]string{"n": "int"}, 1
	f.importing(job)
	recorded := func() string {
		text, err := hfilekit.Schema(t.Context(), hfilekit.Job{Table: job.Table, HBaseSite: f.HBaseSite})
		f.ok(err)
		return string(text)
	}
	before, cells := recorded(), f.RawScan(job.Table)
	job.Inputs[0] = f.write(f.localDir()+"/in.csv", []byte("id,n,more\nb,2,x\n"))
	job.Snapshot, job.Replace = testcluster.UniqueName(), true
	f.importing(job)
	if !strings.Contains(recorded(), "cf:more") {
		t.Fatalf("the catalog has %s", recorded())
	}
	f.Disable(job.Table)
	f.expectWarning(f.restore(f.restoreJob(job.Table, job.Snapshot)), "stays so")
	f.Enable(job.Table)
	if after := recorded(); after != before {
		t.Errorf("after the restore of a disabled table the catalog has\n%s, and had\n%s", after, before)
	}

	again := job
	again.Snapshot = ""
	f.importing(again)
	f.Drop(job.Table)
	f.expectWarning(f.restore(f.restoreJob(job.Table, job.Snapshot)), "without its grants")
	f.expectTable(job.Table, -1, cells)
	if after := recorded(); after != before {
		t.Errorf("the catalog has\n%s, and had\n%s", after, before)
	}
}
