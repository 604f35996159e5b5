package job

import (
	"context"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/load"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/job/spec"
	"github.com/hfilekit/hfilekit/internal/schemas/catalog"
)

// Restore puts job.Table back as it was in job.Snapshot.
func Restore(ctx context.Context, job spec.Job) (spec.Summary, error) {
	return run.Do(ctx, job, "restore", restoreTable)
}

func restoreTable(ctx context.Context, r *run.Run) (err error) {
	j := r.Job
	if j.Table == "" || j.Snapshot == "" || len(j.Inputs) > 0 {
		return errs.Usagef("a restore takes --table and --snapshot, and no input")
	}
	if err := schema.CheckSnapshotName(j.Snapshot); err != nil {
		return errs.Usage(err)
	}
	client, table, err := namedTable(ctx, r)
	if err != nil {
		return err
	}
	env, err := load.Connect(ctx, r)
	if err != nil {
		return err
	}
	if j.Yes && !j.NoCatalog {
		if err := catalog.BeforeRestore(ctx, client, table, r.Warn); err != nil {
			return err
		}
	}
	indexes, err := indexRestores(ctx, r, client, table)
	if err != nil {
		return err
	}

	options := commit.RestoreOptions{Table: table, Snapshot: j.Snapshot, Confirmed: j.Yes}
	for _, index := range indexes {
		options.Indexes = append(options.Indexes, index.Table)
	}
	restore, err := commit.BeginRestore(ctx, env, options)
	defer func() {
		r.Summary.LoadSummary = spec.LoadSummary{
			Table: table.String(), Snapshot: restore.Snapshot.Name, SnapshotTime: restore.Snapshot.Time,
			Resumed: restore.Resumed, Created: restore.Created,
		}
		err = restore.Close(err)
	}()
	if err != nil {
		return err
	}
	ctx = restore.Context()
	if err := applyWithIndexes(ctx, env, restore, indexes); err != nil {
		return err
	}
	if restore.Created {
		r.Warn(fmt.Sprintf("table %s had been dropped, and is back without its grants; grant them again", table))
	}
	if !j.NoCatalog {
		if err := restore.CheckLock(ctx); err != nil {
			return err
		}
		if err := catalog.Restore(ctx, client, restore.Snapshot, r.Warn); err != nil {
			return err
		}
	}
	return restore.Finish(ctx)
}
