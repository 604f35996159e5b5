package manifest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/bulk/hugecell"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// File describes one HFile. Family has the HBase shell's escapes.
type File struct {
	Path     string `json:"path"` // FAMILY/NAME
	Family   string `json:"family"`
	FirstRow Row    `json:"first_row"`
	LastRow  Row    `json:"last_row"`
	Rows     int64  `json:"rows"`
	Cells    int64  `json:"cells"`
	Size     int64  `json:"size"`
	Digest   Digest `json:"digest"`
	// DeletesRows says that the file's DeleteFamily markers stand for deletes of whole rows.
	DeletesRows bool `json:"deletes_rows,omitempty"`
}

func (f File) String() string {
	return fmt.Sprintf("%d cells of family %s in %d rows from %s to %s, in %d bytes, with the digest %s",
		f.Cells, f.Family, f.Rows, f.FirstRow, f.LastRow, f.Size, f.Digest)
}

// Row is the bytes of a row key. It is stored and printed with the HBase shell's escapes.
type Row string

func (r Row) String() string { return escape.String([]byte(r)) }

// MarshalText gives the escaped row.
func (r Row) MarshalText() ([]byte, error) { return escape.Append(nil, []byte(r)), nil }

// UnmarshalText undoes MarshalText.
func (r *Row) UnmarshalText(text []byte) error {
	row, err := escape.Parse(string(text))
	*r = Row(row)
	return err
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
	// NoDigest leaves File.Digest out, where nothing would read it.
	NoDigest bool

	file    File
	lastRow []byte
	head    []byte            // of the last row's keys
	rows    datablock.HashSum // of the cells that came as whole rows
	// Hashing bytes just stored stalls the processor, so cells that come one by one wait here, serialised.
	pending []byte
	ends    []int
}

// maxPending keeps the waiting cells in the nearest cache.
const maxPending = 2 << 10

const maxCopiedValue = 64 << 10

// Add counts a cell.
func (t *Tally) Add(c *keyvalue.Cell) {
	if t.file.Cells == 0 || !bytes.Equal(c.Row, t.lastRow) {
		t.head = datablock.AppendHead(t.head[:0], c)
		t.startRow(c)
	}
	t.file.Cells++
	if t.NoDigest {
		return
	}
	if len(c.Value) > maxCopiedValue {
		t.file.Digest += digestOfLarge(*c)
		return
	}
	if len(c.Tags) == 0 {
		t.pending = datablock.AppendKeyValue(t.pending, t.head, c)
	} else {
		t.pending = keyvalue.AppendCell(t.pending, c)
	}
	t.ends = append(t.ends, len(t.pending))
	if len(t.pending) > maxPending {
		t.hashPending()
	}
}

// digestOfLarge hashes a cell without a copy of its value.
func digestOfLarge(c keyvalue.Cell) Digest {
	value := c.Value
	c.Value = nil
	rest := keyvalue.AppendCell(nil, &c)
	binary.BigEndian.PutUint32(rest[4:], uint32(len(value)))
	keyEnd := 8 + binary.BigEndian.Uint32(rest)
	hash := xxhash.New()
	for _, part := range [][]byte{rest[:keyEnd], value, rest[keyEnd:]} {
		_, _ = hash.Write(part) // It never fails.
	}
	return Digest(hash.Sum64())
}

// AddRow counts a row's cells, which are the first of that row.
func (t *Tally) AddRow(row *datablock.Row) {
	t.head = unsafebytes.Set(t.head, row.Head())
	t.startRow(row.Key())
	t.file.Cells += int64(len(row.Cells))
	if !t.NoDigest {
		t.rows.Add(row)
	}
}

// startRow counts the row of t.head.
func (t *Tally) startRow(c *keyvalue.Cell) {
	if t.file.Cells == 0 {
		t.file.Family, t.file.FirstRow = escape.String(c.Family), Row(c.Row)
	}
	t.lastRow = t.head[2:][:len(c.Row)]
	t.file.Rows++
}

func (t *Tally) hashPending() {
	start := 0
	for _, end := range t.ends {
		t.file.Digest += Digest(xxhash.Sum64(t.pending[start:end]))
		start = end
	}
	t.pending, t.ends = t.pending[:0], t.ends[:0]
}

// File returns the description of a file that holds the cells.
func (t *Tally) File(path string, size int64) File {
	t.hashPending()
	file := t.file
	file.Digest += Digest(t.rows.Sum())
	file.Path, file.Size = path, size
	file.LastRow = Row(t.lastRow)
	return file
}

// Verify checks a whole HFile, and describes it under the given FAMILY/NAME.
func Verify(ctx context.Context, r *hfile.Reader, path string) (File, error) {
	if hugecell.In(r.Info()) {
		if err := hugecell.Acquire(ctx); err != nil {
			return File{}, err
		}
		defer hugecell.Release()
	}
	var tally Tally
	err := r.Verify(ctx, func(c *keyvalue.Cell) error {
		tally.Add(c)
		return nil
	})
	return tally.File(path, r.Info().Size), err
}
