package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/bulk/replace"
	"github.com/hfilekit/hfilekit/internal/job/indexed"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	phoenixcatalog "github.com/hfilekit/hfilekit/internal/schemas/phoenix"
)

const (
	// indexChecker is the coprocessor that checks unverified rows.
	indexChecker = "org.apache.phoenix.index.GlobalIndexChecker"
	// maxPlans is how often one run makes its files, where they keep becoming outdated.
	maxPlans = 3
)

// HasIndexes reports whether the records are for a Phoenix table with indexes.
func HasIndexes(in *pipeline.Stream) bool {
	return in != nil && in.Phoenix() != nil && len(in.Phoenix().Indexes) > 0
}

// checkIndexes refuses, before any input is read, the indexes that a load cannot keep right.
func checkIndexes(ctx context.Context, r *run.Run, table *phoenix.Table) error {
	if len(table.Indexes) == 0 {
		return nil
	}
	client, err := r.Env.Cluster(ctx)
	if err != nil {
		return err
	}
	for _, index := range table.Indexes {
		for _, column := range index.Key {
			if c := &table.Columns[index.Sources[column]]; c.Expression != "" && c.Default == nil {
				return errs.Usagef("%s has the index %s on the column %s, whose default, %s, is not a literal; "+
					"drop the index and create it again after the load", table.Name, index.Name, c.Name, c.Expression)
			}
		}
		if index.Kind == phoenix.Local {
			continue
		}
		descriptor, err := client.Table(ctx, index.Physical)
		if err != nil {
			return err
		}
		if index.Kind == phoenix.Global && !slices.Contains(descriptor.Coprocessors(), indexChecker) {
			return errs.Usagef("%s has the index %s, which is of the design from before Phoenix 4.15 and 5.1, and checks no "+
				"row against its table; convert it with Phoenix's IndexUpgradeTool", table.Name, index.Name)
		}
		if err := replace.CheckReadable(ctx, client, index.Physical, index.Families(), "a load checks the index rows"); err != nil {
			return err
		}
	}
	return replace.CheckReadable(ctx, client, table.Physical, table.Families(), "a load with indexes reads the rows")
}

// importUntilCurrent loads the records, and does so again where the table has changed under the files.
func importUntilCurrent(ctx context.Context, r *run.Run, in *pipeline.Stream) error {
	partial := false
	for plans := 1; ; plans++ {
		err := importToTable(ctx, r, in)
		partial = partial || errors.Is(err, errs.ErrPartial)
		if partial && !errors.Is(err, errs.ErrPartial) {
			err = errs.Partial(err)
		}
		if !errors.Is(err, commit.ErrOutdated) || plans == maxPlans || !canReadAgain(ctx, r, in) {
			return err
		}
		r.Warn("the table has changed under the load, which starts again from its input")
		again, openErr := PhoenixRecords(r.Job, in.Phoenix())
		if openErr != nil {
			return errors.Join(err, openErr)
		}
		in = again
		r.Summary.Cells = 0
	}
}

func canReadAgain(ctx context.Context, r *run.Run, in *pipeline.Stream) bool {
	options, err := importOptions(ctx, r, in)
	return err == nil && options.Inputs != nil
}

// unverifiedLife returns how long Phoenix keeps an unverified row that its table does not bear out.
func (t *TableImport) unverifiedLife() (time.Duration, error) {
	const week = 7 * 24 * time.Hour
	millis, err := t.Env.Config.Int("phoenix.global.index.row.age.threshold.to.delete.ms", week.Milliseconds())
	return time.Duration(millis) * time.Millisecond, err
}

