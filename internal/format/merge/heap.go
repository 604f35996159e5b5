// Package merge reads the files of one family together, as a store of HBase does. A Heap puts their cells in order,
// and a Filter says which of those a scan shows.
package merge

import (
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"io"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// File is one input of a Heap.
type File struct {
	Cells *hfile.Scanner
	// Stop, unless empty, is the row at which the file is taken to end.
	Stop []byte
	// Loaded says that every cell counts as having SequenceID, as in a bulk-loaded file (HBase: StoreFileScanner).
	Loaded     bool
	SequenceID int64
	// Rank decides between equal keys with equal sequence ids. The higher comes first.
	Rank int
	// Closer, if set, is closed once the heap is done with the file.
	Closer io.Closer
}

func (f *File) next() bool {
	return f.Cells.Next() && (len(f.Stop) == 0 || bytes.Compare(f.Cells.Cell().Row, f.Stop) < 0)
}

func (f *File) sequenceID() int64 {
	if f.Loaded {
		return f.SequenceID
	}
	return f.Cells.SequenceID()
}

// Heap is at the first of its files' cells. Of cells with one key, the last written comes first (HBase: KeyValueHeap).
// The zero value has no files.
type Heap struct {
	files files
	cell  *keyvalue.Cell
	err   error
}

// Add adds a file's cells, from the next one of its scanner on.
func (h *Heap) Add(f *File) {
	if f.next() {
		heap.Push(&h.files, f)
	} else {
		h.finish(f)
	}
	h.findCell()
}

// Cell returns the current cell, which holds until Advance. It is nil at the end, and after an error.
func (h *Heap) Cell() *keyvalue.Cell { return h.cell }

// Advance moves past the current cell.
func (h *Heap) Advance() {
	top := h.files[0]
	switch {
	case !top.next():
		heap.Pop(&h.files)
		h.finish(top)
	case len(h.files) == 1:
		return // A scanner's cell stays in one place.
	default:
		heap.Fix(&h.files, 0)
	}
	h.findCell()
}

// TakeRow reads the rest of the current row at once, if that is plain and lies in one file. Advance then leaves the row.
func (h *Heap) TakeRow(row *datablock.PlainRow) bool {
	for _, child := range h.files[1:min(3, len(h.files))] { // One of the root's children has the next file's first cell.
		if bytes.Equal(child.Cells.Cell().Row, h.cell.Row) {
			return false
		}
	}
	return (*filereader.Scanner)(h.files[0].Cells).TakeRow(row)
}

// Err returns the error that stopped the heap, if any.
func (h *Heap) Err() error { return h.err }

// Reset drops all the files.
func (h *Heap) Reset() {
	for _, f := range h.files {
		h.finish(f)
	}
	*h = Heap{}
}

func (h *Heap) finish(f *File) {
	h.err = errors.Join(h.err, f.Cells.Err())
	if f.Closer != nil {
		_ = f.Closer.Close() // It was only read.
	}
}

func (h *Heap) findCell() {
	h.cell = nil
	if len(h.files) > 0 && h.err == nil {
		h.cell = h.files[0].Cells.Cell()
	}
}

type files []*File

func (h *files) Len() int      { return len(*h) }
func (h *files) Swap(a, b int) { (*h)[a], (*h)[b] = (*h)[b], (*h)[a] }
func (h *files) Push(file any) { *h = append(*h, file.(*File)) }

func (h *files) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *files) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if order := keyvalue.Compare(a.Cells.Cell(), b.Cells.Cell()); order != 0 {
		return order < 0
	}
	return cmp.Or(cmp.Compare(a.sequenceID(), b.sequenceID()), cmp.Compare(a.Rank, b.Rank)) > 0
}
