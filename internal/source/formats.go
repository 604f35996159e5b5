package source

import (
	"bufio"
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/source/avro"
	"github.com/hfilekit/hfilekit/internal/source/columnar"
	"github.com/hfilekit/hfilekit/internal/source/compression"
	"github.com/hfilekit/hfilekit/internal/source/delimited"
)

// ImportTsv is the format of the command of that name: lines of bytes, split as Hadoop splits them.
const ImportTsv = "importtsv"

// Content says what a format's rows are, and so which mapping reads them.
type Content uint8

// The kinds of content. The inputs of one job are all of one kind.
const (
	Records   Content = iota // named fields
	CellLines                // one cell a line
	RawLines                 // lines of bytes in no character set; blank ones count too
)

// format is one input format. It has either detect or openColumnar.
type format struct {
	name       string
	extensions []string // --format takes these too, without the dot
	magic      []string // first bytes that show the format, whatever the file's name
	content    Content
	delimited  bool // it takes --separator, --fields, --dialect and the like

	// detect finds the syntax and the header of a text format, given the input's first bytes.
	detect func(t *textInput, head []byte) (header, error)
	// openColumnar opens a binary format.
	openColumnar func(in *openInput, content *bufio.Reader) (columnar.Input, error)
}

// header is what a text format finds at the top of an input.
type header = delimited.Header

// formats is the one list of input formats. To add a format, add its entry.
var formats = []*format{
	{name: "csv", extensions: []string{".csv"}, delimited: true, detect: detectCSV},
	{name: "tsv", extensions: []string{".tsv", ".tab"}, delimited: true, detect: detectTSV},
	{name: "jsonl", extensions: []string{".jsonl", ".ndjson", ".json"}, detect: detectJSONLines},
	{name: "parquet", extensions: []string{".parquet", ".parq"}, magic: []string{"PAR1\x15"}, openColumnar: openParquet},
	{
		name: "arrow", extensions: []string{".arrow", ".arrows", ".feather", ".ipc"},
		magic: []string{arrowFileMagic, "\xFF\xFF\xFF\xFF"}, openColumnar: openArrow,
	},
	{name: "avro", extensions: []string{".avro"}, magic: []string{avro.Magic}, openColumnar: openAvro},
	{name: "cells", extensions: []string{".cells"}, content: CellLines, detect: detectCellLines},
	{name: ImportTsv, content: RawLines, detect: detectRawLines},
}

// anyText is the format of an input that neither a flag, its name nor its magic identifies.
var anyText = &format{name: "text", delimited: true, detect: detectAnyText}

func findFormat(matches func(*format) bool) *format {
	if i := slices.IndexFunc(formats, matches); i >= 0 {
		return formats[i]
	}
	return nil
}

// formatNamed returns the format that --format names, or nil.
func formatNamed(name string) *format {
	return findFormat(func(f *format) bool { return f.name == name || slices.Contains(f.extensions, "."+name) })
}

// formatNames lists the formats that users can ask for.
func formatNames() string {
	var names []string
	for _, f := range formats {
		if len(f.extensions) > 0 {
			names = append(names, f.name)
		}
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// formatOfName returns the format and the compression that a file's name suggests. Either may be missing.
func formatOfName(name string) (*format, string) {
	name, codec := compression.CutExtension(strings.ToLower(name))
	return findFormat(func(f *format) bool { return slices.Contains(f.extensions, path.Ext(name)) }), codec
}

// formatOfContent returns the format whose magic starts the content, or nil.
func formatOfContent(content *bufio.Reader) *format {
	if startsWith(content, avro.Magic) && isHiveText(content) {
		return nil
	}
	for _, f := range formats {
		if slices.ContainsFunc(f.magic, func(magic string) bool { return startsWith(content, magic) }) {
			return f
		}
	}
	if magic("PAR1")(headOf(content), "") { // Its first column is encrypted, and so starts with no page header.
		return formatNamed("parquet")
	}
	return nil
}

// isHiveText tells text whose first field is Obj, and whose separator is \x01, from Avro. There a small
// count comes next, and then the metadata.
func isHiveText(content *bufio.Reader) bool {
	start, _ := content.Peek(len(avro.Magic) + 1)
	return start[len(start)-1] >= ' ' && !bytes.Contains(headOf(content), []byte("avro."))
}

// startsWith looks ahead no further than it must, since a pipe may pause at any byte.
func startsWith(content *bufio.Reader, prefix string) bool {
	for n := 1; n <= len(prefix); n++ {
		if head, _ := content.Peek(n); string(head) != prefix[:n] {
			return false
		}
	}
	return true
}
