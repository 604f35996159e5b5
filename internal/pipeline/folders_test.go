package pipeline_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hfilekit/hfilekit/internal/pipeline"
)

// deltaTable writes a table's files and commits.
type deltaTable struct {
	*testing.T
	dir     string
	commits int
	clock   int
}

const deltaProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

func newDeltaTable(t *testing.T, dir, metadata string) *deltaTable {
	table := &deltaTable{T: t, dir: dir}
	table.commit(`{"commitInfo":{"operation":"CREATE"}}`, deltaProtocol, `{"metaData":{`+metadata+`}}`)
	return table
}

func (d *deltaTable) commit(actions ...string) {
	fileIn(d, d.dir, fmt.Sprintf("_delta_log/%020d.json", d.commits), strings.Join(actions, "\n")+"\n")
	d.commits++
}

// write stores one row, and returns the members of the action that adds it.
func (d *deltaTable) write(name, id, v string) string {
	content := parquetOf(d, batchOf(column{"id", text, `"` + id + `"`}, column{"v", text, `"` + v + `"`}))
	fileIn(d, d.dir, name, content)
	d.clock++
	return fmt.Sprintf(`"path":%q,"size":%d,"modificationTime":%d`, strings.ReplaceAll(name, "%", "%25"), len(content), d.clock)
}

func add(members string) string { return `{"add":{` + members + `}}` }
func remove(name string) string { return `{"remove":{"path":"` + name + `"}}` }

func readFolder(t *testing.T, inputs ...string) outcome {
	t.Helper()
	return read(t, options(t, byID, inputs...), pipeline.Run{})
}

func TestADeltaTableIsReadAsItsLogSays(t *testing.T) {
	lake := t.TempDir()
	table := newDeltaTable(t, filepath.Join(lake, "t"), "")
	table.commit(add(table.write("0-old.parquet", "a", "old")), add(table.write("part-b.parquet", "b", "erase me")))
	table.commit(remove("0-old.parquet"), remove("part-b.parquet"), add(table.write("part-z.parquet", "a", "new")))
	table.write("part-uncommitted.parquet", "c", "never")
	readFolder(t, table.dir).is(t, "a cf:v=new")

	table.commit(add(table.write("part-a.parquet", "a", "newer")))
	fileIn(t, lake, "a.csv", "id,v\nfirst,1\n")
	fileIn(t, lake, "z/a.csv", "id,v\nlast,1\n")
	readFolder(t, lake).is(t, "first cf:v=1", "a cf:v=new", "a cf:v=newer", "last cf:v=1")

	named := readFolder(t, filepath.Join(table.dir, "part-*"))
	if named.warns(t, "belongs to a Delta table", "name the folder "+table.dir); len(named.Warnings) != 1 {
		t.Errorf("warnings: %q", named.Warnings)
	}

	fileIn(t, table.dir, "part-a.parquet", "PAR1")
	readFolder(t, table.dir).fails(t, "part-a.parquet has 4 bytes")
	check(t, os.Remove(filepath.Join(table.dir, "part-a.parquet")))
	readFolder(t, table.dir).fails(t, "part-a.parquet is missing")
	check(t, os.Remove(filepath.Join(table.dir, "_delta_log/00000000000000000002.json")))
	readFolder(t, table.dir).fails(t, "lacks version 2")
}

func TestDeltasPartitionsComeFromItsLog(t *testing.T) {
	table := newDeltaTable(t, t.TempDir(), `"partitionColumns":["day"]`)
	table.commit(
		add(table.write("day=a%3Ab/1.parquet", "a", "1")+`,"partitionValues":{"day":"a:b"}`),
		add(table.write("xy/2.parquet", "b", "2")+`,"partitionValues":{"day":"x"}`),
		add(table.write("xz/3.parquet", "c", "3")+`,"partitionValues":{"day":null}`))
	table.write("day=a%3Ab/uncommitted.parquet", "d", "4")
	readFolder(t, table.dir).is(t, "a cf:day=a:b", "a cf:v=1", "b cf:day=x", "b cf:v=2", "c cf:v=3")
	readFolder(t, filepath.Join(table.dir, "day=*")).is(t, "a cf:v=1")
}

