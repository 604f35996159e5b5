package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/storage/journal"
)

// A restore disables the table, restores the snapshot and enables the table, unless it found it
// disabled. It then forgets the loads that it has undone, since going on with one would skip files
// that the table no longer has.
// Each step looks at the table's state first, so any of them can be taken again. The journal keeps
// loads away meanwhile, and keeps a later run from restoring again once the table has been online.

// RestoreOptions describe a restore.
type RestoreOptions struct {
	Table    schema.TableName
	Snapshot string
	// Confirmed accepts the cost. Without it, the error says what that is.
	Confirmed bool
	// Indexes are the tables that the caller takes offline and restores with this one; see FoundDisabled.
	Indexes []schema.TableName
	// WasOnline says that it is the caller who has disabled the table, as with an index.
	WasOnline bool
}

// restoreRecord is one step of a restore, as its journal has it.
type restoreRecord struct {
	Begin    *restoreBeginning `json:"begin,omitempty"` // voids all earlier records
	Restored bool              `json:"restored,omitempty"`
}

type restoreBeginning struct {
	ID       string    `json:"id"`
	Cluster  string    `json:"cluster"`
	Table    string    `json:"table"`
	Snapshot string    `json:"snapshot"`
	Time     time.Time `json:"time"` // of the snapshot
	// Disabled names those of the table and its indexes that were disabled before any restore touched them.
	Disabled []string `json:"disabled,omitempty"`
}

// Restore is one run of a restore. A job calls BeginRestore, Apply, Finish and Close. Before
// Finish it puts back whatever else it keeps about the table.
type Restore struct {
	Snapshot cluster.Snapshot
	// Resumed says that an earlier run began it, and Created that the table had been dropped.
	Resumed, Created bool

	env     Env
	opts    RestoreOptions
	journal *journal.Journal[restoreRecord]
	turn    *Turn   // keeps refreshes away
	loads   []*Load // the table's unfinished ones, locked

	begin    *restoreBeginning // nil while there is no journal
	restored bool
	// inDoubt says that a request to restore, of this run or an earlier one, may have been performed.
	inDoubt bool
}

func restoreDir(env Env, table schema.TableName) storage.Path {
	return env.StateDir.Join(restoresFolder, tableKey(env, table))
}

func replayRestore(records []restoreRecord) (begin *restoreBeginning, restored bool) {
	for _, r := range records {
		if r.Begin != nil {
			begin = r.Begin
		}
		restored = r.Restored
	}
	return begin, restored && begin != nil
}

func peekRestore(ctx context.Context, dir storage.Path) (Entry, error) {
	records, err := journal.Peek[restoreRecord](ctx, dir)
	entry := Entry{Kind: kindRestore, State: stateStopped}
	if begin, _ := replayRestore(records); begin != nil {
		entry.ID = begin.ID
		entry.Cluster, entry.Table = begin.Cluster, begin.Table
		entry.Snapshot = begin.Snapshot
	}
	return entry, err
}

// BeginRestore makes every check, and changes no table. The caller must Close the restore, also after an error.
func BeginRestore(ctx context.Context, env Env, opts RestoreOptions) (r *Restore, err error) {
	r = &Restore{env: env, opts: opts}
	if r.journal, err = journal.Open[restoreRecord](ctx, restoreDir(env, opts.Table)); err != nil {
		return r, err
	}
	if err := r.readJournal(ctx); err != nil {
		return r, err
	}
	if r.Resumed && !opts.Confirmed {
		return r, errs.Usagef("the restore of table %s is unfinished; pass --yes to finish it", opts.Table)
	}
	if !r.Resumed {
		if err := r.beginAfresh(ctx); err != nil {
			return r, err
		}
	}
	// A load looks for our journal after writing its own, and we for its after writing ours.
	err = r.lockLoads(ctx)
	if err != nil && !r.inDoubt {
		return r, errors.Join(err, r.clear(ctx))
	}
	return r, err
}

func (r *Restore) readJournal(ctx context.Context) error {
	records, err := r.journal.Read(ctx)
	if errors.Is(err, journal.ErrDamaged) { // Restoring again makes up for whatever it said.
		r.inDoubt = true
		return nil
	}
	r.begin, r.restored = replayRestore(records)
	r.inDoubt = r.begin != nil
	r.Resumed = r.begin != nil && r.begin.Snapshot == r.opts.Snapshot
	if r.Resumed {
		r.Snapshot = cluster.Snapshot{Name: r.begin.Snapshot, Table: r.opts.Table, Time: r.begin.Time}
	}
	return err
}

