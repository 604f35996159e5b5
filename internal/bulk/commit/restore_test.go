package commit_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
)

const (
	snapshotName = "before"
	maxRetries   = 10
)

func isProcedure(method string) bool {
	return slices.Contains([]string{"TakeSnapshot", "DisableTable", "RestoreSnapshot", "EnableTable"}, method)
}

// canBeLate leaves out DisableTable, which nothing can fence; docs/limits.md says so.
func canBeLate(method string) bool {
	return method == bulkLoad || isProcedure(method) && method != "DisableTable"
}

func (p *process) Snapshot(ctx context.Context, name string) (cluster.Snapshot, error) {
	return rpc(ctx, p, "Snapshot", false, func() (cluster.Snapshot, error) { return p.Cluster.Snapshot(ctx, name) })
}

func (p *process) TakeSnapshot(ctx context.Context, table schema.TableName, name string) (cluster.Snapshot, error) {
	return rpc(ctx, p, "TakeSnapshot", true, func() (cluster.Snapshot, error) { return p.Cluster.TakeSnapshot(ctx, table, name) })
}

func (p *process) TableState(ctx context.Context, name schema.TableName) (cluster.TableState, error) {
	return rpc(ctx, p, "TableState", false, func() (cluster.TableState, error) { return p.Cluster.TableState(ctx, name) })
}

func (p *process) change(ctx context.Context, method string, perform func() error) error {
	_, err := rpc(ctx, p, method, true, func() (bool, error) { return true, perform() })
	return err
}

func (p *process) DisableTable(ctx context.Context, name schema.TableName) error {
	return p.change(ctx, "DisableTable", func() error { return p.Cluster.DisableTable(ctx, name) })
}

func (p *process) EnableTable(ctx context.Context, name schema.TableName) error {
	return p.change(ctx, "EnableTable", func() error { return p.Cluster.EnableTable(ctx, name) })
}

func (p *process) RestoreSnapshot(ctx context.Context, snapshot cluster.Snapshot) error {
	return p.change(ctx, "RestoreSnapshot", func() error { return p.Cluster.RestoreSnapshot(ctx, snapshot) })
}

// restore is what package job does for that command.
func (p *process) restore(ctx context.Context) (err error) {
	env, _, err := p.connect(ctx)
	if err != nil {
		return err
	}
	table, _ := p.world.backend.names()
	restore, err := commit.BeginRestore(ctx, env, commit.RestoreOptions{Table: table, Snapshot: snapshotName, Confirmed: true})
	defer func() { err = restore.Close(err) }()
	if err != nil {
		return err
	}
	if err := restore.Apply(restore.Context()); err != nil {
		return err
	}
	return restore.Finish(restore.Context())
}

// abandonAll is hfilekit loads, and loads abandon for each.
func (p *process) abandonAll(ctx context.Context) error {
	env, _, err := p.connect(ctx)
	if err != nil {
		return err
	}
	entries, err := commit.Unfinished(ctx, env.StateDir)
	for _, entry := range entries {
		_, abandonErr := commit.Abandon(ctx, env, entry.ID, "")
		err = errors.Join(err, abandonErr)
	}
	return err
}

// undoing is a schedule in which a load with a snapshot is undone, and then run again.
type undoing struct {
	*world
	model *model
}

func newUndoing(t *testing.T, seed int) undoing {
	w := newWorld(t, seed)
	m := newModel(w.serverFails)
	m.snapshots = map[string]modelSnapshot{}
	m.forgets = func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.faultsLeft > 0 && w.oneIn(4)
	}
	w.backend, w.latency, w.opening = m, time.Millisecond, ""
	w.options = commit.Options{
		Name: []string{"simulated"}, LoadID: "night", Snapshot: snapshotName, Threads: 1, ParallelRegions: 1 + w.random.IntN(2),
	}
	m.recreate(tableSplits)
	return undoing{w, m}
}

// runOnce runs the load, or another command, with the runs that its faults start.
func (u undoing) runOnce(command func(*process, context.Context) error, faults int) error {
	u.command, u.faultsLeft = command, faults
	u.start(false)
	u.background.Wait()
	return u.lastErr
}

// retry is a scheduler, which runs a command until done accepts its outcome.
func (u undoing) retry(command func(*process, context.Context) error, done func(error) bool) {
	u.faultsLeft = 1 + u.random.IntN(4)
	for range maxRetries {
		if done(u.runOnce(command, u.faultsLeft)) {
			return
		}
	}
	u.failf("no run has finished the command")
}

func succeeded(err error) bool { return err == nil }

// load stops at any point after the snapshot, which must show the empty table however often it has tried.
func (u undoing) load() {
	toTheEnd := u.oneIn(2)
	u.retry(nil, func(err error) bool {
		taken, found := u.model.snapshots[snapshotName]
		if len(taken.table.cells) > 0 || !found && len(u.model.cells()) > 0 {
			u.failf("a cell was loaded before the snapshot")
		}
		if errors.Is(err, errs.ErrUsage) {
			u.failf("a retry is refused")
		}
		return err == nil || found && !toTheEnd
	})
}

