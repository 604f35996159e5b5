package datablock

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/format/javaio"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// PlainRow is a row's cells where all are Puts without tags, each of another column. Most rows are like that, and have
// the qualifiers of the row before, so one PlainRow is to be used for row after row.
type PlainRow struct {
	// Since and Until are the caller's bounds for the timestamps. Until is excluded.
	Since, Until int64
	// Values point into the block.
	Values [][]byte
	// Notes are the caller's, one for each of the first qualifiers. They are cut off where the qualifiers change.
	Notes []int

	columns []rowColumn // ascending; there may be more than Values
}

type rowColumn struct {
	qualifier []byte
	shared    int // at least so many bytes are those of the qualifier before
	// rest is the bytes after those, as far as they fit, under their mask. Both are little-endian.
	rest, mask [2]uint64
}

// Qualifier returns that of a value.
func (r *PlainRow) Qualifier(at int) []byte { return r.columns[at].qualifier }

// add adds a value whose qualifier is so many bytes of the last one, and then rest, if that is a later column.
func (r *PlainRow) add(shared int, rest, value []byte) bool {
	at := len(r.Values)
	r.Values = append(r.Values, value)
	if at < len(r.columns) && r.columns[at].shared == shared && unsafebytes.Equal(r.columns[at].qualifier[shared:], rest) {
		return true
	}
	var before []byte
	if at > 0 {
		before = r.columns[at-1].qualifier
		if shared > len(before) || bytes.Compare(rest, before[shared:]) <= 0 {
			return false
		}
	}
	r.columns = slices.Grow(r.columns[:at], 1)[:at+1] // keeps the memory of an earlier qualifier
	column := &r.columns[at]
	column.qualifier = append(append(column.qualifier[:0], before[:shared]...), rest...)
	column.shared = shared
	column.rest, column.mask = wordsOf(rest), wordsOf(allOnes[:min(len(rest), len(allOnes))])
	r.Notes = r.Notes[:min(at, len(r.Notes))]
	return true
}

var allOnes = bytes.Repeat([]byte{0xFF}, 16)

