package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/job/run"
	"github.com/hfilekit/hfilekit/internal/job/spec"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/readback"
	"github.com/hfilekit/hfilekit/internal/mapping/tabular"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/export"
	"github.com/hfilekit/hfilekit/internal/read/keyrange"
	"github.com/hfilekit/hfilekit/internal/schemas/catalog"
)

// Scan writes the rows of job.Table, or of the snapshot in job.Inputs, to job.Out or else to out.
func Scan(ctx context.Context, job spec.Job, out io.Writer) (spec.Summary, error) {
	if job.Out == "-" {
		job.Out = ""
	}
	return run.Do(ctx, job, "scan", func(ctx context.Context, r *run.Run) error {
		output, err := chooseOutput(r.Job, out)
		if err != nil {
			return err
		}
		return withScan(ctx, r, output.write)
	})
}

// ScanRecords yields what Scan would write, as Go's values. An error is the last thing that it yields.
func ScanRecords(ctx context.Context, job spec.Job) iter.Seq2[map[string]any, error] {
	errStopped := errors.New("the loop has ended")
	return func(yield func(map[string]any, error) bool) {
		// run.Do would take a panic in the caller's loop for one of ours.
		r, err := run.Open(job, "scan")
		defer func() { _, _ = r.Close(nil) }()
		if err == nil {
			err = withRecords(r.Watch(ctx), r, func(ctx context.Context, records export.Records) (read.Counts, error) {
				return records.Maps(ctx, func(record map[string]any) error {
					if !yield(record, nil) {
						return errStopped
					}
					return nil
				})
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// ScanBatches tells begin the fields of what Scan would write, and then delivers that in batches.
func ScanBatches(
	ctx context.Context, job spec.Job, begin func([]tabular.Field) error, deliver func(*export.Batch) error,
) (spec.Summary, error) {
	return run.Do(ctx, job, "scan", func(ctx context.Context, r *run.Run) error {
		return withRecords(ctx, r, func(ctx context.Context, records export.Records) (read.Counts, error) {
			records, err := records.MeasureDecimals(ctx)
			if err == nil {
				err = begin(records.Decoder.Fields())
			}
			if err != nil {
				return read.Counts{}, err
			}
			return records.Batches(ctx, deliver)
		})
	})
}

// withRecords is withScan for a caller that takes the records themselves.
func withRecords(ctx context.Context, r *run.Run, use func(context.Context, export.Records) (read.Counts, error)) error {
	if j := r.Job; j.Out+j.Format+j.Compression != "" || j.Cells || j.Count {
		return errs.Usagef("--out, --format, --compression, --cells and --count do not apply where records are returned")
	}
	return withScan(ctx, r, func(ctx context.Context, s *scan) (read.Counts, error) {
		records, err := s.records(ctx)
		if err != nil {
			return read.Counts{}, err
		}
		return use(ctx, records)
	})
}

// scanned is a table or a snapshot, and what is known of it.
type scanned struct {
	source   read.Source
	table    schema.TableName
	families []string       // nil where not known
	schema   mapping.Schema // the catalog's
}

// scan is a job's query, ready to run, and the way to decode its cells.
type scan struct {
	read.Scan
	run     *run.Run
	decoder *readback.Decoder
	// timestamp names the field for the cells' timestamp, where several versions are read.
	timestamp string
	// fixed takes the place of both for a table whose own schema fixes its fields.
	fixed tabular.Decoder
}

// withScan opens what the job reads, plans its scan, and calls use.
func withScan(ctx context.Context, r *run.Run, use func(context.Context, *scan) (read.Counts, error)) error {
	if r.Job.PhoenixTable != "" {
		s, err := planPhoenixScan(ctx, r)
		if err != nil {
			return err
		}
		counts, err := use(ctx, s)
		r.Summary.Rows, r.Summary.Cells = counts.Rows, counts.Cells
		return err
	}
	query, flags, err := parseScanFlags(r.Job, r.Warn)
	if err != nil {
		return err
	}
	from, err := openScanned(ctx, r)
	if err != nil {
		return err
	}
	flags.Families = from.families
	decoder, key, err := readback.Declare(from.schema, flags)
	if err != nil {
		return err
	}
	rows := keyrange.Flags{Key: r.Job.Key, Prefix: r.Job.Prefix, Start: r.Job.Start, Stop: r.Job.Stop}
	if query.Ranges, err = keyrange.Ranges(key, rows, r.Warn); err != nil {
		return err
	}
	query.Columns = decoder.Selection()
	if !r.Job.Cells {
		query.KeysOnly = decoder.KeysOnly()
		query.FirstKeyOnly = decoder.KeysOnly() && query.Versions == 1
	}
	s := &scan{Scan: read.Scan{Source: from.source, Query: query, Threads: r.Threads()}, run: r, decoder: decoder}
	if query.Versions > 1 {
		s.timestamp = decoder.FreeName("_timestamp")
	}
	r.EnterPhase(scanning)
	counts, err := use(ctx, s)
	r.Summary.Rows, r.Summary.Cells = counts.Rows, counts.Cells
	if doubt := rows.DoubtOfNoMatch(key); err == nil && counts.Rows == 0 && doubt != "" {
		r.Warn(fmt.Sprintf("no row of %s matched. %s", from.table, doubt))
	}
	return err
}

func openScanned(ctx context.Context, r *run.Run) (*scanned, error) {
	j := r.Job
	switch {
	case j.Table == "" && len(j.Inputs) > 0:
		return openSnapshot(ctx, r)
	case j.Table == "":
		return nil, errs.Usagef("name the table with --table, or give a snapshot's folder")
	case len(j.Inputs) > 0:
		r.Warn("the inputs have no effect with --table, which scan reads in their place")
	}
	client, table, err := namedTable(ctx, r)
	if err != nil {
		return nil, err
	}
	from := &scanned{source: read.Table{Client: client, Name: table}, table: table}
	if _, err := client.Regions(ctx, table); err != nil { // before any output, such as a header
		return nil, err
	}
	if !j.NoCatalog && spec.ScanUsesCatalog(j) {
		recorded, err := catalog.Open(ctx, client, table, r.Warn)
		if err != nil {
			return nil, err
		}
		from.schema = recorded.Entry().Schema
	}
	if needsFamilies(j, from.schema) {
		from.families, err = familiesOf(ctx, client, table)
	}
	return from, err
}

// needsFamilies is false for flags that name only recorded fields, so that such a scan does not depend on the master.
func needsFamilies(j *spec.Job, recorded mapping.Schema) bool {
	names := slices.AppendSeq(slices.Clone(j.Select), maps.Keys(j.Type))
	return slices.ContainsFunc(names, func(name string) bool { return len(recorded.Columns) == 0 || strings.Contains(name, ":") })
}

// familiesOf returns nil for a user who may read the table but not its descriptor.
func familiesOf(ctx context.Context, client *cluster.Client, table schema.TableName) (families []string, err error) {
	descriptor, err := client.Table(ctx, table)
	if errors.Is(err, cluster.ErrDenied) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, family := range descriptor.Families {
		families = append(families, family.Name)
	}
	return families, nil
}

// records fixes the fields of the scan's records. Where nothing names the columns, it reads the keys to find them.
func (s *scan) records(ctx context.Context) (export.Records, error) {
	if s.fixed != nil {
		return export.Records{Scan: s.Scan, Decoder: s.fixed}, nil
	}
	var found []*readback.Column
	if s.decoder.ExpectsOthers() {
		s.progress("finding the columns", 0)
		var err error
		if found, err = export.FindColumns(ctx, s.Scan, s.decoder); err != nil {
			return export.Records{}, err
		}
		s.run.EnterPhase(scanning)
	}
	return export.Records{Scan: s.Scan, Decoder: tabular.NewMapped(s.decoder, found, s.timestamp)}, nil
}

const scanning = "scanning" // the phase

// progress says nothing where the rows go to standard output, since they would share a terminal.
func (s *scan) progress(phase string, doneBytes int64) {
	if s.run.Job.Out != "" {
		s.run.Progress(phase, doneBytes, 0)
	} else {
		s.run.EnterPhase(phase)
	}
}
