package datablock

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/format/javaio"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var errLengths = errors.New("a cell's lengths do not fit the block")

// Format is what a file's info says of its cells.
type Format struct {
	Encoding       Encoding
	Tags           bool
	CompressedTags bool
	SequenceIDs    bool
}

// Decoder reads the cells of one block after another.
type Decoder struct {
	Format

	// Cell and SequenceID are set by Next. The cell points into the payload and
	// into the decoder, and holds until the next call.
	Cell       keyvalue.Cell
	SequenceID int64

	in         javaio.Cursor
	started    bool   // a cell of this block has been read
	emptySize  uint8  // of Format.emptyEnd
	key        []byte // the delta encodings rebuild each key here
	family     []byte // with its length
	rowIndex   javaio.Cursor
	dictionary tagDictionary
}

// Reset starts on a block.
func (d *Decoder) Reset(payload []byte) error {
	d.in, d.rowIndex = javaio.Cursor{Data: payload}, javaio.Cursor{}
	d.started = false
	d.key = d.key[:0]
	d.dictionary.size = 0
	d.emptySize = d.emptyEnd()
	d.Cell = keyvalue.Cell{Tags: d.Cell.Tags[:0]}
	if d.Encoding != None {
		if id := Encoding(d.in.Uint16()); id != d.Encoding {
			return fmt.Errorf("the block has encoding %d, and the file info says %d", id, d.Encoding)
		}
	}
	switch {
	case d.Encoding.isDelta():
		d.in.Int32() // the unencoded size
	case d.Encoding == RowIndexV1:
		d.splitRowIndex()
	}
	if d.in.Failed {
		return errLengths
	}
	if d.in.Remaining() == 0 {
		return errors.New("the data block has no cells")
	}
	return nil
}

// More reports whether the block has another cell.
func (d *Decoder) More() bool { return d.in.At < len(d.in.Data) }

// Next reads a cell.
func (d *Decoder) Next() (err error) {
	switch {
	case !d.Encoding.isDelta():
		err = d.readPlain()
	case d.Encoding != FastDiff || !d.readFastDiffUsual():
		err = d.readDelta()
	}
	d.started, d.Cell.Tags = true, d.Cell.Tags[:0]
	if d.endsEmpty(d.in.Data[d.in.At:]) {
		d.in.At, d.SequenceID = d.in.At+int(d.emptySize), 0
	} else if err == nil {
		err = d.readEnd()
	}
	if d.in.Failed {
		return errLengths
	}
	if d.Encoding == RowIndexV1 && err == nil && !d.More() && d.rowIndex.Remaining() > 0 {
		return errRowIndex
	}
	return err
}

func (d *Decoder) readDelta() error {
	switch d.Encoding {
	case Prefix:
		d.readPrefix()
	case Diff:
		d.readDiff()
	default:
		d.readFastDiff()
	}
	return keyvalue.ParseKey(&d.Cell, d.key)
}

// endsEmpty reports whether zeros follow a value, as in most cells: no tags, and the sequence id 0.
func (d *Decoder) endsEmpty(in []byte) bool {
	return len(in) >= 4 && binary.LittleEndian.Uint32(in)<<(32-8*d.emptySize) == 0
}

func (f Format) tagsSize(in *javaio.Cursor) int {
	switch {
	case !f.Tags:
		return 0
	case f.Encoding.isDelta():
		return in.Uvarint31()
	}
	return in.Uint16()
}

// readEnd reads what follows a value: the tags and the sequence id, where the file has them.
func (d *Decoder) readEnd() (err error) {
	size := d.tagsSize(&d.in)
	if size > 0 && d.CompressedTags && d.Encoding.isDelta() {
		d.Cell.Tags, err = d.dictionary.readTags(d.Cell.Tags, &d.in, size)
	} else if size > 0 {
		d.Cell.Tags, err = keyvalue.ParseTags(d.Cell.Tags, d.in.Bytes(size))
	}
	if d.SequenceIDs {
		d.SequenceID = d.in.HadoopVLong()
	}
	return err
}

// emptyEnd returns the size of a cell's end where that holds no tags and the sequence id 0.
func (f Format) emptyEnd() (size uint8) {
	if f.SequenceIDs {
		size++
	}
	if f.Tags && f.Encoding.isDelta() {
		size++
	} else if f.Tags {
		size += 2
	}
	return size
}

// readRowAndQualifier rebuilds the key up to its timestamp from the shared bytes
// and the block, for the encodings that write the family only once.
func (d *Decoder) readRowAndQualifier(keyLen, shared int) {
	if shared > max(len(d.key)-timeAndTypeSize, 0) {
		d.in.Failed = true
		return
	}
	newRow := !d.started || shared < 2+len(d.Cell.Row)
	d.key = d.key[:shared]
	if newRow {
		d.key = append(d.key, d.in.Bytes(max(2-shared, 0))...)
		if d.in.Failed {
			return
		}
		d.key = append(d.key, d.in.Bytes(2+int(binary.BigEndian.Uint16(d.key))-len(d.key))...)
		d.key = append(d.key, d.family...)
	}
	d.key = append(d.key, d.in.Bytes(keyLen-timeAndTypeSize-len(d.key))...)
}

// readLengths reads the lengths that the flags do not mark as repeated.
func (d *Decoder) readLengths(sameKeyLen, sameValueLen bool) (keyLen, valueLen, shared int) {
	keyLen, valueLen = len(d.key), len(d.Cell.Value)
	if !sameKeyLen {
		keyLen = d.in.Uvarint31()
	}
	if !sameValueLen {
		valueLen = d.in.Uvarint31()
	}
	return keyLen, valueLen, d.in.Uvarint31()
}

// finishKey appends the timestamp and the type, which it reads unless it repeats.
func (d *Decoder) finishKey(timestamp int64, sameType bool) {
	typ := byte(d.Cell.Type)
	if !sameType {
		typ = d.in.Byte()
	}
	d.key = append(binary.BigEndian.AppendUint64(d.key, uint64(timestamp)), typ)
}
