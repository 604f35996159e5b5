package jsonlines

import (
	"bytes"
	"errors"
)

var (
	errLineInString = errors.New(`a string does not close on its line; close it, or write its line breaks as \n`)
	errLineEnds     = errors.New("the line ends before its object closes")
	errExtraBrace   = errors.New("a } closes nothing; remove it")
	// errCutShort also stands for text that ends too early to tell.
	errCutShort = errors.New("the input ends before this JSON closes; check that it is complete, and its brackets")
)

// structural marks the bytes at which closeValue must stop to look.
var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true, '\n': true}

// extent says where a value may end.
type extent uint8

const (
	anObject       extent = iota // after its closing bracket
	anObjectInLine               // likewise, but before its line ends
	anElement                    // at the comma or the ] that follows it in an array
)

// closeValue counts brackets from text[from] on, and returns the index at which the value there ends.
// With an error it returns how far it has read.
func closeValue(text []byte, from int, what extent) (int, error) {
	depth := 0
	for at := from; at < len(text); at++ {
		c := text[at]
		if !structural[c] {
			continue
		}
		switch {
		case c == '"':
			at = closeString(text, at+1)
			if at < len(text) && text[at] == '\n' {
				return at + 1, errLineInString
			}
		case c == '\n':
			if what == anObjectInLine {
				return at, errLineEnds
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0 && c == '}':
			return at + 1, errExtraBrace
		case depth == 0:
			return at, nil
		case c != ',':
			depth--
			if depth == 0 && what != anElement {
				return at + 1, nil
			}
		}
	}
	return len(text), errCutShort
}

// closeString returns the index of the quote or the line feed that ends a string, or len(text).
func closeString(text []byte, at int) int {
	for ; at < len(text); at++ {
		switch text[at] {
		case '"', '\n':
			return at
		case '\\':
			if at+1 < len(text) && text[at+1] != '\n' {
				at++
			}
		}
	}
	return len(text)
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// afterSpace returns the index of the first byte from the given one on that is not white space, or len(text).
func afterSpace(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

// appendCompact appends JSON without the white space between its tokens. json.Compact would refuse
// what the scanner accepts, such as NaN. A space stays between two literals, so that 1 2 is not 12.
func appendCompact(dst, text []byte) []byte {
	isLiteral := func(c byte) bool { return !structural[c] && c != ':' }
	for at := 0; at < len(text); {
		switch c := text[at]; {
		case c == '"':
			end := min(closeString(text, at+1)+1, len(text))
			dst = append(dst, text[at:end]...)
			at = end
		case isSpace(c):
			at = afterSpace(text, at)
			if at < len(text) && len(dst) > 0 && isLiteral(dst[len(dst)-1]) && isLiteral(text[at]) {
				dst = append(dst, ' ')
			}
		default:
			dst = append(dst, c)
			at++
		}
	}
	return dst
}

func hasLineFeed(text []byte) bool { return bytes.IndexByte(text, '\n') >= 0 }