func (u undoing) state() cluster.TableState {
	state, _ := u.model.TableState(context.Background(), schema.TableName{})
	return state
}

func (u undoing) restore() {
	runs := len(u.processes)
	u.retry((*process).restore, func(err error) bool {
		// A second run that began as the first one ended may have been killed in a restore of its own.
		alone := len(u.processes) == runs+1
		defer func() { runs = len(u.processes) }()
		if err == nil && (alone || !u.hasRestoreJournal()) {
			return true
		}
		if faults := u.faultsLeft; u.state() == cluster.Enabled && u.hasRestoreJournal() {
			if !errors.Is(u.runOnce(nil, 0), errs.ErrUsage) {
				u.failf("a load has run during a restore")
			}
			u.faultsLeft = faults
		}
		return false
	})
	time.Sleep(time.Minute) // for late requests
	if cells := u.model.cells(); u.state() != cluster.Enabled || len(cells) > 0 {
		u.failf("the restore has succeeded, and the table is %s with %d cells", u.state(), len(cells))
	}
}

func (u undoing) hasRestoreJournal() bool {
	return slices.ContainsFunc(u.model.memory.Files("/home/state/restores"), func(name string) bool {
		return strings.HasSuffix(name, "/00000000.json")
	})
}

// failToRestore expects the table back online, with what it had.
func (u undoing) failToRestore() {
	u.model.corrupt = true
	u.retry((*process).restore, func(err error) bool {
		if err == nil {
			u.failf("a restore that the master refuses has succeeded")
		}
		return u.faultsLeft == 0 || !u.hasRestoreJournal()
	})
	if err := u.runOnce((*process).restore, 0); !errors.Is(err, errCorrupt) || u.state() != cluster.Enabled || u.hasRestoreJournal() {
		u.failf("after a refusal the table is %s: %v", u.state(), err)
	}
	u.model.corrupt = false
}

func (u undoing) expectNoLitter() {
	// A token that a killed run never heard of is an empty folder, and a run may be killed as it gives up its lock.
	left := slices.DeleteFunc(u.model.litter(), func(name string) bool { return strings.Contains(name, ".lock") })
	if len(left) > 0 {
		u.failf("left behind: %q", left)
	}
}

func (u undoing) play() {
	u.load()
	switch u.random.IntN(5) {
	case 0:
		u.failToRestore()
	case 1:
		u.retry((*process).abandonAll, succeeded)
	}
	u.restore()

	// The load must now run in full, whatever its journal or its receipt said.
	u.options.Snapshot = "again"
	if err := u.runOnce(nil, 0); err != nil {
		u.failf("the load cannot run after the restore")
	}
	u.expectNoLitter()
	if u.failed {
		u.t.Fatalf("HFILEKIT_SEED=%d:\n%s", u.seed, strings.Join(u.trace, "\n"))
	}
}

// Each run of a Spark job without a load ID has a journal of its own.
func TestARetryUnderAnotherJournalKeepsTheSnapshotAndTheNextLoadIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUndoing(t, 0)
		u.options.LoadID = ""
		var taken time.Time
		errLater := errors.New("a failure after the snapshot")
		u.job = func(ctx context.Context, env commit.Env, options commit.Options) (commit.Result, error) {
			options.Name, options.Inputs = []string{"first"}, nil
			load, err := commit.Preflight(ctx, env, options)
			if err == nil {
				err = load.Prepare(ctx, &commit.Plan{})
			}
			taken = load.Snapshot().Time
			return load.Close(cmp.Or(err, errLater))
		}
		if err := u.runOnce(nil, 0); !errors.Is(err, errLater) || taken.IsZero() {
			t.Fatalf("the first run gives %v", err)
		}
		u.job = nil
		if err := u.runOnce(nil, 0); err != nil || u.failed || u.model.litter() != nil {
			t.Fatalf("the retry gives %v, and leaves %q", err, u.model.litter())
		}
		if err := u.runOnce(nil, 0); !errors.Is(err, errs.ErrUsage) || !u.model.snapshots[snapshotName].Time.Equal(taken) {
			t.Errorf("the next load gives %v", err)
		}
	})
}

func TestSimulatedRestoresLeaveADisabledTableDisabled(t *testing.T) {
	simulate(t, 8, func(t *testing.T, seed int) {
		u := newUndoing(t, seed)
		if err := u.runOnce(nil, 0); err != nil {
			t.Fatal(err)
		}
		u.model.state = cluster.Disabled
		u.retry((*process).restore, succeeded)
		time.Sleep(time.Minute) // for late requests
		if cells := u.model.cells(); u.failed || u.state() != cluster.Disabled || len(cells) > 0 {
			t.Fatalf("HFILEKIT_SEED=%d: the table is %s with %d cells", seed, u.state(), len(cells))
		}
	})
}

func TestSimulatedRestoresUndoALoadAndLeaveTheTableOnline(t *testing.T) {
	count := 300
	if testing.Short() {
		count = 25
	}
	simulate(t, count, func(t *testing.T, seed int) { newUndoing(t, seed).play() })
}
