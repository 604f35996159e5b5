package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/pipeline"
)

const byID = `"RowKey":["id"]`

var cleanCells = []string{`1 cf:age=30`, `1 cf:name=Zo\xC3\xAB`, `2 cf:name=b c`}

func utf16LE(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func compressed(t *testing.T, newWriter func(io.Writer) io.WriteCloser, parts ...string) string {
	t.Helper()
	var out bytes.Buffer
	for _, part := range parts {
		w := newWriter(&out)
		if _, err := io.WriteString(w, part); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func newGzip(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }

func newZstd(w io.Writer) io.WriteCloser {
	encoder, _ := zstd.NewWriter(w)
	return encoder
}

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	const clean = "id,name,age\n1,Zoë,30\n2,b c,\n"
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	for _, c := range []struct{ about, name, content, flags string }{
		{"clean", "a.csv", clean, ""},
		{"byte-order mark", "a.csv", "\uFEFF" + clean, ""},
		{"CRLF", "a.csv", with("\n", "\r\n"), ""},
		{"CR", "a.csv", with("\n", "\r"), ""},
		{"no last line end", "a.csv", strings.TrimSpace(clean), ""},
		{"blank lines", "a.csv", "\n\n" + with("\n", "\n\r\n  \n,,\n"), ""},
		{"title", "a.csv", "Staff report\nMade on 1 May, by hand\n\n" + clean, ""},
		{"padded title", "a.csv", "Staff report,,\n,,\n" + clean, ""},
		{"skipped lines", "a.csv", "id,\"\n" + clean, `,"SkipLines":1`},
		{"semicolons", "a.csv", with(",", ";"), ""},
		{"title and semicolons", "a.csv", "Staff, all\n" + with(",", ";"), ""},
		{"tabs", "a.csv", with(",", "\t"), ""},
		{"bars", "a.txt", with(",", "|"), ""},
		{"Hive's separator", "000000_0", with(",", "\x01"), ""},
		{"commas in a .tsv", "a.tsv", clean, ""},
		{"Excel's sep= line", "a.csv", "sep=:\n" + with(",", ":"), ""},
		{"typed \\t", "a.csv", with(",", "\t"), `,"Separator":"\\t"`},
		{"typed \\x01", "a.csv", with(",", "\x01"), `,"Separator":"\\x01"`},
		{"typed ||", "a.csv", with(",", "||"), `,"Separator":"||"`},
		{"typed \\|\\|", "a.csv", with(",", "||"), `,"Separator":"\\|\\|"`},
		{"typed ¦", "a.csv", with(",", "¦"), `,"Separator":"¦"`},
		{"all quoted", "a.csv", "\"id\",\"name\",\"age\"\r\n\"1\",\"Zoë\",\"30\"\r\n\"2\",\"b c\",\"\"", ""},
		{"quoted, with a long separator", "a.csv", "id¦\"name\"¦age\n\"1\"¦\"Zoë\"¦30\n2¦\"b c\"¦\n", `,"Separator":"¦"`},
		{"header with spaces and capitals", "a.csv", with("id,name,age", " ID , name,AGE "), `,"Type":{"age":"string"}`},
		{"empty last columns", "a.csv", with("\n", ",,\n"), ""},
		{"no header", "a.csv", with("id,name,age\n", ""), `,"Fields":["id","name","age"]`},
		{"a header and --fields", "a.csv", clean, `,"Fields":["id","name","age"]`},
		{"null text", "a.csv", with("c,", `c,\N`), `,"Null":["\\N"]`},
		{"Windows-1252", "a.csv", with("ë", "\xEB"), `,"Charset":"windows-1252"`},
		{"UTF-16 with a mark", "a.txt", utf16LE("\uFEFF" + with(",", "\t")), ""},
		{"UTF-16 without", "a.csv", utf16LE(clean), `,"Charset":"UTF-16LE"`},
		{"gzip in two members", "a.csv.gz", compressed(t, newGzip, clean[:15], clean[15:]), ""},
		{"zstd", "a.CSV.zst", compressed(t, newZstd, "\uFEFF"+clean), ""},
		{"JSON Lines", "a.jsonl", "\uFEFF{\"id\":1,\"name\":\"Zo\\u00eb\",\"age\":30}\r\n\n { \"name\" : \"b c\" , \"age\":null, \"id\":\"2\" } ", ""},
		{"JSON Lines with no extension", "part-0", `{"id":1,"name":"Zoë","age":30}` + "\n" + `{"id":2,"name":"b c"}`, ""},
	} {
		t.Run(c.about, func(t *testing.T) { readText(t, c.name, c.content, byID+c.flags).is(t, cleanCells...) })
	}
}

func TestQuotesAreRealCSV(t *testing.T) {
	readText(t, "a.csv", "id,v\n1,\"a,b\"\n2,\"two\r\nlines\"\n3,\"say \"\"hi\"\"\"\n4,5\" disk\n5, x \n", byID).
		is(t, `1 cf:v=a,b`, `2 cf:v=two\x0D\x0Alines`, `3 cf:v=say "hi"`, `4 cf:v=5" disk`, `5 cf:v= x `)
	readText(t, "a.tsv", "id\tv\n1\t\"a\" b\n2\t\"c\"\n", byID+`,"NoQuotes":true`).is(t, `1 cf:v="a" b`, `2 cf:v="c"`)
}

func TestAnOpenQuoteCannotSwallowTheInput(t *testing.T) {
	for _, after := range []string{"2,x\n3,y\n", "2,x\n3,\"y\"\n"} {
		content := "id,v\n0,\"two\nlines\"\n1,\"abc\n" + after
		readText(t, "a.csv", content, byID).fails(t, "a.csv line 4", "quote")
		got := readText(t, "a.csv", content, byID+fmt.Sprintf(`,"Rejects":%q`, filepath.Join(t.TempDir(), "bad")))
		got.is(t, `0 cf:v=two\x0Alines`, "2 cf:v=x", "3 cf:v=y")
	}
	endless := io.MultiReader(strings.NewReader("id,v\n1,\"abc\n"), repeating("2,x\n"))
	o := options(t, byID+`,"MaxRecordSize":"1MiB"`, "-")
	o.Source.Stdin = endless
	read(t, o, pipeline.Run{}).fails(t, "standard input line 2", "--max-record-size", "quote")
}

// repeating is an input without end.
type repeating string

func (r repeating) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(r), len(p)/len(r))), nil
}

