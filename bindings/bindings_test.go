package bindings

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/cellbatch"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/read/snapshot/snapshottest"
	"github.com/hfilekit/hfilekit/interop/judge"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// writeCellsToCopy writes the cells as a packed batch and as a plain HFile, and returns what a copy must hold.
func (u user) writeCellsToCopy(cells []keyvalue.Cell) (want []byte) {
	var packed []byte
	for i := range cells {
		packed = cellbatch.Append(packed, &cells[i])
	}
	u.write("packed", packed)
	u.write("plain", celltest.Encode(u.T, cells, hfile.Options{}))
	return celltest.Encode(u.T, cells, hfile.Options{Compression: hfile.Snappy, Encoding: hfile.FastDiff, BlockSize: 4096, Created: time.UnixMilli(7)})
}

func (u user) copyInJava() {
	u.runJava(inRoot("bindings/java/test/Copy.java"), "",
		strings.Fields("packed java compression snappy encoding fast_diff block_size 4096 created 7")...)
}

func TestEveryLanguageWritesTheSameBytesWhichHBaseReads(t *testing.T) {
	u := newUser(t)
	cells := celltest.Awkward(1, 1500)
	want := u.writeCellsToCopy(cells)
	const options = `{"compression": "snappy", "encoding": "fast_diff", "block_size": 4096, "created": 7}`

	u.run(u.compileC(inRoot("capi/test/copy.c")), "packed", "c", options)
	u.copyInJava()
	u.build("python")
	u.run(inRoot("build/venv/bin/python"), "-c", `
import hfilekit
with hfilekit.Writer("python", **`+options+`) as w:
    for cell in hfilekit.read("plain"):
        w.append(*cell)`)
	for _, language := range []string{"c", "java", "python"} {
		if !bytes.Equal(u.read(filepath.Join(u.dir, language)), want) {
			t.Errorf("%s wrote other bytes than Go", language)
		}
	}

	hbase, err := judge.Start(jvm.QuickStart...)
	if err != nil {
		t.Fatal(err)
	}
	defer hbase.Close()
	if err := hbase.SetCells(cells); err != nil {
		t.Fatal(err)
	}
	if err := hbase.Check(filepath.Join(u.dir, "c")); err != nil {
		t.Fatal(err)
	}
}

func TestCFiles(t *testing.T) {
	u := newUser(t)
	u.run(u.compileC(inRoot("capi/test/files.c")))
}

func TestCJobs(t *testing.T) {
	u := newUser(t)
	table := u.hbase.TableName()
	u.leaveALoadUnfinished()
	u.run(u.compileC(inRoot("capi/test/jobs.c")), table)
	u.requireTable(table, "buffered=3 loaded=1 new=4 put=2")
}

// writeSnapshot returns the folder of a snapshot on local disk, whose column cf:name has Ada in row a and Grace in row b.
func (u user) writeSnapshot() string {
	s := snapshottest.New(filepath.Join(u.dir, "root"), map[string]map[string]string{"cf": nil})
	err := s.AddRegion("", "", 1).Write("cf", "aa", hfile.Options{}, func(w *hfile.Writer) error {
		cell := func(row, name string) keyvalue.Cell {
			return keyvalue.Cell{Row: []byte(row), Family: []byte("cf"), Qualifier: []byte("name"), Type: keyvalue.Put, Value: []byte(name)}
		}
		_, err := w.AppendBatch([]keyvalue.Cell{cell("a", "Ada"), cell("b", "Grace")})
		return err
	})
	folder, saveErr := s.Save()
	if err := errors.Join(err, saveErr); err != nil {
		u.Fatal(err)
	}
	return folder
}

func TestCScan(t *testing.T) {
	u := newUser(t)
	u.run(u.compileC(inRoot("capi/test/scan.c")), u.hbase.CreateTable(testcluster.Table{}), u.writeSnapshot())
}

func TestCExample(t *testing.T) {
	u := newUser(t)
	table := u.hbase.TableName()
	u.run(u.compileC(u.write("example.c", []byte(u.examples("c", table)[0]))))
	u.requireTable(table, "1=Ada 2=Grace")
}

func TestTheLibraryExportsOnlyWhatTheHeadersDeclare(t *testing.T) {
	u := newUser(t)
	headers := string(u.read(inRoot("capi/hfilekit.h"))) + string(u.read(inRoot("capi/private.h")))
	for symbol := range strings.FieldsSeq(u.run("nm", "-D", "--defined-only", "--format=just-symbols", u.build("build/libhfilekit.so"))) {
		if !strings.Contains(headers, " "+symbol+"(") {
			t.Errorf("the library exports %s", symbol)
		}
	}
}

func TestJava(t *testing.T) {
	u := newUser(t)
	table := u.hbase.TableName()
	u.leaveALoadUnfinished()
	u.runJava(inRoot("bindings/java/test/Api.java"), "", table)
	u.requireTable(table, `a=1 b=\xFF c=2020-01-02 d=new`)
	if class := u.run("javap", "-v", "-cp", "hfilekit.jar", "io.github.hfilekit.HFileWriter"); !strings.Contains(class, "major version: 52") {
		t.Error("the jar is not for Java 8")
	}
}