func TestDeltaStartsAtItsLatestWholeCheckpoint(t *testing.T) {
	table := &deltaTable{T: t, dir: t.TempDir(), commits: 11}
	checkpoint := func(name, add, metadata, protocol string) {
		fileIn(t, table.dir, "_delta_log/000000000000000000"+name+".parquet", parquetOf(t, batchOf(
			column{"add", structOf("path", text, "size", types.Int64, "modificationTime", types.Int64), add},
			column{"metaData", structOf("partitionColumns", arrow.ListOf(text)), metadata},
			column{"protocol", structOf("minReaderVersion", types.Int32), protocol})))
	}
	first, second := table.write("z.parquet", "a", "1"), table.write("y.parquet", "b", "2")
	checkpoint("10.checkpoint.0000000001.0000000002", "{"+second+"},{"+table.write("x.parquet", "c", "3")+"}", "null,null", "null,null")
	checkpoint("10.checkpoint.0000000002.0000000002", "null,null,{"+first+"}", "{},null,null", `null,{"minReaderVersion":1},null`)
	checkpoint("11.checkpoint.0000000001.0000000002", "null", "{}", "null")
	table.commit(remove("x.parquet"))
	readFolder(t, table.dir).is(t, "a cf:v=1", "b cf:v=2")
}

func TestDeltaThatFilesAloneCannotGiveIsRefused(t *testing.T) {
	const vector = `"deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":1}`
	for mention, action := range map[string]string{
		"deletion vectors":         add(`"path":"a.parquet",` + vector),
		"files outside its folder": add(`"path":"file:///elsewhere/a.parquet"`),
		"outside its folder":       add(`"path":"../a.parquet"`),
		"column mapping":           `{"metaData":{"configuration":{"delta.columnMapping.mode":"name"}}}`,
		`"typeWidening"`:           `{"protocol":{"minReaderVersion":3,"readerFeatures":["timestampNtz","typeWidening"]}}`,
		"reader version 4":         `{"protocol":{"minReaderVersion":4}}`,
	} {
		table := newDeltaTable(t, t.TempDir(), "")
		table.commit(action)
		readFolder(t, table.dir).refuses(t, "is a Delta table with", mention, "scan_delta")
	}
	purged := newDeltaTable(t, t.TempDir(), "")
	file := purged.write("a.parquet", "a", "1")
	purged.commit(`{"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors"]}}`, add(file+","+vector))
	purged.commit(add(file), `{"remove":{"path":"a.parquet",`+vector+`}}`)
	readFolder(t, purged.dir).is(t, "a cf:v=1")
}

func TestOnlyAStreamsCommittedBatchesAreRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "moved=1")
	logged := func(name, id string) string {
		content := "id\n" + id + "\n"
		fileIn(t, dir, name, content)
		return fmt.Sprintf("\n"+`{"path":"hdfs://nn/run=7/%s","size":%d,"action":"add"}`, strings.ReplaceAll(name, " ", "%20"), len(content))
	}
	fileIn(t, dir, "_spark_metadata/8", "v1"+logged("d=1/part-9.csv", "a"))
	fileIn(t, dir, "_spark_metadata/9.compact", "v1"+logged("d=1/part-9.csv", "a")+logged("d=x y/part-9.csv", "b"))
	fileIn(t, dir, "_spark_metadata/10", "v1"+logged("d=1/part-0.csv", "c"))
	fileIn(t, dir, "_spark_metadata/.11.tmp", "v1"+logged("d=1/part-5.csv", "uncommitted"))
	readFolder(t, dir).is(t, "a cf:d=1", "b cf:d=x y", "c cf:d=1")
	fileIn(t, dir, "_spark_metadata/12", "v1")
	readFolder(t, dir).fails(t, "lacks batch 11")
}

