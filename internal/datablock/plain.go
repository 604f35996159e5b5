package datablock

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/hfilekit/hfilekit/internal/javaio"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// A cell under None and RowIndexV1 (HBase: NoneEncoder).
//
//	keyLen      int32
//	valueLen    int32
//	key, value
//	tagsLen     uint16, then the tags  where the file has tags
//	sequenceID  Hadoop vlong           where the file has sequence ids
//
// RowIndexV1 ends the block with an index (HBase: RowIndexEncoderV1).
//
//	rows       int32
//	starts     [rows]int32  of each row's first cell, counted from the block's first
//	cellsSize  int32

var errRowIndex = errors.New("the block's row index does not match its rows")

// appendPlain expects Last to hold c's key already.
func (e *Encoder) appendPlain(dst []byte, c *keyvalue.Cell, step Step, tagsLen int) []byte {
	if e.Encoding == RowIndexV1 && (!step.SameRow || e.atStart()) {
		e.rowIndex = binary.BigEndian.AppendUint32(e.rowIndex, uint32(len(dst)-e.cellsAt))
	}
	dst = AppendKeyValue(dst, e.Last.head, c)
	if tagsLen == 0 {
		return append(dst, 0, 0, 0)
	}
	return append(keyvalue.AppendTags(binary.BigEndian.AppendUint16(dst, uint16(tagsLen)), c.Tags), 0)
}

func (e *Encoder) appendRowIndex(dst []byte) []byte {
	cellsSize := len(dst) - e.cellsAt
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(e.rowIndex)/4)), e.rowIndex...)
	return binary.BigEndian.AppendUint32(dst, uint32(cellsSize))
}

// splitRowIndex leaves only the cells in d.in, and only the starts in d.rowIndex.
func (d *Decoder) splitRowIndex() {
	body := javaio.Cursor{Data: d.in.Bytes(d.in.Remaining() - 4)}
	cells := body.Bytes(d.in.Int32())
	d.rowIndex.Data = body.Bytes(4 * body.Int32())
	d.in = javaio.Cursor{Data: cells, Failed: d.in.Failed || body.Failed || body.Remaining() > 0}
}

func (d *Decoder) nextPlain() error {
	start, previousRow := d.in.At, d.Cell.Row
	keyLen, valueLen := d.in.Int32(), d.in.Int32()
	if err := keyvalue.ParseKey(&d.Cell, d.in.Bytes(keyLen)); err != nil {
		return err
	}
	d.Cell.Value, d.Cell.Tags = d.in.Bytes(valueLen), d.Cell.Tags[:0]
	if d.Tags {
		if size := d.in.Uint16(); size > 0 {
			var err error
			if d.Cell.Tags, err = keyvalue.ParseTags(d.Cell.Tags, d.in.Bytes(size)); err != nil {
				return err
			}
		}
	}
	if d.SequenceIDs {
		d.SequenceID = d.in.HadoopVLong()
	}
	if d.Encoding == RowIndexV1 {
		newRow := !d.started || !bytes.Equal(previousRow, d.Cell.Row)
		if newRow && d.rowIndex.Int32() != start || d.rowIndex.Failed || !d.More() && d.rowIndex.Remaining() > 0 {
			return errRowIndex
		}
	}
	return nil
}
