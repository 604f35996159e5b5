//go:build !amd64 || checked

package datablock

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

const hasLanes = false

func sumHashes(cells []byte) (sum uint64) {
	for at := 0; at < len(cells); {
		lengths := binary.BigEndian.Uint64(cells[at : at+lengthsSize])
		end := at + lengthsSize + int(lengths>>32) + int(uint32(lengths))
		sum += xxhash.Sum64(cells[at:end])
		at = end + bareEndSize
	}
	return sum
}

func sumHashesInLanes(*byte, *uint32, int) uint64 { panic("no AVX-512") }
