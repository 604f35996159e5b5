package columnar

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/source/record"
)

// Bounds on what reading Parquet adds to the process's size, with the garbage collector's slack.
const (
	footerFactor = 14        // for each byte of the footer
	leafMemory   = 128 << 10 // for each leaf column, and on top of that
	pageFactor   = 6         // for each byte of its dictionary and its current page
)

const (
	// maxBlockBytes bounds the values of a block whose rows may be far larger than the file's size suggests.
	maxBlockBytes = 2 << 20
	// maxBlockGroups bounds the row groups that are measured for one block.
	maxBlockGroups = 16
)

// checkMemory refuses a file whose columns cannot be open together within the budget.
// It reports whether that has room for twice as much, and so for reading ahead.
func (f *parquetFile) checkMemory(footer int64) (hasRoom bool, _ error) {
	largest := make([]*metadata.ColumnChunkMetaData, len(f.leaves))
	for group := range f.footer.NumRowGroups() {
		for i, l := range f.leaves {
			chunk, err := f.footer.RowGroup(group).ColumnChunk(l.index)
			if err != nil {
				return false, err
			}
			if largest[i] == nil || chunk.TotalUncompressedSize() > largest[i].TotalUncompressedSize() {
				largest[i] = chunk
			}
		}
	}
	need := func(pageBytes func(*metadata.ColumnChunkMetaData) int64) int64 {
		total := footer + record.FieldMemory*int64(len(f.layout.shape.Names))
		for i, l := range f.leaves {
			if size := pageBytes(largest[i]); l.byLibrary {
				total += leafMemory + pageFactor*size
			} else {
				total += readAhead + size + size/4
			}
		}
		return total
	}
	budget := f.layout.Budget
	if budget.Fits(2 * need((*metadata.ColumnChunkMetaData).TotalUncompressedSize)) { // This needs no read.
		return true, nil
	}
	needed := need(f.firstPageBytes)
	what := fmt.Sprintf("has %d columns, which are read side by side; name fewer with --select, or else it", len(f.leaves))
	return budget.Fits(2 * needed), budget.Check(needed, what)
}

// firstPageBytes returns the size of a chunk's dictionary and first data page. A page of
// very few values is a large record, which is allowed for. Reading a column reports its damage.
func (f *parquetFile) firstPageBytes(chunk *metadata.ColumnChunkMetaData) (size int64) {
	const fewValues = 4
	f.pages.start(chunk)
	for range 2 {
		var header pageHeader
		if header.read(f.pages.headers, 0) != nil {
			break
		}
		if header.count >= fewValues {
			size += int64(header.size)
		}
		if header.kind != dictionaryPage {
			break
		}
		f.pages.seek(chunk.DataPageOffset())
	}
	return size
}

// nextRows returns the number of rows for the next block. It depends only on the file, so a replay gets the same blocks.
func (f *parquetFile) nextRows() (int64, error) {
	rows := min(f.step, f.rows-f.rowsBefore)
	for groups := 0; ; groups++ {
		rows = min(rows, max(1, maxBlockBytes/max(f.rowBytes, 1)))
		if f.rowsBefore+rows <= f.measuredRows {
			break
		}
		if groups >= maxBlockGroups && f.measuredRows > f.rowsBefore {
			rows = f.measuredRows - f.rowsBefore
			break
		}
		if err := f.measureGroup(); err != nil {
			return 0, err
		}
	}
	if f.hasDeltas { // Only decoding shows the size of their values, so blocks start small.
		rows = min(rows, f.rowsBefore+1)
	}
	return rows, nil
}

// measureGroup raises f.rowBytes to what a row of the next row group may take once it is decoded.
func (f *parquetFile) measureGroup() error {
	group := f.footer.RowGroup(f.measuredGroups)
	f.measuredGroups++
	f.measuredRows += group.NumRows()
	var bytes float64
	for _, l := range f.leaves {
		if !l.byLibrary { // Its values stay in their pages.
			continue
		}
		chunk, err := group.ColumnChunk(l.index)
		if err != nil {
			return err
		}
		valueBytes := max(f.footer.Schema.Column(l.index).TypeLength(), 8)
		if chunk.Type() == parquet.Types.ByteArray {
			valueBytes += f.longestEntry(chunk)
			f.hasDeltas = f.hasDeltas || slices.Contains(chunk.Encodings(), parquet.Encodings.DeltaByteArray)
		}
		bytes += max(float64(chunk.TotalUncompressedSize()), float64(chunk.NumValues())*float64(valueBytes))
	}
	f.rowBytes = max(f.rowBytes, int64(bytes/float64(max(group.NumRows(), 1))))
	return nil
}

// longestEntry returns the length of the longest value in a chunk's dictionary, which every row may repeat.
func (f *parquetFile) longestEntry(chunk *metadata.ColumnChunkMetaData) (longest int) {
	usesDictionary := func(e parquet.Encoding) bool {
		return e == parquet.Encodings.PlainDict || e == parquet.Encodings.RLEDict
	}
	if !slices.ContainsFunc(chunk.Encodings(), usesDictionary) {
		return 0
	}
	f.pages.start(chunk)
	header, dictionary, err := f.pages.next()
	defer dictionary.release()
	if err != nil || header.kind != dictionaryPage { // Reading the column reports its damage.
		return 0
	}
	var entry [1][]byte
	for rest, ok := splitPlain(dictionary.data, entry[:]); ok; rest, ok = splitPlain(rest, entry[:]) {
		longest = max(longest, len(entry[0]))
	}
	return longest
}

// measureBlock raises f.rowBytes to what the block's rows took.
func (f *parquetFile) measureBlock(leaves []*leafBlock, rows int64) {
	var bytes int64
	for _, l := range f.leaves {
		bytes += leaves[l.index].bytes
	}
	f.rowBytes = max(f.rowBytes, bytes/rows)
}
