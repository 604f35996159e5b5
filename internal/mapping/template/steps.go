package template

import (
	"bytes"
	"crypto/md5"  //nolint:gosec // It spreads keys, and guards nothing.
	"crypto/sha1" //nolint:gosec // Likewise.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/murmur3"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/source/value"
	"github.com/hfilekit/hfilekit/keyvalue"
)

const (
	stepOr   = "or"
	stepDate = "date"

	// sameKind is what a step gives that leaves text as text, and bytes as bytes.
	sameKind = value.Null
)

// stepKind is a row of the table of steps.
type stepKind struct {
	run func(e *Evaluator, s *step) error
	// gives is String for a number too, since a number ends as its text.
	gives value.Type
	// parse reads the argument. It is nil where the step takes none.
	parse func(s *step, argument string) error
}

// step is one use of a step.
type step struct {
	stepKind
	name     string
	argument string // in its canonical form

	number    int64 // for "or", the field
	separator []byte
	date      dateFormat
}

var stepKinds = map[string]stepKind{
	"md5":      {run: runMD5, gives: value.Binary},
	"sha1":     {run: runSHA1, gives: value.Binary},
	"sha256":   {run: runSHA256, gives: value.Binary},
	"hashcode": {run: runHashCode, gives: value.String},
	"murmur3":  {run: runMurmur3, gives: value.String},
	"crc32":    {run: runCRC32, gives: value.String},
	"abs":      {run: runAbs, gives: value.String},
	"and":      {run: runAnd, gives: value.String, parse: parseMask},
	"mod":      {run: runMod, gives: value.String, parse: parseCount(math.MaxInt64)},
	"desc":     {run: runDesc, gives: value.String},
	"byte":     {run: runToBytes, gives: value.Binary},
	"short":    {run: runToBytes, gives: value.Short},
	"int":      {run: runToBytes, gives: value.Int},
	"long":     {run: runToBytes, gives: value.Long},
	"hex":      {run: runHex, gives: value.String},
	"first":    {run: runFirst, parse: parseCount(maxResultBytes)},
	"last":     {run: runLast, parse: parseCount(maxResultBytes)},
	"pad":      {run: runPad, parse: parseCount(keyvalue.MaxRowLength)},
	"rpad":     {run: runRightPad, parse: parseCount(keyvalue.MaxRowLength)},
	"reverse":  {run: runReverse, parse: parseSeparator},
	"lower":    {run: runLower, gives: value.String},
	"upper":    {run: runUpper, gives: value.String},
	"trim":     {run: runTrim},
	stepDate:   {run: runDate, gives: value.String, parse: parseDate},
	"java":     {run: runJava, gives: value.String},
	stepOr:     {run: runOr},
}

