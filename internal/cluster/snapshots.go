package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tsuna/gohbase/pb"

	"github.com/hfilekit/hfilekit/internal/base/progress"
	"github.com/hfilekit/hfilekit/internal/cluster/hbasepb"
	"github.com/hfilekit/hfilekit/internal/cluster/rpc"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
)

// Snapshot is a completed snapshot.
type Snapshot struct {
	Name  string
	Table schema.TableName
	Time  time.Time // when it was asked for, by the master's clock
}

func (s Snapshot) proto() *pb.SnapshotDescription {
	return &pb.SnapshotDescription{Name: &s.Name, Table: new(s.Table.String())}
}

// Snapshot returns the snapshot of that name, or ErrNoSnapshot. Under access control the
// master shows other users' snapshots only to a global administrator.
func (c *Client) Snapshot(ctx context.Context, name string) (Snapshot, error) {
	var response pb.GetCompletedSnapshotsResponse
	err := c.callMaster(ctx, repeatable, "GetCompletedSnapshots", &pb.GetCompletedSnapshotsRequest{}, &response)
	if err != nil {
		return Snapshot{}, fmt.Errorf("listing the snapshots: %w", changedNothing(err))
	}
	for _, listed := range response.Snapshots {
		if listed.GetName() == name {
			table, err := schema.ParseTableName(listed.GetTable())
			return Snapshot{Name: name, Table: table, Time: time.UnixMilli(listed.GetCreationTime()).UTC()}, err
		}
	}
	return Snapshot{}, fmt.Errorf("snapshot %s %w", name, ErrNoSnapshot)
}

// TakeSnapshot flushes a table, and returns once it has a snapshot of that name. One that
// exists or is being taken counts, since a lost reply looks the same.
func (c *Client) TakeSnapshot(ctx context.Context, table schema.TableName, name string) (Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, c.longTimeout)
	defer cancel()
	defer progress.Begin(ctx, "the master to finish snapshot "+name).End()
	description := Snapshot{Name: name, Table: table}.proto()
	// A snapshot fails where a region moves or splits under it, and is refused while another is being taken.
	again := func(err error) bool {
		return rpc.Threw(err, "HBaseSnapshotException", "SnapshotCreationException", "UnknownSnapshotException")
	}
	err := c.retry(ctx, again, func() error {
		err := c.callMaster(ctx, repeatable, "Snapshot", &pb.SnapshotRequest{Snapshot: description}, &pb.SnapshotResponse{})
		if rpc.Threw(err, "SnapshotExistsException") {
			return nil
		} else if err != nil {
			return err
		}
		return c.awaitSnapshot(ctx, description)
	})
	if err != nil {
		return Snapshot{}, fmt.Errorf("taking snapshot %s of table %s: %w", name, table, err)
	}
	taken, err := c.Snapshot(ctx, name)
	if errors.Is(err, ErrNoSnapshot) || err == nil && taken.Table != table {
		return Snapshot{}, fmt.Errorf("another user or table has a snapshot named %s; give --snapshot another name", name)
	}
	return taken, err
}

func (c *Client) awaitSnapshot(ctx context.Context, description *pb.SnapshotDescription) error {
	for pause := 10 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		_ = progress.Sleep(ctx, pause) // the call reports an ended context
		var response pb.IsSnapshotDoneResponse
		err := c.callMaster(ctx, repeatable, "IsSnapshotDone", &pb.IsSnapshotDoneRequest{Snapshot: description}, &response)
		if err != nil || response.GetDone() {
			return err
		}
	}
}

// RestoreSnapshot puts the snapshot's own table back, which must be disabled, or creates it if it
// is gone. The error is ErrBusy while an earlier request is being performed.
func (c *Client) RestoreSnapshot(ctx context.Context, snapshot Snapshot) error {
	err := c.runProcedure(ctx, "RestoreSnapshot", &pb.RestoreSnapshotRequest{Snapshot: snapshot.proto()})
	c.forget(snapshot.Table)
	_, thrown := errors.AsType[*rpc.Exception](err)
	switch {
	case err == nil:
		return nil
	case thrown && strings.Contains(err.Error(), "already in progress"): // HBase: SnapshotManager.restoreSnapshot
		err = fmt.Errorf("%w: %w", ErrBusy, err)
	case thrown && repeatable(err): // Whatever the class, the master throws only before it starts the procedure.
		err = changedNothing(err)
	}
	return fmt.Errorf("restoring snapshot %s: %w", snapshot.Name, err)
}

// TableState is whether a table is online (HBase: TableState).
type TableState = hbasepb.TableState_State

// The states in which a table stays. In any other the master is taking it from one to the other.
const (
	Enabled  = hbasepb.TableState_ENABLED
	Disabled = hbasepb.TableState_DISABLED
)

// Disabling is the state of a table on its way to Disabled.
const Disabling = hbasepb.TableState_DISABLING

// TableState returns a table's state, or ErrNoTable.
func (c *Client) TableState(ctx context.Context, name schema.TableName) (TableState, error) {
	var response hbasepb.GetTableStateResponse
	request := &hbasepb.GetTableStateRequest{TableName: nameProto(name)}
	err := c.callMaster(ctx, repeatable, "GetTableState", request, &response)
	if rpc.Threw(err, "TableNotFoundException", "TableStateNotFoundException") {
		return 0, fmt.Errorf("table %s %w", name, ErrNoTable)
	} else if err != nil {
		return 0, fmt.Errorf("asking for the state of table %s: %w", name, changedNothing(err))
	}
	return response.GetTableState().GetState(), nil
}

// DisableTable takes a table offline. The error is ErrBusy unless it was enabled.
func (c *Client) DisableTable(ctx context.Context, name schema.TableName) error {
	err := c.runProcedure(ctx, "DisableTable", &pb.DisableTableRequest{TableName: nameProto(name)})
	return c.afterStateChange("disabling", name, err)
}

// EnableTable brings a table online. The error is ErrBusy unless it was disabled.
func (c *Client) EnableTable(ctx context.Context, name schema.TableName) error {
	err := c.runProcedure(ctx, "EnableTable", &pb.EnableTableRequest{TableName: nameProto(name)})
	return c.afterStateChange("enabling", name, err)
}

func (c *Client) afterStateChange(doing string, name schema.TableName, err error) error {
	c.forget(name)
	if rpc.Threw(err, "TableNotEnabledException", "TableNotDisabledException") {
		err = fmt.Errorf("%w: %w", ErrBusy, err)
	}
	if err != nil {
		return fmt.Errorf("%s table %s: %w", doing, name, err)
	}
	return nil
}
