package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/load"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/job/spec"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/snapshot"
	"github.com/hfilekit/hfilekit/internal/schemas/catalog"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// namesSnapshot reports whether an input of an import is meant for a snapshot. A remote one is known by its name alone,
// so that other imports pay nothing for the question, and a finished copy finds its receipt after the snapshot is gone.
func namesSnapshot(ctx context.Context, r *run.Run) bool {
	return slices.ContainsFunc(r.Job.Inputs, func(input string) bool {
		path, err := r.Env.Storage.Parse(input)
		if err != nil || input == "-" {
			return false
		}
		if path.Scheme() != storage.SchemeFile {
			return snapshot.InSnapshotsFolder(path)
		}
		recognized, _ := snapshot.Recognize(ctx, path) // An import reports a missing input in its own way.
		return recognized
	})
}

// importSnapshot copies a snapshot's stored cells to the job's table or folder.
func importSnapshot(ctx context.Context, r *run.Run) error {
	if len(r.Job.Inputs) > 1 {
		return errs.Usagef("a snapshot is copied by itself; give it as the only input")
	}
	if err := spec.CheckScope(*r.Job, "import SNAPSHOT"); err != nil {
		return err
	}
	folder, err := r.Env.Storage.Resolve(ctx, r.Job.Inputs[0])
	if err != nil {
		return err
	}
	if r.Job.Table == "" {
		return copyToFolder(ctx, r, folder)
	}
	return copyToTable(ctx, r, folder)
}

func openToCopy(ctx context.Context, folder storage.Path) (*snapshot.Snapshot, error) {
	s, err := snapshot.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	return s, s.CheckScannable(s.Table.FamilyNames())
}

// copyToFolder writes the files that a new table would get.
func copyToFolder(ctx context.Context, r *run.Run, folder storage.Path) error {
	if err := spec.CheckScope(*r.Job, "import --out"); err != nil {
		return err
	}
	s, err := openToCopy(ctx, folder)
	if err != nil {
		return err
	}
	design, err := load.NewDesign(r, schema.NewTemplate(s.Table, s.Splits()))
	if err != nil {
		return err
	}
	out, err := ClaimOut(ctx, r)
	if err != nil {
		return err
	}
	defer out.Close()
	files := FilePlan{Dir: out.Dir, Manifest: true, Splits: design.Splits, Regions: r.Job.Regions}
	t := &TableImport{Run: r}
	if err := t.followTable(&files, destination{new(commit.Target), design}); err != nil {
		return err
	}
	if _, err := copyFiles(ctx, r, s, files); err != nil {
		return err
	}
	return FinishOut(ctx, r, out)
}

// copyToTable takes the steps of importToTable.
func copyToTable(ctx context.Context, r *run.Run, folder storage.Path) (err error) {
	options, err := load.Options(r)
	if err != nil {
		return err
	}
	if options.Name, err = commit.NameOf(r.Env.Storage, commit.KindImport, r.Job.Inputs); err != nil {
		return err
	}
	options.Inputs = func(context.Context) ([]storage.Path, error) { return snapshot.ManifestFiles(folder), nil }
	env, err := load.Connect(ctx, r)
	if err != nil {
		return err
	}
	t := &TableImport{Run: r}

	bulk, err := commit.Preflight(ctx, env, options)
	defer func() { err = t.Close(bulk, err) }()
	if err != nil {
		return err
	}
	if err := t.openCatalog(ctx, bulk.Name); err != nil {
		return err
	}
	var plan *commit.Plan
	if bulk.NeedsFiles { // Otherwise the journal has them.
		s, err := openToCopy(ctx, folder)
		if err != nil {
			return err
		}
		to, err := t.decideCopy(ctx, &bulk.Target, s)
		if err != nil {
			return err
		}
		if plan, err = t.buildCopy(ctx, to, s, bulk.Dir); err != nil {
			return err
		}
	}
	return t.Commit(ctx, bulk, plan)
}

func (t *TableImport) openCatalog(ctx context.Context, table schema.TableName) error {
	client, err := t.Env.Cluster(ctx)
	if err == nil && !t.Job.NoCatalog {
		t.catalog, err = catalog.Open(ctx, client, table, t.Warn)
	}
	return err
}

