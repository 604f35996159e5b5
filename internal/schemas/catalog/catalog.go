// Package catalog keeps each table's mapping in HBase, so that a later job
// cannot store a column as other bytes, and so that the bytes can be read back.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// TableName is the catalog's name in each namespace.
const TableName = "hfilekit_catalog"

// Catalog is one job's view of one table's entry. One goroutine may use it at a
// time. A nil Catalog stands for --no-catalog: it knows and records nothing.
type Catalog struct {
	client         *cluster.Client
	table, catalog schema.TableName
	warn           func(message string)
	entry          Entry
	denied         bool // it has been said that the user lacks a permission
	mayBeDisabled  bool // the job does not need the table online
}

// Open reads the entry of a table, which need not exist yet. Where the user may
// not read or write the catalog, it and the other methods call warn and go on.
func Open(ctx context.Context, client *cluster.Client, table schema.TableName, warn func(message string)) (*Catalog, error) {
	c := newCatalog(client, table)
	c.warn = warn
	r, err := c.read(ctx)
	if err == nil {
		c.entry = r.Entry
	}
	return c, c.warnIfDenied(err)
}

func newCatalog(client *cluster.Client, table schema.TableName) *Catalog {
	return &Catalog{client: client, table: table, catalog: schema.TableName{Namespace: table.Namespace, Qualifier: TableName}}
}

// Entry returns what is recorded, as last read or written.
func (c *Catalog) Entry() Entry {
	if c == nil {
		return Entry{}
	}
	return c.entry
}

// AdmitKey returns the key with which a job writes to a table. given has no Format where no flag says how
// to make keys. They are then generated, but only for a new table or one whose recorded keys are generated.
func AdmitKey(recorded, given mapping.Key, tableExisted bool) (mapping.Key, error) {
	switch {
	case given.Format != "":
		return given, nil
	case recorded.Generated():
		return mapping.Key{Format: recorded.Format}, nil
	case tableExisted:
		return given, errs.Usagef("the table exists, and its keys are not known to be generated; " +
			"pass --row-key FIELD, or --generate-key sequence to make keys up")
	default:
		return mapping.Key{Format: mapping.KeySequence}, nil
	}
}

// Check reports whether a schema conflicts with the entry as it was last read.
func (c *Catalog) Check(schema mapping.Schema) error {
	if c == nil {
		return nil
	}
	c.compareExpressions(schema.Key)
	relevant := mapping.Schema{Key: c.entry.Key, Qualifiers: map[string]mapping.Key{}, Columns: map[string]mapping.Column{}}
	for name := range schema.Columns {
		if column, known := c.entry.Columns[name]; known {
			relevant.Columns[name] = column
		}
		if key, known := c.entry.Qualifiers[name]; known {
			relevant.Qualifiers[name] = key
		}
	}
	_, err := relevant.Merge(schema)
	return c.refusal(err)
}

func (c *Catalog) compareExpressions(key mapping.Key) {
	if warning := expressionWarning(c.entry.Key, key); warning != "" {
		c.warn(fmt.Sprintf("in table %s %s; if they give different keys, the table will have each row twice. "+
			"Run hfilekit schema --table %[1]s --forget if the change is meant", c.table, warning))
	}
}

// expressionWarning says how two computed keys differ. That is no conflict, since two expressions can give the same keys,
// and so can templates that differ only in the names of their fields.
func expressionWarning(recorded, given mapping.Key) string {
	bothCustom := recorded.Format == mapping.KeyCustom && given.Format == mapping.KeyCustom
	templates := func(key mapping.Key) []string { return slices.Sorted(maps.Values(key.Templates)) }
	if !bothCustom && recorded.String() != given.String() || // That is a conflict, or nothing is recorded.
		strings.TrimSpace(recorded.Expression) == strings.TrimSpace(given.Expression) &&
			slices.Equal(templates(recorded), templates(given)) {
		return ""
	}
	return fmt.Sprintf("the row key came from %s, and now comes from %s", originOf(recorded), originOf(given))
}

// originOf returns the flags that compute a key.
func originOf(key mapping.Key) string {
	var flags []string
	if key.Expression != "" {
		flags = append(flags, fmt.Sprintf("--row-key-expr %.200q", key.Expression))
	}
	for _, name := range slices.Sorted(maps.Keys(key.Templates)) {
		flags = append(flags, fmt.Sprintf("--set '%s=%s'", name, key.Templates[name]))
	}
	return cmp.Or(strings.Join(flags, " "), "a Go function")
}

func (c *Catalog) refusal(conflict error) error {
	if conflict == nil {
		return nil
	}
	return errs.Usagef("in table %s %w; give the earlier --type and key flags (hfilekit schema --table %[1]s shows them), "+
		"or run hfilekit schema --table %[1]s --forget if the change is meant", c.table, conflict)
}

// Record adds a schema to the entry of the table, which must exist by now, or
// returns a usage error where they conflict. Call it before the cells are stored.
func (c *Catalog) Record(ctx context.Context, schema mapping.Schema) error {
	if c == nil || schema.Key.Format == "" {
		return nil
	}
	c.compareExpressions(schema.Key)
	for _, warning := range c.entry.CaseWarnings(schema) {
		c.warn(warning)
	}
	return c.warnIfDenied(c.update(ctx, func(entry *Entry) (bool, error) {
		changed, conflict := entry.Merge(schema)
		return changed, c.refusal(conflict)
	}))
}

