package cluster

import (
	"encoding/binary"
	"errors"

	"github.com/hfilekit/hfilekit/internal/base/protomsg"
	"github.com/hfilekit/hfilekit/keyvalue"

	"github.com/tsuna/gohbase/pb"
)

// message is an encoded protocol buffer. Only Multi is encoded and read by hand:
// it has several messages for each write, which generated code would allocate.
type message = protomsg.Message

// The fields of Multi's messages (HBase: Client.proto, HBase.proto).
const (
	requestRegionAction = 1 // MultiRequest

	regionActionRegion = 1 // RegionAction
	regionActionAtomic = 2
	regionActionAction = 3

	specifierType  = 1 // RegionSpecifier
	specifierValue = 2

	actionIndex    = 1 // Action
	actionMutation = 2

	mutationRow       = 1 // MutationProto
	mutationType      = 2
	mutationAttribute = 5
	mutationCellCount = 8

	responseRegionResult = 1 // MultiResponse

	regionResultOutcome   = 1 // RegionActionResult
	regionResultException = 2

	outcomeIndex     = 1 // ResultOrException
	outcomeException = 3

	pairName  = 1 // NameBytesPair
	pairValue = 2
)

// regionField returns the first field of a RegionAction, or of another request, which names its region.
func regionField(name []byte) message {
	specifier := message(nil).WithInt(specifierType, int(pb.RegionSpecifier_REGION_NAME)).WithBytes(specifierValue, name)
	return message(nil).WithBytes(regionActionRegion, specifier)
}

// appendCell appends a cell as a cell block has it (HBase: KeyValueCodec): its
// length as a uint32, then the KeyValue without tags.
func appendCell(block []byte, c *keyvalue.Cell) []byte {
	bare, start := *c, len(block)
	bare.Tags = nil
	block = keyvalue.AppendCell(append(block, 0, 0, 0, 0), &bare)
	binary.BigEndian.PutUint32(block[start:], uint32(len(block)-start-4))
	return block
}

var errCellBlock = errors.New("a cell's lengths do not fit the reply")

// CellBlock is cells as appendCell lays them out.
type CellBlock []byte

// Cut sets c, but for its tags, to the block's first cell, which points into it.
func (b CellBlock) Cut(c *keyvalue.Cell) (rest CellBlock, err error) {
	if len(b) < 12 {
		return nil, errCellBlock
	}
	end := 4 + int64(binary.BigEndian.Uint32(b))
	keyEnd := 12 + int64(binary.BigEndian.Uint32(b[4:]))
	valueEnd := keyEnd + int64(binary.BigEndian.Uint32(b[8:]))
	if valueEnd > end || end > int64(len(b)) {
		return nil, errCellBlock
	}
	c.Value = b[keyEnd:valueEnd:valueEnd]
	return b[end:], keyvalue.ParseKey(c, b[12:keyEnd])
}

// parseCells appends the cells of a block, which point into it.
func parseCells(cells []keyvalue.Cell, block CellBlock) (_ []keyvalue.Cell, err error) {
	for len(block) > 0 {
		cells = append(cells, keyvalue.Cell{})
		if block, err = block.Cut(&cells[len(cells)-1]); err != nil {
			return nil, err
		}
	}
	return cells, nil
}
