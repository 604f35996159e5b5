package loadtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

// adminJob is for the commands that take no input and stage nothing.
func (f *fixture) adminJob(table string) hfilekit.Job {
	job := f.job(table)
	job.Staging = ""
	return job
}

func (f *fixture) restoreJob(table, snapshot string) hfilekit.Job {
	job := f.adminJob(table)
	job.Snapshot, job.Yes = snapshot, true
	return job
}

func (f *fixture) restore(job hfilekit.Job) hfilekit.Summary {
	f.Helper()
	summary, err := hfilekit.Restore(f.Context(), job)
	f.ok(err)
	return summary
}

func (f *fixture) restoreFails(job hfilekit.Job, status int, words ...string) {
	f.Helper()
	_, err := hfilekit.Restore(f.Context(), job)
	f.expectError(err, status, words...)
}

func (f *fixture) unfinished() []hfilekit.UnfinishedLoad {
	f.Helper()
	summary, err := hfilekit.Loads(f.Context(), hfilekit.Job{StateDir: f.state})
	f.ok(err)
	return summary.Loads
}

// stopAfterOneRegion leaves a load of two regions unfinished.
func (f *fixture) stopAfterOneRegion(job hfilekit.Job) {
	f.Helper()
	f.proxy.On(rule{
		Method: bulkLoad, Skip: 1, Times: -1, Fault: testcluster.Throw, Exception: "org.apache.hadoop.hbase.DoNotRetryIOException",
	})
	job.ParallelRegions = 1
	f.loadFails(job, 3, "1 of 2 files are loaded")
	f.proxy.Clear()
}

func TestARestoreUndoesTheLoadsSinceASnapshotThatRetriesTookOnce(t *testing.T) {
	f := setUp(t)
	table, old, added := f.table("m"), puts("cf", 1, "a x"), puts("cf", 2, "b y")
	f.Put(table, old...)
	job := f.job(table, f.fill(f.localDir(), added[:1], added[1:]))
	job.Snapshot, job.LoadID = testcluster.UniqueName(), "night"

	f.proxy.On(rule{Method: "Snapshot", Fault: testcluster.DropReply})
	f.stopAfterOneRegion(job)
	requests := f.proxy.Calls("Snapshot")
	late := job
	late.Snapshot = testcluster.UniqueName()
	f.loadFails(late, 2, "would hold part of this load")
	job.Restart = true
	if s := f.load(job); s.Snapshot != job.Snapshot || s.SnapshotTime.IsZero() || f.proxy.Calls("Snapshot") != requests {
		t.Fatalf("the retry has asked for another snapshot, or does not report the first: %+v", s)
	}
	job.Restart = false
	nextNight := f.job(table, f.fill(f.localDir(), puts("g", 3, "c"), puts("g", 3, "z")))
	nextNight.Snapshot = job.Snapshot
	f.loadFails(nextNight, 2, "before this load", "another name")
	nextNight.Snapshot = ""
	f.stopAfterOneRegion(nextNight)
	f.Put(table, put("w", "cf", 4, "written since"))

	restore := f.restoreJob(table, job.Snapshot)
	unconfirmed, other := restore, restore
	unconfirmed.Yes, other.Table = false, table+"2"
	f.restoreFails(unconfirmed, 2, "short outage", "discards every write since", "--yes")
	f.restoreFails(other, 2, "is of table "+table)
	f.restoreFails(f.restoreJob(table, "missing"), 1, "snapshot missing does not exist")
	if f.proxy.Calls("DisableTable")+f.proxy.Calls("RestoreSnapshot") > 0 {
		t.Fatal("a restore that is refused has touched the table")
	}
	f.expectWarning(f.restore(restore), "is abandoned", "receipts")
	f.expectTable(table, -1, old)
	f.expectClean(table)

	job.Snapshot = ""
	f.load(job)
	f.expectTable(table, -1, old, added)
}