// decideCopy fixes the regions and the mapping, and checks the table against the snapshot's.
func (t *TableImport) decideCopy(ctx context.Context, target *commit.Target, s *snapshot.Snapshot) (to destination, err error) {
	if target.Table == nil && t.Job.Like == "" {
		target.Like = portableTemplate(s, t.Warn)
	}
	to.Target = target
	if to.design, err = load.DesignFor(ctx, t.Run, target); err != nil {
		return to, err
	}
	t.startState(target, to.design)
	t.State.Regions = t.Job.Regions

	table := tableOfCopy(to, s)
	if target.Table == nil {
		err = t.checkNewFamilies(target, table.Families)
	}
	if err := errors.Join(err, t.compareFamilies(table, s)); err != nil {
		return to, err
	}
	if t.State.Schema, err = recordedSchema(ctx, t.Run, s); err != nil {
		return to, err
	}
	return to, t.catalog.Check(t.State.Schema)
}

// clusterSettings say how the source's cluster keeps a table. Another cluster needs its own.
var clusterSettings = []string{"hbase.store.file-tracker.impl", "hbase.rsgroup.name"}

// portableTemplate returns a snapshot's settings and regions, as any cluster can take them.
func portableTemplate(s *snapshot.Snapshot, warn func(string)) *schema.Template {
	like := schema.NewTemplate(s.Table, s.Splits())
	// A region server that cannot load a table's coprocessor aborts.
	if classes := like.Table.Coprocessors(); len(classes) > 0 {
		warn(fmt.Sprintf("the copy does not get the coprocessors of table %s, %q; add them in the HBase shell",
			s.Table.Name, classes))
	}
	unportable := func(key, _ string) bool {
		return slices.Contains(clusterSettings, key) || strings.HasPrefix(strings.ToLower(key), "coprocessor$")
	}
	maps.DeleteFunc(like.Table.Attributes, unportable)
	for _, family := range like.Table.Families {
		maps.DeleteFunc(family.Attributes, unportable)
	}
	return like
}

// tableOfCopy returns the descriptor that the table has, or will get.
func tableOfCopy(to destination, s *snapshot.Snapshot) *schema.Table {
	if to.Table != nil {
		return to.Table
	}
	return to.design.NewTable(to.Name, s.Table.Families)
}

func (t *TableImport) compareFamilies(table *schema.Table, s *snapshot.Snapshot) error {
	for _, source := range s.Table.Families {
		if err := (&commit.Target{Name: table.Name, Table: table}).CheckFamily(source.Name); err != nil {
			return err
		}
		family, _ := table.Family(source.Name)
		if schema.ScanRules(family, t.Started) != schema.ScanRules(source, t.Started) || schema.CheckScanRules(family) != nil {
			t.Warn(fmt.Sprintf("family %s of table %s differs from the snapshot's in VERSIONS, MIN_VERSIONS, TTL, "+
				"KEEP_DELETED_CELLS or NEW_VERSION_BEHAVIOR, so scans of it may show other cells", family.Name, table.Name))
		}
	}
	return nil
}

func (t *TableImport) buildCopy(
	ctx context.Context, to destination, s *snapshot.Snapshot, dir storage.Path,
) (*commit.Plan, error) {
	files := t.State.FilePlan(dir)
	if err := t.followTable(&files, to); err != nil {
		return nil, err
	}
	built, err := copyFiles(ctx, t.Run, s, files)
	if err != nil {
		return nil, err
	}
	plan := loadable(dir, built)
	table := tableOfCopy(to, s)
	plan.PrefixBloom = slices.ContainsFunc(table.Families, func(f schema.Family) bool { return f.BloomPrefixLength() > 0 })
	if to.Table == nil {
		plan.Families, plan.Attributes = table.Families, table.Attributes
		plan.Splits = built.Splits
	}
	return plan, nil
}

// copyFiles is BuildFiles for a snapshot, whose cells need no sort.
func copyFiles(ctx context.Context, r *run.Run, s *snapshot.Snapshot, plan FilePlan) (result builder.Result, err error) {
	if len(plan.Splits) == 0 && plan.Regions > 1 {
		if plan.Splits, err = s.EvenSplits(ctx, plan.Regions); err != nil {
			return result, err
		}
	}
	options, err := builderLimits(r)
	if err != nil {
		return result, err
	}
	options.Dir, options.Manifest = plan.Dir, plan.Manifest
	options.Splits, options.MaxFileSize = plan.Splits, plan.MaxFileSize
	options.Family, options.Placement = familyOptions(r, plan), plan.Placement
	options.OnProgress = func(done, total int64) { r.Progress("writing", done, total) }
	r.EnterPhase("writing")
	result, err = builder.WriteOrdered(ctx, options, builder.Ordered{
		Families: s.Table.FamilyNames(), Size: s.Size(),
		Read: func(ctx context.Context, start, stop []byte, out *builder.Sink) error {
			return s.ReadStored(ctx, read.Range{Start: start, Stop: stop}, s.Table.FamilyNames(), out.WriteCells)
		},
	})
	r.Summary.Rows = result.Rows
	countBuilt(r, result)
	return result, err
}
