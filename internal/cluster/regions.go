package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/tsuna/gohbase/pb"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/cluster/hbasepb"
	"github.com/hfilekit/hfilekit/internal/cluster/rpc"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/keyvalue"

	"google.golang.org/protobuf/proto"
)

// Region is a range of a table's rows, and where it was last seen.
type Region struct {
	Name       []byte
	ID         int64  // when it was made, in ms
	Start, End []byte // End is excluded, and empty for the last region
	Server     string // HOST:PORT; empty before the region is first opened
	// Broken is set, and there is no name or server, where hbase:meta has a hole
	// or an overlap. It is the retryable error of any call for these rows.
	Broken error
}

// Contains reports whether row belongs to the region.
func (r *Region) Contains(row []byte) bool {
	return bytes.Compare(row, r.Start) >= 0 && (len(r.End) == 0 || bytes.Compare(row, r.End) < 0)
}

// Folder returns the name of the region's folder. A region's name ends in .FOLDER. (HBase: RegionInfo.encodeRegionName).
func (r *Region) Folder() string {
	parts := bytes.Split(r.Name, []byte("."))
	return string(parts[max(0, len(parts)-2)])
}

func (r *Region) endpoint() endpoint { return endpoint{r.Server, rpc.Client} }

func (r *Region) specifier() *pb.RegionSpecifier {
	return &pb.RegionSpecifier{Type: pb.RegionSpecifier_REGION_NAME.Enum(), Value: r.Name}
}

// Regions are all the regions of a table, in order, so that each row is in exactly one. Nobody changes them.
type Regions []Region

// Find returns the index of the region that holds row.
func (rs Regions) Find(row []byte) int {
	return sort.Search(len(rs)-1, func(i int) bool { return bytes.Compare(row, rs[i].End) < 0 })
}

// firstUsable returns the index of the first region that is not broken, or -1.
func (rs Regions) firstUsable() int {
	return slices.IndexFunc(rs, func(r Region) bool { return r.Broken == nil })
}

// Splits returns the rows at which the regions after the first start.
func (rs Regions) Splits() [][]byte {
	var splits [][]byte
	for _, region := range rs[1:] {
		splits = append(splits, region.Start)
	}
	return splits
}

// Identity tells a table from an earlier one of the same name. HBase gives
// tables no id, so it rests on two facts, of which recreating or truncating a
// table changes both. Compare with Continues, not with ==.
type Identity struct {
	EnabledAt    int64 `json:"enabled_at"` // holds across splits and merges
	OldestRegion int64 `json:"oldest_region"`
	NewestRegion int64 `json:"newest_region"` // regions keep their ids when the table is disabled
}

// Continues reports whether the table is the one that had the earlier identity.
// It wrongly returns false if the table was disabled meanwhile and every region has split.
func (id Identity) Continues(earlier Identity) bool {
	return id.EnabledAt == earlier.EnabledAt || id.OldestRegion <= earlier.NewestRegion
}

// Regions reads a table's regions afresh, or returns ErrNoTable or ErrDisabled.
func (c *Client) Regions(ctx context.Context, name schema.TableName) (Regions, error) {
	regions, _, err := c.readMeta(ctx, name)
	if err != nil {
		return nil, err
	}
	return regions, nil
}

// Identity returns a table's identity, or ErrNoTable. That of a disabled table comes with ErrDisabled.
func (c *Client) Identity(ctx context.Context, name schema.TableName) (Identity, error) {
	regions, enabledAt, err := c.readMeta(ctx, name)
	if err != nil && !errors.Is(err, ErrDisabled) {
		return Identity{}, err
	}
	id := Identity{EnabledAt: enabledAt, OldestRegion: math.MaxInt64}
	for _, region := range regions {
		if region.Broken == nil {
			id.OldestRegion = min(id.OldestRegion, region.ID)
			id.NewestRegion = max(id.NewestRegion, region.ID)
		}
	}
	return id, err
}

