package columnar

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

var errShortPage = errors.New("a page has fewer values than it should")

// stringReader decodes a flat column of strings or binaries straight from its
// pages. These are most of a table's bytes, and through the library's decoders
// a whole import of them takes half as much CPU time again.
// The layout of a page (Parquet: Encodings.md):
//
//	levels  if the column is optional: runs of 1 for a value and 0 for a null;
//	        in a version 1 page, after their length as a uint32
//	values  PLAIN: each a uint32 length and its bytes, little-endian
//	        with a dictionary: a bit width, and runs of indexes into the
//	        dictionary page, which is PLAIN
type stringReader struct {
	optional bool
	pages    *columnPages

	starts        []uint32 // of the dictionary's entries, and then their end
	page, entries *page    // the current one, and the dictionary's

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
		parquet.Encodings.Plain, parquet.Encodings.PlainDict, parquet.Encodings.RLEDict, parquet.Encodings.RLE,
		parquet.Encodings.BitPacked,
	}
	for i := range footer.NumRowGroups() {
		chunk, err := footer.RowGroup(i).ColumnChunk(leaf)
		if err != nil {
			return false
		}
		listed := chunk.Encodings()
		// DuckDB lists no encoding for its levels, which are RLE.
		packsLevels := slices.Contains(listed, parquet.Encodings.BitPacked) && !slices.Contains(listed, parquet.Encodings.RLE)
		if slices.ContainsFunc(listed, func(e parquet.Encoding) bool { return !slices.Contains(known, e) }) ||
			column.MaxDefinitionLevel() == 1 && packsLevels {
			return false
		}
	}
	return true
}

func (r *stringReader) read(rows int) (*leafBlock, error) {
	strings, err := r.next(rows)
	return &leafBlock{decoded: strings}, err
}

func (r *stringReader) next(count int) (*decoded, error) {
	s := newDecoded(count)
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
			if ok = r.lookUp(values[:n]); ok && n > 0 {
				s.hold(r.entries)
			}
		default:
			s.hold(r.page)
			r.plain, ok = splitPlain(r.plain, values[:n])
		}
		if !ok || n == 0 {
			return nil, errShortPage
		}
		values, r.left = values[n:], r.left-n
	}
	return s, nil
}

// splitPlain fills values from the start of a page, and returns the rest.
func splitPlain(page []byte, values [][]byte) (rest []byte, ok bool) {
	at := 0
	for i := range values {
		if at+4 > len(page) {
			return nil, false
		}
		end := at + 4 + int(binary.LittleEndian.Uint32(page[at:at+4]))
		if end > len(page) {
			return nil, false
		}
		values[i], at = page[at+4:end], end
	}
	return page[at:], true
}

func (r *stringReader) lookUp(values [][]byte) bool {
	for len(values) > 0 {
		values = values[r.lookUpPacked(values):]
		if len(values) == 0 {
			break
		}
		index, repeats := r.indexes.next(len(values))
		if repeats == 0 || index+1 >= uint64(len(r.starts)) {
			return false
		}
		for i := range repeats {
			values[i] = r.entries.data[r.starts[index]+4 : r.starts[index+1]]
		}
		values = values[repeats:]
	}
	return true
}

// lookUpPacked is the fast path of lookUp, within a run of packed indexes. It returns how many values it has set.
func (r *stringReader) lookUpPacked(values [][]byte) (count int) {
	in, starts, entries := &r.indexes, r.starts, r.entries
	bit, mask := uint(in.bit), uint64(1)<<in.width-1
	for ; count < min(len(values), in.left) && int(bit/8)+8 <= len(in.packed); count++ {
		index := binary.LittleEndian.Uint64(in.packed[bit/8:bit/8+8]) >> (bit % 8) & mask
		if index+1 >= uint64(len(starts)) {
			break
		}
		values[count] = entries.data[starts[index]+4 : starts[index+1]]
		bit += uint(in.width)
	}
	in.bit, in.left = int(bit), in.left-count
	return count
}

func (r *stringReader) nextPage() error {
	r.page.release()
	next := r.pages.next()
	header := next.header
	r.page = next.page
	if next.err != nil {
		return next.err
	}
	if next.startsGroup {
		r.starts = r.starts[:0]
	}
	var levels []byte
	data := r.page.data
	switch header.kind {
	case dictionaryPage:
		return r.readDictionary(header.count)
	case dataPageV1:
		if r.optional && parquet.Encoding(header.levelEncoding) != parquet.Encodings.RLE {
			return errors.New("a page's levels are not run-length encoded")
		}
		if r.optional {
			if len(data) < 4 || 4+int(binary.LittleEndian.Uint32(data)) > len(data) {
				return errPageSizes
			}
			end := 4 + int(binary.LittleEndian.Uint32(data))
			levels, data = data[4:end], data[end:]
		}
	case dataPageV2:
		data = data[header.repetitionLevelsSize:]
		levels, data = data[:header.levelsSize], data[header.levelsSize:]
	default:
		return nil
	}
	r.left = header.count
	r.levels = runs{data: levels, width: 1}
	r.plain = data
	switch parquet.Encoding(header.encoding) {
	case parquet.Encodings.Plain:
		r.indexed = false
	case parquet.Encodings.PlainDict, parquet.Encodings.RLEDict:
		r.indexed, r.indexes = true, (runs{})
		if len(data) > 0 && data[0] <= 32 {
			r.indexes = runs{data: data[1:], width: int(data[0])}
		}
	default:
		return errors.New("a page has an encoding that the footer does not list")
	}
	return nil
}

func (r *stringReader) readDictionary(count int) error {
	data, at := r.page.data, 0
	if count > len(data)/4 {
		return errShortPage
	}
	r.entries.release()
	r.entries, r.starts = r.page.hold(), append(slices.Grow(r.starts[:0], count+1), 0)
	for range count {
		if at+4 > len(data) {
			return errShortPage
		}
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
		if at > len(data) {
			return errShortPage
		}
		r.starts = append(r.starts, uint32(at))
	}
	return nil
}

func (r *stringReader) release() {
	r.pages.release()
	r.page.release()
	r.entries.release()
	r.page, r.entries = nil, nil
}
