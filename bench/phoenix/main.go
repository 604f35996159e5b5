// Command phoenix times the table workload from text to queryable, in a salted Phoenix table with a
// covered global index on HDFS: build/hfilekit import beside Phoenix's CsvBulkLoadTool.
package main

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

var (
	rows    = flag.Int("rows", workload.TableRows/2, "the rows of the table workload")
	rounds  = flag.Int("rounds", 3, "how often each side runs")
	warmUps = flag.Int("warm-ups", 5, "how many loads warm the servers up before that")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

type bench struct {
	*testcluster.Cluster
	dir, input string
	columns    []string // the key's is the first
}

func run(dir string) (err error) {
	b := bench{dir: dir, input: filepath.Join(dir, "table.tsv"), columns: []string{"ID"}}
	for i := range workload.Narrow.Columns {
		b.columns = append(b.columns, "C"+strconv.Itoa(i))
	}
	if err := workload.Narrow.WriteText(b.input, *rows, false); err != nil {
		return err
	}
	if b.Cluster, err = testcluster.Open(testcluster.Options{FullSpeed: true, Phoenix: true}); err != nil {
		return err
	}
	defer b.Stop()
	// Both sides start as new processes, and end in the same requests. So the quicker one warms the servers for both.
	for range *warmUps {
		if _, err := b.timer(b.ours)(); err != nil {
			return err
		}
	}
	times, err := measure.Medians(*rounds, b.timer(b.ours), b.timer(b.theirs))
	if err != nil {
		return err
	}
	fmt.Printf("%d rows of text into a salted Phoenix table with a global index: CsvBulkLoadTool %.2f s, import %.2f s\n",
		*rows, times[1].Seconds(), times[0].Seconds())
	measure.AtLeast("import against CsvBulkLoadTool", times[1].Seconds()/times[0].Seconds(), 15)
	return nil
}

// timer gives each run an empty table, which is made, counted and dropped outside its time.
func (b bench) timer(command func(table string) (*exec.Cmd, error)) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		table := strings.ToUpper(testcluster.UniqueName())
		b.SQL("CREATE TABLE %s (ID VARCHAR PRIMARY KEY, %s VARCHAR) SALT_BUCKETS=4", table, strings.Join(b.columns[1:], " VARCHAR, "))
		b.SQL("CREATE INDEX %s_I ON %[1]s (C0) INCLUDE (C1)", table)
		defer b.SQL("DROP TABLE %s", table)
		load, err := command(table)
		if err != nil {
			return 0, err
		}
		usage, err := measure.Process(load)
		if err != nil {
			return 0, err
		}
		for _, query := range []string{"SELECT /*+ NO_INDEX */ COUNT(*) FROM %s", "SELECT COUNT(*) FROM %s_I"} {
			if count := b.SQL(query, table)[0][0]; count != strconv.Itoa(*rows) {
				return 0, fmt.Errorf("%s gives %s", fmt.Sprintf(query, table), count)
			}
		}
		return usage.Wall, nil
	}
}

func (b bench) ours(table string) (*exec.Cmd, error) {
	return exec.Command(filepath.Join(jvm.Root(), "build", "hfilekit"), "import", b.input, "--phoenix-table", table,
		"--fields", strings.Join(b.columns, ","), "--staging", b.FS+b.Home+"/staging",
		"--hbase-site", b.HBaseSite, "--state-dir", filepath.Join(b.Dir, "state")), nil
}

func (b bench) theirs(table string) (*exec.Cmd, error) {
	jars, err := testcluster.PhoenixJars()
	if err != nil {
		return nil, err
	}
	scratch := filepath.Join(b.dir, "scratch")
	b.Mkdir(scratch, b.User) // The tool keeps its split points under that name on HDFS.
	args := append(measure.LocalJob(scratch),
		"--table", table, "--delimiter", "\t", "--input", "file://"+b.input, "--output", b.FS+b.Home+"/"+table)
	hbase, err := jvm.ClassPath()
	options := []string{"-Xmx4g", "-XX:+UseParallelGC", "org.apache.phoenix.mapreduce.CsvBulkLoadTool"}
	return jvm.Command(b.ConfDir+":"+hbase+":"+jars, append(options, args...)...), err
}
