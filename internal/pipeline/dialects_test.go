package pipeline_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zlib"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/source"
)

const idAndV = byID + `,"Fields":["id","v"]`

// holds checks the values of the rows 1, 2 and so on, of which an empty one has no cell.
func (o outcome) holds(t testing.TB, values ...string) {
	t.Helper()
	var want []string
	for i, v := range values {
		if v != "" {
			want = append(want, fmt.Sprintf("%d cf:v=%s", i+1, escape.String([]byte(v))))
		}
	}
	o.is(t, want...)
}

func (o outcome) isSilent(t testing.TB) {
	t.Helper()
	for _, warning := range o.Warnings {
		if !strings.Contains(warning, "gave no cell") {
			t.Errorf("it warned: %s", warning)
		}
	}
}

func withRejects(t testing.TB) (flag, path string) {
	path = filepath.Join(t.TempDir(), "bad")
	return fmt.Sprintf(`,"Rejects":%q`, path), path
}

// textForms are inputs of the fields id and v, and the values of v.
var textForms = []struct {
	about, content, flags string
	values                []string
}{
	{
		"spark", `1,"size 5\""` + "\n" + `2,C:\new\` + "\n" + `3,"a\\,\q` + "\n" + `\\"` + "\n4,\n" + `5,\N` + "\n",
		idAndV + `,"Dialect":"spark"`, []string{`size 5"`, `C:\new\`, "a\\,\\q\n\\", "", `\N`},
	},
	{
		"postgres", "1\ta\\nb\\tc\\\\\n2\t\\N\n3\t\\\\N\n4\t\"\\101\\x42\\xg\\303\\251\\v\"\r\n\\.\n",
		idAndV + `,"Dialect":"postgres"`, []string{"a\nb\tc\\", "", `\N`, "\"ABxgé\v\""},
	},
	{
		"mysql", "1\ta\\\n2\\\tb\\\\\n2\t\\N\n3\t\\0\\Z\r\n4\t\\\n\n",
		idAndV + `,"Dialect":"MySQL"`, []string{"a\n2\tb\\", "", "\x00\x1A\r", "\n"},
	},
	{
		"mysql with quotes", `1,"a,\"` + "\\\n\"\n" + `2,\N` + "\n" + `3,"\\N"` + "\n",
		idAndV + `,"Dialect":"mysql","Separator":",","Quote":"\""`, []string{"a,\"\n", "", `\N`},
	},
	{"spark with another separator", "id\tv\n1\ta,b\n2\t\"\\\"\"\n", byID + `,"Dialect":"spark"`, []string{"a,b", `"`}},
	{"hive with another separator", "1|a\n2|\\N\n3|c\n", idAndV + `,"Dialect":"hive"`, []string{"a", "", "c"}},
	{"mysql with an early CR", "1\ta\rb\n2\tc\n", idAndV + `,"Dialect":"mysql"`, []string{"a\rb", "c"}},
	{"mysql without escapes", "1\tNULL\n2\t\\N\n", idAndV + `,"Dialect":"mysql","Escape":""`, []string{"", `\N`}},
	{"hive", "1\x01\"a\\n\n2\x01\\N\n", idAndV + `,"Dialect":"hive"`, []string{`"a\n`, ""}},
	{"hive with escapes", "1\x01a\\\x01\\n\\t\n2\x01\\N\n", idAndV + `,"Dialect":"hive","Escape":"\\"`, []string{"a\x01\nt", ""}},
	{"an escape alone", "1\ta\\nb\n2\t\"\\\"\"\n3\t\\N\n", idAndV + `,"Escape":"\\"`, []string{"a\nb", `"`, ""}},
	{"single quotes", "'1','O''Neil,\n'\n'2',\"\n", idAndV + `,"Quote":"'"`, []string{"O'Neil,\n", `"`}},
	{"comments", "# a,\"\nid,v\n#\n1,\"a\n# b\"\n2,#\n# \"\n", byID + `,"Comment":"#"`, []string{"a\n# b", "#"}},
	{"comments and escapes", "--\\\n1\ta\n--\\\n2\tb\n", idAndV + `,"Dialect":"mysql","Comment":"--"`, []string{"a", "b"}},
	{"a JSON array", `[{"id":1,"v":"],{\""},{"id":2,"v":[{}, {}]}]`, byID, []string{`],{"`, "[{}, {}]"}},
	{
		"pretty JSON arrays", "[\r\n  {\r\n    \"id\": 1,\r\n    \"v\": [\r\n 1, \"a b\"\r\n]\r\n  },\r\n{\"id\":2,\"v\":NaN\n}]\n[]\n",
		byID, []string{`[1,"a b"]`, "NaN"},
	},
	{"pretty JSON objects", "{\n \"id\": 1,\n \"v\": {\n\"id\": 3}\n}\n{\"id\": 2,\n \"v\": \"b\"}", byID, []string{`{"id":3}`, "b"}},
	{"pretty JSON with CR", "[{\r\"id\":1,\"v\":[\r1]},\r{\"id\":2,\"v\":2}]", byID, []string{"[1]", "2"}},
	{"JSON back to back", `{"id":1,"v":"}{"}{"id":2,"v":"b"}` + "\r" + `{"id":3,"v":"c"}`, byID, []string{"}{", "b", "c"}},
	{
		"JSON Lines that were joined", `{"id":1,"v":"a"}` + "\n" + `{"id":2,"v":"b"}{"id":3,"v":"c"} {"id":4,"v":"d"}` + "\n",
		byID, []string{"a", "b", "c", "d"},
	},
}

