package columnar

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/stride"
	"github.com/hfilekit/hfilekit/internal/value"
)

var errShortPage = errors.New("a page has fewer values than it should")

// stringReader decodes a flat column of strings or binaries straight from its
// pages. These are most of a table's bytes, and building Arrow arrays of them
// takes longer than parsing CSV. A page is laid out so (Parquet: Encodings.md):
//
//	levels  if the column is optional: runs of 1 for a value and 0 for a null;
//	        in a version 1 page, after their length as a uint32
//	values  PLAIN: each a uint32 length and its bytes, little-endian
//	        with a dictionary: a bit width, and runs of indexes into the
//	        dictionary page, which is PLAIN
type stringReader struct {
	file     *file.Reader
	leaf     int
	optional bool
	typ      value.Type

	nextGroup  int
	pages      file.PageReader
	dictionary [][]byte

	// What is left of the current page.
	left            int
	levels, indexes runs
	plain           []byte
	indexed         bool
}

// readsStrings reports whether a stringReader knows the leaf column's encodings.
func readsStrings(footer *metadata.FileMetaData, leaf int) bool {
	column := footer.Schema.Column(leaf)
	if column.PhysicalType() != parquet.Types.ByteArray || column.MaxRepetitionLevel() > 0 || column.MaxDefinitionLevel() > 1 {
		return false
	}
	// BIT_PACKED is listed for the levels that a flat column does not have.
	known := []parquet.Encoding{
		parquet.Encodings.Plain, parquet.Encodings.PlainDict, parquet.Encodings.RLEDict, parquet.Encodings.RLE, parquet.Encodings.BitPacked,
	}
	for i := range footer.NumRowGroups() {
		chunk, err := footer.RowGroup(i).ColumnChunk(leaf)
		if err != nil || slices.ContainsFunc(chunk.Encodings(), func(e parquet.Encoding) bool { return !slices.Contains(known, e) }) ||
			column.MaxDefinitionLevel() == 1 && !slices.Contains(chunk.Encodings(), parquet.Encodings.RLE) {
			return false
		}
	}
	return true
}

// stringValues is one piece's values of one column.
type stringValues struct {
	values [][]byte // nil for a null; they point into data, or into a dictionary
	data   []byte
	typ    value.Type
}

var stringValuesPool = sync.Pool{New: func() any { return new(stringValues) }}

func (r *stringReader) readInto(p *Piece, i int) (err error) {
	p.strings[i], err = r.next(int(p.Rows))
	return err
}

func (r *stringReader) next(count int) (*stringValues, error) {
	s := stringValuesPool.Get().(*stringValues)
	s.data, s.values, s.typ = s.data[:0], slices.Grow(s.values[:0], count)[:count], r.typ
	for values := s.values; len(values) > 0; {
		if r.left == 0 {
			if err := r.nextPage(); err != nil {
				return nil, err
			}
			continue
		}
		n, present := min(len(values), r.left), true
		if r.optional {
			level, repeats := r.levels.next(n)
			n, present = repeats, level != 0
		}
		ok := true
		switch {
		case !present:
			clear(values[:n])
		case r.indexed:
			ok = r.lookUp(values[:n])
		default:
			s.data, ok = r.copyPlain(s.data, values[:n])
		}
		if !ok || n == 0 {
			return nil, errShortPage
		}
		values, r.left = values[n:], r.left-n
	}
	return s, nil
}

// copyPlain copies values from the page, lengths and all. It copies a guess at
// their size first, since finding their ends is far quicker once they are in the cache.
func (r *stringReader) copyPlain(data []byte, values [][]byte) ([]byte, bool) {
	for left := r.left; len(values) > 0; {
		if len(r.plain) < 4 {
			return data, false
		}
		first, start := 4+int(binary.LittleEndian.Uint32(r.plain)), len(data)
		if first > len(r.plain) {
			return data, false
		}
		data = append(data, r.plain[:max(first, len(r.plain)*len(values)/left)]...)
		count, size := splitPlain(data[start:], values)
		data, r.plain, values, left = data[:start+size], r.plain[size:], values[count:], left-count
	}
	return data, true
}

// splitPlain finds as many values as the page holds whole, and returns their number and their size.
func splitPlain(page []byte, values [][]byte) (count, size int) {
	for ; count < len(values) && size+4 <= len(page); count++ {
		end := size + 4 + int(binary.LittleEndian.Uint32(page[size:size+4]))
		if end > len(page) {
			break
		}
		values[count], size = page[size+4:end], end
	}
	return count, size
}

func (r *stringReader) lookUp(values [][]byte) bool {
	for len(values) > 0 {
		index, repeats := r.indexes.next(len(values))
		if repeats == 0 || index >= uint64(len(r.dictionary)) {
			return false
		}
		for i := range repeats {
			values[i] = r.dictionary[index]
		}
		values = values[repeats:]
	}
	return true
}

func (r *stringReader) nextPage() (err error) {
	for r.pages == nil || !r.pages.Next() {
		if r.pages != nil && r.pages.Err() != nil || r.nextGroup == r.file.NumRowGroups() {
			return cmp.Or(r.pages.Err(), errShortPage)
		}
		r.release()
		if r.pages, err = r.file.RowGroup(r.nextGroup).GetColumnPageReader(r.leaf); err != nil {
			return err
		}
		r.nextGroup, r.dictionary = r.nextGroup+1, r.dictionary[:0]
	}
	var levels []byte
	data := r.pages.Page().Data()
	switch page := r.pages.Page().(type) {
	case *file.DictionaryPage:
		return r.readDictionary(data, int(page.NumValues()))
	case *file.DataPageV1:
		if r.optional && page.DefinitionLevelEncoding() != parquet.Encodings.RLE {
			return errors.New("a page's levels are not run-length encoded")
		}
		if r.optional {
			end := 4 + int(binary.LittleEndian.Uint32(data)) // Past the page it panics, as the library's own decoders do.
			levels, data = data[4:end], data[end:]
		}
	case *file.DataPageV2:
		data = data[page.RepetitionLevelByteLen():]
		levels, data = data[:page.DefinitionLevelByteLen()], data[page.DefinitionLevelByteLen():]
	}
	r.left, r.levels, r.plain = int(r.pages.Page().NumValues()), runs{data: levels, width: 1}, data
	switch parquet.Encoding(r.pages.Page().Encoding()) {
	case parquet.Encodings.Plain:
		r.indexed = false
	case parquet.Encodings.PlainDict, parquet.Encodings.RLEDict:
		if r.indexed, r.indexes = true, (runs{}); len(data) > 0 && data[0] <= 32 {
			r.indexes = runs{data: data[1:], width: int(data[0])}
		}
	default:
		return errors.New("a page has an encoding that the footer does not list")
	}
	return nil
}

func (r *stringReader) readDictionary(page []byte, count int) error {
	if count > len(page)/4 {
		return errShortPage
	}
	r.dictionary = slices.Grow(r.dictionary[:0], count)[:count]
	if found, _ := splitPlain(stride.Clone(page), r.dictionary); found < count { // Pieces may outlive the page.
		return errShortPage
	}
	return nil
}

func (r *stringReader) release() {
	if r.pages != nil {
		_ = r.pages.Close() // It only lets go of memory.
		r.pages = nil
	}
}
