// Command writer times our HFile writer and reader beside HBase's own, in a warm JVM.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/interop/judge"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var (
	megabytes = flag.Int("mb", 64, "about how many MB of cells each file holds")
	rounds    = flag.Int("rounds", 5, "how many timings the median is taken of")
	only      = flag.String("only", "", "run only the cases whose name contains this")
)

var settings = []hfile.Options{
	{},
	{Compression: hfile.Gzip},
	{Compression: hfile.Snappy},
	{Compression: hfile.LZ4},
	{Compression: hfile.Zstd, ZstdFraming: hfile.ZstdBlock},
	{Encoding: hfile.FastDiff},
	{Encoding: hfile.FastDiff, Compression: hfile.Snappy},
}

// ratios are HBase's times over ours, and our size over HBase's.
type ratios struct{ write, writeOneThread, scan, size []float64 }

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) error {
	hbase, err := judge.Start("-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch")
	if err != nil {
		return err
	}
	defer hbase.Close()
	var all ratios
	fmt.Printf("%-28s %19s %8s %9s %6s %6s\n", "", "M cells/s HBase, us", "write", "1 thread", "scan", "size")
	for _, shape := range []workload.Shape{workload.Narrow, workload.YCSB, workload.Blob} {
		const keySize = 50
		cells := shape.Cells(*megabytes << 20 / (shape.Columns * (keySize + shape.ValueSize)))
		if err := hbase.SetCells(cells); err != nil {
			return err
		}
		for _, options := range settings {
			name := fmt.Sprint(shape.Name, " ", options.Compression, " ", options.Encoding)
			if !strings.Contains(name, *only) {
				continue
			}
			if err := compare(hbase, dir, name, cells, options, &all); err != nil {
				return err
			}
		}
	}
	measure.AtLeast("writer against HBase's, geometric mean", measure.GeometricMean(all.write), 2)
	measure.AtLeast("writer against HBase's, worst case", slices.Min(all.write), 1)
	measure.AtMost("file size against HBase's, worst case", slices.Max(all.size), 1.05)
	fmt.Printf("with one thread, geometric mean: %.2f\n", measure.GeometricMean(all.writeOneThread))
	fmt.Printf("scanner against HBase's, geometric mean: %.2f, worst case: %.2f\n", measure.GeometricMean(all.scan), slices.Min(all.scan))
	return nil
}

func compare(hbase *judge.Judge, dir, name string, cells []keyvalue.Cell, options hfile.Options, all *ratios) error {
	theirs, ours := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	oneThread := options
	oneThread.Threads = 1
	contestants := []func() (time.Duration, error){
		func() (time.Duration, error) {
			_ = os.Remove(theirs)
			return hbase.Write(theirs, judge.Bulk, options)
		},
		func() (time.Duration, error) { return write(ours, cells, options) },
		func() (time.Duration, error) { return write(ours, cells, oneThread) },
		func() (time.Duration, error) { return hbase.Scan(theirs) },
		func() (time.Duration, error) { return scan(theirs) },
	}
	for start := time.Now(); time.Since(start) < 2*time.Second; { // until the JIT has done its work
		if _, err := measure.Medians(1, contestants...); err != nil {
			return err
		}
	}
	times, err := measure.Medians(*rounds, contestants...)
	if err != nil {
		return err
	}
	theirFile, theirErr := os.Stat(theirs)
	ourFile, ourErr := os.Stat(ours)
	if err := cmp.Or(theirErr, ourErr); err != nil {
		return err
	}
	record := func(list *[]float64, a, b int64) float64 {
		*list = append(*list, float64(a)/float64(b))
		return float64(a) / float64(b)
	}
	millions := float64(len(cells)) / 1e6
	fmt.Printf("%-28s %9.3f %9.3f %7.2fx %8.2fx %5.2fx %6.3f\n", name, millions/times[0].Seconds(), millions/times[1].Seconds(),
		record(&all.write, int64(times[0]), int64(times[1])), record(&all.writeOneThread, int64(times[0]), int64(times[2])),
		record(&all.scan, int64(times[3]), int64(times[4])), record(&all.size, ourFile.Size(), theirFile.Size()))
	return nil
}

func write(path string, cells []keyvalue.Cell, options hfile.Options) (time.Duration, error) {
	_ = os.Remove(path)
	start := time.Now()
	w, err := hfile.Create(path, options)
	if err != nil {
		return 0, err
	}
	defer w.Abort()
	for i := range cells {
		if err := w.Append(cells[i]); err != nil {
			return 0, err
		}
	}
	err = w.Close()
	return time.Since(start), err
}

func scan(path string) (time.Duration, error) {
	start := time.Now()
	r, err := hfile.Open(path)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	cells := r.Scan()
	for more := true; more; {
		more = cells.Next()
	}
	return time.Since(start), cells.Err()
}