func TestEachFormOfTextGivesItsValues(t *testing.T) {
	for _, c := range textForms {
		t.Run(c.about, func(t *testing.T) {
			got := readText(t, "part-0", c.content, c.flags)
			got.holds(t, c.values...)
			got.isSilent(t)

			o := options(t, c.flags+`,"Timestamp":1000`, "-")
			o.Source.Stdin = iotest.OneByteReader(strings.NewReader(c.content))
			read(t, o, pipeline.Run{Live: &pipeline.Live{}}).holds(t, c.values...)
		})
	}
}

// A replay ends a chunk wherever it is told to, so this stops at each byte, and goes on from each place that comes of it.
func TestEachFormOfTextResumesAfterAnyRecord(t *testing.T) {
	for _, c := range textForms {
		t.Run(c.about, func(t *testing.T) {
			o := options(t, c.flags, file(t, "part-0", c.content))
			places := map[pipeline.Position]int{} // with the cells before each
			cells := 0
			live := &pipeline.Live{Stamp: func(_ *source.Input, start, _ int64) (int64, int64, error) { return now, start + 1, nil }}
			whole := read(t, o, pipeline.Run{Live: live, Threads: 1}, func(batch *pipeline.Batch) error {
				cells += batch.Len()
				places[batch.End] = cells
				return nil
			})
			whole.holds(t, c.values...)
			if len(places) < 2 {
				t.Fatalf("it stopped only at %v", places)
			}
			for place, before := range places {
				live.Resume = func(*source.Input) (pipeline.Position, error) { return place, nil }
				rest := read(t, o, pipeline.Run{Live: live, Threads: 1})
				rest.is(t, whole.shown()[before:]...)
				rest.isSilent(t)
			}
		})
	}
}