func TestBadTextNamesThePlaceTheCauseAndTheRemedy(t *testing.T) {
	gzipped := compressed(t, newGzip, "id,v\n1,a\n2,b\n")
	for _, c := range []struct {
		name, content, flags string
		mentions             []string
	}{
		{"a.csv", "id,v\n1,a\n2,b,c\n", byID, []string{"a.csv line 3", "3 fields", "header has 2", "quotes"}},
		{"a.csv", "id,v\n1,a\n2\n", byID, []string{"line 3", "1 fields", "--rejects"}},
		{"a.csv", "id,v,\n1,a,b\n", byID, []string{"line 2", "unnamed", "--fields"}},
		{"a.csv", "id,v\n1,a\nid,v\n", byID, []string{"line 3", "header appears again"}},
		{"a.csv", "id,v\n,a\n", byID, []string{"line 2, field id", "empty"}},
		{"a.csv", "id,v\n" + strings.Repeat("k", 32768) + ",a\n", byID, []string{"line 2", "32767"}},
		{"a.csv", "id,v,v\n1,a,b\n", byID, []string{`"v" twice`, "--fields"}},
		{"a.csv", "1,a\n2,b\n", byID, []string{`"id"`, `"1", "a"`, "--fields"}},
		{"a.csv", "id,v\n1,a\n", byID + `,"Exclude":["vv"]`, []string{"--exclude", `"vv"`}},
		{"a.csv", "key,value\nname,Al\nid,7\nage,3\n", byID, []string{`the fields are "key", "value"`}},
		{"a.csv", strings.Repeat("a,", 1e6) + "a", `"Separator":","`, []string{"over 1000000 fields"}},
		{"a.csv", "id\n1\n", byID, []string{"no field is left", "--select"}},
		{"a.csv", "Staff\na;b\n1;2\n", "", []string{"title", "--skip-lines 1"}},
		{"a.csv", "a;b,c\n1;2,5\n", "", []string{"both", "--separator"}},
		{"a.csv", "id,v\n1,a\n2,\xE9\n", byID, []string{"line 3", "--charset"}},
		{"a.csv", "id,\xE9\n1,a\n", byID, []string{"line 1", "--charset"}},
		{"a.csv", "id,v\n1,a\n2,\x82\n", byID + `,"Charset":"shift_jis"`, []string{"line 3", "--charset"}},
		{"a.csv", utf16LE("id,v\n1,a\n"), byID, []string{"--charset utf-16le"}},
		{"a.csv", "id,v\n1,abcdefghijk\n", byID + `,"MaxRecordSize":"10"`, []string{"line 2", "--max-record-size"}},
		{"a.csv", gzipped, byID, []string{"compressed", ".gz"}},
		{"a.csv.gz", gzipped[:len(gzipped)-5], byID, []string{"a.csv.gz", "unexpected EOF"}},
		{"a.csv.zst", compressed(t, newZstd, "id,v\n1,a\n2,b\n")[:18], byID, []string{"a.csv.zst", "unexpected EOF"}},
		{"a.csv.gz", "id,v\n1,a\n1,a\n", byID, []string{"not gzip"}},
		{"a.xlsx", "PK\x03\x04\x14\x00", byID, []string{"a spreadsheet, which is not read"}},
		{"a.cells", "[\n{\"row\":1}\n]", "", []string{"array", "jq -c"}},
		{"a.jsonl", `{"id":1,"v":2}` + "\n" + `{"id":2,"v":`, byID, []string{"line 2, field v", "ends"}},
		{"a.jsonl", `{"id":1,"v":2,"v":3}`, byID, []string{"line 1", `"v" twice`}},
		{"a.jsonl", `{"id":1,"v":"\ud800"}`, byID, []string{"field v", "surrogate"}},
		{"a.jsonl", `{"v":1}`, byID, []string{"field id", "missing"}},
		{"a.jsonl", `{"id":1,"v":` + strings.Repeat("[", 1e6), byID, []string{"field v", "100 deep"}},
		{"a.jsonl", `{"row":"r","family":"f","qualifier":"q"}`, "", []string{"--format cells"}},
		{"a.cells", `{"row":"r","family":"a/b"}`, "", []string{"line 1", "family"}},
	} {
		t.Run(c.mentions[0], func(t *testing.T) { readText(t, c.name, c.content, c.flags).fails(t, c.mentions...) })
	}
}