func wordsOf(b []byte) [2]uint64 {
	var padded [16]byte
	copy(padded[:], b)
	return [2]uint64{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
}

func (r *PlainRow) admits(timestamp int64) bool { return r.Since <= timestamp && timestamp < r.Until }

// rowEnd is where a look ahead found a row's last cell to end, and what that cell has.
type rowEnd struct {
	at                    int
	key                   []byte // only without a delta encoding
	timestamp, sequenceID int64
}

// TakeRow reads from the current cell to the last of its row, which becomes the current one. It reports false and
// stays where it is unless they make a PlainRow, and the next row starts in this block. Next is its plain twin,
// and is left to report any damage.
func (d *Decoder) TakeRow(r *PlainRow) bool {
	c := &d.Cell
	if d.Encoding == Prefix || d.Encoding == Diff || c.Type != keyvalue.Put || len(c.Tags) > 0 || !r.admits(c.Timestamp) {
		return false
	}
	r.Values = r.Values[:0]
	r.add(0, c.Qualifier, c.Value)
	end := rowEnd{at: d.in.At, timestamp: c.Timestamp, sequenceID: d.SequenceID}
	if d.Encoding == FastDiff {
		if !d.lookAheadFastDiff(r, &end) {
			return false
		}
	} else if !d.lookAheadPlain(r, &end) {
		return false
	}
	last := len(r.Values) - 1
	if last == 0 {
		return true
	}
	key := end.key
	if d.Encoding == FastDiff {
		d.key = append(d.key[:3+len(c.Row)+len(c.Family)], r.Qualifier(last)...)
		d.finishKey(end.timestamp, true)
		key = d.key
	}
	c.Value = slices.Clip(r.Values[last])
	d.in.At, d.SequenceID = end.at, end.sequenceID
	return keyvalue.ParseKey(c, key) == nil // Its parts have been checked.
}

// lookAheadFastDiff adds the cells that follow in the row, and moves end past them.
func (d *Decoder) lookAheadFastDiff(r *PlainRow, end *rowEnd) bool {
	const longestStart = 1 + 3*2 + 1 // the flags, three short lengths, and a byte of the key
	in := d.in.Data
	headLen := 3 + len(d.Cell.Row) + len(d.Cell.Family)
	for {
		d.addUsualCells(r, end, headLen)
		if len(in)-end.at < longestStart {
			return false
		}
		start := (*[longestStart]byte)(in[end.at:])
		flags, read := start[0], 1
		value := r.Values[len(r.Values)-1]
		keyLen := headLen + len(r.Qualifier(len(r.Values)-1)) + timeAndTypeSize
		valueLen, shared := len(value), 0
		if flags&fastSameKeyLen == 0 {
			keyLen, read = shortLength(start, read)
		}
		if flags&fastSameValueLen == 0 {
			valueLen, read = shortLength(start, read)
		}
		shared, read = shortLength(start, read)
		if keyLen|valueLen|shared > unsafebytes.MaxLength {
			return false
		}
		if shared < headLen {
			return shared < 2+len(d.Cell.Row) && start[read] != d.key[shared]
		}
		cell := javaio.Cursor{Data: in, At: end.at + read}
		rest := cell.Bytes(keyLen - timeAndTypeSize - shared)
		end.timestamp = withTail(end.timestamp, cell.Bytes(8-int(flags&fastSharedTimeMask)))
		if flags&fastSameValue == 0 {
			value = cell.Bytes(valueLen)
		}
		if cell.Failed || flags&fastSameType == 0 || !r.admits(end.timestamp) {
			return false
		}
		if !r.add(shared-headLen, rest, value) || !d.skipEnd(cell.At, end) {
			return false
		}
	}
}

// addUsualCells is lookAheadFastDiff without a call, for as long as cells have the columns of the row before, the
// timestamp of the cell before, and short lengths.
func (d *Decoder) addUsualCells(r *PlainRow, end *rowEnd, headLen int) {
	const window = 32 // holds the flags, the lengths, the rest of a qualifier and the timestamp's last byte
	in, at := d.in.Data, end.at
	count := len(r.Values)
	values := r.Values[:min(cap(r.Values), len(r.columns))]
	columns := r.columns[:len(values)]
	for ; count < len(values) && len(in)-at >= window; count++ {
		cell, column := (*[window]byte)(in[at:]), &columns[count]
		flags, read := cell[0], 1
		qualifierLen, valueLen := len(columns[count-1].qualifier), len(values[count-1])
		var lengthBytes byte // all of them, ORed
		if flags&fastSameKeyLen == 0 {
			qualifierLen = int(cell[1]) - headLen - timeAndTypeSize
			lengthBytes = cell[1]
			read = 2
		}
		if flags&fastSameValueLen == 0 {
			valueLen = int(cell[read])
			lengthBytes |= cell[read]
			read++
		}
		restLen := uint(qualifierLen - column.shared)
		if flags&(fastInRow|fastSameValue) != fastInRow || lengthBytes|cell[read] >= 0x80 || restLen > 16 ||
			qualifierLen != len(column.qualifier) || int(cell[read]) != headLen+column.shared {
			break
		}
		rest := (*[17]byte)(cell[read+1:])
		differs := binary.LittleEndian.Uint64(rest[:])&column.mask[0] ^ column.rest[0] |
			(binary.LittleEndian.Uint64(rest[8:])&column.mask[1] ^ column.rest[1])
		valueAt := at + read + int(restLen) + 2
		valueEnd := valueAt + valueLen
		if differs != 0 || rest[restLen] != byte(end.timestamp) || valueEnd > len(in) || !d.endsEmpty(in[valueEnd:]) {
			break
		}
		values[count] = in[valueAt:valueEnd]
		at = valueEnd + int(d.emptySize)
	}
	if count > len(r.Values) {
		r.Values = r.Values[:count]
		end.at, end.sequenceID = at, 0
	}
}

// shortLength reads a uvarint of up to two bytes. For a longer one it returns more than unsafebytes.MaxLength.
func shortLength(b *[8]byte, at int) (length, next int) {
	first := int(b[at])
	if first < 0x80 {
		return first, at + 1
	}
	return first&0x7F | int(b[at+1])<<7, at + 2
}

// lookAheadPlain is lookAheadFastDiff for cells that are stored whole.
func (d *Decoder) lookAheadPlain(r *PlainRow, end *rowEnd) bool {
	row, family := d.Cell.Row, d.Cell.Family
	var c keyvalue.Cell
	for in := d.in.Data[end.at:]; len(in) >= 8; in = d.in.Data[end.at:] {
		keyEnd := 8 + uint64(binary.BigEndian.Uint32(in))
		valueEnd := keyEnd + uint64(binary.BigEndian.Uint32(in[4:]))
		if valueEnd > uint64(len(in)) || keyvalue.ParseKey(&c, in[8:keyEnd]) != nil {
			return false
		}
		if !bytes.Equal(c.Row, row) {
			return true
		}
		if c.Type != keyvalue.Put || !r.admits(c.Timestamp) || !unsafebytes.Equal(c.Family, family) {
			return false
		}
		end.key = in[8:keyEnd]
		if !r.add(0, c.Qualifier, in[keyEnd:valueEnd]) || !d.skipEnd(end.at+int(valueEnd), end) {
			return false
		}
	}
	return false
}

// skipEnd moves end past the cell whose value ends there. It reports false if that has tags.
func (d *Decoder) skipEnd(at int, end *rowEnd) bool {
	in := javaio.Cursor{Data: d.in.Data, At: at}
	if d.tagsSize(&in) > 0 {
		return false
	}
	if d.SequenceIDs {
		end.sequenceID = in.HadoopVLong()
	}
	end.at = in.At
	return !in.Failed
}