func (t *Template) parseStep(word string) (step, error) {
	name, argument, hasArgument := strings.Cut(word, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	kind, known := stepKinds[name]
	s := step{stepKind: kind, name: name}
	var err error
	switch {
	case !known:
		err = fmt.Errorf("%q is not a step; use %s", name, strings.Join(slices.Sorted(maps.Keys(stepKinds)), ", "))
	case name == stepOr:
		var field int
		field, err = t.numberOf(argument)
		s.number = int64(field)
	case kind.parse != nil:
		err = kind.parse(&s, argument)
	case hasArgument:
		err = fmt.Errorf("%s takes no argument; put a | between steps", name)
	}
	return s, err
}

func parseCount(most int64) func(*step, string) error {
	return func(s *step, argument string) (err error) {
		s.number, err = strconv.ParseInt(strings.TrimSpace(argument), 10, 64)
		if err != nil || s.number < 1 || s.number > most {
			return fmt.Errorf("%s takes a number from 1 to %d, as in %[1]s:4", s.name, most)
		}
		s.argument = strconv.FormatInt(s.number, 10)
		return nil
	}
}

func parseMask(s *step, argument string) (err error) {
	argument = strings.ToLower(strings.TrimSpace(argument))
	if digits, isHex := strings.CutPrefix(argument, "0x"); isHex {
		var bits uint64
		bits, err = strconv.ParseUint(digits, 16, 64)
		s.number = int64(bits)
	} else {
		s.number, err = strconv.ParseInt(argument, 10, 64)
	}
	if err != nil {
		return errors.New("and takes a mask of up to 64 bits, as in and:255 or and:0x7fffffff")
	}
	s.argument = strconv.FormatInt(s.number, 10)
	return nil
}

func parseSeparator(s *step, argument string) (err error) {
	s.separator, err = escape.Parse(argument)
	s.argument = escapeSyntax(s.separator)
	return err
}

func runOr(e *Evaluator, s *step) error {
	if e.isEmpty() {
		e.setField(e.fields[s.number])
	}
	return nil
}

func runMD5(e *Evaluator, _ *step) error {
	sum := md5.Sum(e.text()) //nolint:gosec // See the import.
	e.keep(append(e.scratch, sum[:]...), value.Binary)
	return nil
}

func runSHA1(e *Evaluator, _ *step) error {
	sum := sha1.Sum(e.text()) //nolint:gosec // See the import.
	e.keep(append(e.scratch, sum[:]...), value.Binary)
	return nil
}

func runSHA256(e *Evaluator, _ *step) error {
	sum := sha256.Sum256(e.text())
	e.keep(append(e.scratch, sum[:]...), value.Binary)
	return nil
}

func runHashCode(e *Evaluator, _ *step) error {
	text, err := e.utf8Text()
	e.setNumber(number{n: int64(javaHashCode(text)), isInt: true})
	return err
}

func runMurmur3(e *Evaluator, _ *step) error {
	e.setNumber(number{n: int64(int32(murmur3.Sum32(e.text()))), isInt: true})
	return nil
}

func runCRC32(e *Evaluator, _ *step) error {
	e.setNumber(number{n: int64(crc32.ChecksumIEEE(e.text())), isBits: true})
	return nil
}

// runAbs leaves the least int and the least long negative, as Math.abs does.
func runAbs(e *Evaluator, _ *step) error {
	x, err := e.asNumber()
	if x.n < 0 && (!x.isInt || x.n != math.MinInt32) {
		x.n = -x.n
	}
	e.setNumber(x)
	return err
}

func runAnd(e *Evaluator, s *step) error {
	x, err := e.asNumber()
	e.setNumber(number{n: x.n & s.number, isInt: x.isInt && s.number == int64(int32(s.number)), isBits: true})
	return err
}

func runMod(e *Evaluator, s *step) error {
	x, err := e.asNumber()
	remainder := x.n % s.number
	if remainder < 0 {
		remainder += s.number
	}
	e.setNumber(number{n: remainder, isBits: true})
	return err
}

func runDesc(e *Evaluator, _ *step) error {
	x, err := e.asNumber()
	if err == nil && x.n < 0 {
		return fmt.Errorf("%d is negative, so 2^63-1 minus it does not fit a long; fix the record", x.n)
	}
	e.setNumber(number{n: math.MaxInt64 - x.n})
	return err
}

func runToBytes(e *Evaluator, s *step) error {
	x, err := e.asNumber()
	if err != nil {
		return err
	}
	width := max(s.gives.Width(), 1)
	most := int64(math.MaxInt64) >> (64 - 8*width)
	least := -most - 1
	if width == 1 || x.isBits && width < 8 { // These are meant as unsigned, and Java casts them.
		most = 2*most + 1
	}
	if x.n < least || x.n > most {
		return fmt.Errorf("%d is outside %d to %d; use a wider step, or cut the number with and:MASK first", x.n, least, most)
	}
	if width == 1 {
		e.keep(append(e.scratch, byte(x.n)), value.Binary)
	} else {
		e.keep(value.AppendInt(e.scratch, x.n, s.gives), value.Binary)
	}
	return nil
}

// runHex prints the number that a step has given as Integer.toHexString or Long.toHexString does.
func runHex(e *Evaluator, _ *step) error {
	if e.isNumber {
		bits := uint64(e.number.n)
		if e.number.isInt {
			bits &= math.MaxUint32
		}
		e.keep(strconv.AppendUint(e.scratch, bits, 16), value.String)
		return nil
	}
	text := e.text()
	if 2*len(text) > maxResultBytes {
		return errTooLong
	}
	e.keep(hex.AppendEncode(e.scratch, text), value.String)
	return nil
}

func runFirst(e *Evaluator, s *step) error {
	text := e.text()
	e.current.Bytes, _ = e.cutAt(text, min(len(text), int(s.number)))
	return nil
}

func runLast(e *Evaluator, s *step) error {
	text := e.text()
	_, e.current.Bytes = e.cutAt(text, max(len(text)-int(s.number), 0))
	return nil
}

func (e *Evaluator) cutAt(text []byte, at int) (before, after []byte) {
	if at < len(text) && !utf8.RuneStart(text[at]) && e.current.Type == value.String {
		e.CutCharacter = true
	}
	return text[:at], text[at:]
}

// runPad keeps a number's sign in front, as %010d does, and pads bytes with zero bytes, as Bytes.padHead does.
func runPad(e *Evaluator, s *step) error {
	signed := e.isNumber || isWhole(e.current.Type)
	text := e.text()
	if len(text) == 0 { // It would pass for 0.
		return errEmpty
	}
	if len(text) == int(s.number) {
		return nil
	}
	missing, err := paddingOf(text, s)
	out, zero := e.scratch, byte('0')
	if e.current.Type == value.Binary {
		zero = 0
	}
	if signed && text[0] == '-' {
		out = append(out, '-')
		text = text[1:]
	}
	e.keep(append(appendRepeated(out, zero, missing), text...), e.current.Type)
	return err
}

func runRightPad(e *Evaluator, s *step) error {
	text := e.text()
	missing, err := paddingOf(text, s)
	e.keep(appendRepeated(append(e.scratch, text...), ' ', missing), e.current.Type)
	return err
}

func paddingOf(text []byte, s *step) (int, error) {
	if len(text) > int(s.number) {
		return 0, fmt.Errorf("\"%s\" has %d bytes; pad to more, or cut it with first:N or last:N", escape.Short(text), len(text))
	}
	return int(s.number) - len(text), nil
}

func appendRepeated(dst []byte, c byte, count int) []byte {
	for range count {
		dst = append(dst, c)
	}
	return dst
}

// runReverse reverses the pieces between separators, or else the characters of text and the bytes of anything else.
func runReverse(e *Evaluator, s *step) error {
	text := e.text()
	start := len(e.scratch)
	out := append(e.scratch, text...)
	for free := out[start:]; len(text) > 0; { // The first piece goes last.
		size := 1
		if len(s.separator) > 0 {
			size = sizeOfPiece(text, s.separator)
		} else if e.current.Type != value.Binary {
			_, size = utf8.DecodeRune(text)
		}
		copy(free[len(free)-size:], text[:size])
		free = free[:len(free)-size]
		text = text[size:]
	}
	e.keep(out, e.current.Type)
	return nil
}

// sizeOfPiece counts a separator as a piece of its own.
func sizeOfPiece(text, separator []byte) int {
	switch at := bytes.Index(text, separator); at {
	case -1:
		return len(text)
	case 0:
		return len(separator)
	default:
		return at
	}
}

// runTrim drops what String.trim does: spaces and control characters.
func runTrim(e *Evaluator, _ *step) error {
	e.current.Bytes = bytes.TrimFunc(e.text(), func(r rune) bool { return r <= ' ' })
	return nil
}
