package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/bulk/commit"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/load"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/schemas/catalog"
	"github.com/hfilekit/hfilekit/internal/schemas/hive"
	"github.com/hfilekit/hfilekit/internal/source"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// MinNewRegions is how many regions a new table gets at least, unless a flag says otherwise.
const MinNewRegions = 4

// ImportState is what the journal keeps of an import, besides its files.
type ImportState struct {
	// With these the same input gives the same cells again.
	Timestamp    int64    `json:"timestamp"`
	Seed         uint64   `json:"seed"`
	Counter      uint32   `json:"counter"`
	Splits       [][]byte `json:"splits,omitempty"`
	Regions      int      `json:"regions,omitempty"`
	TableExisted bool     `json:"table_existed,omitempty"`
	// PhoenixSchema is the fingerprint of the Phoenix table that the cells are for.
	PhoenixSchema string `json:"phoenix_schema,omitempty"`

	Schema       mapping.Schema `json:"schema"`
	Rows         int64          `json:"rows"`
	Cells        int64          `json:"cells"`
	Rejected     int64          `json:"rejected,omitempty"`
	Skipped      int64          `json:"skipped,omitempty"`
	Duplicates   int64          `json:"duplicates,omitempty"`
	LargestShift int64          `json:"largest_shift_ms,omitempty"`
	IndexCells   int64          `json:"index_cells,omitempty"`

	Replaced builder.Replaced `json:"replaced,omitzero"`
}

// FilePlan returns the part of a plan of files that the state fixes.
func (s *ImportState) FilePlan(dir storage.Path) FilePlan {
	return FilePlan{
		Dir: dir, Splits: s.Splits, Regions: s.Regions,
		Read: pipeline.Run{Timestamp: s.Timestamp, Seed: s.Seed, Counter: s.Counter},
	}
}

// TableImport is an import into a table, in three steps: Decide, Build and Commit.
// A distributed job takes them in different processes, and passes State on.
type TableImport struct {
	*run.Run
	In    *pipeline.Stream
	State ImportState

	catalog *catalog.Catalog
	hive    *hive.Target
}

func importToTable(ctx context.Context, r *run.Run, in *pipeline.Stream) (err error) {
	options, err := importOptions(ctx, r, in)
	if err != nil {
		return err
	}
	env, err := load.Connect(ctx, r)
	if err != nil {
		return err
	}
	t := &TableImport{Run: r, In: in}
	if options.Indexes, err = t.Indexes(ctx); err != nil {
		return err
	}

	bulk, err := commit.Preflight(ctx, env, options)
	defer func() { err = t.Close(bulk, err) }()
	if err != nil {
		return err
	}
	var plan *commit.Plan
	if bulk.NeedsFiles { // Otherwise the journal has them.
		if err := t.Decide(ctx, &bulk.Target, bulk.JobState()); err != nil {
			return err
		}
		files := t.State.FilePlan(bulk.Dir)
		if bulk.JobState() == nil { // Otherwise a stream is read again only to compare its cells.
			if files.Replacement, err = t.startReplacing(ctx, &bulk.Target); err != nil {
				return err
			}
		}
		if plan, err = t.Build(ctx, &bulk.Target, files); err != nil {
			return err
		}
	}
	return t.Commit(ctx, bulk, plan)
}

// importOptions checks the flags, and lists the inputs.
func importOptions(ctx context.Context, r *run.Run, in *pipeline.Stream) (commit.Options, error) {
	options, err := load.Options(r)
	if err != nil {
		return options, err
	}
	if options.Name, err = commit.NameOf(r.Env.Storage, commit.KindImport, r.Job.Inputs); err != nil {
		return options, err
	}
	// A finished load's input may be gone, so its absence counts only once the journal has been read.
	inputs, listErr := in.Inputs(ctx, r.Env.Storage)
	if listErr != nil && r.Job.LoadID == "" {
		return options, listErr
	}
	if !slices.ContainsFunc(inputs, (*source.Input).IsStream) {
		var paths []storage.Path
		for _, input := range inputs {
			paths = append(paths, input.Path)
		}
		options.Inputs = func(context.Context) ([]storage.Path, error) { return paths, listErr }
	}
	return options, nil
}

// Decide fixes all that is not in the input, or takes it from the state of an earlier run.
func (t *TableImport) Decide(ctx context.Context, target *commit.Target, earlier json.RawMessage) (err error) {
	design, err := t.checkDesign(ctx, target)
	if err != nil {
		return err
	}
	if earlier == nil {
		t.startState(target, design)
	} else if err := json.Unmarshal(earlier, &t.State); err != nil {
		return err
	}
	if err := t.openSchemas(ctx, target.Name); err != nil {
		return err
	}
	given, recorded := t.In.GivenKey(), t.catalog.Entry().Key
	key, err := catalog.AdmitKey(recorded, given, t.State.TableExisted)
	if err != nil {
		return err
	}
	if given.Format == "" && !recorded.Generated() {
		t.Warn(MadeUpKeysWarning)
	}
	if err := errors.Join(t.In.UseKey(key), t.In.UseTypes(t.Recorded())); err != nil {
		return err
	}
	if t.In.NeedsCounter() && earlier == nil && !t.Job.DryRun {
		t.State.Counter, err = t.catalog.NextCounter(ctx)
	}
	return err
}

