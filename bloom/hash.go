package bloom

import "encoding/binary"

// murmur2 is MurmurHash 2 as HBase computes it (HBase: MurmurHash). Java's
// bytes are signed, so a tail byte of 0x80 or more sets every bit above it.
func murmur2(key []byte, seed uint32) uint32 {
	const m = 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i, b := range key {
			h ^= uint32(int8(b)) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}

// probes returns the first of a key's hashes and the step to each next one.
func probes(key []byte) (hash, step int32) {
	first := murmur2(key, 0)
	return int32(first), int32(murmur2(key, first))
}

// magnitude is the absolute value, which HBase takes of a signed hash.
func magnitude(hash int32) uint32 {
	sign := hash >> 31
	return uint32((hash ^ sign) - sign)
}

// MayContain reports whether a chunk's bits admit the key.
func MayContain(bits []byte, hashCount int, key []byte) bool {
	size := uint32(len(bits)) * 8
	if size == 0 {
		return false
	}
	hash, step := probes(key)
	for range hashCount {
		bit := magnitude(hash)
		if size&(size-1) == 0 { // as HBase's default sizes are, and far quicker than a division
			bit &= size - 1
		} else {
			bit %= size
		}
		if bits[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
		hash += step
	}
	return true
}
