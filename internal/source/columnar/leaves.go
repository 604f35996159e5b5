package columnar

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/source/value"
)

var errShortColumn = errors.New("a column has fewer values than the file has rows")

// leafReader decodes one leaf column of a Parquet file, through all its row groups.
type leafReader interface {
	read(rows int) (*leafBlock, error)
	release()
}

// leafBlock is what a leaf column holds for a run of rows.
type leafBlock struct {
	decoded *decoded // from a stringReader or a numberReader, in place of all the rest

	rows                     int
	definitions, repetitions []int16 // nil where the column's highest level is 0
	maxDefinition            int16
	count                    int           // of the values that are not null
	column                   func() Column // returns those, for one user
	bytes                    int64
	isText                   bool // see leafType
}

// nested returns a value as it goes into JSON.
func (b *leafBlock) nested(v value.Value) value.Value {
	if b.isText && v.Type == value.Binary && utf8.Valid(v.Bytes) {
		v.Type = value.String
	}
	return v
}

// leafSource is where a leaf column's pages are.
type leafSource struct {
	footer *metadata.FileMetaData
	file   *io.SectionReader
	index  int
	isText bool
}

// typedChunk is the library's reader of a column chunk whose physical type is T.
type typedChunk[T any] interface {
	file.ColumnChunkReader
	ReadBatch(count int64, values []T, definitions, repetitions []int16) (levels int64, present int, err error)
}

// levelReader leaves the decoding of levels and values to the library.
type levelReader[T any] struct {
	leafSource
	highest levels
	convert func(values []T) Column

	pages     chunkPages
	chunk     typedChunk[T]
	nextGroup int

	// Decoded, and not yet in a block. Only the next row's first level shows that a list has ended.
	definitions, repetitions []int16
	values                   []T
}

// readerOf returns the way to open a leaf column whose values convert so.
func readerOf[T any](convert func(values []T) Column) func(leafSource) leafReader {
	return func(source leafSource) leafReader {
		column := source.footer.Schema.Column(source.index)
		return &levelReader[T]{
			leafSource: source,
			highest:    levels{column.MaxDefinitionLevel(), column.MaxRepetitionLevel()},
			convert:    convert,
			pages:      chunkPages{pages: newPageReader(source.file)},
		}
	}
}

func (r *levelReader[T]) read(rows int) (*leafBlock, error) {
	b := &leafBlock{rows: rows, maxDefinition: r.highest.definition, isText: r.isText}
	if r.highest.repetition == 0 {
		count, err := r.decode(rows)
		if err != nil || count < rows {
			return nil, cmp.Or(err, errShortColumn)
		}
		b.definitions, r.definitions = r.definitions, nil
		b.count = len(r.values)
	} else {
		end, err := r.decodeRows(rows)
		if err != nil {
			return nil, err
		}
		b.definitions, r.definitions = split(r.definitions, end)
		b.repetitions, r.repetitions = split(r.repetitions, end)
		b.count = len(r.values)
		for _, level := range r.definitions {
			if level == r.highest.definition {
				b.count--
			}
		}
	}
	var values []T
	values, r.values = split(r.values, b.count)
	b.column = func() Column { return r.convert(values) }
	b.bytes = int64(8 * len(values))
	if texts, ok := any(values).([]parquet.ByteArray); ok {
		for _, text := range texts {
			b.bytes += int64(len(text))
		}
	}
	return b, nil
}

// split gives the rest memory of its own, since another goroutine gets the head.
func split[T any](all []T, at int) (head, rest []T) { return all[:at], slices.Clone(all[at:]) }

// decodeRows decodes at least so many rows of a repeated column, and returns the number of their levels.
func (r *levelReader[T]) decodeRows(rows int) (int, error) {
	started := 0
	for at := 0; ; at++ {
		if at == len(r.repetitions) {
			count, err := r.decode(max(rows+1-started, at/4))
			switch {
			case err != nil:
				return 0, err
			case count == 0 && started < rows:
				return 0, errShortColumn
			case count == 0:
				return at, nil
			}
		}
		if r.repetitions[at] == 0 {
			started++
		}
		if started > rows {
			return at, nil
		}
	}
}

