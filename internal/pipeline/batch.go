package pipeline

import (
	"fmt"

	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/source"
)

// Position is a place between two records of an input, from which a later run can go on.
type Position struct {
	source.Position
	// Records counts the input's records that were delivered before it.
	Records int64 `json:"records"`
}

// Origin says where a record came from.
type Origin struct {
	Input string
	Unit  string // "line", or "row" in a columnar input
	Line  int64
	Byte  int64 // from 1; 0 except for a bad record in JSON that is not read by lines
	// Text is the record as the input has it, or else as JSON.
	// A batch has it only where there is a rejects file.
	Text []byte
}

func (o Origin) String() string {
	if o.Byte > 0 {
		return fmt.Sprintf("%s %s %d (byte %d)", o.Input, o.Unit, o.Line, o.Byte)
	}
	return fmt.Sprintf("%s %s %d", o.Input, o.Unit, o.Line)
}

// Batch is consecutive records of one input. It and all that it returns are
// valid only during the call that delivers it. Where Run.Live is set it may be empty.
type Batch struct {
	packedrow.Batch
	Input *source.Input
	// End is where a later run can go on once this batch and all before it are stored.
	End Position
	// Schema describes all records so far. It is set only where it has grown since the last batch.
	Schema *mapping.Schema
	// Unit and Lines say where each record came from, as in an Origin. Lines needs Run.Live.
	Unit  string
	Lines []int64
	// Deferred is where the sink of Stream.Run may leave work on a Snapshot that need not hold up later batches.
	// It is called before the records are overwritten, perhaps on several goroutines, so make it with sync.OnceFunc.
	Deferred func()

	details []byte // for each record its text, and then its extras
	ends    []int  // in details
}

// Text returns record i's Origin.Text. It needs Run.Live.
func (b *Batch) Text(i int) []byte { return b.detail(i, 0) }

// Extra returns value j of mapping.Options.Extras for record i. It needs Run.Live.
func (b *Batch) Extra(i, j int) []byte { return b.detail(i, 1+j) }

func (b *Batch) detail(i, j int) []byte {
	at, start := i*(len(b.ends)/len(b.Lines))+j, 0
	if at > 0 {
		start = b.ends[at-1]
	}
	return b.details[start:b.ends[at]:b.ends[at]]
}

func (b *Batch) addDetail(detail []byte) {
	b.details = append(b.details, detail...)
	b.ends = append(b.ends, len(b.details))
}

func (b *Batch) finishDeferred() {
	if b.Deferred != nil {
		b.Deferred()
		b.Deferred = nil
	}
}

func (b *Batch) reset() {
	b.Reset()
	b.Schema, b.Lines = nil, b.Lines[:0]
	b.details, b.ends = b.details[:0], b.ends[:0]
}
