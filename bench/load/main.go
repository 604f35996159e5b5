// Command load times the table workload from text to queryable, on HBase on
// HDFS: build/hfilekit import beside HBase's ImportTsv and completebulkload.
package main

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

var (
	rows   = flag.Int("rows", workload.TableRows, "the rows of the table workload")
	rounds = flag.Int("rounds", 3, "how often each side runs")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

type bench struct {
	*testcluster.Cluster
	dir, input string
}

func run(dir string) (err error) {
	b := bench{dir: dir, input: filepath.Join(dir, "table.tsv")}
	if err := workload.Narrow.WriteText(b.input, *rows, false); err != nil {
		return err
	}
	if b.Cluster, err = testcluster.Start(testcluster.Options{FullSpeed: true}); err != nil {
		return err
	}
	defer b.Stop()
	// One run each warms the servers up, and creates the catalog.
	if _, err := measure.Medians(1, b.timer(b.ours), b.timer(b.theirs)); err != nil {
		return err
	}
	// The first run after ImportTsv pays for memory. ImportTsv always follows a run that has paid.
	times, err := measure.Medians(*rounds, b.timer(b.ours), measure.Series(5, b.timer(b.ours)), b.timer(b.theirs))
	if err != nil {
		return err
	}
	fmt.Printf("%d rows of text into a FAST_DIFF and Snappy table: ImportTsv and completebulkload %.2f s, import %.2f s, and %.2f s for the first of a series\n",
		*rows, times[2].Seconds(), times[1].Seconds(), times[0].Seconds())
	measure.AtLeast("import against ImportTsv and completebulkload", times[2].Seconds()/times[1].Seconds(), 22)
	return nil
}

// timer gives each run an empty table, which is made and dropped outside its time.
func (b bench) timer(commands func(table string) ([]*exec.Cmd, error)) func() (time.Duration, error) {
	return func() (took time.Duration, err error) {
		table := b.CreateTable(testcluster.Table{
			Splits:   workload.TableSplits,
			Families: map[string]testcluster.Attributes{workload.Family: {"DATA_BLOCK_ENCODING": "FAST_DIFF", "COMPRESSION": "SNAPPY"}},
		})
		defer b.Drop(table)
		steps, err := commands(table)
		if err != nil {
			return 0, err
		}
		for _, step := range steps {
			usage, err := measure.Process(step)
			if err != nil {
				return 0, err
			}
			took += usage.Wall
		}
		if files := b.StoreFiles(table); files != len(workload.TableSplits)+1 {
			return 0, fmt.Errorf("the table has %d store files, not one a region", files)
		}
		return took, nil
	}
}

func (b bench) ours(table string) ([]*exec.Cmd, error) {
	return []*exec.Cmd{exec.Command(filepath.Join(jvm.Root(), "build", "hfilekit"), "import", b.input, "--table", table,
		"--row-key", "key", "--fields", strings.Join(workload.Narrow.Fields(), ","),
		"--hbase-site", b.HBaseSite, "--state-dir", filepath.Join(b.Dir, "state"))}, nil
}

func (b bench) theirs(table string) ([]*exec.Cmd, error) {
	files := b.FS + b.Home + "/" + table
	write, err := measure.ImportTsv(b.ConfDir, table, "file://"+b.input, files, filepath.Join(b.dir, "scratch"))
	if err != nil {
		return nil, err
	}
	load, err := measure.HBaseTool(b.ConfDir, "org.apache.hadoop.hbase.tool.BulkLoadHFilesTool", files, table)
	return []*exec.Cmd{write, load}, err
}