func TestARestoreThatIsKilledOrRefusedLeavesTheTableOnlineOrOfflineAsItWas(t *testing.T) {
	f := setUp(t)
	table, old := f.table(), puts("cf", 1, "a")
	f.Put(table, old...)
	job := f.job(table, f.fill(f.localDir(), puts("cf", 2, "b")))
	job.Snapshot = testcluster.UniqueName()
	f.load(job)
	restore := f.restoreJob(table, job.Snapshot)

	f.proxy.On(rule{Method: "RestoreSnapshot", Fault: testcluster.Throw, Exception: "java.io.FileNotFoundException"})
	f.restoreFails(restore, 1, "FileNotFoundException", "is online, and was not restored")
	f.expectTable(table, -1, old, puts("cf", 2, "b"))

	args := []string{"--table", table, "--snapshot", job.Snapshot, "--yes"}
	f.killRestoreAfter("DisableTable", args)
	f.loadFails(job, 2, "hfilekit restore --table "+table)
	f.expectWords(f.run(0, "loads"), table, "stopped", "restore --snapshot "+job.Snapshot)
	f.expectWords(f.run(2, "loads", "abandon", f.unfinished()[0].ID), "run that restore again")
	f.killRestoreAfter("RestoreSnapshot", args)
	f.killRestoreAfter("EnableTable", args)
	requests := f.proxy.Calls("RestoreSnapshot")
	f.expectWords(f.run(0, "restore", args...), "finished restoring "+table)
	if f.proxy.Calls("RestoreSnapshot") != requests || len(f.unfinished()) > 0 {
		t.Errorf("a table that was back online was restored again, or %v is left", f.unfinished())
	}
	f.expectTable(table, -1, old)

	f.Put(table, puts("cf", 3, "c")...)
	f.Disable(table)
	f.expectWarning(f.restore(restore), "was disabled before the restore")
	f.Enable(table) // HBase refuses this for a table that is enabled.
	f.expectTable(table, -1, old)
}

// killRestoreAfter kills the command once the master has taken a request.
func (f *fixture) killRestoreAfter(method string, args []string) {
	f.Helper()
	cmd := f.command("restore", args...)
	started, ended := make(chan struct{}), make(chan struct{})
	f.proxy.On(rule{Method: method, After: func() {
		<-started
		_ = cmd.Process.Kill()
		<-ended
	}})
	f.ok(cmd.Start())
	close(started)
	err := cmd.Wait()
	close(ended)
	if cmd.ProcessState.Exited() {
		f.Fatalf("the restore ended before %s: %v", method, err)
	}
}

func TestAbandoningALoadRemovesWhatItStagedAndGivesBackItsSources(t *testing.T) {
	f := setUp(t)
	table, dir := f.table("m"), f.fill(f.remoteDir(), puts("cf", 1, "a"), puts("cf", 1, "z"))
	job := f.job(table, dir)
	job.Move, job.LoadID = true, "night"
	f.proxy.On(rule{Method: "PrepareBulkLoad", Before: func() {
		running, err := hfilekit.Loads(t.Context(), f.adminJob(table))
		if err != nil || len(running.Loads) != 1 || running.Loads[0].State != "running" {
			t.Errorf("a running load is listed as %+v, %v", running.Loads, err)
		}
		if _, err := hfilekit.AbandonLoad(t.Context(), f.adminJob(""), "night"); err == nil || !strings.Contains(err.Error(), "is running") {
			t.Errorf("abandoning a running load gives %v", err)
		}
	}})
	f.stopAfterOneRegion(job)

	load := f.unfinished()[0]
	if load.Table != table || load.Kind != "load" || load.State != "stopped" || load.FilesLoaded != 1 || load.Files != 2 ||
		!slices.Equal(load.Inputs, []string{dir}) || !strings.HasPrefix(load.Staged[0], f.staging) {
		t.Errorf("the load is listed as %+v", load)
	}
	_, err := hfilekit.AbandonLoad(t.Context(), f.adminJob(table+"2"), load.ID)
	f.expectError(err, 2, "no unfinished load")
	summary, err := hfilekit.AbandonLoad(t.Context(), f.adminJob(""), load.ID)
	f.ok(err)
	f.expectWarning(summary, "1 of the load's 2 files stay")
	f.expectClean(table)
	f.expectTable(table, 1, puts("cf", 1, "a"))
	if left := f.filesIn(dir); len(left) != 1 || len(f.unfinished()) > 0 {
		t.Errorf("the sources are %q, and the loads %v", left, f.unfinished())
	}
}
