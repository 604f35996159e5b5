package commit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
)

// A load may also have files for the tables that hold its table's indexes. They go in stages, and no
// file is sent while one of an earlier stage is pending. The job has made them from what the table held,
// so such loads take turns as refreshes do, and a plan that has become outdated is given up for a new one.

// Indexes describe the indexes that a load keeps in step with its table.
type Indexes struct {
	// Tables hold the indexes that are not in the table itself.
	Tables []schema.TableName
	// Outdated says why the load's plan no longer fits the table, or "". It is called
	// before a load is resumed, before each round of requests, and after the last.
	Outdated func(ctx context.Context, l *Load) (reason string, err error)
	// Repair corrects the indexes where others have written to the rows of a load as it was sent. It is
	// called once a load has sent all, and for the table's unfinished load before another begins.
	Repair func(ctx context.Context, l *Load, sent Sent) error
}

// Sent is what a load, which may be an earlier one, has given the table itself.
type Sent struct {
	JobState json.RawMessage
	Files    []File // that the table has, or may have
	Whole    bool   // it awaits no other
}

// The values of File.Stage. The table's own files have 0.
const (
	BeforeTable = -1
	AfterTable  = 1
)

// ErrOutdated means that the job must make its files again, which its next run does.
var ErrOutdated = errors.New("the index rows that were made for it are out of date")

// targetOf returns the table that a file is for.
func (l *Load) targetOf(f *File) *Target {
	for _, index := range l.indexes {
		if f.Table == index.Name.String() {
			return index
		}
	}
	return &l.Target
}

func (l *Load) targets() []*Target { return append([]*Target{&l.Target}, l.indexes...) }

func (l *Load) pendingIn(t *Target) []*trackedFile {
	return slices.DeleteFunc(l.pending(), func(f *trackedFile) bool { return l.targetOf(&f.File) != t })
}

// due returns the pending files of the earliest stage that has any.
func (l *Load) due() []*trackedFile {
	pending := l.pending()
	first := slices.MinFunc(pending, func(a, b *trackedFile) int { return a.Stage - b.Stage }).Stage
	return slices.DeleteFunc(pending, func(f *trackedFile) bool { return f.Stage != first })
}

func (l *Load) readIndexes(ctx context.Context) (err error) {
	if l.opts.Indexes == nil {
		return nil
	}
	for _, name := range l.opts.Indexes.Tables {
		index := &Target{Name: name}
		if index.Table, err = l.env.Cluster.Table(ctx, name); err != nil {
			return err
		}
		if index.Regions, err = l.env.Cluster.Regions(ctx, name); err != nil {
			return err
		}
		l.indexes = append(l.indexes, index)
	}
	return nil
}

// checkIndexAccess tries the permission. The table's own token serves for all requests, since it only names a folder.
func (l *Load) checkIndexAccess(ctx context.Context) error {
	for _, index := range l.indexes {
		token, err := l.prepare(ctx, index.Name)
		if err != nil {
			return err
		}
		if err := l.env.Cluster.CleanupBulkLoad(ctx, index.Name, token); err != nil {
			return err
		}
	}
	return nil
}

// droppedIndex returns a table that the plan has files for and the load no longer knows, or "".
func (l *Load) droppedIndex() string {
	for _, f := range l.files {
		if f.Table != "" && l.targetOf(&f.File) == &l.Target {
			return f.Table
		}
	}
	return ""
}

// findOutdated says why the journal's load is to be begun again, or "". That is safe at any stage.
func (l *Load) findOutdated(ctx context.Context) (string, error) {
	switch dropped := l.droppedIndex(); {
	case dropped != "":
		return fmt.Sprintf("the index in %s has been dropped", dropped), nil
	case l.opts.Indexes == nil || l.Table == nil:
		return "", nil
	case l.opts.Inputs == nil:
		return "its input can be read only once", nil
	case l.done:
		return "", nil
	case l.overtaken():
		return "another load has begun since", nil
	}
	return l.opts.Indexes.Outdated(ctx, l)
}

