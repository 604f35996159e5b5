package jsonlines

import (
	"bytes"
	"errors"

	"github.com/hfilekit/hfilekit/internal/source/record"
)

var (
	errNotAnObject = errors.New("what follows an object is not another; remove it, " +
		"or if it is a comma, put [ and ] round all the objects")
	errNestedArray = errors.New("an array holds an array, where a record must be an object; " +
		"from pandas, write it with orient='records'")
	errNoElement = errors.New("an array has a comma with no object before it, or none after it; remove the comma")
)

// tombstone may stand between objects: Kafka's tools print it for a message with no value.
const tombstone = "null"

// stream is the record.Syntax of objects that are found by their brackets: back to back, or in arrays.
//
// It cuts the text into pieces that can be read without knowing what came before:
//
//	objects  {...}
//	arrays   [ {...} ,      {...} ,      {...} ]      [ ]
//
// Where brackets or quotes do not match, the next record's start is unknown, and a nested object
// might pass for it. So that ends the job, even with --rejects.
type stream struct {
	record.Lines // for CountLines
	fields       *Syntax
	inArray      bool
	// inLines is for objects that never span lines, on lines that may be too long to hold.
	// There the next line is a safe start, so the rest of a broken one is one bad record.
	inLines bool
}

// piece is the text that holds one record, or none.
type piece struct {
	start, end int // of the record; they are equal where there is none
	length     int
	err        error
}

// cut returns the first piece of text.
func (s *stream) cut(text []byte) piece {
	start := afterSpace(text, 0)
	switch {
	case s.inArray:
		return cutElement(text, start)
	case s.inLines:
		return cutInLine(text, start)
	}
	return cutObject(text, start, anObject)
}

func cutObject(text []byte, start int, what extent) piece {
	rest := text[start:]
	switch {
	case len(rest) > 0 && rest[0] == '{':
		end, err := closeValue(text, start, what)
		return piece{start, end, afterLineEnd(text, end), err}
	case bytes.HasPrefix(rest, []byte(tombstone)):
		end := start + len(tombstone)
		return piece{start, end, afterLineEnd(text, end), nil}
	case bytes.HasPrefix([]byte(tombstone), rest):
		return piece{start, len(text), len(text), errCutShort}
	}
	end := start + 1
	for bytes.HasPrefix([]byte(tombstone), text[start:end]) { // The piece must show the fault, also as a chunk's last.
		end++
	}
	return piece{start, end, end, errNotAnObject}
}

func cutInLine(text []byte, start int) piece {
	p := cutObject(text, start, anObjectInLine)
	if p.err == nil {
		return p
	}
	length := bytes.IndexByte(text[start:], '\n')
	if length < 0 {
		return piece{start, len(text), len(text), errCutShort}
	}
	return piece{start, start + length, start + length + 1, nil}
}

func cutElement(text []byte, start int) piece {
	opens := start < len(text) && text[start] == '['
	if opens {
		start = afterSpace(text, start+1)
	}
	if start < len(text) && text[start] == '[' {
		return piece{start, start + 1, start + 1, errNestedArray}
	}
	end, err := closeValue(text, start, anElement)
	switch {
	case err != nil:
		return piece{start, end, end, err}
	case end == start && (!opens || text[end] == ','):
		return piece{start, end + 1, end + 1, errNoElement}
	}
	p := piece{start: start, end: end, length: afterLineEnd(text, end+1)}
	if next := afterSpace(text, p.length); text[end] == ',' && next < len(text) && text[next] == '[' {
		return piece{next, next + 1, next + 1, errNestedArray} // The next piece would take it for a new array.
	}
	return p
}

// afterLineEnd takes in a line end at the index, since a checkpoint can seek only to the start of a line.
func afterLineEnd(text []byte, at int) int {
	switch {
	case bytes.HasPrefix(text[at:], []byte("\n")):
		return at + 1
	case bytes.HasPrefix(text[at:], []byte("\r\n")):
		return at + 2
	}
	return at
}

// FirstEnd implements record.Syntax. A comma ends a piece only once more is
// seen to follow, so that an array that stops after one has a last chunk to show that.
func (s *stream) FirstEnd(text []byte, atEOF bool) int {
	p := s.cut(text)
	awaitsElement := p.err == nil && s.inArray && text[p.end] == ',' && afterSpace(text, p.length) == len(text)
	switch {
	case !awaitsElement && !errors.Is(p.err, errCutShort):
		return p.length
	case atEOF:
		return len(text)
	}
	return 0
}

// LastEnd implements record.Syntax.
func (s *stream) LastEnd(text []byte) (end int) {
	for {
		length := s.FirstEnd(text[end:], false)
		if length == 0 {
			return end
		}
		end += length
	}
}

// CheckEnd implements record.Bracketing. The reader finds every other way to be cut short.
func (s *stream) CheckEnd(text []byte) error {
	if bytes.HasSuffix(bytes.TrimSpace(text), []byte(",")) && s.inArray {
		return errCutShort
	}
	return nil
}

// NewReader implements record.Syntax.
func (s *stream) NewReader() record.TextReader {
	pieces := &pieceReader{stream: s}
	return streamReader{s.fields.newReader(pieces), pieces}
}

type streamReader struct {
	record.TextReader
	pieces *pieceReader
}

// Offset implements record.Locator.
func (r streamReader) Offset() int { return r.pieces.start }

// pieceReader gives each record's text, on one line.
type pieceReader struct {
	*stream
	text    []byte
	line    int64
	compact []byte

	read, start int // offsets in the chunk: of text, and of the last record
}

func (r *pieceReader) Reset(text []byte, line int64) {
	r.text, r.line = text, line
	r.read = 0
}

func (r *pieceReader) Next(row *record.Row) bool {
	for afterSpace(r.text, 0) < len(r.text) {
		p := r.cut(r.text)
		row.Text = bytes.TrimRight(r.text[p.start:p.end], " \t\r\n")
		row.Line = r.line + r.CountLines(r.text[:p.start])
		row.Err = nil
		r.line += r.CountLines(r.text[:p.length])
		r.text = r.text[p.length:]
		r.start = r.read + p.start
		r.read += p.length
		switch {
		case r.inLines: // Reading its fields shows what is wrong with a piece.
		case p.err != nil:
			row.Err = record.Fatal{Err: p.err}
		case len(row.Text) == 0:
			continue
		case hasLineFeed(row.Text) || bytes.IndexByte(row.Text, '\r') >= 0: // Indentation is no part of a nested value.
			r.compact = appendCompact(r.compact[:0], row.Text)
			row.Text = r.compact
		}
		return true
	}
	return false
}
