// Command parquet times build/hfilekit import on the table workload as Parquet, beside the same rows as text.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/bench/workload"
	"github.com/hfilekit/hfilekit/interop/jvm"
)

var (
	rows = flag.Int("rows", workload.TableRows, "the rows of the table workload")
	keep = flag.String("inputs", "", "write the inputs to this folder and leave them there, for profiling")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(scratch string) error {
	dir := scratch
	if *keep != "" {
		dir = *keep
	}
	text, plain, snappy := filepath.Join(dir, "table.tsv"), filepath.Join(dir, "plain.parquet"), filepath.Join(dir, "snappy.parquet")
	err := errors.Join(workload.Narrow.WriteText(text, *rows, false),
		writeParquet(plain, compress.Codecs.Uncompressed), writeParquet(snappy, compress.Codecs.Snappy))
	if err != nil {
		return err
	}
	out := filepath.Join(scratch, "out")
	times, err := measure.Medians(7,
		importing(out, text, "--fields", strings.Join(workload.Narrow.Fields(), ",")), importing(out, plain), importing(out, snappy))
	if err != nil {
		return err
	}
	fmt.Printf("%d rows to HFiles: from text %.2f s, from Parquet %.2f s, from Parquet with Snappy %.2f s\n",
		*rows, times[0].Seconds(), times[1].Seconds(), times[2].Seconds())
	measure.AtMost("time from Parquet against text", times[1].Seconds()/times[0].Seconds(), 1)
	measure.AtMost("time from Parquet with Snappy against text", times[2].Seconds()/times[0].Seconds(), 1)
	return nil
}

func importing(out string, input ...string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		args := append([]string{"import", "--out", out, "--row-key", "key", "--splits", strings.Join(workload.TableSplits, ",")}, input...)
		usage, err := measure.Process(exec.Command(filepath.Join(jvm.Root(), "build", "hfilekit"), args...))
		return usage.Wall, errors.Join(err, os.RemoveAll(out))
	}
}

// writeParquet writes as Spark and pyarrow do by default: nullable strings, in a dictionary until that is full.
func writeParquet(path string, codec compress.Compression) error {
	var fields []arrow.Field
	for _, name := range workload.Narrow.Fields() {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for row := range workload.Narrow.Rows(*rows) {
		for i, field := range row {
			builder.Field(i).(*array.StringBuilder).BinaryBuilder.Append(field)
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	writer, err := pqarrow.NewFileWriter(builder.Schema(), file, parquet.NewWriterProperties(parquet.WithCompression(codec)), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	return errors.Join(writer.Write(builder.NewRecordBatch()), writer.Close())
}
