// Command bindings times the C library against Go, Python against the command,
// and the Java writer against HBase's in one JVM. `make bench-bindings` builds what it needs.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/cellbatch"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var (
	megabytes = flag.Int("mb", 64, "about how many MB of cells each file holds")
	rows      = flag.Int("rows", workload.TableRows, "how many rows Python imports")
	rounds    = flag.Int("rounds", 5, "how many timings each side has")
	only      = flag.String("only", "c,java,python,memory", "the parts to run")
)

const pythonRounds = 31

var settings = []hfile.Options{
	{}, {Encoding: hfile.FastDiff, Compression: hfile.Snappy}, {Compression: hfile.Zstd}, {Compression: hfile.Gzip},
}

func main() {
	flag.Parse()
	measure.Main(run)
}

// bench has a scratch folder, and the programs built for it.
type bench struct{ out, packed, dir, cProgram, classPath string }

func inRoot(path string) string { return filepath.Join(jvm.Root(), path) }

func run(dir string) (err error) {
	b := bench{out: filepath.Join(dir, "a"), packed: filepath.Join(dir, "cells"), dir: dir, cProgram: inRoot("build/bench-writers")}
	_, err = measure.Process(exec.Command("cc", "-O2", "-I", inRoot("capi"), inRoot("bench/bindings/c/writers.c"),
		inRoot("build/libhfilekit.so"), "-Wl,-rpath,"+inRoot("build"), "-o", b.cProgram))
	if err == nil {
		b.classPath, err = jvm.ClassPath()
	}
	if err == nil {
		b.classPath, err = jvm.Compile("interop/judge/java", b.classPath)
	}
	if err == nil {
		b.classPath, err = jvm.Compile("bench/bindings/java", inRoot("build/hfilekit.jar")+":"+b.classPath)
	}
	parts := map[string]func() error{"c": b.c, "java": b.java, "python": b.python, "memory": b.memory}
	for name := range strings.SplitSeq(*only, ",") {
		if err != nil {
			break
		} else if parts[name] == nil {
			return fmt.Errorf("-only: there is no part %q", name)
		}
		err = parts[name]()
	}
	return err
}

// numbers runs a program that prints that many numbers.
func numbers(cmd *exec.Cmd, count int) ([]float64, error) {
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	var printed []float64
	for field := range strings.FieldsSeq(string(output)) {
		if n, err := strconv.ParseFloat(field, 64); err == nil {
			printed = append(printed, n)
		}
	}
	if err != nil || len(printed) != count {
		return make([]float64, count), fmt.Errorf("%s printed %q: %v", cmd.Args[0], output, err) //nolint:errorlint // It may be nil.
	}
	return printed, nil
}

// eachShape leaves each workload's cells in the packed file, and has compare return its ratios, one a setting.
func (b *bench) eachShape(compare func([]keyvalue.Cell) ([]float64, error)) (mean float64, err error) {
	var all []float64
	for _, shape := range []workload.Shape{workload.Narrow, workload.YCSB, workload.Blob} {
		const keySize = 50
		cells := shape.Cells(*megabytes << 20 / (shape.Columns * (keySize + shape.ValueSize)))
		var packed []byte
		for i := range cells {
			packed = cellbatch.Append(packed, &cells[i])
		}
		if err := os.WriteFile(b.packed, packed, 0o644); err != nil {
			return 0, err
		}
		ratios, err := compare(cells)
		if err != nil {
			return 0, err
		}
		for i, ratio := range ratios {
			fmt.Printf("  %-7s %-7s %-10s %5.2fx\n", shape.Name, settings[i].Compression, settings[i].Encoding, ratio)
		}
		all = append(all, ratios...)
	}
	return measure.GeometricMean(all), nil
}

