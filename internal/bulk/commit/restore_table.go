package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/storage/lease"
)

// The steps of a restore that change the table.

// Apply returns once the table has the snapshot's cells, and is online unless it was found disabled.
func (r *Restore) Apply(ctx context.Context) error {
	var journalErr error
	if !r.restored {
		if err := r.rollBack(ctx); err != nil {
			return r.giveUp(ctx, err)
		}
		r.inDoubt = true
		journalErr = r.journal.Append(restoreRecord{Restored: true})
	}
	return errors.Join(journalErr, r.enable(ctx))
}

// mayPass reports whether the master may yet do, or may have done, what an error is about.
func mayPass(err error) bool {
	return errors.Is(err, cluster.ErrUnknown) || errors.Is(err, cluster.ErrNotSent) ||
		errors.Is(err, cluster.ErrMoved) || errors.Is(err, cluster.ErrBusy)
}

// persist takes a step until it reports that it is done. It looks at the table anew after each change and each failure.
func (r *Restore) persist(ctx context.Context, step func(state cluster.TableState, exists bool) (bool, error)) error {
	backoff := r.env.Cluster.Backoff()
	for {
		state, err := r.env.Cluster.TableState(ctx, r.opts.Table)
		exists := err == nil
		if !exists && !errors.Is(err, cluster.ErrNoTable) {
			return err
		}
		done := false
		if exists && state != cluster.Enabled && state != cluster.Disabled {
			err = fmt.Errorf("%w: table %s is %s", cluster.ErrBusy, r.opts.Table, state)
		} else if err = r.CheckLock(ctx); err == nil {
			done, err = step(state, exists)
		}
		if done || err != nil && !mayPass(err) {
			return err
		}
		if err == nil {
			continue
		}
		if err := backoff.Wait(ctx, err); err != nil {
			return err
		}
	}
}

func (r *Restore) rollBack(ctx context.Context) (err error) {
	if r.Resumed { // The name may have gone to another snapshot since.
		found, err := r.findSnapshot(ctx)
		if err != nil {
			return err
		}
		if !found.Time.Equal(r.Snapshot.Time) {
			return fmt.Errorf("snapshot %s has been taken anew since the restore began", found.Name)
		}
	}
	return r.persist(ctx, func(state cluster.TableState, exists bool) (bool, error) {
		if exists && state == cluster.Enabled {
			r.env.Progress("disabling the table", 0, 0)
			return false, r.env.Cluster.DisableTable(ctx, r.opts.Table)
		}
		r.env.Progress("restoring", 0, 0)
		err := r.env.Cluster.RestoreSnapshot(ctx, r.Snapshot)
		r.inDoubt = r.inDoubt || mayPass(err)
		r.Created = r.Created || !exists && err == nil
		return err == nil, err
	})
}

func (r *Restore) enable(ctx context.Context) error {
	if r.FoundDisabled(r.opts.Table) {
		r.env.Warn(fmt.Sprintf("table %s was disabled before the restore, and stays so; enable it in the HBase shell", r.opts.Table))
		return nil
	}
	return r.persist(ctx, func(state cluster.TableState, exists bool) (bool, error) {
		if !exists || state == cluster.Enabled {
			return true, nil
		}
		r.env.Progress("enabling the table", 0, 0)
		return false, r.env.Cluster.EnableTable(ctx, r.opts.Table)
	})
}

// giveUp brings the table back after a refusal, which another run would only meet again.
// After any other failure the master may be at work, and the next run goes on. An index
// stays offline in any case: its table has been restored, so it would give wrong rows.
func (r *Restore) giveUp(ctx context.Context, cause error) error {
	if mayPass(cause) || ctx.Err() != nil || errors.Is(cause, lease.ErrLocked) || r.opts.WasOnline {
		return cause
	}
	if err := r.enable(ctx); err != nil {
		return errors.Join(cause, err)
	}
	if r.inDoubt {
		if err := r.Finish(ctx); err != nil {
			return errors.Join(cause, err)
		}
		return errs.Partial(fmt.Errorf("%w\nThe restore has ended, and an earlier request may have restored table %s",
			cause, r.opts.Table))
	}
	state := "online"
	if r.FoundDisabled(r.opts.Table) {
		state = "still disabled"
	}
	if err := r.clear(ctx); err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w\nTable %s is %s, and was not restored", cause, r.opts.Table, state)
}
