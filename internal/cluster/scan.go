package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"

	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// replyBytes is about how much a server sends at a time (HBase: hbase.client.scanner.max.result.size).
const replyBytes = 2 << 20

// Query says what to scan. The zero value is the newest live version of every column.
type Query struct {
	Start, Stop  []byte              // Stop is excluded; empty is the table's end
	Families     []string            // default: all
	Qualifiers   map[string][][]byte // of those Families that are not wanted whole
	Versions     int                 // of each column; 0 is 1
	AllVersions  bool
	Since, Until int64 // bound the timestamps; Until is excluded, and 0 is none
	Raw          bool  // delete markers and what they hide too
	KeysOnly     bool  // cells come without their values
	FirstKeyOnly bool  // only the first cell of each row comes, without its value
	Limit        int64 // of rows; 0 is none
}

func columns(families []string) []*pb.Column {
	var columns []*pb.Column
	for _, family := range families {
		columns = append(columns, &pb.Column{Family: []byte(family)})
	}
	return columns
}

// filter returns the server-side filter that the query needs, or nil.
func (q Query) filter() *pb.Filter {
	named := func(class string, settings proto.Message) *pb.Filter {
		encoded, _ := proto.Marshal(settings) // Every required field is set.
		return &pb.Filter{Name: new("org.apache.hadoop.hbase.filter." + class), SerializedFilter: encoded}
	}
	if !q.KeysOnly && !q.FirstKeyOnly {
		return nil
	}
	keyOnly := named("KeyOnlyFilter", &pb.KeyOnlyFilter{LenAsVal: new(false)})
	if !q.FirstKeyOnly {
		return keyOnly
	}
	both := []*pb.Filter{named("FirstKeyOnlyFilter", &pb.FirstKeyOnlyFilter{}), keyOnly}
	return named("FilterList", &pb.FilterList{Operator: pb.FilterList_MUST_PASS_ALL.Enum(), Filters: both})
}

// isOneRow reports whether Stop is the key right after Start.
func (q Query) isOneRow() bool {
	last, endsInZero := bytes.CutSuffix(q.Stop, []byte{0})
	return endsInZero && len(last) > 0 && bytes.Equal(last, q.Start)
}

// Get returns the newest live version of each column of a row, in the given families or else in all.
func (c *Client) Get(
	ctx context.Context, table schema.TableName, row []byte, families ...string,
) (cells []keyvalue.Cell, err error) {
	err = c.onRegion(ctx, table, row, repeatable, func(region *Region) error {
		request := &pb.GetRequest{Region: region.specifier(), Get: &pb.Get{Row: row, Column: columns(families)}}
		block, err := c.call(ctx, region.endpoint(), "Get", request, &pb.GetResponse{})
		if err == nil {
			cells, err = parseCells(nil, block)
		}
		return err
	})
	return cells, changedNothing(err)
}

// Scanner reads cells in HBase's order. It goes on from the last cell after a
// move, a split or a lost reply, and holds only a part of a large row at a
// time. One goroutine may use it.
type Scanner struct {
	client *Client
	table  schema.TableName
	query  Query

	from   []byte        // the row at which the next cursor opens
	cursor *cursor       // nil between regions
	ended  bool          // no cell follows
	last   keyvalue.Cell // of the blocks so far
	replay bool          // the cursor may repeat cells up to last
	rows   int64         // are counted only under a limit

	unread CellBlock // by Next
}

// NewScanner prepares a scan. The caller closes it.
func (c *Client) NewScanner(table schema.TableName, query Query) *Scanner {
	empty := len(query.Stop) > 0 && bytes.Compare(query.Start, query.Stop) >= 0
	return &Scanner{client: c, table: table, query: query, from: query.Start, ended: empty}
}

// Scan is NewScanner for callers that take a model too.
func (c *Client) Scan(table schema.TableName, query Query) CellScanner {
	return c.NewScanner(table, query)
}

// CellScanner is what callers need of a Scanner, so that a model can stand in for the cluster.
type CellScanner interface {
	Next(ctx context.Context) (keyvalue.Cell, error)
	Close(ctx context.Context)
}

// Next returns the next cell, or io.EOF. The cell's bytes are the caller's to keep.
func (s *Scanner) Next(ctx context.Context) (cell keyvalue.Cell, err error) {
	if len(s.unread) == 0 {
		if s.unread, err = s.NextBlock(ctx); err != nil {
			return cell, err
		}
	}
	s.unread, err = s.unread.Cut(&cell)
	return cell, err
}

// NextBlock is Next for all the cells of a reply. A scanner is read with only one of the two.
func (s *Scanner) NextBlock(ctx context.Context) (block CellBlock, err error) {
	for len(block) == 0 {
		if s.ended {
			return nil, io.EOF
		}
		if block, err = s.fetch(ctx); err != nil {
			return nil, changedNothing(err)
		}
	}
	return block, nil
}

