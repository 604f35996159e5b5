//go:build !checked

package datablock

import "github.com/hfilekit/hfilekit/keyvalue"

const putType = keyvalue.Put //nolint:unused // The assembly reads it.

// These two run for every cell of an import, and take half the instructions of their twins in row_other.go.
// Like a Cursor, they may read and write unsafebytes.Spare bytes past what they are given.

// writeKeyValues writes a row's cells at the start of room, which has the capacity.
//
//go:noescape
func writeKeyValues(room []byte, r *Row, timestamp int64, sized bool)

// sumHashes is SumHashes of unencoded cells without tags.
//
//go:noescape
func sumHashes(cells []byte) (sum uint64)