// Indexes returns commit.Options.Indexes.
func (t *TableImport) Indexes(ctx context.Context) (*commit.Indexes, error) {
	if !HasIndexes(t.In) {
		return nil, nil
	}
	client, err := t.Env.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	life, err := t.unverifiedLife()
	if err != nil {
		return nil, err
	}
	table := t.In.Phoenix()
	guard := &indexed.Guard{Cluster: client, Table: table, MaxAge: life / 2}
	indexes := &commit.Indexes{Outdated: func(ctx context.Context, l *commit.Load) (string, error) {
		var planned ImportState
		if err := json.Unmarshal(l.JobState(), &planned); err != nil {
			return "", err
		}
		if planned.PhoenixSchema != table.Fingerprint {
			return "the table's schema or its indexes have changed", nil
		}
		if err := phoenixcatalog.CheckUnchanged(ctx, client, t.Job.PhoenixTable, table.Fingerprint); err != nil {
			return "", err
		}
		return guard.Outdated(ctx, l, planned.Timestamp, planned.Splits)
	}}
	indexes.Repair = t.repairIndexes
	for _, index := range table.Indexes {
		if index.Kind != phoenix.Local {
			indexes.Tables = append(indexes.Tables, index.Physical)
		}
	}
	return indexes, nil
}

// repairIndexes is commit.Indexes.Repair.
func (t *TableImport) repairIndexes(ctx context.Context, l *commit.Load, sent commit.Sent) error {
	var planned ImportState
	if err := json.Unmarshal(sent.JobState, &planned); err != nil || planned.PhoenixSchema == "" {
		return err
	}
	client, err := t.Env.Cluster(ctx)
	if err != nil {
		return err
	}
	repair := indexed.Repair{
		Cluster: client, Table: t.In.Phoenix(), Timestamp: planned.Timestamp, TempDir: t.Job.TempDir, CheckLock: l.CheckLock,
	}
	repaired, err := repair.Run(ctx, sent)
	if repaired > 0 && err == nil {
		t.Warn(fmt.Sprintf("somebody else wrote to %s while it was being loaded, so %d of its index rows have been corrected",
			repair.Table.Name, repaired))
	}
	return err
}

// buildWithIndexes is BuildFiles for a table that has indexes, and returns the files of them all.
func (t *TableImport) buildWithIndexes(ctx context.Context, target *commit.Target, files FilePlan) (*commit.Plan, error) {
	options, err := t.indexedOptions(ctx, target)
	if err != nil {
		return nil, err
	}
	var all *indexed.Builder
	files.newBuilder = func(ctx context.Context, own builder.Options) (fileBuilder, error) {
		options.Files = own
		all = indexed.NewBuilder(ctx, options)
		return all, nil
	}
	built, err := BuildFiles(ctx, t.Run, t.In, files)
	if err != nil {
		return nil, err
	}
	t.State.Replaced.Add(built.Replaced)
	plan := loadable(all.TableDir(), built)
	for _, part := range all.IndexFiles() {
		for _, file := range loadable(part.Dir, part.Result).Files {
			file.Table, file.Stage = part.Table, part.Stage
			plan.Files = append(plan.Files, file)
			t.State.IndexCells += file.Cells
		}
	}
	return plan, nil
}

func (t *TableImport) indexedOptions(ctx context.Context, target *commit.Target) (o indexed.Options, err error) {
	client, err := t.Env.Cluster(ctx)
	if err != nil {
		return o, err
	}
	life, err := t.unverifiedLife()
	if err != nil {
		return o, err
	}
	now := t.State.Timestamp
	o = indexed.Options{
		Cluster: client, Table: t.In.Phoenix(), IndexFiles: map[*phoenix.Index]builder.Options{},
		Now: now, AgedBefore: now - life.Milliseconds()/2,
	}
	if family, _ := target.Table.Family(o.Table.EmptyFamily); family.TTLSeconds() > 0 {
		o.ExpiredBefore = now - 1000*family.TTLSeconds()
	}
	for _, index := range o.Table.Indexes {
		if index.Kind == phoenix.Local {
			continue
		}
		to := destination{Target: &commit.Target{Name: index.Physical}}
		if to.Table, err = client.Table(ctx, to.Name); err != nil {
			return o, fmt.Errorf("the index %s: %w", index.Name, err)
		}
		if to.Regions, err = client.Regions(ctx, to.Name); err != nil {
			return o, err
		}
		var files FilePlan
		if err := t.followTable(&files, to); err != nil {
			return o, err
		}
		o.IndexFiles[index] = builder.Options{
			Splits: to.Regions.Splits(), Family: familyOptions(t.Run, files), Placement: files.Placement, MaxFileSize: files.MaxFileSize,
		}
	}
	return o, nil
}
