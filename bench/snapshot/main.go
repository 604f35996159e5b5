// Command snapshot times build/hfilekit scan of a snapshot to Parquet beside HBase's TableSnapshotScanner in a warm
// JVM, which only reads it, and compares the command's memory at ten times the rows.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/read/snapshot/snapshottest"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var (
	rows    = flag.Int("rows", workload.TableRows, "the rows of the table workload")
	warmUps = flag.Int("warm-ups", 3, "the rounds that are not timed")
	rounds  = flag.Int("rounds", 5, "the rounds that are timed")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) error {
	cells := workload.Narrow.Cells(*rows)
	root := filepath.Join(dir, "root")
	folder, err := writeSnapshot(root, cells, []string{""})
	if err != nil {
		return err
	}
	if err := againstHBase(root, folder, dir, len(cells)); err != nil {
		return err
	}
	larger, err := writeSnapshot(filepath.Join(dir, "larger"), cells, strings.Split("0123456789", ""))
	if err != nil {
		return err
	}
	smallPeak, smallErr := peakMiB(export(folder))
	largePeak, largeErr := peakMiB(export(larger))
	if err := errors.Join(smallErr, largeErr); err != nil {
		return err
	}
	fmt.Printf("peak resident memory: %.0f MiB, and %.0f MiB at ten times the rows\n", smallPeak, largePeak)
	measure.AtMost("a snapshot's memory at ten times the rows", largePeak/smallPeak, 1.25)
	return nil
}

// writeSnapshot writes four regions of one file each. Each holds its share of the cells once for each suffix of a row.
func writeSnapshot(root string, cells []keyvalue.Cell, suffixes []string) (folder string, err error) {
	s := snapshottest.New(root, map[string]map[string]string{
		workload.Family: {"COMPRESSION": "SNAPPY", "DATA_BLOCK_ENCODING": "FAST_DIFF"},
	})
	bounds := slices.Concat([]string{""}, workload.TableSplits, []string{""})
	for i, stop := range bounds[1:] {
		count := sort.Search(len(cells), func(at int) bool { return stop != "" && string(cells[at].Row) >= stop })
		options := hfile.Options{Compression: hfile.Snappy, Encoding: hfile.FastDiff}
		err := s.AddRegion(bounds[i], stop, 1).Write(workload.Family, "ab", options, func(w *hfile.Writer) error {
			return appendRows(w, cells[:count], suffixes)
		})
		if err != nil {
			return "", err
		}
		cells = cells[count:]
	}
	return s.Save()
}

// appendRows gives each copy of a row the values of another, so that the copies do not compress away.
func appendRows(w *hfile.Writer, cells []keyvalue.Cell, suffixes []string) error {
	var key []byte
	for first := 0; first < len(cells); first += workload.Narrow.Columns {
		for copies, suffix := range suffixes {
			key = append(append(key[:0], cells[first].Row...), suffix...)
			other := (first + copies*1000*workload.Narrow.Columns) % len(cells)
			for _, c := range cells[other:][:workload.Narrow.Columns] {
				c.Row = key
				if err := w.Append(c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// export names and types the columns, as the catalog would.
func export(folder string, more ...string) *exec.Cmd {
	args := []string{"scan", folder, "--format", "parquet", "--no-catalog"}
	for _, field := range workload.Narrow.Fields()[1:] {
		column := workload.Family + ":" + field
		args = append(args, "--select", column, "--type", column+"=string")
	}
	return exec.Command(filepath.Join(jvm.Root(), "build", "hfilekit"), append(args, more...)...)
}

func againstHBase(root, folder, dir string, cells int) error {
	// The JVM restores the snapshot once, before any timing.
	args := []string{"Scanning", "file://" + root, "file://" + filepath.Join(dir, "restored"), snapshottest.Name}
	java, err := measure.StartPeer("snapshot", "", append(args, workload.TableSplits...)...)
	if err != nil {
		return err
	}
	defer java.Stop()
	var theirCPU, ourCPU time.Duration
	var size int64
	theirs := func() (time.Duration, error) {
		usage, err := java.Run("", cells)
		theirCPU = usage.CPU
		return usage.Wall, err
	}
	ours := func() (time.Duration, error) {
		out := filepath.Join(dir, "rows.parquet")
		usage, err := measure.Process(export(folder, "--out", out))
		ourCPU = usage.CPU
		if info, err := os.Stat(out); err == nil {
			size = info.Size()
		}
		return usage.Wall, errors.Join(err, os.Remove(out))
	}
	if _, err := measure.Medians(*warmUps, theirs, ours); err != nil {
		return err
	}
	times, err := measure.Medians(*rounds, theirs, ours)
	if err != nil {
		return err
	}
	fmt.Printf("%d narrow rows: TableSnapshotScanner reads them in %.2f s (%.2f s of CPU), scan writes Parquet in %.2f s (%.2f s)\n",
		*rows, times[0].Seconds(), theirCPU.Seconds(), times[1].Seconds(), ourCPU.Seconds())
	fmt.Printf("the Parquet file has %.1f MiB\n", float64(size)/(1<<20))
	measure.AtMost("a snapshot to Parquet, against TableSnapshotScanner's reading", times[1].Seconds()/times[0].Seconds(), 0.5)
	return nil
}

// peakMiB runs a command and discards its output. It watches /proc, since a child's rusage counts its parent's memory.
func peakMiB(cmd *exec.Cmd) (peak float64, err error) {
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		if _, err := fmt.Sscan(rest, &kib); err != nil { // It has ended.
			return peak, cmd.Wait()
		}
		peak = kib / 1024
	}
}
