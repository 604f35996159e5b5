package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/source/rows"
)

// sampleRecords is how many records at the top of a file decide its dialect.
const sampleRecords = 50

var commonSeparators = []string{",", "\t", ";", "|", "\x01"}

// ErrNoHeader says that the text holds nothing but blank lines.
var ErrNoHeader = errors.New("the file is empty")

// Options say what is known of a file before it is read.
type Options struct {
	Separator string   // empty to detect it
	Likely    string   // the separator that the file's name suggests
	Fields    []string // the names, where the file has no header
	Wanted    []string // names that the header must have, in any letter case
	NoQuotes  bool
	Constants []rows.Constant
}

// Header is what Detect found out.
type Header struct {
	Syntax *Syntax
	Length int // the bytes before the first record
	// Sure says that more text would not change the finding.
	Sure    bool
	Warning string
}

// sampled is a record at the top of a file.
type sampled struct {
	fields []string // nil where a quote is broken
	text   []byte
	line   int64
	end    int
}

func (r *reader) sample(limit int) (records []sampled) {
	var row rows.Row
	for size := len(r.text); len(r.text) > 0 && len(records) < limit; {
		r.split(&row, math.MaxInt)
		record := sampled{text: row.Text, line: row.Line, end: size - len(r.text)}
		for _, v := range row.Values {
			if row.Err == nil {
				record.fields = append(record.fields, string(v.Bytes))
			}
		}
		records = append(records, record)
	}
	return records
}