// NoteLoad records a finished load. The cells are stored by then, so a failure is only a warning.
func (c *Catalog) NoteLoad(ctx context.Context, rows, cells int64) {
	if c == nil || c.entry.Key.Format == "" {
		return
	}
	load := &Load{Time: time.Now().UnixMilli(), Rows: rows, Cells: cells}
	err := c.update(ctx, func(entry *Entry) (bool, error) {
		entry.LastLoad = load
		return true, nil
	})
	if err := c.warnIfDenied(err); err != nil {
		c.warn("the load is done, but could not be noted: " + err.Error())
	}
}

// Forget empties a table's entry, even one that cannot be read.
func Forget(ctx context.Context, client *cluster.Client, table schema.TableName) error {
	c := newCatalog(client, table)
	cells, err := c.client.Get(ctx, c.catalog, c.rowKey())
	if errors.Is(err, cluster.ErrNoTable) || err == nil && len(cells) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	r, _ := parseRow(cells)
	r.startAfresh()
	// No table has the zero identity, so the next job starts afresh too.
	if applied, err := c.write(ctx, r, cluster.Identity{}); err != nil || applied {
		return err
	}
	return Forget(ctx, client, table)
}

// NextCounter returns a load counter that no other load of the table has had.
// Without a catalog it is random, from a half that counting does not reach.
func (c *Catalog) NextCounter(ctx context.Context) (uint32, error) {
	random := rand.Uint32() | 1<<31 //nolint:gosec // It need only differ from load to load.
	if c == nil {
		return random, nil
	}
	var counter int64
	err := c.creating(ctx, func() (err error) {
		counter, err = c.client.Increment(ctx, c.catalog, c.rowKey(), []byte(stats), []byte(counterQualifier), 1)
		return err
	})
	if err != nil {
		return random, c.warnIfDenied(err)
	}
	return uint32(counter), nil
}

func (c *Catalog) rowKey() []byte { return []byte(c.table.Qualifier) }

// warnIfDenied turns the lack of a permission into one warning.
func (c *Catalog) warnIfDenied(err error) error {
	if !errors.Is(err, cluster.ErrDenied) {
		return err
	}
	if !c.denied {
		c.denied = true
		c.warn(fmt.Sprintf("going on without the catalog: %v. Ask for the permissions R and W on %s, "+
			"and C on its namespace if it is missing, or pass --no-catalog", err, c.catalog))
	}
	return nil
}

// read returns the table's row, emptied where it is about an earlier table of that name.
func (c *Catalog) read(ctx context.Context) (*row, error) {
	cells, err := c.client.Get(ctx, c.catalog, c.rowKey())
	if err != nil && !errors.Is(err, cluster.ErrNoTable) {
		return nil, fmt.Errorf("reading the catalog, which --no-catalog does without: %w", err)
	}
	r, err := parseRow(cells)
	if err != nil {
		return nil, fmt.Errorf("the entry of %s in %s cannot be read: %w; "+
			"run hfilekit schema --forget, or pass --no-catalog", c.table, c.catalog, err)
	}
	r.identity, err = c.client.Identity(ctx, c.table)
	if c.mayBeDisabled && errors.Is(err, cluster.ErrDisabled) {
		err = nil
	}
	if err != nil && !errors.Is(err, cluster.ErrNoTable) {
		return nil, err
	}
	if err != nil || r.header.Table == (cluster.Identity{}) || !r.identity.Continues(r.header.Table) {
		r.startAfresh()
	}
	return r, nil
}

// update applies a change that can be applied twice, again and again until no other job comes in between.
func (c *Catalog) update(ctx context.Context, change func(*Entry) (changed bool, err error)) error {
	return c.creating(ctx, func() error {
		for {
			r, err := c.read(ctx)
			if err != nil {
				return err
			}
			changed, err := change(&r.Entry)
			if err != nil {
				return err
			}
			done := !changed && r.identity == r.header.Table
			if !done {
				if done, err = c.write(ctx, r, r.identity); err != nil {
					return err
				}
			}
			if done {
				c.entry = r.Entry
				return nil
			}
		}
	})
}

func (c *Catalog) write(ctx context.Context, r *row, table cluster.Identity) (applied bool, err error) {
	unchanged := cluster.Condition{Family: []byte(stats), Qualifier: []byte(headerQualifier),
		Value: r.values[columnName{stats, headerQualifier}]}
	r.header = header{Version: plainVersion, Table: table, Written: max(time.Now().UnixMilli(), r.newest+1)}
	if r.HasTemplates() {
		r.header.Version = templateVersion
	}
	var cells []keyvalue.Cell
	if cells, err = r.changes(c.rowKey()); err != nil {
		return false, err
	}
	return c.client.CheckAndPut(ctx, c.catalog, unchanged, cells)
}

// creating runs a write that may be repeated. It repeats it after a lost reply, and after creating a missing catalog.
func (c *Catalog) creating(ctx context.Context, write func() error) error {
	for backoff := c.client.Backoff(); ; {
		err := write()
		switch {
		case errors.Is(err, cluster.ErrNoTable):
			table := &schema.Table{Name: c.catalog, Families: []schema.Family{{Name: cellSchema}, {Name: keySchema}, {Name: stats}}}
			if _, createErr := c.client.EnsureTable(ctx, table, nil); createErr != nil {
				return fmt.Errorf("creating the catalog, which --no-catalog does without: %w", createErr)
			}
		case !errors.Is(err, cluster.ErrUnknown):
			return err
		}
		if err := backoff.Wait(ctx, err); err != nil {
			return err
		}
	}
}