// checkCurrent fails with ErrOutdated.
func (l *Load) checkCurrent(ctx context.Context) error {
	if l.opts.Indexes == nil {
		return nil
	}
	reason, err := l.opts.Indexes.Outdated(ctx, l)
	if reason != "" {
		return fmt.Errorf("%s during the load, so %w", reason, ErrOutdated)
	}
	return err
}

// repairAfter calls Indexes.Repair for a load, which may be an earlier one, if the table may have any of its files.
func (l *Load) repairAfter(ctx context.Context, s *state) error {
	if l.opts.Indexes == nil || l.Table == nil || s.done || s.retired {
		return nil
	}
	sent := Sent{Whole: !slices.ContainsFunc(s.pending(), func(f *trackedFile) bool { return f.Table == "" })}
	for _, f := range s.files {
		if f.Table == "" && f.mayBeLoaded() {
			sent.Files = append(sent.Files, f.File)
		}
	}
	if len(sent.Files) == 0 {
		return nil
	}
	sent.JobState = s.plan.JobState
	return l.opts.Indexes.Repair(ctx, l, sent)
}

// repairUnfinished is repairAfter for the latest load to have had the turn. Each before it was seen to by the next.
func (l *Load) repairUnfinished(ctx context.Context) error {
	if l.turn == nil {
		return nil
	}
	if key := l.turn.latest.Journal; key != "" && key != l.key {
		other := l.peek(ctx, key)
		return l.repairAfter(ctx, &other)
	}
	return l.repairAfter(ctx, &l.state)
}

// Awaited returns the files that the table itself does not have yet.
func (l *Load) Awaited() (files []File) {
	for _, f := range l.pendingIn(&l.Target) {
		files = append(files, f.File)
	}
	return files
}

// FindAwaited returns one of the ascending rows that an Awaited file has, or nil.
func (l *Load) FindAwaited(ctx context.Context, rows [][]byte) (found []byte, err error) {
	for _, f := range l.pendingIn(&l.Target) {
		first, _ := slices.BinarySearchFunc(rows, f.First, bytes.Compare)
		if first == len(rows) || bytes.Compare(rows[first], f.Last) > 0 {
			continue
		}
		source, err := l.sourceOf(ctx, f)
		if err != nil {
			return nil, err
		}
		err = source.ReadHFile(ctx, func(reader *hfile.Reader) error {
			found, err = findInFile(reader.Scan(), rows[first:])
			return err
		})
		if found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func findInFile(scanner *hfile.Scanner, rows [][]byte) ([]byte, error) {
	for _, row := range rows {
		scanner.SeekRow(row)
		if !scanner.Next() {
			break
		}
		if bytes.Equal(scanner.Cell().Row, row) {
			return row, nil
		}
	}
	return nil, scanner.Err()
}

// IndexSnapshotName returns the name of the snapshot that a load takes of an index's table, beside its table's.
func IndexSnapshotName(snapshot string, index schema.TableName) string {
	return snapshot + "-" + index.Qualifier
}

// checkIndexSnapshots is for a load that has yet to take its table's snapshot, which comes first.
func (l *Load) checkIndexSnapshots(ctx context.Context) error {
	for _, index := range l.indexes {
		name := IndexSnapshotName(l.opts.Snapshot, index.Name)
		_, err := l.env.Cluster.Snapshot(ctx, name)
		if err == nil {
			return errs.Usagef("there is already a snapshot named %s, as that of the index in %s would be; "+
				"give --snapshot another name", name, index.Name)
		}
		if !errors.Is(err, cluster.ErrNoSnapshot) {
			return err
		}
		if err := checkAdmin(ctx, l.env, index.Name, "--snapshot"); err != nil {
			return err
		}
	}
	return nil
}

func (l *Load) takeIndexSnapshots(ctx context.Context) error {
	for _, index := range l.indexes {
		name := IndexSnapshotName(l.opts.Snapshot, index.Name)
		_, err := l.env.Cluster.Snapshot(ctx, name)
		if errors.Is(err, cluster.ErrNoSnapshot) {
			if err := l.CheckLock(ctx); err != nil {
				return err
			}
			_, err = l.env.Cluster.TakeSnapshot(ctx, index.Name, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