func TestRecordsOfSeveralLinesSpanChunksAndKeepTheirLineNumbers(t *testing.T) {
	const rows = 1500
	value := strings.Repeat("x", 20)
	for _, c := range []struct{ start, record, last, flags string }{
		{"", "%d,\"\\\"\n" + value + "\"\n", "bad\n", idAndV + `,"Dialect":"spark"`},
		{"", "%d\t\"\\\n" + value + "\n", "bad\n", idAndV + `,"Dialect":"mysql"`},
		{"[", `{"id":%d,` + "\n" + `"v":"\"\n` + value + "\"},\n", "{}]", byID},
		{"", `{"id":%d,` + "\n" + `"v":"\"\n` + value + "\"}\n", "{}", byID},
	} {
		content := bytes.NewBufferString(c.start)
		for i := range rows {
			fmt.Fprintf(content, c.record, i+1)
		}
		rejects, path := withRejects(t)
		o := options(t, c.flags+rejects, file(t, "a", content.String()+c.last))
		read(t, o, pipeline.Run{Memory: 1 << 20, Threads: 3}).holds(t, slices.Repeat([]string{"\"\n" + value}, rows)...)
		mentionsAll(t, contentOf(t, path), fmt.Sprintf(`"line":%d,`, 2*rows+1))
	}
}

func TestTheMarksOfADialectAreKeptAndGetAWarningThatNamesTheFlag(t *testing.T) {
	for _, c := range []struct{ content, value, flag, silencer string }{
		{"1\x01\\N\n", `\N`, `--null '\N'`, `"Escape":""`},
		{"1\ta\\nb\n", `a\nb`, "--dialect postgres", `"Escape":""`},
		{"1\tC:\\\\tmp\n", `C:\\tmp`, "--dialect mysql", `"Escape":"none"`},
		{`1,"a,\\b"` + "\n", `a,\\b`, "--dialect spark", `"Escape":""`},
		{`1,"a\"""` + "\n", `a\"`, "--dialect spark", `"Escape":""`},
		{"1,'a'\n", "'a'", "--quote", `"Quote":"\""`},
	} {
		got := readText(t, "a.csv", c.content, idAndV)
		got.holds(t, c.value)
		got.warns(t, c.flag)
		got = readText(t, "a.csv", c.content, idAndV+","+c.silencer)
		got.holds(t, c.value)
		got.isSilent(t)
	}
	readText(t, "a.tsv", "1\tC:\\Users\\new\n2\t\\\\host\\share\n3\t\\N\n", idAndV+`,"Null":["\\N"]`).isSilent(t)

	late := file(t, "a.csv", "id,v\n"+strings.Repeat("k,some text\n", 3000)+strings.Repeat("k,\\N\n", 5000))
	got := read(t, options(t, byID, late), pipeline.Run{Memory: 1 << 20, Threads: 3})
	got.warns(t, "a.csv line 3002", "--dialect")
	if len(got.Warnings) != 1 {
		t.Errorf("it warned %d times", len(got.Warnings))
	}
	readText(t, "a.csv", `1,"size 5\""`, idAndV+`,"NoQuotes":true`).warns(t, "--dialect spark")
	readText(t, "a.csv", "id, v, w\n1, a,\"b, c\"\n", byID).warns(t, "--separator ', '")
	readText(t, "a", "1\ta\n2\tb\n", `"Dialect":"postgres"`).warns(t, "postgres writes none", "--fields")
	got = readText(t, "a", "1\ta\r\n2\tb\r\n", idAndV+`,"Dialect":"mysql"`)
	got.holds(t, "a", "b")
	got.warns(t, "CRLF")
}

func TestTextInAnotherDialectFailsWithTheFlagThatReadsIt(t *testing.T) {
	for _, c := range []struct {
		content, flags string
		mentions       []string
	}{
		{"1,\"size 5\\\"\"\n", "", []string{"line 1", "--dialect spark"}},
		{"1\ta\n2\ta\\\tb\n", "", []string{"line 2", "--dialect mysql"}},
		{"1,a\n2,'a,b'\n", "", []string{"line 2", "--quote"}},
		{"1,a\n# end\n", "", []string{"line 2", "--comment"}},
		{"1,C:\\dir\n", `,"Escape":"\\"`, []string{`\d`, "--dialect"}},
		{"1\ta\\", `,"Dialect":"mysql"`, []string{"middle of an escape"}},
		{"1\t\\351\n", `,"Dialect":"postgres"`, []string{"UTF-8"}},
		{"1\ta\n\\N\t\\N\n", `,"Dialect":"postgres"`, []string{"line 2, field id"}},
	} {
		readText(t, "a.csv", c.content, idAndV+c.flags).fails(t, c.mentions...)
	}
}