func TestHudiAndIcebergAreRefusedWhereverTheyAreEntered(t *testing.T) {
	lake := t.TempDir()
	for _, name := range []string{
		"hudi/t/.hoodie/hoodie.properties", "hudi/t/2024/01/.hoodie_partition_metadata", "hudi/t/2024/01/a.parquet",
		"ice/t/metadata/v9.metadata.json", "ice/t/metadata/v10.metadata.json", "ice/t/data/d=1/a.parquet",
	} {
		fileIn(t, lake, name, "")
	}
	for _, dir := range []string{"hudi", "hudi/t", "hudi/t/2024/01"} {
		readFolder(t, filepath.Join(lake, dir)).refuses(t, "hudi/t is a Hudi table")
	}
	for _, dir := range []string{"ice", "ice/t", "ice/t/data", "ice/t/data/d=1"} {
		readFolder(t, filepath.Join(lake, dir)).refuses(t, "ice/t is an Iceberg table", "v10.metadata.json")
	}
	fileIn(t, lake, "plain/data/a.csv", "id,v\na,1\n")
	fileIn(t, lake, "plain/metadata/b.metadata.json", `{"id":"b","v":2}`)
	readFolder(t, filepath.Join(lake, "plain")).is(t, "a cf:v=1", "b cf:v=2")
}

// A slow test has these from their real writers, and runs each message's command.
func TestForeignFilesAreRefusedByNameWhateverTheyAreCalled(t *testing.T) {
	zipped := func(name string) string {
		var out bytes.Buffer
		w := zip.NewWriter(&out)
		must(w.Create(name))
		check(t, w.Close())
		return out.String()
	}
	var tarred bytes.Buffer
	w := tar.NewWriter(&tarred)
	check(t, errors.Join(w.WriteHeader(&tar.Header{Name: "a.csv"}), w.Close()))
	for what, content := range map[string]string{
		"an ORC file":       "ORC\x11\x00\x00\x0A\x06",
		"a SequenceFile":    "SEQ\x06\x19org.apache.hadoop.io.Text\x19org.apache.hadoop.io.Text\x00\x00",
		"encrypted Parquet": "PARE\x2A\x00\x00\x00",
		"a zip archive":     zipped("a.csv"),
		"a spreadsheet":     zipped("[Content_Types].xml"),
		"a tar archive":     tarred.String(),
	} {
		for _, name := range []string{"000000_0", "a.csv", "a.parquet"} {
			readText(t, name, content, "").refuses(t, name+" is "+what, "converted")
		}
		o := options(t, "", "-")
		o.Source.Stdin = strings.NewReader(content)
		read(t, o, pipeline.Run{}).refuses(t, "standard input is "+what, " FILE")
	}
	readText(t, "it's.tar.gz", compressed(t, newGzip, tarred.String()), "").refuses(t, "a tar archive", `it'\''s.tar.gz' converted`)
	readText(t, "backup", compressed(t, newGzip, tarred.String()), "").refuses(t, "a tar archive")
	readText(t, "a.orc", "ORCstrings", "").refuses(t, "an ORC file")
	for _, header := range []string{"ORCID", "PARENT", "SEQ", "Obj", "PK", "PAR1"} {
		readText(t, "part-0", header+",id\n1,a\n", byID).is(t, "a cf:"+header+"=1")
	}
}

func TestTextMayStartAsAnotherFormatDoes(t *testing.T) {
	for _, start := range []string{"SEQ\x06", "SEQ\x04", "PK\x03\x04", "Rar!\x1A\x07", "ORC", "PARE", "Obj\x01x"} {
		for _, name := range []string{"a.csv", "part-0"} {
			readText(t, name, start+",id,v\nx,1,a\n", byID+`,"Select":["v"],"Separator":","`).holds(t, "a")
		}
		readText(t, "a", start+",id,v\n\x00,1,a\n", byID+`,"Select":["v"],"Separator":",","Format":"csv"`).holds(t, "a")
	}
	readText(t, "a", "PK\x03\x04\x00\xFF\x00", `"Format":"csv"`).refuses(t, "a zip archive")
}

func TestFirstBytesComeBeforeTheName(t *testing.T) {
	contents := inEachFormat(t, batchOf(column{"id", text, `"a"`}, column{"v", text, `"1"`}))
	for _, name := range []string{"a.csv", "a.avro", "a.parquet.gzip", "a.parquet.snappy"} {
		readText(t, name, contents["a.parquet"], byID).is(t, "a cf:v=1")
	}
	readText(t, "a.parquet", contents["a.feather"], byID).is(t, "a cf:v=1")
}
