package sender

import (
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
)

// Write is one record on its way to a table.
type Write[N any] struct {
	Table  schema.TableName
	Record packedrow.Record
	// Shift is added to the timestamps of its cells.
	Shift     int64
	Condition *cluster.Condition
	// Replayed says that an earlier process may have sent it.
	Replayed bool

	Note N
	// NoteBytes is the memory that Note and Condition hold.
	NoteBytes int
}

// write is a Write as its lane sees it.
type write struct {
	table     *table
	record    packedrow.Record
	shift     int64
	condition *cluster.Condition

	cells    int32 // 0 until it is first encoded
	outcome  Outcome
	mixed    bool  // it has Puts and markers, which a server applies separately
	doubtful bool  // a try that failed may have stored some of it
	err      error // of the last try
}

// Outcome is what has become of a write.
type Outcome uint8

// The outcomes.
const (
	Unsent     Outcome = iota // the Sender stopped first
	Applied                   // a server has acknowledged it
	NotApplied                // its condition was false
	Unknown                   // a server may have applied it
	Refused                   // for a fault of its own
)

// Result is the outcome of one write.
type Result[N any] struct {
	Note    N
	Outcome Outcome
	// Err says why it was refused or given up. It is nil for a write that a server has answered.
	Err error
	// MayBeStored says that some of its cells may be in the table, whatever the outcome.
	MayBeStored bool

	Table schema.TableName
	// Record is no longer in the CPU cache, so read it only where it is needed.
	Record packedrow.Record
	Cells  int // of a write that was sent
}