func TestLinesMayEndInTheSeparator(t *testing.T) {
	for _, c := range []struct{ content, flags string }{
		{"1|a|\n2||\n3|c|\n", idAndV},
		{"id|v|\n1|a|\n2||\n3|c|\n", idAndV},
		{"id,v\n1,a,\n2,,\n3,c,\n", byID},
		{"id,v,\n1,a,\n2,,\n3,c,\n", byID},
	} {
		readText(t, "a.tbl", c.content, c.flags).holds(t, "a", "", "c")
	}
	readText(t, "a.csv", "id,v\n1,a\n2,b,\n3,c,\n", byID).fails(t, "line 3", "every line")
	readText(t, "a.tbl", "1|a|\n2|b|\n3|c|d\n", idAndV).fails(t, "line 3", "--fields")
	readText(t, "a.tbl", "1|a|\n2|b|\n3|c|d|\n", idAndV).fails(t, "line 3", "one after each field")
	readText(t, "a.csv", "id,v\n1,a,\n", byID).warns(t, "line 2", "dropped")
}

func TestARepeatedNameMattersOnlyWhereItIsUsed(t *testing.T) {
	const content = "x,id,x,v,x\n7,1,8,a,9\n"
	rejects, _ := withRejects(t)
	for _, flags := range []string{`,"Select":["v"]`, `,"Exclude":["x"]`, `,"Select":["v"]` + rejects, `,"ValueField":"v"`} {
		readText(t, "a.csv", content, byID+flags).holds(t, "a")
	}
	for _, flags := range []string{"", `,"Select":["X"]`, `,"Select":["v"],"DeleteIf":["x=7"]`} {
		readText(t, "a.csv", content, byID+flags).fails(t, `"x" twice`, "--exclude")
	}
	byExpression := func(expression string) outcome {
		return readText(t, "a.csv", content, fmt.Sprintf(`"RowKeyExpr":%q,"Select":["v"]`, expression))
	}
	for _, expression := range []string{`Math.max(id)`, `record.id`, `record['id']`} {
		byExpression(expression).is(t, "1 cf:v=a")
	}
	for _, expression := range []string{`id+x`, `record.x`, `record[v]`, `record['a'+'b']`, `\u0078`, `eval(v)`} {
		byExpression(expression).fails(t, `"x" twice`)
	}
}

func TestJSONThatIsCutShortOrUnbalancedFailsEvenWithRejects(t *testing.T) {
	rejects, path := withRejects(t)
	const array = "[\n{\"id\":1,\"v\":[2]},\n{\"id\":2,\"v\":\"b\"}\n]"
	for length := 1; length < len(array); length++ {
		readText(t, "a.json", array[:length], byID+rejects).fails(t, "a.json line", "complete")
	}
	for content, mention := range map[string]string{
		"{\n\"id\":1,\"v\":\"a\n,\"w\":\n{\"id\":9,\"v\":9}\n}": "string does not close",
		"{\n\"id\":1,\"v\":1}}\n{\"id\":2,\"v\":2}":             "not another",
		"{\n\"id\":1,\"v\":1\n{\"id\":2,\"v\":2}":               "brackets",
		`[[1,"a"],[2,"b"]]`:                                     "orient='records'",
		`[{"id":1,"v":1},]`:                                     "comma",
	} {
		readText(t, "a.json", content, byID+rejects).fails(t, mention)
	}

	got := readText(t, "a.json", "[{\"id\":1,\"v\":\"a\"},7,{\"id\":3,\n\"v\":1 2},{\"id\":2,\"v\":\"b\"}]", byID+rejects)
	got.holds(t, "a", "b")
	got.warns(t, "2 bad records", "line 1 (byte 19)")
	mentionsAll(t, contentOf(t, path), `"record":"{\"id\":3,\"v\":1 2}"`)

	for _, torn := range []string{`{"id":0,"v":`, `{"id":0,"v":"x`, "{\"id\":0,\nnonsense"} { // Lines stay lines.
		readText(t, "a.json", torn+"\n"+`{"id":1,"v":"a"}`+"\n"+`{"id":2,"v":"b"}`, byID+rejects).holds(t, "a", "b")
	}
	readText(t, "a", "null\n{\n\"id\":1,\"v\":\"a\"\n}\nnull\n", byID+rejects).holds(t, "a")
	readText(t, "a", "[id],[v]\n1,a\n", `"RowKey":["[id]"]`).is(t, "1 cf:[v]=a")
}