func TestBadFlagsAreRefusedBeforeAnythingIsRead(t *testing.T) {
	for flags, mention := range map[string]string{
		`"Separator":"\\q"`:                        "--separator",
		`"Separator":"\""`:                         "--separator",
		`"Separator":"\\xA6"`:                      "--separator",
		`"Dialect":"oracle"`:                       "--dialect",
		`"Dialect":"mysql","Separator":"\\"`:       "--separator",
		`"Dialect":"spark","Format":"jsonl"`:       "--dialect",
		`"Quote":"«"`:                              "--quote",
		`"Quote":"'","NoQuotes":true`:              "contradicts",
		`"Escape":"n"`:                             "--escape",
		`"Comment":"\"x"`:                          "--comment",
		`"Format":"xml"`:                           "--format",
		`"Format":"parquet","Fields":["a"]`:        "--fields",
		`"Format":"cells","Salt":0,"TTL":5`:        "--timestamp and --extra-family",
		`"Charset":"klingon"`:                      "--charset",
		`"Fields":["a","a"]`:                       "--fields",
		`"MaxRecordSize":"2GiB"`:                   "--max-record-size",
		`"MaxRejects":1`:                           "--rejects",
		`"Type":{"a":"bigint"}`:                    "--type a",
		`"RowKey":["a","b"]`:                       "--key-separator",
		`"RowKey":["a"],"GenerateKey":"uuid"`:      "only one",
		`"RowKey":["a"],"Salt":257`:                "--salt",
		`"Salt":4`:                                 "--row-key",
		`"DeleteIf":["a=b"]`:                       "--row-key",
		`"RowKey":["a"],"DeleteIf":["op"]`:         "FIELD=VALUE",
		`"RowKeyExpr":"a +"`:                       "--row-key-expr",
		`"Column":{"a":["b"]}`:                     "FAMILY:QUALIFIER",
		`"Family":"../x"`:                          "cannot name a family",
		`"Select":["a"],"Exclude":["a"]`:           "contradicts",
		`"Empty":"drop"`:                           "--empty",
		`"Qualifier":"q","GenerateQualifier":true`: "only one",
		`"TimeFormat":"dd/MM/yyyy"`:                "strftime",
		`"TimeFormat":"%Y %Q"`:                     "%Q",
		`"TimeZone":"Mars/Olympus"`:                "--time-zone",
		`"TTL":-1`:                                 "--ttl",
		`"Timestamp":-1`:                           "--timestamp",
		`"Format":"importtsv"`:                     "HBASE_ROW_KEY",
	} {
		if _, err := pipeline.Open(options(t, flags, "missing.csv")); !errors.Is(err, errs.ErrUsage) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v; want a usage error that mentions %s", flags, err, mention)
		}
	}
}

