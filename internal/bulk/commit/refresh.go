package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/storage/journal"
	"github.com/hfilekit/hfilekit/internal/storage/lease"
)

// A refresh is a load whose files have markers for the rows that the table had when they were
// built (Options.Replace). It has none for the rows of another refresh that is loaded after that,
// so the refreshes of a table take turns, and only the latest one can be resumed. The state folder holds:
//
//	refreshes/TABLE.lock    held while a refresh runs
//	refreshes/TABLE.json    the claim of the latest refresh, until that is finished

// claim names a refresh.
type claim struct {
	ID string `json:"id"`
	// Journal is the name of its journal, or until it has one, of the previous refresh's.
	Journal string `json:"journal,omitempty"`
}

// Turn holds the lock under which one refresh of a table runs at a time.
type Turn struct {
	lease  *lease.Lease
	path   storage.Path
	latest claim
}

// TakeTurn fails if a refresh of the table is running. It also makes sure that no request of one
// that was killed loads its files later. A load takes its own turn; the caller releases this one.
func TakeTurn(ctx context.Context, env Env, table schema.TableName) (*Turn, error) {
	return takeTurn(ctx, env, table, "")
}

func takeTurn(ctx context.Context, env Env, table schema.TableName, ownJournal string) (*Turn, error) {
	dir, name := env.StateDir.Join("refreshes"), tableKey(env, table)
	held, err := lease.Acquire(ctx, dir.Join(name+".lock"))
	if err != nil {
		return nil, explainBusy(err, table)
	}
	t := &Turn{lease: held, path: held.Guard(dir.Join(name + ".json"))}
	claims, err := journal.ReadPage[claim](ctx, t.path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, journal.ErrDamaged): // No refresh can be resumed.
		return t, nil
	case err == nil:
		t.latest = claims[0]
		if key := t.latest.Journal; key != "" && key != ownJournal {
			err = resolveRequests(ctx, env, key)
		}
	}
	if err != nil {
		t.Release()
		return nil, explainBusy(err, table)
	}
	return t, nil
}

// explainBusy hides lease.ErrLocked, which would mean that another run has taken over this very load.
func explainBusy(err error, table schema.TableName) error {
	if errors.Is(err, lease.ErrLocked) {
		return fmt.Errorf("table %s takes one --replace at a time, or one load with indexes, and %s", table, err.Error())
	}
	return err
}

// resolveRequests does for another load's requests in flight what its own next run would do first.
func resolveRequests(ctx context.Context, env Env, key string) (err error) {
	other := &Load{env: env, key: key}
	other.env.Warn = func(string) {} // They speak of sending files again.
	if state := other.peek(ctx, key); len(state.inFlight()) == 0 {
		return nil
	}
	if other.journal, err = journal.Open[record](ctx, other.journalDir(key)); err != nil {
		return err
	}
	defer other.journal.Close()
	return other.readJournal(ctx)
}

// Claim makes the refresh of that ID the latest. A job that builds files before Preflight claims
// before it reads the table, and passes the ID as Options.Claimed.
func (t *Turn) Claim(ctx context.Context, id string) error {
	if t.IsClaimedBy(id) {
		return nil
	}
	return journal.WritePage(ctx, t.path, claim{ID: id, Journal: t.latest.Journal})
}

// IsClaimedBy reports whether the refresh of that ID was the latest when the turn began, and unfinished.
func (t *Turn) IsClaimedBy(id string) bool { return t.latest.ID == id }

// Release ends the turn. Call it once.
func (t *Turn) Release() { t.lease.Release() }

// takeTurn does nothing in a dry run, or unless the load is a refresh or has indexes.
func (l *Load) takeTurn(ctx context.Context) (err error) {
	if !l.opts.Replace && l.opts.Indexes == nil || l.opts.DryRun {
		return nil
	}
	if l.turn, err = takeTurn(ctx, l.env, l.Name, l.key); err != nil {
		return err
	}
	if l.opts.Claimed != "" && !l.turn.IsClaimedBy(l.opts.Claimed) {
		return fmt.Errorf("another --replace of table %s has begun since this one read it, or a load with its indexes, "+
			"so this one has stopped; run it again if its input is the newer", l.Name)
	}
	return nil
}

func (l *Load) refreshID() string { return cmp.Or(l.opts.Claimed, l.begin.ID) }

// overtaken reports whether the journal's load is a refresh, and no longer the latest.
func (l *Load) overtaken() bool { return l.turn != nil && !l.turn.IsClaimedBy(l.refreshID()) }

// claimTurn comes only once the files are built, so that a refresh with bad input leaves an earlier one resumable.
func (l *Load) claimTurn(ctx context.Context) error {
	if l.turn == nil {
		return nil
	}
	return journal.WritePage(ctx, l.turn.path.Guarded(l.CheckLock), claim{ID: l.refreshID(), Journal: l.key})
}

// dropClaim follows a finished refresh. A claim that stays does no harm.
func (l *Load) dropClaim(ctx context.Context) {
	if l.turn != nil {
		_ = l.turn.path.Remove(ctx)
	}
}

// newRowsFirst holds back the regions that only lose rows for as long as others are due, so that the table is never empty.
func newRowsFirst(requests []*request) []*request {
	first := slices.DeleteFunc(slices.Clone(requests), func(r *request) bool {
		return !slices.ContainsFunc(r.files, func(f *trackedFile) bool { return !f.MarkersOnly })
	})
	if len(first) == 0 {
		return requests
	}
	return first
}
