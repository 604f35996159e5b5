package hfilekit

import (
	"context"
	"io"
	"iter"

	"github.com/hfilekit/hfilekit/hfile"
	jobs "github.com/hfilekit/hfilekit/internal/job"
	"github.com/hfilekit/hfilekit/internal/job/doctor"
	"github.com/hfilekit/hfilekit/internal/job/load"
)

// Import turns the records of job.Inputs into sorted, region-aligned HFiles. It
// leaves them in job.Out with a manifest, or commits them to job.Table.
// Where the input is a snapshot's folder, it copies the snapshot.
func Import(ctx context.Context, job Job) (Summary, error) {
	return jobs.Import(ctx, job)
}

// Load commits ready-made HFiles to job.Table. Each of job.Inputs is a folder of
// FAMILY/NAME, or one such file. After an error that matches ErrPartial, the
// same job finishes the load and adds no second copy of a cell.
func Load(ctx context.Context, job Job) (Summary, error) {
	return load.Run(ctx, job)
}

// Restore puts job.Table back as it was in job.Snapshot. The table is offline for
// some seconds, and loses every write since, so job.Yes must be set. After an
// error that matches ErrPartial the table may be disabled, and the same job finishes the restore.
// A table that was disabled before the restore stays disabled.
func Restore(ctx context.Context, job Job) (Summary, error) {
	return jobs.Restore(ctx, job)
}

// Loads lists, in Summary.Loads, the unfinished loads whose journals are in
// job.StateDir: those of job.Table, if it is set. With job.Inputs of "abandon"
// and an ID, as in a job file, it is AbandonLoad.
func Loads(ctx context.Context, job Job) (Summary, error) {
	return jobs.Loads(ctx, job)
}

// AbandonLoad gives up the unfinished load that has this ID or LoadID, and
// removes what it has staged. The cells that it has loaded stay in the table.
func AbandonLoad(ctx context.Context, job Job, id string) (Summary, error) {
	job.Inputs = []string{"abandon", id}
	return jobs.Loads(ctx, job)
}

// Doctor checks what a load needs, into job.Table if that is set, and reports in
// Summary.Checks. It returns an error if a check has failed.
func Doctor(ctx context.Context, job Job) (Summary, error) {
	return doctor.Run(ctx, job)
}

// Put writes the records of job.Inputs to a live table, at least once each and
// in order within a row. Once ctx ends it stops reading, and gives the records
// that it has read ten seconds to leave. With job.Follow that is how it ends
// without an error.
func Put(ctx context.Context, job Job) (Summary, error) {
	return jobs.Put(ctx, job)
}

// Scan writes the rows of job.Table, or of the snapshot whose folder is in job.Inputs, with the
// names and types that the catalog has recorded. They go to the file job.Out, or else to out, in
// job.Format: JSON Lines by default. With job.Count only their number does, and out may be nil.
func Scan(ctx context.Context, job Job, out io.Writer) (Summary, error) {
	return jobs.Scan(ctx, job, out)
}

// Records yields the records that Scan would write, and an error as its last item. Each loop over it scans anew.
// A record lacks the fields that are null. Its values are the caller's to keep: a string, int16, int32, int64,
// float32, float64, bool, time.Time or []byte; a json.Number for a decimal, and a json.RawMessage for a nested value.
func Records(ctx context.Context, job Job) iter.Seq2[map[string]any, error] {
	return jobs.ScanRecords(ctx, job)
}

// Verify checks the HFiles that job.Inputs names or holds: checksums, order,
// index and bloom filters, and each folder against its manifest if it has one.
// An input may be a snapshot's folder, or a table's. With job.Table it then checks
// that the table holds their cells, and with job.Exact that it holds no others.
func Verify(ctx context.Context, job Job) (Summary, error) {
	return jobs.Verify(ctx, job)
}

// EachFile opens in turn each HFile that job.Inputs names or holds, on local
// disk, HDFS or S3. The reader is valid during the call. In folders, names that
// start with an underscore or a dot are left out. A snapshot's folder, or a
// table's, stands for the HFiles that its regions need.
func EachFile(ctx context.Context, job Job, visit func(name string, file *hfile.Reader) error) error {
	return jobs.EachFile(ctx, job, visit)
}

// ImportTsv does what HBase's tool of that name does with job.Table and
// job.Inputs. The tool's properties, such as importtsv.columns, are in
// job.Define or the cluster's settings; docs/importtsv.md lists them.
func ImportTsv(ctx context.Context, job Job) (Summary, error) {
	return jobs.ImportTsv(ctx, job)
}

// Schema returns what the catalog has recorded of job.Table, as the JSON that docs/catalog.md describes.
func Schema(ctx context.Context, job Job) (recorded []byte, err error) {
	return jobs.Schema(ctx, job)
}

// ForgetSchema empties the catalog's entry for job.Table, so that the next job may map it another way.
func ForgetSchema(ctx context.Context, job Job) error {
	return jobs.ForgetSchema(ctx, job)
}
