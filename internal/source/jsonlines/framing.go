package jsonlines

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hfilekit/hfilekit/internal/source/record"
)

func afterTombstones(text []byte, at int) int {
	for bytes.HasPrefix(text[at:], []byte(tombstone)) {
		at = afterSpace(text, at+len(tombstone))
	}
	return at
}

// Recognize reports whether text starts as JSON records do, and whether more text could not change that.
func Recognize(head []byte) (isJSON, decided bool) {
	start := afterSpace(head, 0)
	if !bytes.HasPrefix(head[start:], []byte("[")) {
		rest := head[afterTombstones(head, start):]
		return bytes.HasPrefix(rest, []byte("{")), len(rest) > 0
	}
	inside := head[afterSpace(head, start+1):] // A header may start with a bracket too, as SQL Server's [id].
	return len(inside) == 0 || inside[0] == '{' || inside[0] == ']', len(inside) > 0
}

// Framed returns the syntax for an input that starts with head: s itself where it has one object a line,
// and otherwise that of a stream. It returns nil where only more text can tell.
//
// Lines are the choice in doubt. They are cut into chunks without being read, and a broken one is one bad record.
func (s *Syntax) Framed(head []byte, atEOF bool) record.Syntax {
	start := afterSpace(head, 0)
	if bytes.HasPrefix(head[start:], []byte("[")) {
		return &stream{fields: s, inArray: true}
	}
	text := head[afterTombstones(head, start):]
	if !bytes.HasPrefix(text, []byte("{")) {
		return s
	}
	firstLine, _, lineEnds := bytes.Cut(text, []byte("\n"))
	if lineEnds && string(bytes.TrimSpace(firstLine)) == "{" { // as a pretty-printer starts
		return &stream{fields: s}
	}

	found := surveyObjects(text, atEOF)
	if !lineEnds {
		switch {
		case found.oneLine > 1, found.oneLine == 1 && found.isOpen:
			return &stream{fields: s, inLines: true}
		case atEOF, found.isBroken:
			return s
		}
		return nil
	}

	if found.wrapped == 0 && found.oneLine > 0 {
		return s
	}
	hasRecord, hasNested := objectLines(text, atEOF)
	switch {
	case found.hidesRecord, hasRecord && found.wrapped == 0:
		return s
	case found.isBroken && (hasRecord || found.oneLine > 0):
		return s
	case found.oneLine > found.wrapped && !atEOF: // A stray line break, and more damage may follow.
		return s
	case found.wrapped > 0, hasNested && atEOF:
		return &stream{fields: s}
	case found.isBroken:
		return s
	}
	return nil
}

// survey describes the objects at the top of a text, as far as its brackets match.
type survey struct {
	oneLine, wrapped int  // how many objects close on their line, and on a later one
	hidesRecord      bool // a wrapped one has a line that can only be a record
	isOpen           bool // the text ends inside an object
	isBroken         bool // no more text can make it a stream
}

func surveyObjects(text []byte, atEOF bool) (found survey) {
	for at := 0; at < len(text); {
		p := cutObject(text, at, anObject)
		if p.err != nil {
			isCutShort := errors.Is(p.err, errCutShort)
			found.isOpen = isCutShort && text[at] == '{'
			found.isBroken = atEOF || !isCutShort
			break
		}
		if object := text[at:p.end]; hasLineFeed(object) {
			hasRecord, _ := objectLines(object, true)
			found.hidesRecord = found.hidesRecord || hasRecord
			found.wrapped++
		} else {
			found.oneLine++
		}
		at = afterSpace(text, p.length)
	}
	return found
}

// objectLines looks for lines that are one whole object. One that is part of a larger value has JSON's
// punctuation on both sides. Any other is a record, however it is indented.
func objectLines(text []byte, atEOF bool) (hasRecord, hasNested bool) {
	at := 0
	for line := range bytes.Lines(text) {
		above := text[:at]
		at += len(line)
		if !isOneObject(bytes.TrimSpace(line)) {
			continue
		}
		before, after := bytes.TrimSpace(above), bytes.TrimSpace(text[at:])
		switch {
		case len(before) == 0 || !strings.ContainsRune(":[,", rune(before[len(before)-1])):
			return true, hasNested
		case len(after) == 0: // Without indentation, a slow pipe need not wait for its next line.
			return atEOF || line[0] == '{' && hasLineFeed(line), hasNested
		case !strings.ContainsRune(",]}", rune(after[0])):
			return true, hasNested
		}
		hasNested = true
	}
	return false, hasNested
}

func isOneObject(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("{")) {
		return false
	}
	end, err := closeValue(text, 0, anObject)
	return err == nil && end == len(text)
}
