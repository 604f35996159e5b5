package columnar

import (
	"cmp"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// readAhead is each column's buffer, in place of its whole row group. Most of a page bypasses it.
const readAhead = 32 << 10

// parquetFile reads a file in blocks, however it is divided into row groups.
type parquetFile struct {
	layout     *Layout
	footer     *metadata.FileMetaData
	root       *node
	leaves     []leaf
	rows, step int64
	rowsBefore int64

	// These size the blocks; see nextRows.
	pages          *pageReader
	measuredGroups int
	measuredRows   int64
	rowBytes       int64
	hasDeltas      bool
}

// leaf is a leaf column that the job reads.
type leaf struct {
	index     int
	byLibrary bool // and not by a stringReader
	isFlat    bool
	reader    leafReader
}

// OpenParquet reads a Parquet file.
func OpenParquet(r *io.SectionReader, o Options) (Input, error) {
	f := &parquetFile{pages: newPageReader(r)}
	return f, Decode("Parquet", func() error { return f.open(r, o) })
}

func (f *parquetFile) open(r *io.SectionReader, o Options) error {
	footer, footerMemory, err := readFooter(r, o.Budget)
	if err != nil {
		return err
	}
	types, err := leafTypes(footer, o.Dates)
	if err != nil {
		return err
	}
	f.footer, f.root = footer, parseSchema(footer.Schema)
	if f.layout, err = NewLayout(f.root.members(types), o); err != nil {
		return err
	}
	var size int64
	for _, group := range footer.RowGroups {
		f.rows += group.NumRows
		size += group.TotalByteSize
	}
	if f.rows == 0 {
		return nil
	}
	f.step = f.layout.blockRows(size, f.rows, 1)
	if err := f.chooseLeaves(types); err != nil {
		return err
	}
	hasRoom, err := f.checkMemory(footerMemory)
	if err != nil {
		return err
	}
	for i := range f.leaves {
		l := &f.leaves[i]
		t := types[l.index]
		source := leafSource{footer: footer, file: r, index: l.index, isText: t.isText}
		switch {
		case l.isFlat && t.openFlat != nil:
			l.reader = t.openFlat(source)
		case l.byLibrary:
			l.reader = t.open(source)
		default:
			optional := footer.Schema.Column(l.index).MaxDefinitionLevel() > 0
			l.reader = &stringReader{pages: newColumnPages(footer, r, l.index, hasRoom && o.Threads > 1), optional: optional}
		}
	}
	return nil
}

// chooseLeaves lists the leaf columns of the fields that the job uses.
func (f *parquetFile) chooseLeaves(types []leafType) error {
	chosen := make([]bool, len(types))
	for _, path := range f.layout.paths {
		if path == nil {
			continue
		}
		n := f.root.at(path)
		for i := n.first; i < n.end; i++ {
			if chosen[i] {
				continue
			}
			chosen[i] = true
			if err := checkReadable(f.footer, i); err != nil {
				return err
			}
			isFlat := len(path) == 1 && n.kind == leafNode
			isBytes := types[i].own == value.String || types[i].own == value.Binary
			byLibrary := !isFlat || !isBytes || !readsStrings(f.footer, i)
			f.leaves = append(f.leaves, leaf{index: i, byLibrary: byLibrary, isFlat: isFlat})
		}
	}
	return nil
}

func (f *parquetFile) Next() (*Block, error) {
	if f.rowsBefore >= f.rows {
		return nil, io.EOF
	}
	var rows int64
	err := Decode("Parquet", func() (err error) {
		rows, err = f.nextRows()
		return err
	})
	if err != nil {
		return nil, err
	}
	leaves, err := f.readLeaves(int(rows))
	if err != nil {
		return nil, err
	}
	if f.hasDeltas {
		f.measureBlock(leaves, rows)
	}
	b := f.layout.newBlock(f.rowsBefore, rows, func(path Path) field {
		n := f.root.at(path)
		if whole := leaves[n.first].decoded; whole != nil {
			return field{decoded: whole}
		}
		return field{column: assemble(n, leaves)}
	})
	f.rowsBefore += rows
	b.Done = float64(f.rowsBefore) / float64(f.rows)
	return b, nil
}

// readLeaves returns the next rows, by leaf column. A column can only be read in order, so the parallelism is
// across columns: those that have pages to decompress or to decode are shared among the threads.
func (f *parquetFile) readLeaves(rows int) ([]*leafBlock, error) {
	blocks := make([]*leafBlock, f.root.end)
	problems := make([]error, f.root.end)
	read := func(l leaf) {
		problems[l.index] = Decode("Parquet", func() (err error) {
			if blocks[l.index], err = l.reader.read(rows); err != nil {
				return fmt.Errorf("column %s: %w", f.footer.Schema.Column(l.index).Path(), err)
			}
			return nil
		})
	}
	var slow []leaf
	for _, l := range f.leaves {
		if texts, ok := l.reader.(*stringReader); ok && texts.left >= rows {
			read(l)
		} else {
			slow = append(slow, l)
		}
	}
	var taken atomic.Int64
	work := func() error {
		for n := taken.Add(1); n <= int64(len(slow)); n = taken.Add(1) {
			read(slow[n-1])
		}
		return nil
	}
	helpers := safego.NewGroup()
	for range min(f.layout.Threads, len(slow)) - 1 {
		helpers.Go(work)
	}
	return blocks, cmp.Or(work(), helpers.Wait(), cmp.Or(problems...))
}

func (f *parquetFile) Close() {
	for _, l := range f.leaves {
		if l.reader != nil {
			l.reader.release()
		}
	}
}