// Recorded returns the table's entry in the catalog, once Decide has read it.
func (t *TableImport) Recorded() mapping.Schema { return t.catalog.Entry().Schema }

// MadeUpKeysWarning is for a job whose flags say nothing of row keys.
const MadeUpKeysWarning = "no --row-key is given, so the rows get generated keys, and loading the same records again " +
	"adds them again; pass --row-key FIELD, or --generate-key sequence if that is meant"

func (t *TableImport) startState(target *commit.Target, design *schema.Design) {
	t.State = ImportState{Timestamp: t.Started.UnixMilli(), Seed: rand.Uint64(), TableExisted: target.Table != nil}
	if t.In != nil && t.In.Phoenix() != nil {
		t.State.PhoenixSchema = t.In.Phoenix().Fingerprint
	}
	if HasIndexes(t.In) { // A run may make its files more than once, and each time must come after all before.
		t.State.Timestamp = time.Now().UnixMilli()
	}
	if t.Job.Replace { // The markers must also cover what was written in the millisecond in which the run began.
		t.State.Timestamp++
	}
	if target.Table != nil {
		t.State.Splits = target.Regions.Splits()
	} else {
		t.State.Splits = design.Splits
		t.State.Regions = cmp.Or(t.Job.Regions, max(MinNewRegions, t.Threads()))
	}
}

// openSchemas opens the places where the table's mapping is recorded, once.
func (t *TableImport) openSchemas(ctx context.Context, table schema.TableName) error {
	client, err := t.Env.Cluster(ctx)
	if err == nil && t.catalog == nil && !t.Job.NoCatalog && t.In.Mapped() {
		t.catalog, err = catalog.Open(ctx, client, table, t.Warn)
	}
	return errors.Join(err, t.openHive(ctx, table))
}

// Commit loads the plan's files, or where plan is nil the journal's, and records the mapping.
func (t *TableImport) Commit(ctx context.Context, bulk *commit.Load, plan *commit.Plan) error {
	if plan != nil {
		if err := t.checkNewFamilies(&bulk.Target, plan.Families); err != nil {
			return err
		}
		if err := t.checkPhoenixSchema(ctx); err != nil {
			return err
		}
		if err := t.sealPlan(ctx, bulk.Name, plan); err != nil {
			return err
		}
	}
	if err := bulk.Prepare(ctx, plan); err != nil {
		return err
	}
	if !bulk.Pending() {
		return bulk.Finish()
	}
	if err := errors.Join(json.Unmarshal(bulk.JobState(), &t.State), t.openSchemas(ctx, bulk.Name)); err != nil {
		return err
	}
	if err := bulk.CheckLock(ctx); err != nil {
		return err
	}
	if !HasIndexes(t.In) { // Otherwise Send does that.
		if err := t.checkPhoenixSchema(ctx); err != nil {
			return err
		}
	}
	if err := t.catalog.SaveFor(ctx, bulk.Snapshot()); err != nil {
		return err
	}
	if err := t.catalog.Record(ctx, t.State.Schema); err != nil {
		return err
	}
	if err := bulk.Send(ctx); err != nil {
		return err
	}
	if err := t.verifyReplaced(ctx, &bulk.Target); err != nil {
		return err
	}
	if err := bulk.CheckLock(ctx); err != nil {
		return err
	}
	t.catalog.NoteLoad(ctx, t.State.Rows, t.State.Cells)
	if err := t.withHive(ctx, (*hive.Target).Register); err != nil {
		return err
	}
	return bulk.Finish()
}

// sealPlan checks the mapping of all the records against what is recorded, and puts the state into the plan.
func (t *TableImport) sealPlan(ctx context.Context, table schema.TableName, plan *commit.Plan) (err error) {
	if err := t.checkReplacing(); err != nil {
		return err
	}
	if err := t.openSchemas(ctx, table); err != nil {
		return err
	}
	if err := errors.Join(t.catalog.Check(t.State.Schema), t.withHive(ctx, (*hive.Target).Check)); err != nil {
		return err
	}
	s := &t.Summary
	t.State.Rows, t.State.Rejected = s.Rows, s.Rejected
	t.State.Skipped = s.Skipped
	t.State.Cells = s.Cells
	t.State.Duplicates, t.State.LargestShift = s.Duplicates, s.LargestShift
	plan.JobState, err = json.Marshal(t.State)
	return err
}

// Close ends the load, whose error so far is cause. The summary gets the counts of the run that read the input.
func (t *TableImport) Close(bulk *commit.Load, cause error) error {
	var journaled *ImportState
	err := load.Close(t.Run, bulk, cause, &journaled)
	if journaled != nil {
		t.Summary.Rows, t.Summary.Rejected = journaled.Rows, journaled.Rejected
		t.Summary.Skipped = journaled.Skipped
		t.Summary.Duplicates, t.Summary.LargestShift = journaled.Duplicates, journaled.LargestShift
		t.Summary.Cells -= journaled.Replaced.Markers + journaled.IndexCells
		t.Summary.IndexCells = journaled.IndexCells
		if t.Job.Replace {
			t.Summary.RowsRemoved = &journaled.Replaced.RowsRemoved
		}
	}
	return err
}