func (r *Restore) beginAfresh(ctx context.Context) (err error) {
	table := r.opts.Table
	if r.Snapshot, err = r.findSnapshot(ctx); err != nil {
		return err
	}
	_, err = r.env.Cluster.TableState(ctx, table)
	dropped := errors.Is(err, cluster.ErrNoTable)
	if err == nil { // With the grant C alone we could take the table offline, and no more.
		err = checkAdmin(ctx, r.env, table, "a restore")
	}
	if err != nil && !dropped {
		return err
	}
	if !r.opts.Confirmed {
		return errCost(r.Snapshot, dropped)
	}
	disabled, err := r.findDisabled(ctx)
	if err != nil {
		return err
	}
	if r.begin == nil && r.inDoubt { // The journal is damaged.
		if err := r.journal.Clear(ctx); err != nil {
			return err
		}
	}
	r.restored = false
	r.begin = &restoreBeginning{
		ID: storage.RandomName(16), Cluster: r.env.Cluster.ID(), Table: table.String(),
		Snapshot: r.Snapshot.Name, Time: r.Snapshot.Time, Disabled: disabled,
	}
	return r.journal.Append(restoreRecord{Begin: r.begin})
}

// findDisabled lists the tables that someone has disabled on purpose. After an unfinished restore only its journal can tell.
func (r *Restore) findDisabled(ctx context.Context) (names []string, err error) {
	switch {
	case r.begin != nil:
		return r.begin.Disabled, nil
	case r.inDoubt, r.opts.WasOnline:
		return nil, nil
	}
	for _, table := range append([]schema.TableName{r.opts.Table}, r.opts.Indexes...) {
		state, err := r.env.Cluster.TableState(ctx, table)
		switch {
		case errors.Is(err, cluster.ErrNoTable):
		case err != nil:
			return nil, err
		case state == cluster.Disabled, state == cluster.Disabling:
			names = append(names, table.String())
		}
	}
	return names, nil
}

// FoundDisabled reports whether the table, or one of its indexes, was disabled before the restore, and so stays disabled.
func (r *Restore) FoundDisabled(table schema.TableName) bool {
	return slices.Contains(r.begin.Disabled, table.String())
}

func errCost(snapshot cluster.Snapshot, dropped bool) error {
	taken := fmt.Sprintf("%s (%s ago)", snapshot.Time.Format(time.RFC3339), time.Since(snapshot.Time).Round(time.Second))
	if dropped {
		return errs.Usagef("table %s does not exist. Restoring snapshot %s creates it as it was at %s, without its grants. "+
			"Nothing was changed; pass --yes to restore", snapshot.Table, snapshot.Name, taken)
	}
	return errs.Usagef("restoring snapshot %s costs a short outage of table %s, in which its readers and writers get errors, "+
		"and discards every write since %s, by anyone. Nothing was changed; pass --yes to restore",
		snapshot.Name, snapshot.Table, taken)
}

// findSnapshot refuses another table's: the master would roll that table back, and report success.
func (r *Restore) findSnapshot(ctx context.Context) (cluster.Snapshot, error) {
	snapshot, err := r.env.Cluster.Snapshot(ctx, r.opts.Snapshot)
	switch {
	case errors.Is(err, cluster.ErrNoSnapshot):
		return cluster.Snapshot{}, fmt.Errorf("%w; list_snapshots in the HBase shell shows yours", err)
	case err == nil && snapshot.Table != r.opts.Table:
		return cluster.Snapshot{}, errs.Usagef("snapshot %s is of table %s, and cannot be restored onto %s; name one of "+
			"that table's own, or copy its cells with hfilekit import", snapshot.Name, snapshot.Table, r.opts.Table)
	}
	return snapshot, err
}

// Restored reports whether an earlier run has put the table back, so that Apply only enables it.
func (r *Restore) Restored() bool { return r.restored }

// GaveUp reports, after Apply has failed, that the restore has ended and the table is as it was.
func (r *Restore) GaveUp() bool { return r.begin == nil && !r.inDoubt }

// CheckLock fails if another run has taken the restore over. A job calls it before each change of its own.
func (r *Restore) CheckLock(ctx context.Context) error { return r.journal.Lease().Check(ctx) }

// Context is for the steps after BeginRestore. It outlives a signal by lease.Grace, so that the table comes back.
func (r *Restore) Context() context.Context { return r.journal.Lease().Context() }

func (r *Restore) clear(ctx context.Context) error {
	if err := r.journal.Clear(ctx); err != nil {
		return err
	}
	r.begin = nil
	return nil
}

// Close ends the run, whose error so far is cause. The error matches errs.ErrPartial where the restore is unfinished.
func (r *Restore) Close(cause error) error {
	for _, l := range r.loads {
		l.journal.Close()
	}
	if r.turn != nil {
		r.turn.Release()
	}
	if r.journal != nil {
		r.journal.Close()
	}
	if cause == nil || r.begin == nil {
		return cause
	}
	return errs.Partial(fmt.Errorf("%w\nThe restore is unfinished, and table %s may be disabled. "+
		"Finish it with hfilekit restore --table %[2]s --snapshot %s --yes", cause, r.opts.Table, r.begin.Snapshot))
}
