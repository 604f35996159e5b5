package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// A snapshot holds a table's bytes, and not what they mean. So the entry is copied with it,
// to the row TABLE@SNAPSHOT, which is no table's name:
//
//	stats:snapshot   a saved, as JSON
const (
	savedQualifier = "snapshot"
	savedVersion   = 1
)

type saved struct {
	Version int   `json:"version"`
	Time    int64 `json:"time"` // of the snapshot, which tells it from an earlier one of its name
	Entry   Entry `json:"entry"`
}

func (c *Catalog) savedKey(snapshot cluster.Snapshot) []byte {
	return []byte(c.table.Qualifier + "@" + snapshot.Name)
}

// readSaved returns the entry that was copied for a snapshot, or nil, and the cell that is in its place.
func (c *Catalog) readSaved(ctx context.Context, snapshot cluster.Snapshot) (*Entry, keyvalue.Cell, error) {
	cells, err := c.client.Get(ctx, c.catalog, c.savedKey(snapshot))
	if errors.Is(err, cluster.ErrNoTable) {
		err = nil
	}
	if len(cells) == 0 {
		return nil, keyvalue.Cell{}, err
	}
	var copied saved
	err = json.Unmarshal(cells[0].Value, &copied)
	if err != nil || copied.Version != savedVersion || copied.Time != snapshot.Time.UnixMilli() {
		return nil, cells[0], nil
	}
	return &copied.Entry, cells[0], nil
}

// SaveFor copies the entry for a snapshot, unless an earlier run has. Call it before the
// job changes the entry. It does nothing for the zero Snapshot.
func (c *Catalog) SaveFor(ctx context.Context, snapshot cluster.Snapshot) error {
	if c == nil || snapshot.Name == "" {
		return nil
	}
	return c.warnIfDenied(c.creating(ctx, func() error {
		entry, earlier, err := c.readSaved(ctx, snapshot)
		if entry != nil || err != nil {
			return err
		}
		r, err := c.read(ctx)
		if err != nil {
			return err
		}
		text, err := json.Marshal(saved{Version: savedVersion, Time: snapshot.Time.UnixMilli(), Entry: r.Entry})
		if err != nil {
			return err
		}
		cell := keyvalue.Cell{
			Row: c.savedKey(snapshot), Family: []byte(stats), Qualifier: []byte(savedQualifier),
			Timestamp: max(snapshot.Time.UnixMilli(), earlier.Timestamp+1), Type: keyvalue.Put, Value: text,
		}
		unchanged := cluster.Condition{Family: cell.Family, Qualifier: cell.Qualifier, Value: earlier.Value}
		_, err = c.client.CheckAndPut(ctx, c.catalog, unchanged, []keyvalue.Cell{cell})
		return err
	}))
}

// BeforeRestore ties the entry to the table's present regions. Otherwise a table whose regions have
// all split since its last load would look, once it has been disabled, like another of the same name.
func BeforeRestore(ctx context.Context, client *cluster.Client, table schema.TableName, warn func(message string)) error {
	c, err := Open(ctx, client, table, warn)
	if errors.Is(err, cluster.ErrDisabled) || err == nil && c.entry.Key.Format == "" {
		return nil
	} else if err != nil {
		return err
	}
	return c.warnIfDenied(c.update(ctx, func(*Entry) (bool, error) { return false, nil }))
}

// Restore gives a table that is back at a snapshot the entry that it had then. Without a
// copy the entry stays, with a warning if it is younger than the snapshot.
func Restore(ctx context.Context, client *cluster.Client, snapshot cluster.Snapshot, warn func(message string)) error {
	c := newCatalog(client, snapshot.Table)
	c.warn = warn
	c.mayBeDisabled = true
	return c.warnIfDenied(c.restore(ctx, snapshot))
}

func (c *Catalog) restore(ctx context.Context, snapshot cluster.Snapshot) error {
	earlier, _, err := c.readSaved(ctx, snapshot)
	if err != nil {
		return err
	}
	if earlier != nil {
		return c.update(ctx, func(entry *Entry) (bool, error) {
			// The counter can never be too high, so it stays.
			entry.Schema, entry.LastLoad = earlier.Schema, earlier.LastLoad
			return true, nil
		})
	}
	r, err := c.read(ctx)
	if err == nil && r.Key.Format != "" && r.mappedAt > snapshot.Time.UnixMilli() {
		c.warn(fmt.Sprintf("the catalog has no copy of the mapping from when snapshot %s was taken, and keeps today's; "+
			"if types or keys have changed since, run hfilekit schema --table %s --forget", snapshot.Name, c.table))
	}
	return err
}
