package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// bitWriter writes bits, lowest first, into a buffer that has 8 bytes to spare.
type bitWriter struct {
	at      int
	pending uint64
	count   uint8 // of the pending bits
}

// add takes a value below 1<<count. Between two flushes there is room for 56 bits.
func (w bitWriter) add(value uint64, count uint8) bitWriter {
	return bitWriter{w.at, w.pending | value<<(w.count&63), w.count + count}
}

func (w bitWriter) flush(buffer []byte) bitWriter {
	binary.LittleEndian.PutUint64(buffer[w.at:w.at+8], w.pending)
	return bitWriter{w.at + int(w.count>>3), w.pending >> (w.count & 56), w.count & 7}
}

// end returns the buffer up to the last bit's byte.
func (w bitWriter) end(buffer []byte) []byte {
	w.flush(buffer)
	return buffer[:w.at+int(w.count+7)/8]
}

const (
	fseMaxSymbols = 64
	fseMinLog     = 6 // gives each symbol a state
	fseMaxLog     = 9
)

// fseTable is zstd's entropy coder for one kind of symbol (RFC 8878, 4.1). The
// encoder numbers the states from 1<<log, and takes the symbols in reverse.
type fseTable struct {
	counts  [fseMaxSymbols]int32 // of each symbol in the block, and after build of its states
	log     uint8
	symbols [fseMaxSymbols]struct {
		bitsDelta int32 // (state+bitsDelta)>>16 is the number of bits that leave the state
		nextDelta int32 // what is left of the state, plus this, is an index of next
	}
	next [1 << fseMaxLog]uint16 // the states, by symbol
}

// build makes the table from the counts, which add up to total.
func (t *fseTable) build(total int, maxLog uint8) {
	t.log = uint8(min(max(bits.Len(uint(total))-2, fseMinLog), int(maxLog)))
	t.normalize(int32(total))
	size := int32(1) << t.log
	var symbolAt [1 << fseMaxLog]uint8
	var starts [fseMaxSymbols]int32
	var start, position int32
	for symbol, count := range t.counts {
		if count == 0 {
			continue
		}
		mostBits := int32(t.log) + 1 - int32(bits.Len32(uint32(count-1)))
		t.symbols[symbol].bitsDelta = mostBits<<16 - count<<mostBits
		t.symbols[symbol].nextDelta = start - count
		starts[symbol] = start
		start += count
		for range count {
			symbolAt[position] = uint8(symbol)
			position = (position + size>>1 + size>>3 + 3) & (size - 1) // as the format prescribes
		}
	}
	for position, symbol := range symbolAt[:size] {
		t.next[starts[symbol]] = uint16(size) + uint16(position)
		starts[symbol]++
	}
}

// normalize shares the states out among the symbols that occur.
func (t *fseTable) normalize(total int32) {
	left := int32(1) << t.log
	for symbol, count := range t.counts {
		if count > 0 {
			t.counts[symbol] = max(1, (count<<t.log+total/2)/total)
			left -= t.counts[symbol]
		}
	}
	largest := func() *int32 { return &t.counts[slices.Index(t.counts[:], slices.Max(t.counts[:]))] }
	for ; left < 0; left++ {
		*largest()--
	}
	*largest() += left
	if only := largest(); *only == 1<<t.log { // The format wants two symbols.
		*only--
		t.counts[slices.Index(t.counts[:], 0)] = 1
	}
}

// appendDescription appends the counts, each in as many bits as the states that are left call for.
func (t *fseTable) appendDescription(dst []byte) []byte {
	var buffer [2*fseMaxSymbols + 8]byte
	w := bitWriter{}.add(uint64(t.log-5), 4)
	counts := t.counts[:]
	for most := int32(1)<<t.log + 1; most > 1; {
		count := counts[0]
		counts = counts[1:]
		// The codes that no value needs let the smallest values save a bit.
		value, width := count+1, uint8(bits.Len32(uint32(most)))
		spare := 1<<width - 1 - most
		if value < spare {
			width--
		} else if value >= 1<<(width-1) {
			value += spare
		}
		w = w.add(uint64(value), width)
		most -= count
		if count == 0 { // How many more zeros follow, 3 at a time.
			zeros := slices.IndexFunc(counts, func(count int32) bool { return count > 0 })
			counts = counts[zeros:]
			for ; zeros >= 0; zeros -= 3 {
				w = w.add(uint64(min(zeros, 3)), 2)
			}
		}
		w = w.flush(buffer[:])
	}
	return append(dst, w.end(buffer[:])...)
}

// first returns a state that decodes as the symbol.
func (t *fseTable) first(symbol uint8) uint32 {
	return uint32(t.next[t.symbols[symbol].nextDelta+t.counts[symbol]])
}

// encode writes the bits that take the decoder from the symbol's state, which it returns, to the given one.
func (t *fseTable) encode(w bitWriter, state uint32, symbol uint8) (bitWriter, uint32) {
	s := &t.symbols[symbol%fseMaxSymbols]
	count := (state + uint32(s.bitsDelta)) >> 16 & 31
	kept := state >> count
	return w.add(uint64(state-kept<<count), uint8(count)), uint32(t.next[(kept+uint32(s.nextDelta))%(1<<fseMaxLog)])
}

// finish writes the state that the decoder starts in.
func (t *fseTable) finish(w bitWriter, state uint32) bitWriter {
	return w.add(uint64(state-1<<t.log), t.log)
}
