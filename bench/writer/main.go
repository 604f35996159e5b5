// Command writer times our HFile writer and reader beside HBase's own, in a
// warm JVM, and beside the floor that the machine sets.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/codec"
	"github.com/hfilekit/hfilekit/interop/judge"
)

var (
	megabytes = flag.Int("mb", 128, "about how many MB of cells each file holds")
	rounds    = flag.Int("rounds", 0, "how many timings each median is taken of; 0 for 3 to 9, by the codec")
	only      = flag.String("only", "", "run only the cases whose name contains this")
	chartPath = flag.String("chart", "", "draw the results in this SVG file")
)

type setting struct {
	hfile.Options
	codec  codec.Codec
	rounds int // fewer where a timing takes long, and so varies less
}

var settings = []setting{
	{hfile.Options{}, codec.None, 9},
	{hfile.Options{Compression: hfile.Gzip}, codec.Gzip, 3},
	{hfile.Options{Compression: hfile.Snappy}, codec.Snappy, 5},
	{hfile.Options{Compression: hfile.LZ4}, codec.LZ4, 5},
	{hfile.Options{Compression: hfile.Zstd, ZstdFraming: hfile.ZstdBlock}, codec.ZstdBlock, 5},
	{hfile.Options{Encoding: hfile.FastDiff}, codec.None, 9},
	{hfile.Options{Encoding: hfile.FastDiff, Compression: hfile.Snappy}, codec.Snappy, 5},
}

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
	var results []result
	fmt.Printf("%-24s %15s %7s %8s %6s %6s %6s %6s  %s\n",
		"", "M cells/s: us", "write", "1 thread", "floor", "scan", "verify", "size",
		"ms: us = build, codec, write")
	for _, shape := range []workload.Shape{workload.Narrow, workload.YCSB, workload.Blob} {
		const keySize = 50
		cells := shape.Cells(*megabytes << 20 / (shape.Columns * (keySize + shape.ValueSize)))
		if err := hbase.SetCells(cells); err != nil {
			return err
		}
		for _, s := range settings {
			name := fmt.Sprint(shape.Name, " ", s.Compression, " ", s.Encoding)
			if !strings.Contains(name, *only) {
				continue
			}
			r, err := compare(hbase, dir, name, cells, s)
			if err != nil {
				return err
			}
			results = append(results, r)
			fmt.Printf("%-24s %15.3f %6.2fx %7.2fx %6.2f %5.2fx %5.2fx %6.3f  %.1f = %.1f, %.1f, %.1f\n",
				name, float64(r.cells)/1e6/r.write.Seconds(),
				writeGain(r), oneThreadGain(r), overFloor(r), scanGain(r), verifyGain(r), r.size,
				ms(r.write), ms(r.parts.build), ms(r.parts.compress), ms(r.parts.write))
		}
	}
	if len(results) == 0 {
		return fmt.Errorf("no case has %q in its name", *only)
	}
	judgeAll(results)
	if *chartPath == "" {
		return nil
	}
	return os.WriteFile(*chartPath, chart(results), 0o666)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func writeGain(r result) float64     { return ms(r.theirWrite) / ms(r.write) }
func oneThreadGain(r result) float64 { return ms(r.theirWrite) / ms(r.oneThread) }
func floorGain(r result) float64     { return ms(r.theirWrite) / ms(r.parts.floor()) }
func overFloor(r result) float64     { return ms(r.write) / ms(r.parts.floor()) }
func scanGain(r result) float64      { return ms(r.theirScan) / ms(r.scan) }
func verifyGain(r result) float64    { return ms(r.theirScan) / ms(r.verify) }

func judgeAll(results []result) {
	each := func(ratio func(result) float64) (ratios []float64) {
		for _, r := range results {
			ratios = append(ratios, ratio(r))
		}
		return ratios
	}
	measure.AtLeast("writer against HBase's, geometric mean", measure.GeometricMean(each(writeGain)), 3)
	measure.AtLeast("writer against HBase's, worst case", slices.Min(each(writeGain)), 1)
	measure.AtLeast("with one thread, geometric mean", measure.GeometricMean(each(oneThreadGain)), 1.7)
	var fastCodecs []float64
	for _, r := range results {
		if r.codec == codec.Snappy || r.codec == codec.LZ4 {
			fastCodecs = append(fastCodecs, oneThreadGain(r))
		}
	}
	if len(fastCodecs) > 0 {
		measure.AtLeast("with one thread, worst case of Snappy and LZ4", slices.Min(fastCodecs), 1)
	}
	measure.AtMost("writer's time against the floor, worst case", slices.Max(each(overFloor)), 1.25)
	measure.AtLeast("scanner against HBase's, worst case", slices.Min(each(scanGain)), 1)
	measure.AtLeast("verify against HBase's scanner, worst case", slices.Min(each(verifyGain)), 1)
	measure.AtMost("file size against HBase's, worst case", slices.Max(each(func(r result) float64 { return r.size })), 1.05)
}
