package source

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/hfilekit/hfilekit/internal/source/tablelog"
)

// foreign is a kind of input that is not read. As text it would give a puzzling error, or nonsense.
type foreign struct {
	what    string
	matches func(head []byte, extension string) bool
	// command leaves the records of the input %s in a file or a folder named "converted". A slow test runs each.
	command string
	// lead says what the command does, where that is something else.
	lead string
}

// python returns a command that runs a one-line program, which finds the input in sys.argv[1].
func python(program string) string { return "python3 -c '" + program + "' %s" }

const libarchive = "mkdir converted && bsdtar -x -C converted -f %s"

var (
	encryptedParquet = foreign{
		what:    "encrypted Parquet",
		matches: magic("PARE"),
		command: python(`import getpass, sys, pyarrow.parquet as p, pyarrow.parquet.encryption as e; ` +
			`keys = e.create_decryption_properties(bytes.fromhex(getpass.getpass("Its key, in hex: "))); ` +
			`p.write_table(p.read_table(sys.argv[1], decryption_properties=keys), "converted")`),
	}

	// foreigners are tried in order.
	foreigners = []foreign{
		encryptedParquet,
		{
			what:    "an ORC file",
			matches: isORC,
			command: python(`import sys, pyarrow.dataset as d; ` +
				`d.write_dataset(d.dataset(sys.argv[1], format="orc", partitioning="hive"), ` +
				`"converted", format="parquet", preserve_order=True)`),
		},
		{
			what: "a SequenceFile from HBase's Export", matches: isExport,
			lead:    "HBase's own tool puts its cells into a table",
			command: "hbase org.apache.hadoop.hbase.mapreduce.Import TABLE %s",
		},
		{
			what: "a SequenceFile", matches: magic("SEQ\x04", "SEQ\x05", "SEQ\x06"),
			command: python(`import sys; from pyspark.sql import SparkSession; s = SparkSession.builder.getOrCreate(); ` +
				`s.sparkContext.sequenceFile(sys.argv[1]).toDF(["key", "value"]).write.parquet("converted")`),
		},
		{
			what: "a Feather file of version 1", matches: magic("FEA1"),
			command: python(`import sys, pyarrow.feather as f; f.write_feather(f.read_table(sys.argv[1]), "converted")`),
		},
		{
			what: "a spreadsheet", matches: isSpreadsheet,
			command: python(`import sys, pandas; pandas.read_excel(sys.argv[1], dtype=str).to_parquet("converted")`),
		},
		{what: "a zip archive", matches: magic(zipMagic, "PK\x05\x06"), command: "python3 -m zipfile -e %s converted"},
		{what: "a tar archive", matches: isTar, command: "python3 -m tarfile -e %s converted"},
		{what: "a 7z archive", matches: magic("7z\xBC\xAF\x27\x1C"), command: libarchive},
		{what: "a RAR archive", matches: magic("Rar!\x1A\x07"), command: libarchive},
		{what: "compressed with xz", matches: magic("\xFD7zXZ\x00"), command: "xz -dc < %s > converted"},
		{what: "compressed with lzop", matches: magic("\x89LZO\x00"), command: "lzop -dc < %s > converted"},
	}

	tableCommands = map[tablelog.Kind]string{
		tablelog.Delta: python(`import sys, polars; polars.scan_delta(sys.argv[1]).sink_parquet("converted")`),
		tablelog.Hudi: python(`import sys, hudi, pyarrow, pyarrow.parquet as p; ` +
			`t = hudi.HudiTableBuilder.from_base_uri(sys.argv[1]).build(); ` +
			`p.write_table(pyarrow.Table.from_batches(t.read()), "converted")`),
		tablelog.Iceberg: python(`import sys, pyarrow.parquet as p; from pyiceberg.table import StaticTable; ` +
			`p.write_table(StaticTable.from_metadata(sys.argv[1]).scan().to_arrow(), "converted")`),
	}
)