// decode adds up to so many levels, with their values. It adds fewer only at the column's end.
func (r *levelReader[T]) decode(want int) (added int, _ error) {
	for added < want {
		if found, err := r.findValues(); !found {
			return added, err
		}
		n := want - added
		var definitions, repetitions []int16
		if r.highest.definition > 0 {
			definitions = room(&r.definitions, n)
		}
		if r.highest.repetition > 0 {
			repetitions = room(&r.repetitions, n)
		}
		count, present, err := r.chunk.ReadBatch(int64(n), room(&r.values, n), definitions, repetitions)
		if err := cmp.Or(err, r.chunk.Err()); err != nil || count == 0 {
			return added, cmp.Or(err, errShortPage)
		}
		r.definitions = r.definitions[:len(r.definitions)+min(int(count), len(definitions))]
		r.repetitions = r.repetitions[:len(r.repetitions)+min(int(count), len(repetitions))]
		r.values = r.values[:len(r.values)+present]
		added += int(count)
		if definitions != nil && present != occurrences(definitions[:count], r.highest.definition) {
			return added, errShortPage
		}
	}
	return added, nil
}

// room returns space for n more elements behind the end of a slice.
func room[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)
	return (*s)[len(*s) : len(*s)+n]
}

func occurrences(all []int16, level int16) (count int) {
	for _, l := range all {
		if l == level {
			count++
		}
	}
	return count
}

// findValues moves on to a row group that has more levels, if there is one.
func (r *levelReader[T]) findValues() (found bool, _ error) {
	for r.chunk == nil || !r.chunk.HasNext() {
		if r.pages.err != nil || r.chunk != nil && r.chunk.Err() != nil {
			return false, cmp.Or(r.pages.err, r.chunk.Err())
		}
		if r.nextGroup == len(r.footer.RowGroups) {
			return false, nil
		}
		chunk, err := r.footer.RowGroup(r.nextGroup).ColumnChunk(r.index)
		if err != nil {
			return false, err
		}
		r.nextGroup++
		r.pages.start(chunk)
		column := r.footer.Schema.Column(r.index)
		//nolint:staticcheck // It is the only way to give the library's decoders our own pages, and go.mod pins the version.
		r.chunk = file.NewColumnReader(column, &r.pages, memory.DefaultAllocator, nil).(typedChunk[T])
	}
	return true, nil
}

func (r *levelReader[T]) release() { r.pages.release() }

// chunkPages hands the pages of a column chunk to the library's decoders.
type chunkPages struct {
	file.PageReader // nil: decoding in order calls only the methods below

	pages            *pageReader
	left             int64 // levels in the pages still to come
	dictionary, data *page // which the decoders point into
	current          file.Page
	err              error
}

func (c *chunkPages) start(chunk *metadata.ColumnChunkMetaData) {
	c.release()
	c.pages.start(chunk)
	c.left = chunk.NumValues()
}

func (c *chunkPages) Next() bool {
	c.current = nil
	for c.current == nil && c.left > 0 && c.err == nil {
		c.data.release()
		var header pageHeader
		header, c.data, c.err = c.pages.next()
		if c.err == nil {
			c.current = c.wrap(header)
		}
	}
	return c.current != nil
}

// wrap returns the page that was just read, or nil for one that the decoders would take for the chunk's end.
func (c *chunkPages) wrap(h pageHeader) file.Page {
	content := memory.NewBufferBytes(c.data.data)
	count, size := int32(h.count), int32(h.size)
	encoding := parquet.Encoding(h.encoding)
	switch {
	case h.kind == dictionaryPage && h.count > h.size: // The library would allocate that many.
		c.err = errShortPage
	case h.kind == dictionaryPage:
		c.dictionary.release()
		c.dictionary = c.data.hold()
		return file.NewDictionaryPage(content, count, encoding)
	case h.kind == dataPageV1 && count > 0:
		c.left -= int64(count)
		definitions, repetitions := parquet.Encoding(h.levelEncoding), parquet.Encoding(h.repetitionEncoding)
		return file.NewDataPageV1(content, count, encoding, definitions, repetitions, size)
	case h.kind == dataPageV2 && count > 0:
		c.left -= int64(count)
		if h.size == h.levelsSize+h.repetitionLevelsSize { // Only nulls. Other encodings' decoders want a header.
			encoding = parquet.Encodings.Plain
		}
		definitions, repetitions := int32(h.levelsSize), int32(h.repetitionLevelsSize)
		return file.NewDataPageV2(content, count, 0, 0, encoding, definitions, repetitions, size, false)
	}
	return nil
}

func (c *chunkPages) Page() file.Page { return c.current }
func (c *chunkPages) Err() error      { return c.err }

// GetDictionaryPage is asked only where no dictionary came before the page that needs one.
func (c *chunkPages) GetDictionaryPage() (*file.DictionaryPage, error) { return nil, nil }

func (c *chunkPages) release() {
	c.dictionary.release()
	c.data.release()
	c.dictionary, c.data = nil, nil
}
