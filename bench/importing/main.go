// Command importing times build/hfilekit import beside HBase's ImportTsv,
// process against process, and measures an import that spills.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

var rows = flag.Int("rows", workload.TableRows, "the rows of the table workload")

const (
	spillFactor = 10
	spillMiB    = 256
)

func main() {
	flag.Parse()
	measure.Main(run)
}

// importer runs our import, and remembers the most memory that a run took.
type importer struct {
	out     string
	peakMiB float64
}

func (i *importer) timer(input string, flags ...string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		cmd := exec.Command(filepath.Join(jvm.Root(), "build", "hfilekit"), append([]string{
			"import", input, "--out", i.out, "--row-key", "key", "--fields", strings.Join(workload.Narrow.Fields(), ","),
			"--splits", strings.Join(workload.TableSplits, ","),
		}, flags...)...)
		usage, err := measure.Process(cmd)
		if err != nil {
			return 0, err
		}
		i.peakMiB = max(i.peakMiB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		return usage.Wall, os.RemoveAll(i.out)
	}
}

func run(dir string) error {
	plain, quoted := filepath.Join(dir, "table.tsv"), filepath.Join(dir, "quoted.tsv")
	if err := workload.Narrow.WriteText(plain, *rows, false); err != nil {
		return err
	}
	if err := workload.Narrow.WriteText(quoted, *rows, true); err != nil {
		return err
	}
	ours := &importer{out: filepath.Join(dir, "ours")}
	if err := againstImportTsv(dir, plain, ours); err != nil {
		return err
	}
	pair, err := measure.Paired(11, ours.timer(quoted), ours.timer(plain))
	if err != nil {
		return err
	}
	fmt.Printf("with every field quoted: %.2f s, and plain %.2f s\n", pair.First.Seconds(), pair.Second.Seconds())
	measure.AtMost("time with quotes against the plain time", pair.Ratio, 1.5)
	return spilling(dir, pair.Second)
}

func againstImportTsv(dir, input string, ours *importer) error {
	cluster, err := testcluster.Start(testcluster.Options{Local: true}) // ImportTsv asks it for the regions.
	if err != nil {
		return err
	}
	defer cluster.Stop()
	table := cluster.CreateTable(testcluster.Table{Splits: workload.TableSplits})
	theirs := filepath.Join(dir, "theirs")
	// The first run after ImportTsv pays for memory. ImportTsv always follows a run that has paid.
	times, err := measure.Medians(3, ours.timer(input), measure.Series(5, ours.timer(input)), func() (time.Duration, error) {
		defer os.RemoveAll(theirs)
		cmd, err := measure.ImportTsv(cluster.ConfDir, table, "file://"+input, "file://"+theirs, filepath.Join(dir, "scratch"))
		if err != nil {
			return 0, err
		}
		usage, err := measure.Process(cmd)
		return usage.Wall, err
	})
	if err != nil {
		return err
	}
	fmt.Printf("%d rows of text to HFiles: ImportTsv %.2f s, import %.2f s, and %.2f s for the first of a series\n",
		*rows, times[2].Seconds(), times[1].Seconds(), times[0].Seconds())
	measure.AtLeast("import against ImportTsv", times[2].Seconds()/times[1].Seconds(), 45)
	return nil
}

func spilling(dir string, inMemory time.Duration) error {
	input := filepath.Join(dir, "large.tsv")
	if err := workload.Narrow.WriteText(input, spillFactor**rows, false); err != nil {
		return err
	}
	ours := &importer{out: filepath.Join(dir, "ours")}
	times, err := measure.Medians(3, ours.timer(input, fmt.Sprintf("--memory=%dMiB", spillMiB), "--temp-dir", dir))
	if err != nil {
		return err
	}
	fmt.Printf("%d rows under --memory %dMiB: %.2f s\n", spillFactor**rows, spillMiB, times[0].Seconds())
	measure.AtMost("peak resident memory, MiB", ours.peakMiB, 1.5*spillMiB+64)
	measure.AtMost("time per row against the run in memory", times[0].Seconds()/spillFactor/inMemory.Seconds(), 2)
	return nil
}
