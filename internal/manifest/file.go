package manifest

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/escape"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// File describes one HFile. Its byte strings have the HBase shell's escapes.
type File struct {
	Path     string `json:"path"` // FAMILY/NAME
	Family   string `json:"family"`
	FirstRow string `json:"first_row"`
	LastRow  string `json:"last_row"`
	Rows     int64  `json:"rows"`
	Cells    int64  `json:"cells"`
	Size     int64  `json:"size"`
	Digest   Digest `json:"digest"`
}

func (f File) String() string {
	return fmt.Sprintf("%d cells of family %s in %d rows from %s to %s, in %d bytes, with the digest %s",
		f.Cells, f.Family, f.Rows, f.FirstRow, f.LastRow, f.Size, f.Digest)
}

// Digest is the sum, modulo 2^64, of the xxhash64 of each cell as a serialised
// KeyValue with its tags. So neither order nor the split into files changes it.
type Digest uint64

func (d Digest) String() string { return fmt.Sprintf("%016x", uint64(d)) }

// MarshalText gives the digest in hex.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText undoes MarshalText.
func (d *Digest) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*d = Digest(n)
	return err
}

// Tally works out a File from its cells, in order. The zero value has seen none.
type Tally struct {
	file    File
	lastRow []byte
	scratch []byte
	ends    []int
}

// Add counts a cell.
func (t *Tally) Add(c *keyvalue.Cell) {
	t.count(c, 1)
	t.scratch = keyvalue.AppendCell(t.scratch[:0], c)
	t.file.Digest += Digest(xxhash.Sum64(t.scratch))
}

// AddRow counts one or more cells of one row.
func (t *Tally) AddRow(cells []keyvalue.Cell) {
	t.count(&cells[0], len(cells))
	// Hashing bytes straight after storing them stalls the processor, so all are stored first.
	t.scratch, t.ends = t.scratch[:0], t.ends[:0]
	for i := range cells {
		t.scratch = keyvalue.AppendCell(t.scratch, &cells[i])
		t.ends = append(t.ends, len(t.scratch))
	}
	start := 0
	for _, end := range t.ends {
		t.file.Digest += Digest(xxhash.Sum64(t.scratch[start:end]))
		start = end
	}
}

func (t *Tally) count(first *keyvalue.Cell, cells int) {
	if t.file.Cells == 0 {
		t.file.Family, t.file.FirstRow = escape.String(first.Family), escape.String(first.Row)
	}
	if t.file.Cells == 0 || !bytes.Equal(first.Row, t.lastRow) {
		t.lastRow = append(t.lastRow[:0], first.Row...)
		t.file.Rows++
	}
	t.file.Cells += int64(cells)
}

// File returns the description of a file that holds the cells.
func (t *Tally) File(path string, size int64) File {
	file := t.file
	file.Path, file.Size, file.LastRow = path, size, escape.String(t.lastRow)
	return file
}

// Verify checks a whole HFile, and describes it under the given FAMILY/NAME.
func Verify(ctx context.Context, r *hfile.Reader, path string) (File, error) {
	var tally Tally
	err := r.Verify(ctx, func(c *keyvalue.Cell) error {
		tally.Add(c)
		return nil
	})
	return tally.File(path, r.Info().Size), err
}