func (c *Client) readMeta(ctx context.Context, name schema.TableName) (regions Regions, enabledAt int64, err error) {
	// In hbase:meta the table's own row comes right before those of its regions.
	scan := &pb.Scan{StartRow: []byte(name.String()), StopRow: []byte(name.String() + " ,,"), Column: metaColumns}
	err = c.retry(ctx, repeatable, func() error {
		return c.finder.on(ctx, rpc.Client, func(server endpoint) error {
			cursor := cursor{client: c, region: &Region{Name: []byte("hbase:meta,,1"), Server: server.address}, scan: scan}
			defer cursor.close(ctx)
			var cells []keyvalue.Cell
			for !cursor.done {
				block, err := cursor.fetch(ctx, math.MaxInt32)
				if err == nil {
					cells, err = parseCells(cells, block)
				}
				if err != nil {
					return fmt.Errorf("reading hbase:meta: %w", explainHBase1(err))
				}
			}
			regions, enabledAt, err = parseMeta(name, cells)
			return err
		})
	})
	if err != nil {
		return regions, enabledAt, changedNothing(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[name] = regions
	return regions, enabledAt, nil
}

func parseMeta(name schema.TableName, cells []keyvalue.Cell) (regions Regions, enabledAt int64, err error) {
	state := hbasepb.TableState_ENABLING // a new table's regions are written before its state
	for _, cell := range cells {
		switch string(cell.Family) + ":" + string(cell.Qualifier) {
		case "table:state":
			var stored hbasepb.TableState
			if err := proto.Unmarshal(cell.Value, &stored); err != nil {
				return nil, 0, fmt.Errorf("hbase:meta, row %s: %w", escape.Short(cell.Row), err)
			}
			state = stored.GetState()
			enabledAt = cell.Timestamp
		case "info:regioninfo":
			var info pb.RegionInfo
			if err := unmarshalMarked(cell.Value, &info); err != nil {
				return nil, 0, fmt.Errorf("hbase:meta, row %s: %w", escape.Short(cell.Row), err)
			}
			if !info.GetSplit() && !info.GetOffline() {
				regions = append(regions, Region{
					Name: bytes.Clone(cell.Row), ID: int64(info.GetRegionId()), Start: info.StartKey, End: info.EndKey,
				})
			}
		case "info:server":
			if last := len(regions) - 1; last >= 0 && bytes.Equal(regions[last].Name, cell.Row) {
				regions[last].Server = bracketIPv6(string(cell.Value))
			}
		}
	}
	switch {
	case len(regions) == 0 && enabledAt == 0:
		return nil, 0, fmt.Errorf("table %s %w", name, ErrNoTable)
	case state == hbasepb.TableState_DISABLED || state == hbasepb.TableState_DISABLING:
		return regions, enabledAt, fmt.Errorf("table %s %w; enable it in the HBase shell", name, ErrDisabled)
	case state != hbasepb.TableState_ENABLED:
		return nil, 0, fmt.Errorf("%w: table %s is still being created or enabled", ErrBusy, name)
	}
	regions = tile(name, regions)
	if regions.firstUsable() < 0 {
		return nil, 0, regions[0].Broken
	}
	return regions, enabledAt, nil
}

func bracketIPv6(server string) string {
	if colon := strings.LastIndexByte(server, ':'); strings.Count(server, ":") > 1 && server[0] != '[' {
		return "[" + server[:colon] + "]" + server[colon:]
	}
	return server
}

func (c *Client) forget(name schema.TableName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.regions, name)
}

// cachedRegions returns the regions as they were last read, if they have been.
func (c *Client) cachedRegions(ctx context.Context, name schema.TableName) (Regions, error) {
	c.mu.Lock()
	regions := c.regions[name]
	c.mu.Unlock()
	if regions != nil {
		return regions, nil
	}
	return c.Regions(ctx, name)
}

// onRegion calls try with the region that holds row, and again after the errors that again allows.
func (c *Client) onRegion(
	ctx context.Context, name schema.TableName, row []byte, again func(error) bool, try func(*Region) error,
) error {
	return c.onChosenRegion(ctx, name, func(regions Regions) int { return regions.Find(row) }, again, try)
}

// onChosenRegion is onRegion for the region whose index choose returns.
func (c *Client) onChosenRegion(
	ctx context.Context, name schema.TableName, choose func(Regions) int, again func(error) bool, try func(*Region) error,
) error {
	return c.retry(ctx, again, func() error {
		regions, err := c.cachedRegions(ctx, name)
		if err != nil {
			return err
		}
		region := &regions[choose(regions)]
		if region.Broken != nil {
			c.forget(name)
			return region.Broken
		}
		err = try(region)
		if err == nil {
			return nil
		}
		if repeatable(err) {
			c.forget(name)
		}
		return fmt.Errorf("table %s: %w", name, err)
	})
}