// trim checks a reply's cells, and leaves out those that have come before, and those past the limit.
func (s *Scanner) trim(block CellBlock) (_ CellBlock, err error) {
	var cell keyvalue.Cell
	var last CellBlock
	row := s.last.Row
	for rest := block; len(rest) > 0; {
		at := rest
		if rest, err = rest.Cut(&cell); err != nil {
			return nil, err
		}
		if s.replay && keyvalue.Compare(&cell, &s.last) <= 0 {
			block = rest
			continue
		}
		if s.query.Limit > 0 && !bytes.Equal(cell.Row, row) {
			if s.rows == s.query.Limit {
				block, s.ended = block[:len(block)-len(at)], true
				break
			}
			s.rows++
			row = cell.Row
		}
		last, s.replay = at, false
	}
	if last != nil {
		_, err = last.Cut(&s.last)
	}
	return block, err
}

func (s *Scanner) fetch(ctx context.Context) (block CellBlock, err error) {
	if bytes.Compare(s.last.Row, s.from) > 0 {
		s.from = s.last.Row
	}
	rows := int64(math.MaxInt32)
	if s.query.Limit > 0 {
		rows = min(rows, s.query.Limit-s.rows+1) // the row after the last shows that the last is complete
	}
	err = s.client.onRegion(ctx, s.table, s.from, repeatable, func(region *Region) (err error) {
		if s.cursor == nil {
			s.cursor = &cursor{client: s.client, region: region, scan: s.request(region)}
			s.replay = s.last.Row != nil
		}
		if block, err = s.cursor.fetch(ctx, uint32(rows)); err != nil {
			s.cursor = nil // the server drops it when its lease ends
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if block, err = s.trim(block); err != nil {
		server := s.cursor.region.Server
		s.cursor = nil
		return nil, fmt.Errorf("scanning on %s: %w", server, err)
	}
	if s.ended || !s.cursor.done {
		return block, nil
	}
	s.from = s.cursor.region.End
	s.ended = len(s.from) == 0 || len(s.query.Stop) > 0 && bytes.Compare(s.from, s.query.Stop) >= 0
	s.cursor = nil
	return block, nil
}

func (s *Scanner) request(region *Region) *pb.Scan {
	// The server's region is longer than ours where it overlaps another.
	stop := s.query.Stop
	if len(stop) == 0 || !region.Contains(stop) {
		stop = region.End
	}
	if s.query.isOneRow() {
		stop = s.from // HBase takes equal bounds for a Get, which consults the bloom filters.
	}
	scan := &pb.Scan{
		StartRow: s.from, StopRow: stop, Column: columns(s.query.Families), Filter: s.query.filter(),
		CacheBlocks: new(false), MaxResultSize: new(uint64(replyBytes)),
	}
	for _, column := range scan.Column {
		column.Qualifier = s.query.Qualifiers[string(column.Family)]
	}
	if s.query.Since > 0 || s.query.Until > 0 {
		until := cmp.Or(s.query.Until, math.MaxInt64)
		scan.TimeRange = &pb.TimeRange{From: new(uint64(s.query.Since)), To: new(uint64(until))}
	}
	if s.query.Versions > 1 {
		scan.MaxVersions = new(uint32(min(s.query.Versions, math.MaxInt32)))
	}
	if s.query.AllVersions {
		scan.MaxVersions = new(uint32(math.MaxInt32))
	}
	if s.query.Raw {
		scan.Attribute = []*pb.NameBytesPair{{Name: new("_raw_"), Value: []byte{0xFF}}}
	}
	return scan
}

// Close frees the server's scanner.
func (s *Scanner) Close(ctx context.Context) {
	if s.cursor != nil {
		s.cursor.close(ctx)
	}
	s.cursor, s.unread = nil, nil
	s.ended = true
}

// cursor is a scanner on one region's server. It is of no use after an error.
type cursor struct {
	client *Client
	region *Region
	scan   *pb.Scan

	id       *uint64
	sequence uint64
	done     bool // the server has sent all and closed its scanner
}

// fetch returns the server's next cells, if it has found any yet.
func (c *cursor) fetch(ctx context.Context, rows uint32) (CellBlock, error) {
	request := &pb.ScanRequest{
		ScannerId: c.id, NumberOfRows: &rows, NextCallSeq: new(c.sequence),
		ClientHandlesPartials: new(true), ClientHandlesHeartbeats: new(true),
	}
	if c.id == nil {
		request.Region, request.Scan = c.region.specifier(), c.scan
	}
	var response pb.ScanResponse
	block, err := c.client.call(ctx, c.region.endpoint(), "Scan", request, &response)
	if err != nil {
		c.id = nil
		return nil, err
	}
	c.id, c.sequence = response.ScannerId, c.sequence+1
	c.done = !response.GetMoreResults() || !response.GetMoreResultsInRegion()
	return block, nil
}

func (c *cursor) close(ctx context.Context) {
	if c.id == nil || c.done {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	request := &pb.ScanRequest{ScannerId: c.id, CloseScanner: new(true), NumberOfRows: new(uint32(0))}
	_, _ = c.client.call(ctx, c.region.endpoint(), "Scan", request, &pb.ScanResponse{}) // or else its lease ends
}
