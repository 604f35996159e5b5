//go:build !checked

package datablock

import "github.com/hfilekit/hfilekit/keyvalue"

const putType = keyvalue.Put //nolint:unused // The assembly reads it.

// writeKeyValues writes a row's cells at the start of room, which has the capacity, in half the instructions of
// its twin in row_other.go. Like a Cursor, it may read and write unsafebytes.Spare bytes past what it is given.
//
//go:noescape
func writeKeyValues(room []byte, r *Row, timestamp int64, sized bool)