func TestDamagedJSONLinesAreNotTakenForAStream(t *testing.T) {
	rejects, _ := withRejects(t)
	const a, b, c, torn = `{"id":1,"v":"a"}`, `{"id":2,"v":"b"}`, `{"id":3,"v":"c"}`, `{"id":0,"v":`
	for _, lines := range [][]string{
		{a + b, torn, c},
		{a + " " + b, c, torn + `"x`},
		{torn, "  " + a, "  " + b, "  " + c},
		{torn, "\t" + torn + `"x`, "\t" + a, "\t" + b, "\t" + c, ""},
		{a, torn, `"wrapped"}`, b, torn, c},
		{a + b + c, torn, `"wrapped"}`, torn + `"x`},
		{`{"id":0`, a, `,"v":"written meanwhile"}`, b, c},
		{`{"id":0,`, a, `"v":"written meanwhile"}`, b, c},
	} {
		readText(t, "a.json", strings.Join(lines, "\n"), byID+rejects).holds(t, "a", "b", "c")
	}

	// The damage is past the text from which the form is chosen.
	large := `{"id":4,"v":"` + strings.Repeat("x", 24<<10) + `"}`
	for _, lines := range [][]string{
		{large + large + large, torn, a, torn + `"x`},
		{large, torn, `"wrapped"}`, large, large, torn, a},
	} {
		got := readText(t, "a.json", strings.Join(lines, "\n"), byID+rejects)
		if got.err != nil || got.Rows != 4 {
			t.Errorf("%d rows, %v", got.Rows, got.err)
		}
	}

	// The lines of one large object are no records, whether it is whole or not.
	document := `{"id":1,"v":[` + "\n" + strings.Repeat(large+",\n", 3) + a + "\n]"
	if got := readText(t, "a.json", document+"}", byID); got.err != nil || got.Rows != 1 {
		t.Errorf("%d rows, %v", got.Rows, got.err)
	}
	readText(t, "a.json", document, byID+rejects).fails(t, "complete")
}

func TestAJSONArrayOnOneLineMayBeLargerThanAnyRecord(t *testing.T) {
	content := "[" + strings.Repeat(`{"id":1,"v":"`+strings.Repeat("x", 500)+`"},`, 300) + `{"id":2,"v":"y"}]`
	if got := readText(t, "a", content, byID+`,"MaxRecordSize":"1KiB"`); got.err != nil || got.Rows != 301 {
		t.Errorf("%d rows, %v", got.Rows, got.err)
	}
	o := options(t, byID+`,"MaxRecordSize":"100KiB"`, "-")
	o.Source.Stdin = io.MultiReader(strings.NewReader(`{"id":[`), repeating("1,"))
	read(t, o, pipeline.Run{}).fails(t, "line 1", "--max-record-size")
}

func TestHadoopsCodecsAreReadByTheirExtensions(t *testing.T) {
	const content = "id\tv\n1\ta\n"
	for name, packed := range map[string]string{
		"a.tsv.deflate":   compressed(t, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }, content),
		"000000_0.snappy": string(codec.Snappy.Compress(nil, []byte(content))),
		"a.tsv.LZ4":       string(codec.LZ4.Compress(nil, []byte(content))),
	} {
		readText(t, name, packed, byID).holds(t, "a")
		readText(t, name, packed[:len(packed)-1], byID).fails(t, name, "unexpected EOF")
		readText(t, name, "", byID).warns(t, "no records")
	}
	readText(t, "a.bz2", content, byID).fails(t, "a.bz2 is not bzip2")
}

