package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/base/escape"
)

func init() {
	register(command{
		name: "scan", help: "Print or export the rows of a table or a snapshot, typed by the catalog.",
		scope: "scan", streams: true, summary: true,
		argument: "snapshot", argumentHelp: "A snapshot's folder, .hbase-snapshot/NAME under a root, in place of --table.",
		single: true, optional: true,
		examples: []example{
			{"Look at the first rows", "scan --table users --limit 10"},
			{"Look up two rows by the values of their keys", "scan --table users --key 42 --key 43 --select name,age"},
			{"Export a snapshot, with no load on HBase", "scan hdfs:///hbase/.hbase-snapshot/nightly --out users.parquet"},
		},
		common: []string{"table", "key", "prefix", "start", "stop", "select", "limit", "count", "format", "out"},
		titles: map[string]string{"file": commonTitle},
		wording: map[string]string{
			"out":           "Write this file, on any storage, in place of standard output. It gets its name only when it is whole.",
			"format":        "jsonl, csv, parquet, arrow or cells (default: by the extension of --out, else jsonl).",
			"compression":   "The codec of Parquet: none, gz, snappy, lz4 or zstd. Default: snappy, and zstd for text that it does not suit.",
			"select":        "Read only these fields, FAMILY:QUALIFIER columns or families, beside the key.",
			"type":          "The type of a field, of FAMILY:QUALIFIER, of 'row' or of '*', where the catalog has none. May be repeated.",
			"row-key":       "The fields of the row key, where the catalog has none.",
			"key-separator": "What stands between the key's fields, where the catalog has no key.",
			"key-format":    "How the keys were written: plain (default) or ordered.",
			"salt":          "The keys start with a salt of N buckets.",
			"no-catalog":    "Do not decode the rows by the table's recorded mapping.",
		},
		placeholders: map[string]string{"out": "FILE"},
		run:          runScan,
	})
}

func runScan(ctx context.Context, in *invocation) error {
	job := in.job
	toFile := job.Out != "" && job.Out != "-"
	switch {
	case job.Table != "" && len(job.Inputs) > 0:
		return errs.Usagef("scan reads --table or a snapshot's folder, and has both; give one")
	case toFile || job.Count && in.json.Load():
		summary, err := hfilekit.Scan(ctx, job, nil)
		return in.report(summary, err, fmt.Sprintf("wrote %s: %s", escape.Line(job.Out), counts(summary)))
	case in.json.Load():
		return errs.Usagef("--json prints the summary where the rows would go; add --out or --count, or use --format jsonl")
	}
	out, err := standardOutput(strings.ToLower(job.Format))
	if err == nil {
		_, err = hfilekit.Scan(ctx, job, out)
	}
	return err
}

// standardOutput keeps a table's control characters from a terminal. Only JSON can escape them without loss.
func standardOutput(format string) (io.Writer, error) {
	isBinary := format == "parquet" || strings.HasPrefix(format, "arrow")
	switch {
	case !isBinary && format != "csv":
		return escape.JSONWriter(os.Stdout), nil
	case !term.IsTerminal(int(os.Stdout.Fd())):
		return os.Stdout, nil
	case isBinary:
		return nil, errs.Usagef("--format %s is not for a terminal; add --out FILE, or redirect the output", format)
	default:
		return terminalWriter{os.Stdout}, nil
	}
}

// terminalWriter applies escape.Terminal. Each write must end between two characters.
type terminalWriter struct{ out io.Writer }

func (w terminalWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.out, escape.Terminal(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