func TestZeroRowsIsSaid(t *testing.T) {
	for name, content := range map[string]string{"a.csv": "", "b.csv": "\uFEFF\r\n", "c.csv": "id,v\n", "d.jsonl": "\n", "e.parquet": "", "f.csv.gz": ""} {
		got := readText(t, name, content, byID)
		got.is(t)
		got.warns(t, "no records")
	}
	readText(t, "a.csv", "id,v\n1,\n2,b\n", byID).warns(t, "1 records gave no cell", "--empty keep")
	readText(t, "a.jsonl", `{"id":1,"v":2}`, byID+`,"Type":{"w":"int"}`).warns(t, `"w"`, "no record has")
	readText(t, "a.csv", "id,v\n1,a\n", byID+`,"MinRows":2`).fails(t, "1 good records", "--min-rows 2")
}

func TestRejectsAreWrittenWithTheirPlaceAndReason(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	fileIn(t, dir, "a.csv", "id,n\n1,5\n2,n/a\n3,\xFF\n4,6\n")
	flags := byID + `,"Type":{"n":"short"},"Rejects":"bad.jsonl"`
	got := read(t, options(t, flags, "a.csv"), pipeline.Run{})
	got.is(t, `1 cf:n=\x00\x05`, `4 cf:n=\x00\x06`)
	if got.Rows != 2 || got.Rejected != 2 {
		t.Errorf("counted %+v", got.Result)
	}
	mentionsAll(t, contentOf(t, "bad.jsonl"),
		`{"input":"a.csv","line":3,"field":"n","reason":"\"n/a\" is not a short; pass it to --null`, `"record":"2,n/a"}`+"\n",
		`{"input":"a.csv","line":4,"reason":"it has bytes`, `"record_escaped":"3,\\xFF"}`+"\n")

	read(t, options(t, flags+`,"MaxRejects":2`, "a.csv"), pipeline.Run{}).warns(t, "2 bad records")
	read(t, options(t, flags+`,"MaxRejects":1`, "a.csv"), pipeline.Run{}).fails(t, "--max-rejects 1", "line 4")
	read(t, options(t, byID+`,"Rejects":"a.csv"`, "./a.csv"), pipeline.Run{}).fails(t, "also an input")
	readText(t, "all.csv", "id,n\n1,x\n2,y\n", flags).fails(t, "every record is bad", "line 2")
}

func TestFoldersAreReadAsSparkAndHiveLeaveThem(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"_SUCCESS": "x", "_temporary/0/part-0": "x", "day=1/.part-0.crc": "x", "day=1/empty.csv": "",
		"day=1/city=a%2Fb/part-0.csv":                  "id,v\n1,a\n",
		"day=2/city=__HIVE_DEFAULT_PARTITION__/part-0": `{"id":2,"v":"b"}`,
		"day=3/part-0.csv":                             "v;ID;day\nc;3;9\n",
	} {
		fileIn(t, dir, name, content)
	}
	read(t, options(t, byID+`,"Type":{"day":"short"}`, dir), pipeline.Run{}).is(t,
		"1 cf:city=a/b", `1 cf:day=\x00\x01`, "1 cf:v=a", `2 cf:day=\x00\x02`, "2 cf:v=b", `3 cf:day=\x00\x09`, "3 cf:v=c")
	read(t, options(t, byID, filepath.Join(dir, "day=[12]", "*", "part-*")), pipeline.Run{}).is(t, "1 cf:v=a", "2 cf:v=b")
	read(t, options(t, byID, filepath.Join(dir, "*.tsv")), pipeline.Run{}).fails(t, "nothing matches")
}

func TestCellLinesCarryDeletes(t *testing.T) {
	lines := `{"row":"r","family":"f","qualifier":"q","value":"v"}` + "\n" + `{"row":"r","family":"f","type":"DeleteFamily","timestamp":5}`
	readText(t, "a.cells", lines, "").is(t, "r f:q=v", "r f:= DeleteFamily @5")
	readText(t, "a.jsonl", lines, `"Format":"cells","Timestamp":7`).is(t, "r f:q=v @7", "r f:= DeleteFamily @5")
}
