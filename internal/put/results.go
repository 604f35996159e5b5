package put

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/put/sender"
	"github.com/hfilekit/hfilekit/internal/source"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// resultsFile is the file of --results.
type resultsFile struct {
	file    *os.File
	out     *bufio.Writer
	encoder *json.Encoder
}

// resultLine has one of Line, Row and Record, as the input counts.
type resultLine struct {
	Input   string `json:"input"`
	Line    int64  `json:"line,omitempty"`
	Row     int64  `json:"row,omitempty"`
	Record  int64  `json:"record,omitempty"`
	Table   string `json:"table"`
	Key     string `json:"key"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

func checkResultsName(name string, inputs []*source.Input) error {
	existing, err := os.Stat(name)
	if err != nil {
		return nil // There is no file to destroy.
	}
	for _, input := range inputs {
		if input.Path.Scheme() == storage.SchemeFile && sameFile(existing, input.Path.Name()) {
			return errs.Usagef("--results %s is also an input; name a file elsewhere", name)
		}
	}
	return nil
}

// openResults starts the file, or with extend adds to it.
func openResults(name, rejects string, extend bool) (*resultsFile, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("--results takes a local file: %w", err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case sameFile(info, rejects):
		err = errs.Usagef("--results and --rejects are one file; give each its own")
	case !extend && info.Mode().IsRegular():
		err = file.Truncate(0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f := &resultsFile{file: file, out: bufio.NewWriterSize(file, 64<<10)}
	f.encoder = json.NewEncoder(escape.JSONWriter(f.out))
	f.encoder.SetEscapeHTML(false)
	return f, nil
}

func sameFile(info os.FileInfo, name string) bool {
	other, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && os.SameFile(info, other)
}

func (f *resultsFile) add(r *sender.Result[note]) {
	line := resultLine{
		Input: r.Note.input, Table: r.Table.String(), Key: escape.String(r.Record.Row()), Outcome: outcomeNames[r.Outcome],
	}
	switch r.Note.unit {
	case "line":
		line.Line = r.Note.line
	case "row":
		line.Row = r.Note.line
	default:
		line.Record = r.Note.line
	}
	if r.Err != nil {
		line.Reason = r.Err.Error()
	}
	_ = f.encoder.Encode(&line) // Only the writing can fail, and that error sticks until flush.
}

func (f *resultsFile) flush() error {
	if err := f.out.Flush(); err != nil {
		return fmt.Errorf("writing --results: %w", err)
	}
	return nil
}