func TestJavaScan(t *testing.T) {
	u := newUser(t)
	u.runJava(inRoot("bindings/java/test/Scanning.java"), "", u.hbase.CreateTable(testcluster.Table{}), u.writeSnapshot())
}

func TestJavaExample(t *testing.T) {
	u := newUser(t)
	table := u.hbase.TableName()
	u.runJava(u.write("Example.java", []byte(u.examples("java", table)[0])), "")
	u.requireTable(table, "1=Ada 2=Grace 3=Alan 4=Barbara")
}

func TestCompleteBulkLoadAcceptsWhatMapReduceWroteToHDFS(t *testing.T) {
	u := newUser(t)
	source := inRoot("bindings/java/test/MapReduce.java")
	for line := range strings.Lines(u.examples("java", "")[1]) {
		if !bytes.Contains(u.read(source), []byte(line)) {
			t.Errorf("the test lacks the manual's line %q", line)
		}
	}
	var many strings.Builder
	for i := range 30000 {
		fmt.Fprintf(&many, "m%08d\n", i)
	}
	for name, lines := range map[string]string{
		"good/1": "a\nb\n", "good/2": many.String(), "good/empty": "", "unsorted/1": many.String() + "a\n", "crash/1": many.String() + "crash\n",
	} {
		u.write("in/"+name, []byte(lines))
	}
	hadoop, err := jvm.ClassPath()
	if err != nil {
		t.Fatal(err)
	}
	out := u.hbase.TempDir() + "/out"
	u.runJava(source, ":"+u.hbase.ConfDir+":"+hadoop, "in", out)

	files := slices.DeleteFunc(u.hbase.List(out+"/cf"), func(f testcluster.File) bool { return f.IsDir })
	if len(files) != 2 {
		t.Fatalf("two tasks had cells, and the files are %v", files)
	}
	file, err := hfile.NewReader(bytes.NewReader(u.hbase.ReadFile(files[0].Path)), files[0].Size, "")
	if err != nil {
		t.Fatal(err)
	}
	if info := file.Info(); info.Compression != hfile.Gzip || info.Encoding != hfile.FastDiff || info.BloomPrefixLength != 3 ||
		info.First.Timestamp > time.Now().UnixMilli() {
		t.Errorf("the file lacks the family's settings, or the time of the task: %+v", info)
	}
	table := u.hbase.CreateTable(testcluster.Table{})
	if status := u.hbase.CompleteBulkLoad(out, table); status != 0 {
		t.Fatalf("completebulkload ended with %d", status)
	}
	u.requireTable(table, "a=v b=v "+strings.TrimSpace(strings.ReplaceAll(many.String(), "\n", "=v ")))
}

// requireInstalled loads a table from a virtual environment, with no Go on the path.
func (u user) requireInstalled() {
	u.Helper()
	table := u.hbase.TableName()
	u.run("env", "PATH=", "venv/bin/python", "-c",
		`import hfilekit; hfilekit.bulk_import([{"id": "a", "v": "python"}], row_key="id", table="`+table+`")`)
	u.write("in.csv", []byte("id,v\nb,command\n"))
	u.run("env", "PATH=", "venv/bin/hfilekit", "import", "in.csv", "--row-key", "id", "--table", table)
	u.requireTable(table, "a=python b=command")
}

// pip runs the development environment's pip on a new, empty environment.
func (u user) pip(args ...string) {
	u.Helper()
	u.build("build/venv/installed")
	u.run("python3", "-m", "venv", "--without-pip", "venv")
	u.run(inRoot("build/venv/bin/pip"), append([]string{"--python", "venv/bin/python"}, args...)...)
}

func TestTheWheel(t *testing.T) {
	u := newUser(t)
	u.build("build/venv/installed")
	u.run(inRoot("build/venv/bin/pip"), "wheel", "--no-deps", "--no-build-isolation", root)
	wheels, _ := filepath.Glob(filepath.Join(u.dir, "hfilekit-*-py3-none-linux_*.whl"))
	if len(wheels) != 1 {
		t.Fatalf("the wheels are %q", wheels)
	}
	u.pip("install", "--no-index", wheels[0])
	u.requireInstalled()
}

func TestInstallingFromAGitURL(t *testing.T) {
	u := newUser(t)
	// A repository of the files as they are now, committed or not.
	u.run("git", "init", "--quiet", "clone")
	git := []string{"-C", root, "--git-dir", filepath.Join(u.dir, "clone/.git"), "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@localhost"}
	u.run("git", append(git, "add", "--all")...)
	u.run("git", append(git, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", "test")...)
	u.pip("install", "git+file://"+filepath.Join(u.dir, "clone"))
	u.requireInstalled()
}
