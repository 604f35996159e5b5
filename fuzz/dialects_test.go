package fuzz

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/internal/source/delimited"
	"github.com/hfilekit/hfilekit/internal/source/jsonlines"
	"github.com/hfilekit/hfilekit/internal/source/record"
)

// writer is a dialect, with a model of what writes it. interop/writers checks the real ones.
type writer struct {
	flags delimited.Flags
	write func(value string) string
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func enclosing(quote string, pairs ...string) func(string) string {
	replace := replacing(pairs...)
	return func(value string) string { return quote + replace(value) + quote }
}

var writers = []writer{
	{delimited.Flags{Dialect: "spark", Separator: ","}, func(value string) string {
		if !strings.ContainsAny(value, "\",\r\n") {
			return value
		}
		return enclosing(`"`, `\`, `\\`, `"`, `\"`)(value)
	}},
	{delimited.Flags{Dialect: "postgres", Separator: ","}, replacing(`\`, `\\`, ",", `\,`, "\n", `\n`, "\r", `\r`, "\t", `\t`)},
	{delimited.Flags{Dialect: "mysql", Separator: ","}, replacing(`\`, `\\`, ",", `\,`, "\n", "\\\n", "\x00", `\0`)},
	{
		delimited.Flags{Dialect: "mysql", Separator: ",", Quote: new(`"`), Comment: "#"},
		enclosing(`"`, `\`, `\\`, `"`, `\"`, "\n", "\\\n"),
	},
	{delimited.Flags{Dialect: "hive", Separator: ",", Escape: new("#")}, replacing(`\`, `#\`, "#", "##", ",", "#,", "\n", "#n", "\r", "#r")},
	{delimited.Flags{Separator: ",", Escape: new(`\`)}, replacing(`\`, `\\`, `"`, `\"`, ",", `\,`, "\n", `\n`, "\r", "\\\r")},
	{delimited.Flags{Separator: ",", Quote: new("'"), Comment: "#"}, enclosing("'", "'", "''")},
	{
		delimited.Flags{Separator: ",,", Escape: new(`\`), Comment: "#"},
		replacing(`\`, `\\`, `"`, `\"`, ",", `\,`, "\n", "\\\n", "\r", "\\\r", "#", `\#`),
	},
}

// FuzzDialects holds each dialect to giving the same records wherever
// a chunk of any text is cut, and to reading back any values as they were written.
func FuzzDialects(f *testing.F) {
	for _, seed := range []string{
		"a,\\N,\\\\N\n", "\"a\\\"\",\"\\\\\"\n\"b\\\n\",c\n", "a\\\n\\\\\nb\\,c\\", "#\"\\\n\"\n#\",'\n'\n", "\\101\\x41\\\r\n\\.\n",
	} {
		for i := range writers {
			f.Add(seed, uint(len(seed)/2), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, text string, limit uint, choice uint8) {
		checkDialect(t, writers[int(choice)%len(writers)], text, int(limit%uint(len(text)+1)))
	})
}

func TestDialectsOnRandomText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range rounds(150) {
		text := randomText(r, `\`, `\`, `"`, `"`, ",", ",", "\n", "\n", "\r", "'", "#", "N", `\N`, "n", "1", "\x00", "|")
		for _, w := range writers {
			checkDialect(t, w, text, r.IntN(len(text)+1))
		}
	}
}

func rounds(short int) int {
	if testing.Short() {
		return short
	}
	return 40 * short
}

func randomText(r *rand.Rand, parts ...string) string {
	var text strings.Builder
	for range r.IntN(30) {
		text.WriteString(parts[r.IntN(len(parts))])
	}
	return text.String()
}

func checkDialect(t *testing.T, w writer, text string, limit int) {
	syntax, split := splitter(t, w.flags)
	whole := split([]byte(text))
	window := []byte(text[:limit])
	first, last := syntax.FirstEnd(window, false), syntax.LastEnd(window)
	if first > last {
		t.Fatalf("%+v: in %q the first record ends at %d, and the last at %d", w.flags, window, first, last)
	}
	for _, cut := range []int{first, last, syntax.FirstEnd([]byte(text), true)} {
		if parts := append(split([]byte(text[:cut])), split([]byte(text[cut:]))...); !reflect.DeepEqual(parts, whole) {
			t.Fatalf("%+v: %q cut at %d gives %q, and whole %q", w.flags, text, cut, parts, whole)
		}
	}
	// The splitter's fast paths need 64 bytes to look ahead in.
	if whole := text[:syntax.LastEnd([]byte(text))]; !sameRecords(syntax, whole, whole+strings.Repeat("\n", 2*64)) {
		t.Fatalf("%+v: %q is read otherwise where blank lines follow", w.flags, whole)
	}
	if end, scan := syntax.(record.Quoting).OpenQuote(window); first == 0 && end > 0 {
		// Following a quote through the rest of a file must agree with holding all of it.
		if closes, _ := scan([]byte(text[limit:]), true); closes == (syntax.FirstEnd([]byte(text), true) == end) {
			t.Fatalf("%+v: the scan of %q from %d says that the quote closes: %v", w.flags, text, limit, closes)
		}
	}
	_, _ = delimited.Detect([]byte(text), 1, delimited.Options{Dialect: dialect(t, w.flags), Likely: ","}) // It must not panic.

	values := append([]string{"key"}, strings.Split(text, "|")...)
	var written []string
	for _, value := range values {
		written = append(written, w.write(value))
	}
	line := strings.Join(written, w.flags.Separator) + "\n"
	const copies = 8 // enough text for the splitter's masks
	if got := split([]byte(strings.Repeat(line, copies))); !reflect.DeepEqual(got, slices.Repeat([][]string{values}, copies)) {
		t.Fatalf("%+v: %q gives %q, want %q", w.flags, line, got, values)
	}
}

// sameRecords also compares nulls, lines and errors.
func sameRecords(syntax record.Syntax, a, b string) bool {
	describe := func(text string) (described []string) {
		reader := syntax.NewReader()
		reader.Reset([]byte(text), 1)
		for row := new(record.Row); reader.Next(row); {
			described = append(described, fmt.Sprint(row.Line, string(row.Text), row.Values, row.Err))
		}
		return described
	}
	return slices.Equal(describe(a), describe(b))
}

// FuzzJSONFraming holds arrays and streams of objects to encoding/json wherever
// that accepts the text, and on any text to giving the same records wherever a chunk is cut.
func FuzzJSONFraming(f *testing.F) {
	for _, seed := range []string{
		`[{"a":"]"},{"a":[{"b":"\""},{}]}]`, "[\n {\n  \"a\": [1, 2]\n },\n null\n]\n[ ]", `{"a":1}{"a":"}{"} {}`,
		"{\n\"a\": 1 2\n}\nnull\n{\r\n}\r\n", `[{"a":1},`, `[{},[{}]`, `[{}}]`, "{\n\"a\":\"b\n}", `[{},]`,
		`{}{"a":"}{} x{}`, "{\"a\":\n {}\n {}\n", "{\"\"\n}nul\n{\r\n.........",
	} {
		f.Add(seed, uint(len(seed)/2))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint) { checkFraming(t, text, int(limit%uint(len(text)+1))) })
}

func TestJSONFramingOnRandomText(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	objects := []string{`{}`, `{"a":"\\\"]},"}`, "{\n\"a\": [ {},\n{\"b\": \" \"} ]\n}"}
	for range rounds(150) {
		noise := randomText(r, append(objects, "{", "}", "[", "]", ",", ",", `"`, `\`, "\n", "null")...)
		valid := strings.ReplaceAll(randomText(r, objects...), "}{", "}\n,{")
		for _, text := range []string{"[" + noise, "{\n}" + noise, "[" + valid + "]", strings.ReplaceAll(valid, "\n,", "")} {
			checkFraming(t, text, r.IntN(len(text)+1))
		}
	}
}

func checkFraming(t *testing.T, text string, limit int) {
	syntax := (&jsonlines.Syntax{}).Framed([]byte(text), true)
	window := []byte(text[:limit])
	checkCuts(t, syntax, text, window)
	if early := (&jsonlines.Syntax{}).Framed(window, false); early != nil { // as from a pipe that pauses
		checkCuts(t, early, text, window)
	}
	whole, texts, failed := jsonRecords(syntax, text)
	bracketing, isStream := syntax.(record.Bracketing)
	if !isStream {
		return
	}
	want, valid := decodeObjects(text)
	if valid && (failed || !slices.EqualFunc(texts, want, sameJSON)) {
		t.Fatalf("%q gives %q, and encoding/json %q", text, whole, want)
	}
	if part := bytes.TrimSpace(window); valid && json.Valid([]byte(text)) && len(part) > 0 && !json.Valid(part) {
		if _, _, failed := jsonRecords(syntax, string(window)); !failed && bracketing.CheckEnd(window) == nil {
			t.Fatalf("%q passes for a whole input", window)
		}
	}
}

func checkCuts(t *testing.T, syntax record.Syntax, text string, window []byte) {
	whole, _, _ := jsonRecords(syntax, text)
	for _, cut := range []int{syntax.LastEnd(window), syntax.FirstEnd(window, false), syntax.FirstEnd([]byte(text), true)} {
		if parts, _, _ := jsonRecords(syntax, text[:cut], text[cut:]); !slices.Equal(parts, whole) {
			t.Fatalf("%q cut at %d gives %q, and whole %q", text, cut, parts, whole)
		}
	}
}

// jsonRecords describes the records of some chunks, up to the first error that would end a job.
func jsonRecords(syntax record.Syntax, chunks ...string) (described, texts []string, failed bool) {
	reader, line := syntax.NewReader(), int64(1)
	for _, chunk := range chunks {
		reader.Reset([]byte(chunk), line)
		for row := new(record.Row); reader.Next(row); {
			described = append(described, fmt.Sprintf("line %d: %s: %v", row.Line, row.Text, row.Err))
			texts = append(texts, string(row.Text))
			if errors.As(row.Err, new(record.Fatal)) {
				return described, texts, true
			}
		}
		line += syntax.CountLines([]byte(chunk))
	}
	return described, texts, false
}

// decodeObjects reports whether text is one array of objects, or objects one after another.
func decodeObjects(text string) (objects []json.RawMessage, valid bool) {
	if json.Unmarshal([]byte(text), &objects) != nil {
		objects = nil
		decoder := json.NewDecoder(strings.NewReader(text))
		for strings.Trim(text[decoder.InputOffset():], " \t\r\n") != "" {
			var object json.RawMessage
			if decoder.Decode(&object) != nil {
				return nil, false
			}
			objects = append(objects, object)
		}
	}
	return objects, !slices.ContainsFunc(objects, func(object json.RawMessage) bool { return object[0] != '{' })
}

func sameJSON(got string, want json.RawMessage) bool {
	var a, b bytes.Buffer
	return json.Compact(&a, []byte(got)) == nil && json.Compact(&b, want) == nil && a.String() == b.String()
}
