package builder

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/progress"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/bulk/manifest"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/filewriter"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// fileSet writes one range of rows, to a file for each family.
type fileSet struct {
	*Builder
	ctx     context.Context
	prefix  string
	threads int
	rows    int64         // counts up at each new row
	open    []*familyFile // by family
	markers *markerMerge  // nil without a Replacement
}

type familyFile struct {
	family  []byte
	number  int // of the family's files in this range
	lastRow int64
	path    string
	out     storage.Writer
	size    int64
	writer  *filewriter.Writer
	tally   manifest.Tally
	markers manifest.Tally // of a Replacement

	deletesRows, hasPuts bool
}

// write appends ordered cells of the current row.
func (s *fileSet) write(cells []keyvalue.Cell) error {
	for len(cells) > 0 {
		count := countFirstFamily(cells)
		if s.markers != nil {
			if len(cells[0].Qualifier) == 0 { // A marker may be due right after it.
				count = 1
			}
			if err := s.markers.before(&cells[0]); err != nil {
				return err
			}
		}
		f, err := s.fileFor(cells[0].Row, cells[0].Family)
		if err != nil {
			return err
		}
		if _, err := f.writer.AppendBatch(cells[:count]); err != nil {
			return s.explain(f, err)
		}
		for i := range count {
			f.tally.Add(&cells[i])
			f.deletesRows = f.deletesRows || cells[i].Type == keyvalue.DeleteFamily
			f.hasPuts = f.hasPuts || cells[i].Type == keyvalue.Put
		}
		f.lastRow = s.rows
		cells = cells[count:]
	}
	return nil
}

// countFirstFamily returns how many of the ordered cells are of the first one's family.
func countFirstFamily(cells []keyvalue.Cell) int {
	family := cells[0].Family
	if bytes.Equal(cells[len(cells)-1].Family, family) {
		return len(cells)
	}
	count := 1
	for bytes.Equal(cells[count].Family, family) {
		count++
	}
	return count
}

// writeRow appends all that the current row has in one family.
func (s *fileSet) writeRow(row *datablock.Row) error {
	if s.markers != nil {
		first := row.Cell(0)
		if len(first.Qualifier) == 0 {
			return s.writeCellByCell(row)
		}
		if err := s.markers.before(first); err != nil {
			return err
		}
	}
	key := row.Key()
	f, err := s.fileFor(key.Row, key.Family)
	if err != nil {
		return err
	}
	if err := f.writer.AppendRow(row); err != nil {
		return s.explain(f, err)
	}
	f.tally.AddRow(row)
	f.lastRow = s.rows
	f.hasPuts = true
	return nil
}

func (s *fileSet) writeCellByCell(row *datablock.Row) error {
	for i := range row.Cells {
		if err := s.write([]keyvalue.Cell{*row.Cell(i)}); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSet) explain(f *familyFile, err error) error {
	return fmt.Errorf("writing %s: %w", s.options.Dir.Join(f.path), err)
}

func (s *fileSet) find(family []byte) (at int, found bool) {
	if len(s.open) == 1 && bytes.Equal(s.open[0].family, family) {
		return 0, true
	}
	return slices.BinarySearchFunc(s.open, family, func(f *familyFile, family []byte) int {
		return bytes.Compare(f.family, family)
	})
}

// fileFor returns the file that takes the current row's cells of a family.
func (s *fileSet) fileFor(row, family []byte) (*familyFile, error) {
	number := 0
	at, found := s.find(family)
	if found {
		f := s.open[at]
		if f.lastRow == s.rows || f.writer.UncompressedSize() < s.options.MaxFileSize {
			return f, nil
		}
		if err := s.commit(f); err != nil {
			return nil, err
		}
		s.open = slices.Delete(s.open, at, at+1)
		number = f.number + 1
	}

	options, admitted := s.families[string(family)]
	if !admitted {
		return nil, fmt.Errorf("%w: no batch named the family %q", safego.ErrPanic, family)
	}
	options.Threads = s.threads
	// The name is all digits because HBase's own readers want hex.
	path := fmt.Sprintf("%s/%s%05d", family, s.prefix, number)
	f := &familyFile{family: bytes.Clone(family), number: number, path: path}
	f.tally.NoDigest = s.options.NoDigest
	ctx := s.ctx
	if s.options.Placement != nil {
		ctx = storage.WithPlacement(ctx, s.options.Placement(string(family), row))
	}
	var err error
	if f.out, err = s.options.Dir.Join(f.path).Create(ctx); err != nil {
		return nil, err
	}
	writer, err := hfile.NewWriter(progress.Writer(s.ctx, f.out, func(n int64) { f.size += n }), options)
	if err != nil {
		f.out.Abort()
		return nil, err
	}
	f.writer = (*filewriter.Writer)(writer)
	s.open = slices.Insert(s.open, at, f)
	return f, nil
}

func (s *fileSet) commit(f *familyFile) error {
	if err := f.writer.Close(); err != nil {
		return s.explain(f, err)
	}
	file := withMarkers(f.tally.File(f.path, f.size), f.markers.File(f.path, f.size))
	file.DeletesRows = f.deletesRows && s.options.Order != Literal
	// Listed first, so that Abort removes a file whose commit fails after the rename.
	s.mu.Lock()
	s.result.Files = append(s.result.Files, file)
	if s.markers != nil && !f.hasPuts {
		s.result.MarkersOnly[f.path] = true
	}
	s.mu.Unlock()
	if err := f.out.Commit(); err != nil {
		return s.explain(f, err)
	}
	return nil
}

func (s *fileSet) close() error {
	for _, f := range s.open {
		if err := s.commit(f); err != nil {
			return err
		}
	}
	s.open = nil
	return nil
}

func (s *fileSet) abort() {
	for _, f := range s.open {
		f.writer.Abort()
		f.out.Abort()
	}
	s.open = nil
}
