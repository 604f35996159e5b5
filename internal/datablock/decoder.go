package datablock

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/javaio"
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
	key        []byte // the delta encodings rebuild each key here
	family     []byte // with its length
	rowIndex   javaio.Cursor
	dictionary tagDictionary
}

// Reset starts on a block.
func (d *Decoder) Reset(payload []byte) error {
	d.in, d.rowIndex = javaio.Cursor{Data: payload}, javaio.Cursor{}
	d.started, d.key, d.dictionary.size = false, d.key[:0], 0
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
func (d *Decoder) Next() error {
	var err error
	if d.Encoding.isDelta() {
		err = d.nextDelta()
	} else {
		err = d.nextPlain()
	}
	d.started = true
	if d.in.Failed {
		return errLengths
	}
	return err
}

func (d *Decoder) nextDelta() error {
	switch d.Encoding {
	case Prefix:
		d.readPrefix()
	case Diff:
		d.readDiff()
	default:
		d.readFastDiff()
	}
	err := keyvalue.ParseKey(&d.Cell, d.key)
	d.Cell.Tags = d.Cell.Tags[:0]
	if d.Tags && err == nil {
		switch size := d.in.Uvarint31(); {
		case size == 0:
		case d.CompressedTags:
			d.Cell.Tags, err = d.dictionary.readTags(d.Cell.Tags, &d.in, size)
		default:
			d.Cell.Tags, err = keyvalue.ParseTags(d.Cell.Tags, d.in.Bytes(size))
		}
	}
	if d.SequenceIDs {
		d.SequenceID = d.in.HadoopVLong()
	}
	return err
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