// filled counts the fields that are not blank.
func (s sampled) filled() (n int) {
	for _, field := range s.fields {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

// count returns how many of the names are among the record's fields.
func (s sampled) count(names []string) (n int) {
	for _, name := range names {
		if slices.ContainsFunc(s.fields, func(field string) bool { return sameName(field, name) }) {
			n++
		}
	}
	return n
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// reading is the top of a file as one separator would have it.
type reading struct {
	separator string
	titles    []sampled
	records   []sampled // from the header on, without blank ones
	found     int       // how many wanted names the header has
	width     int
	fitting   int // how many records have that width
}

func (o *Options) read(text []byte, line int64, separator string, newline byte) reading {
	r := reader{Syntax: &Syntax{separator: []byte(separator), newline: newline, noQuotes: o.NoQuotes}, text: text, line: line}
	blankLines := len(text) - len(bytes.TrimLeft(text, "\r\n"))
	all := r.sample(blankLines + sampleRecords)
	all = slices.DeleteFunc(all, func(s sampled) bool { return s.fields != nil && s.filled() == 0 })
	result := reading{separator: separator, records: all, width: len(o.Fields)}
	if len(o.Fields) == 0 && len(all) > 0 {
		// Lines above the header are a title only where the job's own names show which line the header is.
		at := slices.IndexFunc(all, func(s sampled) bool { return s.count(o.Wanted) == len(o.Wanted) })
		at = max(at, 0)
		if at+1 < len(all) && len(o.Wanted) > 0 && all[at].filled() == 1 && all[at+1].filled() > 1 && all[at+1].count(o.Wanted) == len(o.Wanted) {
			at++ // The title is itself a wanted name.
		}
		result.titles, result.records = all[:at], all[at:]
		result.found, result.width = all[at].count(o.Wanted), len(all[at].fields)
	}
	for _, record := range result.records {
		if len(record.fields) == result.width {
			result.fitting++
		}
	}
	return result
}

// rank orders readings; the greatest is the best.
func (r reading) rank() []int {
	splits := min(max(r.width-1, 0), 1)
	return []int{r.found, -len(r.titles), splits, splits * 4 * r.fitting / max(len(r.records), 1)}
}

// surelyDecimal matches a number whose point cannot be between digit groups.
var surelyDecimal = regexp.MustCompile(`^[-+]?(\d*\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+)$`)

func (r reading) showsDecimalPoint() bool {
	return slices.ContainsFunc(r.records, func(s sampled) bool { return slices.ContainsFunc(s.fields, surelyDecimal.MatchString) })
}

// spaced reports whether the header and the first record have a space after every separator.
func (r reading) spaced() bool {
	unspaced := func(field string) bool { return !strings.HasPrefix(field, " ") }
	return len(r.records) > 1 && r.width > 1 && len(r.records[1].fields) > 1 &&
		!slices.ContainsFunc(r.records[0].fields[1:], unspaced) && !slices.ContainsFunc(r.records[1].fields[1:], unspaced)
}

// Detect finds the dialect and the header at the start of a file's text, whose first line has the given number.
func Detect(text []byte, line int64, o Options) (Header, error) {
	newline := lineEndOf(text)
	skipped := 0
	if first, _, found := bytes.Cut(text, []byte{newline}); found { // Excel's way to name the separator.
		if named, ok := bytes.CutPrefix(bytes.Trim(first, "\"\r"), []byte("sep=")); ok && len(named) == 1 {
			if skipped, line = len(first)+1, line+1; o.Separator == "" {
				o.Separator = string(named)
			}
		}
	}
	best, err := o.choose(text[skipped:], line, newline)
	if err != nil {
		return Header{}, err
	}
	h, err := o.header(best, newline)
	h.Length += skipped
	return h, err
}

// lineEndOf returns '\r' if that alone ends the first line, as on old Macs, and else '\n'.
func lineEndOf(text []byte) byte {
	quoted := false
	for i, c := range text {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\n':
			return '\n'
		case c == '\r' && !quoted && !bytes.HasPrefix(text[i:], []byte("\r\n")) && !bytes.HasPrefix(text[i:], []byte("\r\r\n")):
			return '\r'
		}
	}
	return '\n'
}

func (o *Options) choose(text []byte, line int64, newline byte) (reading, error) {
	if o.Separator != "" {
		best := o.read(text, line, o.Separator, newline)
		return best, o.checkTitle(best, []reading{best})
	}
	readings := []reading{o.read(text, line, o.Likely, newline)}
	for _, separator := range commonSeparators {
		if separator != o.Likely {
			readings = append(readings, o.read(text, line, separator, newline))
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return slices.Compare(b.rank(), a.rank()) })
	best, next := readings[0], readings[1]
	// Commas abound in text and tabs do not, so a tab that fits is believed.
	if tied := slices.Equal(best.rank(), next.rank()); tied && best.width > 1 && best.fitting > 0 && best.separator != "\t" {
		return best, fmt.Errorf("both %q and %q could separate the fields; say which with --separator", best.separator, next.separator)
	}
	return best, o.checkTitle(best, readings)
}

// checkTitle refuses a header that looks like a title, where no name in the job can settle it.
func (o *Options) checkTitle(best reading, readings []reading) error {
	if len(o.Fields) > 0 || len(o.Wanted) > 0 || len(best.records) == 0 || best.records[0].filled() != 1 {
		return nil
	}
	for _, r := range readings {
		at := slices.IndexFunc(r.records, func(s sampled) bool { return s.filled() > 1 })
		if at < 1 || at+1 >= len(r.records) || r.records[0].fields == nil || strings.TrimSpace(r.records[0].fields[0]) == "" {
			continue
		}
		if width := len(r.records[at].fields); r.records[at].filled() == width && len(r.records[at+1].fields) == width {
			return fmt.Errorf("line %d looks like a title, and line %d like the header; pass --skip-lines %d, "+
				"or for a file of one field a --separator that it does not hold", r.records[0].line, r.records[at].line, r.records[at].line-1)
		}
	}
	return nil
}

func (o *Options) header(r reading, newline byte) (h Header, err error) {
	if len(r.records) == 0 {
		return h, ErrNoHeader
	}
	s := &Syntax{separator: []byte(r.separator), newline: newline, noQuotes: o.NoQuotes, width: r.width}
	s.shape = &rows.Shape{Names: slices.Clone(o.Fields), CommaLikely: r.separator == ";" && !r.showsDecimalPoint()}
	h = Header{Syntax: s, Sure: r.found == len(o.Wanted)}
	switch first := r.records[0]; {
	case len(o.Fields) > 0:
		if h.Sure = r.fitting > 0; r.width > 1 && slices.EqualFunc(first.fields, o.Fields, sameName) {
			h.Length, h.Warning = first.end, fmt.Sprintf("line %d repeats the names in --fields, so it was taken as a header", first.line)
		}
	case first.fields == nil:
		return h, fmt.Errorf("line %d: the header has a quote that does not close; mend it, or pass --no-quotes or --skip-lines", first.line)
	default:
		s.shape.Names, s.header, h.Length = headerNames(first.fields), bytes.Clone(first.text), first.end
		if name, found := s.shape.RepeatedName(); found {
			return h, fmt.Errorf("line %d: the header has %q twice; name the fields with --fields, and pass --skip-lines %[1]d if that line is a header", first.line, name)
		}
		if r.spaced() {
			h.Warning = fmt.Sprintf("a space follows each separator, and is kept as part of the value; pass --separator '%s ' to drop it", r.separator)
		}
		if len(r.titles) > 0 {
			h.Warning = fmt.Sprintf("the header is on line %d, and the text above it was skipped", first.line)
		}
	}
	s.named = len(s.shape.Names)
	s.constants = s.shape.AddConstants(o.Constants)
	return h, nil
}

// headerNames trims the names. Unnamed last fields are left out, and the others are named as Spark names them.
func headerNames(fields []string) (names []string) {
	named := 0
	for i, field := range fields {
		if field = strings.TrimSpace(field); field == "" {
			field = fmt.Sprintf("_c%d", i)
		} else {
			named = i + 1
		}
		names = append(names, field)
	}
	return names[:named]
}
