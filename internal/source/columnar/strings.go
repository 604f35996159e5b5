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
	dictionary stringValues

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
	data  []byte
	spans []span
	typ   value.Type
}

// span is a value's place in data. A null has no end.
type span struct{ start, end int }

const noEnd = -1

var stringValuesPool = sync.Pool{New: func() any { return new(stringValues) }}

func (s *stringValues) load(v *value.Value, i int) {
	if at := s.spans[i]; at.end != noEnd {
		v.Bytes, v.Type = s.data[at.start:at.end], s.typ
	} else {
		v.Bytes, v.Type = nil, value.Null
	}
}

func (r *stringReader) readInto(p *Piece, i int) (err error) {
	p.strings[i], err = r.next(int(p.Rows))
	return err
}

func (r *stringReader) next(count int) (*stringValues, error) {
	s := stringValuesPool.Get().(*stringValues)
	s.data, s.spans, s.typ = s.data[:0], slices.Grow(s.spans[:0], count)[:count], r.typ
	for spans := s.spans; len(spans) > 0; {
		if r.left == 0 {
			if err := r.nextPage(); err != nil {
				return nil, err
			}
			continue
		}
		n, present := min(len(spans), r.left), true
		if r.optional {
			level, repeats := r.levels.next(n)
			n, present = repeats, level != 0
		}
		var ok bool
		switch {
		case !present:
			for i := range n {
				spans[i].end = noEnd
			}
			ok = true
		case r.indexed:
			s.data, ok = r.lookUp(s.data, spans[:n])
		default:
			s.data, ok = r.copyPlain(s.data, spans[:n])
		}
		if !ok || n == 0 {
			return nil, errShortPage
		}
		spans, r.left = spans[n:], r.left-n
	}
	return s, nil
}

// copyPlain copies the values in one piece, lengths and all.
func (r *stringReader) copyPlain(data []byte, spans []span) ([]byte, bool) {
	page, base, at := r.plain, len(data), 0
	for i := range spans {
		if at+4 > len(page) {
			return data, false
		}
		start := at + 4
		at = start + int(binary.LittleEndian.Uint32(page[at:]))
		spans[i] = span{base + start, base + at}
	}
	if at > len(page) {
		return data, false
	}
	r.plain = page[at:]
	return append(data, page[:at]...), true
}

func (r *stringReader) lookUp(data []byte, spans []span) ([]byte, bool) {
	for len(spans) > 0 {
		index, repeats := r.indexes.next(len(spans))
		if repeats == 0 || index >= uint64(len(r.dictionary.spans)) {
			return data, false
		}
		entry, start := r.dictionary.spans[index], len(data)
		data = append(data, r.dictionary.data[entry.start:entry.end]...)
		for i := range repeats {
			spans[i] = span{start, len(data)}
		}
		spans = spans[repeats:]
	}
	return data, true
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
		r.nextGroup, r.dictionary.spans = r.nextGroup+1, r.dictionary.spans[:0]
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
	d, ok := &r.dictionary, false
	r.plain, d.spans = page, slices.Grow(d.spans[:0], count)[:count]
	if d.data, ok = r.copyPlain(d.data[:0], d.spans); !ok {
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