func (b *bench) c() error {
	mean, err := b.eachShape(func(cells []keyvalue.Cell) (ratios []float64, err error) {
		for _, options := range settings {
			times, err := measure.Medians(*rounds, func() (time.Duration, error) {
				if _, err := b.writeInGo(cells, options); err != nil { // to warm up, as the C program does
					return 0, err
				}
				return b.writeInGo(cells, options)
			}, func() (time.Duration, error) {
				job := fmt.Sprintf(`{"compression": "%s", "encoding": "%s"}`, options.Compression, options.Encoding)
				took, err := numbers(exec.Command(b.cProgram, b.packed, b.out, job), 1)
				return time.Duration(took[0]), err
			})
			if err != nil {
				return nil, err
			}
			ratios = append(ratios, times[0].Seconds()/times[1].Seconds())
		}
		return ratios, nil
	})
	if err == nil {
		measure.AtLeast("C batches against Go's, geometric mean", mean, 0.9)
	}
	return err
}

func (b *bench) writeInGo(cells []keyvalue.Cell, options hfile.Options) (time.Duration, error) {
	_ = os.Remove(b.out)
	start := time.Now()
	w, err := hfile.Create(b.out, options)
	if err == nil {
		defer w.Abort()
		if _, err = w.AppendBatch(cells); err == nil {
			err = w.Close()
		}
	}
	return time.Since(start), err
}

func (b *bench) java() error {
	args := []string{"-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch", "Writers"}
	args = append(args, b.out, b.packed, strconv.Itoa(*rounds))
	for _, options := range settings {
		args = append(args, fmt.Sprint(options.Compression, "/", options.Encoding))
	}
	mean, err := b.eachShape(func([]keyvalue.Cell) (ratios []float64, err error) {
		times, err := numbers(jvm.Command(b.classPath, args...), 2*len(settings))
		for i := range settings {
			ratios = append(ratios, times[2*i]/times[2*i+1])
		}
		return ratios, err
	})
	if err == nil {
		measure.AtLeast("the Java writer against HBase's, geometric mean", mean, 1.5)
	}
	return err
}

func python(args ...string) *exec.Cmd {
	return exec.Command(inRoot("build/venv/bin/python"), append([]string{inRoot("bench/bindings/python/importing.py")}, args...)...)
}

func (b *bench) python() error {
	text, out := filepath.Join(b.dir, "rows.tsv"), filepath.Join(b.dir, "out")
	if err := workload.Narrow.WriteText(text, *rows, false); err != nil {
		return err
	}
	fields, splits := strings.Join(workload.Narrow.Fields(), ","), strings.Join(workload.TableSplits, ",")
	command := func() (time.Duration, error) {
		defer os.RemoveAll(out)
		used, err := measure.Process(exec.Command(inRoot("build/hfilekit"),
			"import", text, "--fields", fields, "--row-key", "key", "--splits", splits, "--out", out))
		return used.Wall, err
	}
	importer := python(text, fields, splits, out)
	importer.Stderr = os.Stderr
	requests, inErr := importer.StdinPipe()
	replies, outErr := importer.StdoutPipe()
	if err := errors.Join(inErr, outErr, importer.Start()); err != nil {
		return err
	}
	pair, err := measure.Paired(pythonRounds, command, func() (took time.Duration, err error) {
		if _, err = fmt.Fprintln(requests); err == nil {
			_, err = fmt.Fscanln(replies, &took)
		}
		return took, err
	})
	if err = errors.Join(err, requests.Close(), importer.Wait()); err == nil {
		fmt.Printf("  %d rows: the command %.2f s, Python %.2f s\n", *rows, pair.First.Seconds(), pair.Second.Seconds())
		measure.AtLeast("Python's import of Arrow against the command's of text", pair.Ratio, 1)
	}
	return err
}

func (b *bench) memory() error {
	for _, program := range []struct {
		language string
		cmd      *exec.Cmd
	}{
		{"C", exec.Command(b.cProgram, b.out)},
		{"Python", python(b.out)},
		{"Java", jvm.Command(b.classPath, "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1", "Writers", b.out)},
	} {
		pages, err := numbers(program.cmd, 2)
		if err != nil {
			return err
		}
		// The collector alone moves the figure by a few MiB. A writer's buffers are far more than 1 KiB.
		gainedMiB := (pages[1] - pages[0]) * float64(os.Getpagesize()) / (1 << 20)
		measure.AtMost("MiB that "+program.language+" gains over 10,000 opens and closes", gainedMiB, 10)
	}
	return nil
}
