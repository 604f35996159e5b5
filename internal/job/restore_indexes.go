package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	phoenixcatalog "github.com/hfilekit/hfilekit/internal/schemas/phoenix"
)

// indexRestores returns a restore for each index of a Phoenix table that has a table of its own, and a snapshot
// beside the table's. It warns of the other indexes.
func indexRestores(
	ctx context.Context, r *run.Run, client *cluster.Client, name schema.TableName,
) ([]commit.RestoreOptions, error) {
	descriptor, err := client.Table(ctx, name)
	if errors.Is(err, cluster.ErrNoTable) {
		return nil, nil
	}
	if err != nil || !slices.ContainsFunc(descriptor.Coprocessors(), isPhoenixClass) {
		return nil, err
	}
	table, err := phoenixcatalog.Read(ctx, client, quotedName(name))
	if errors.Is(err, errs.ErrUsage) {
		r.Warn(fmt.Sprintf("only the HBase table %s is restored, and no Phoenix index with it: %v", name, err))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var restores []commit.RestoreOptions
	for _, index := range table.Indexes {
		if index.Kind == phoenix.Local {
			continue
		}
		snapshot := commit.IndexSnapshotName(r.Job.Snapshot, index.Physical)
		_, err := client.Snapshot(ctx, snapshot)
		switch {
		case errors.Is(err, cluster.ErrNoSnapshot):
			r.Warn(fmt.Sprintf("the index %s has no snapshot %s, so it is wrong after the restore; drop it and create it again",
				index.Name, snapshot))
		case err != nil:
			return nil, err
		default:
			restores = append(restores, commit.RestoreOptions{Table: index.Physical, Snapshot: snapshot, Confirmed: true})
		}
	}
	return restores, nil
}

func isPhoenixClass(class string) bool { return strings.HasPrefix(class, "org.apache.phoenix.") }

// quotedName returns the name in SQL of the Phoenix table that an HBase table holds.
func quotedName(name schema.TableName) string {
	separator := "."
	if strings.Contains(name.String(), ":") {
		separator = ":"
	}
	return `"` + strings.Replace(name.String(), separator, `"."`, 1) + `"`
}

// applyWithIndexes restores a table and then its indexes. Those are offline from before until their
// turn, so that a query through one fails where it would be wrong.
func applyWithIndexes(ctx context.Context, env commit.Env, table *commit.Restore, indexes []commit.RestoreOptions) error {
	indexes, err := takeOffline(ctx, env, table, indexes)
	if err != nil {
		return err
	}
	err = table.Apply(ctx)
	if err != nil && table.GaveUp() {
		for _, index := range indexes {
			if index.WasOnline {
				err = errors.Join(err, env.Cluster.EnableTable(ctx, index.Table))
			}
		}
		return err
	}
	if err != nil && len(indexes) > 0 {
		return errs.Partial(fmt.Errorf("%w\nThe tables of its Phoenix indexes, such as %s, stay disabled until the restore "+
			"succeeds, or you enable them in the HBase shell", err, indexes[0].Table))
	}
	for i := 0; err == nil && i < len(indexes); i++ {
		err = restoreIndex(ctx, env, indexes[i])
	}
	return err
}

// takeOffline returns the indexes that are yet to be restored. Once the table has been, one that is online has too,
// and may have had writes since.
func takeOffline(
	ctx context.Context, env commit.Env, table *commit.Restore, indexes []commit.RestoreOptions,
) (offline []commit.RestoreOptions, err error) {
	for _, index := range indexes {
		state, err := env.Cluster.TableState(ctx, index.Table)
		if err != nil {
			return nil, err
		}
		if state == cluster.Enabled {
			if table.Restored() {
				continue
			}
			if err := table.CheckLock(ctx); err != nil {
				return nil, err
			}
			if err := env.Cluster.DisableTable(ctx, index.Table); err != nil {
				return nil, err
			}
		}
		index.WasOnline = !table.FoundDisabled(index.Table)
		offline = append(offline, index)
	}
	return offline, nil
}

func restoreIndex(ctx context.Context, env commit.Env, options commit.RestoreOptions) (err error) {
	restore, err := commit.BeginRestore(ctx, env, options)
	defer func() { err = restore.Close(err) }()
	if err != nil {
		return err
	}
	if err := restore.Apply(restore.Context()); err != nil {
		return err
	}
	return restore.Finish(restore.Context())
}