const zipMagic = "PK\x03\x04"

// magic matches a binary file by its first bytes. Text may start with them too, as in ORCID or PARENT.
func magic(prefixes ...string) func(head []byte, _ string) bool {
	return func(head []byte, _ string) bool {
		hasPrefix := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
		return slices.ContainsFunc(prefixes, hasPrefix) && isBinary(head)
	}
}

func isBinary(head []byte) bool { return bytes.ContainsAny(head[:min(len(head), 512)], "\x00\x08") }

// mayBeText reports whether a file's first bytes leave room for a --format that calls it text.
func mayBeText(head []byte) bool {
	return utf8.Valid(bytes.TrimRight(head, string(utf8.RuneError))) && !isTar(head, "") // The last character may be cut.
}

// isORC trusts the extension too, since a file without indexes may start with nothing but strings.
func isORC(head []byte, extension string) bool {
	return bytes.HasPrefix(head, []byte("ORC")) && (extension == ".orc" || isBinary(head))
}

// isExport goes by the class of the values, which a SequenceFile's header names.
func isExport(head []byte, _ string) bool {
	return bytes.HasPrefix(head, []byte("SEQ\x06")) && bytes.Contains(head, []byte("org.apache.hadoop.hbase.client.Result"))
}

// isTar looks inside gzip too, which only a name such as a.tar.gz has had undone.
func isTar(head []byte, extension string) bool {
	const magicAt, magic = 257, "ustar"
	if bytes.HasPrefix(head, []byte("\x1F\x8B")) {
		if inner, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
			head, _ = io.ReadAll(io.LimitReader(inner, int64(magicAt+len(magic)))) // What came before an error will do.
		}
	}
	hasMagic := len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte(magic))
	isInBzip2 := strings.HasPrefix(extension, ".tbz") && bytes.HasPrefix(head, []byte("BZh"))
	return (hasMagic || extension == ".tar") && isBinary(head) || isInBzip2
}

// spreadsheetParts matches the names of what comes first in the zip archive of an .xlsx or .ods file.
var spreadsheetParts = regexp.MustCompile(`^(\[Content_Types\]\.xml|_rels/|docProps/|xl/|mimetype)`)

func isSpreadsheet(head []byte, extension string) bool {
	const firstNameAt = 30
	if !magic(zipMagic)(head, extension) {
		return magic("\xD0\xCF\x11\xE0")(head, extension) // .xls
	}
	return extension == ".xlsx" || extension == ".ods" || spreadsheetParts.Match(head[min(firstNameAt, len(head)):])
}

// headOf returns the first bytes that have come. It waits for no more, since a pipe may pause.
func headOf(content *bufio.Reader) []byte {
	_, _ = content.Peek(1) // The format's reader meets the same error.
	head, _ := content.Peek(content.Buffered())
	return head
}

// foreignOf returns the kind of a file that is refused, or nil.
func foreignOf(name string, head []byte) *foreign {
	extension := strings.ToLower(path.Ext(name))
	if i := slices.IndexFunc(foreigners, func(f foreign) bool { return f.matches(head, extension) }); i >= 0 {
		return &foreigners[i]
	}
	return nil
}

func (f foreign) refuse(input *Input) error {
	if input.Stdin {
		return f.refuseNamed(input.Name, "FILE")
	}
	return f.refuseNamed(input.Name, input.Name)
}

// refuseNamed returns the error for an input, whose command takes the argument.
func (f foreign) refuseNamed(name, argument string) error {
	command := fmt.Sprintf(f.command, shellWord(argument))
	lead := cmp.Or(f.lead, "give what this command writes instead")
	return fmt.Errorf("%s is %s, which is not read; %s: %s", name, f.what, lead, command)
}

var plainWord = regexp.MustCompile(`^[\w./:=@+-]+$`)

// shellWord quotes a file's name for a shell, and keeps it from passing for an option.
func shellWord(name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