// failingProgram is a source.Program that fails after all its output.
type failingProgram struct{ io.Reader }

func (failingProgram) InputName() string { return "the program" }

func TestAProgramsFailureShowsAfterAnyWholeInput(t *testing.T) {
	contents := inEachFormat(t, numbers(3))
	contents["a.csv"], contents["a.json"] = "id,v\n1,a\n", `[{"id":1,"v":"a"}]`
	for name, content := range contents {
		o := options(t, "", "-")
		o.Source.Stdin = failingProgram{io.MultiReader(strings.NewReader(content), iotest.ErrReader(errors.New("it died")))}
		t.Run(name, func(t *testing.T) { read(t, o, pipeline.Run{}).fails(t, "the program", "it died") })
	}
}

func TestSingleByteSetsHaveTheC1Controls(t *testing.T) {
	readText(t, "a.csv", "id,v\n1,x\x81\x80\x9D\n", byID+`,"Charset":"latin1"`).holds(t, "x\u0081€\u009D")
	readText(t, "a.csv", "id,v\n1,"+strings.Repeat("\x80", 5000)+"\n", byID+`,"Charset":"latin1"`).holds(t, strings.Repeat("€", 5000))
	readText(t, "a.csv", "id,v\n1,\xAA\n", byID+`,"Charset":"windows-1253"`).fails(t, "--charset")
}

func TestAKeySpelledAsPandasSpellsWholeNumbersGetsAWarning(t *testing.T) {
	for name, content := range map[string]string{"a.csv": "id,v\n12.0,a\n", "a.json": `[{"id":12.0,"v":"a"}]`} {
		got := readText(t, name, content, byID)
		got.is(t, "12.0 cf:v=a")
		got.warns(t, "key field id is 12.0", "--type id=long")
		readText(t, name, content, byID+`,"Type":{"id":"string"}`).isSilent(t)
	}
	readText(t, "a.csv", "id,v\n10.0.0.0,1.0\nv1.0,a\n12.5,a\n-.0,a\n", byID).isSilent(t)
}

// The instants are those of LocalDateTime.atZone.
func TestClockChangesResolveAsInJavaTime(t *testing.T) {
	for _, c := range []struct{ zone, local, instant string }{
		{"America/Santiago", "2024-09-08", "2024-09-08T04:00:00Z"},
		{"America/New_York", "2024-03-10 01:59:59", "2024-03-10T06:59:59Z"},
		{"America/New_York", "2024-03-10 02:30", "2024-03-10T07:30:00Z"},
		{"America/New_York", "2024-03-10 03:00", "2024-03-10T07:00:00Z"},
		{"America/New_York", "2024-11-03 01:30", "2024-11-03T05:30:00Z"},
		{"America/New_York", "2024-11-03 02:00", "2024-11-03T07:00:00Z"},
		{"Europe/Berlin", "2024-03-31 02:30", "2024-03-31T01:30:00Z"},
		{"Europe/Berlin", "2024-10-27 02:30", "2024-10-27T00:30:00Z"},
		{"Australia/Lord_Howe", "2024-04-07 01:45", "2024-04-06T14:45:00Z"},
		{"Pacific/Apia", "2011-12-30 12:00", "2011-12-30T22:00:00Z"},
	} {
		want, err := time.Parse(time.RFC3339, c.instant)
		check(t, err)
		readText(t, "a.csv", "id,v\n1,"+c.local+"\n", byID+`,"Type":{"v":"timestamp"},"TimeZone":"`+c.zone+`"`).
			holds(t, string(binary.BigEndian.AppendUint64(nil, uint64(want.UnixMilli()))))
	}
}
