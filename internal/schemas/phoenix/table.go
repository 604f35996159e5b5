package phoenix

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
)

// Read returns a table that is to be loaded, with its indexes. It refuses one whose rows, or whose indexes' rows,
// only Phoenix can write.
func Read(ctx context.Context, from Cluster, tableName string) (*phoenix.Table, error) {
	c, e, err := find(ctx, from, tableName)
	if err != nil {
		return nil, err
	}
	table, err := e.asTable()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(e.checkLoadable(table), c.checkViews(ctx, e, e, map[name]bool{})); err != nil {
		return nil, err
	}
	versions := []string{e.version()}
	for _, link := range e.links(linkToIndex) {
		indexEntry, err := c.read(ctx, "CATALOG", name{schema: e.schema, table: link.family})
		if err != nil {
			return nil, err
		}
		if !indexEntry.exists() { // It is being dropped.
			continue
		}
		index, err := indexEntry.asIndex(table)
		if err != nil {
			return nil, err
		}
		table.Indexes = append(table.Indexes, index)
		versions = append(versions, indexEntry.version())
	}
	table.Fingerprint = fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(versions, "\n"))))
	return table, nil
}

// ReadColumns returns a table that is only to be read, and so without its indexes or a fingerprint.
func ReadColumns(ctx context.Context, from Cluster, tableName string) (*phoenix.Table, error) {
	_, e, err := find(ctx, from, tableName)
	if err != nil {
		return nil, err
	}
	return e.asTable()
}

// ErrChanged says that a table's schema is no longer the one that its rows were encoded for.
var ErrChanged = errors.New("or one of its indexes has changed in Phoenix since the load began")

// CheckUnchanged compares a table with an earlier Fingerprint.
func CheckUnchanged(ctx context.Context, from Cluster, tableName, fingerprint string) error {
	table, err := Read(ctx, from, tableName)
	if err == nil && table.Fingerprint != fingerprint {
		return fmt.Errorf("the schema of %s %w", table.Name, ErrChanged)
	}
	return err
}

// version changes with each ALTER, and where the entry is dropped and made again.
func (e *entry) version() string {
	text := e.String()
	for _, cell := range []string{"TABLE_SEQ_NUM", "LAST_DDL_TIMESTAMP", "INDEX_STATE", "PHYSICAL_TABLE_NAME"} {
		text += fmt.Sprintf(" %X", e.header.cells[cell])
	}
	for _, r := range e.rows { // Before 5.1 there is no LAST_DDL_TIMESTAMP.
		if r.isColumn() {
			text += fmt.Sprintf(" %q %q %X", r.column, r.family, r.cells["DATA_TYPE"])
		}
	}
	return text
}

// refuse is the error for what only Phoenix itself can do.
func (e *entry) refuse(format string, args ...any) error {
	return errs.Usagef("%s %s", e.name, fmt.Sprintf(format, args...))
}

func (e *entry) asTable() (*phoenix.Table, error) {
	switch h := e.header; {
	case h.text("TABLE_TYPE") == "v":
		return nil, e.refuse("is a view, which hfilekit neither loads nor reads; name its table, or use SQL")
	case h.text("TABLE_TYPE") == "i":
		return nil, e.refuse("is an index; name its table, %s", name{schema: e.schema, table: h.text("DATA_TABLE_NAME")})
	case h.text("TABLE_TYPE") == "s":
		return nil, e.refuse("is a system table, which is Phoenix's own; use SQL")
	case h.text("TABLE_TYPE") != "u":
		return nil, e.refuse("is a CDC object or another kind that is no table (TABLE_TYPE %q)", h.text("TABLE_TYPE"))
	case h.text("TRANSACTION_PROVIDER") != "" || h.isTrue("TRANSACTIONAL"):
		return nil, e.refuse("is transactional, so its cells count only by way of its transaction manager; use SQL")
	}
	table := new(phoenix.Table)
	return table, e.describe(table)
}

// describe fills in what tables and indexes share.
func (e *entry) describe(t *phoenix.Table) error {
	const singleCellScheme = 2
	h := e.header
	physical := name{schema: e.schema, table: cmp.Or(h.text("PHYSICAL_TABLE_NAME"), e.table)}
	t.Name, t.Physical = e.String(), physicalName(physical, h.isTrue("IS_NAMESPACE_MAPPED"))
	t.SaltBuckets = h.number("SALT_BUCKETS", 0)
	t.QualifierBytes = h.number("ENCODING_SCHEME", 0)
	t.EmptyFamily = cmp.Or(t.EmptyFamily, h.text("DEFAULT_COLUMN_FAMILY"))
	t.SingleCell = h.number("IMMUTABLE_STORAGE_SCHEME", 0) == singleCellScheme
	t.Immutable = h.isTrue("IMMUTABLE_ROWS")
	t.StoreNulls = h.isTrue("STORE_NULLS")
	t.OldDescending = !h.isTrue("ROW_KEY_ORDER_OPTIMIZABLE")

	rows := slices.DeleteFunc(slices.Clone(e.rows), func(r row) bool { return !r.isColumn() })
	slices.SortStableFunc(rows, func(a, b row) int { return a.number("ORDINAL_POSITION", 0) - b.number("ORDINAL_POSITION", 0) })
	for i, r := range rows {
		c := r.asColumn()
		if !c.Type.Known() {
			return e.refuse("has the column %s of %s, which is none of Phoenix 5.2's types; use SQL", c.Name, c.Type)
		}
		if c.Expression != "" && (c.Family != "" || h.text("TABLE_TYPE") != "i") {
			c.ReadDefault()
		}
		if c.Family == "" {
			t.Key = append(t.Key, i)
		}
		t.Columns = append(t.Columns, c)
	}
	slices.SortStableFunc(t.Key, func(a, b int) int { return rows[a].number("KEY_SEQ", 0) - rows[b].number("KEY_SEQ", 0) })
	if len(t.Key) == 0 {
		return fmt.Errorf("%s has no primary key in Phoenix's catalog; if it is being made or dropped, try again", e.name)
	}
	return t.Prepare()
}

func (r row) isColumn() bool {
	return r.column != "" && r.text("DATA_TYPE") != "" && r.code("LINK_TYPE") == 0
}

func (r row) asColumn() phoenix.Column {
	const descending, noNulls = 1, 0
	c := phoenix.Column{
		Name: r.column, Family: r.family, Qualifier: r.cells["COLUMN_QUALIFIER"],
		Type: phoenix.Type(r.number("DATA_TYPE", 0)), Size: r.number("COLUMN_SIZE", 0),
		Scale:   r.number("DECIMAL_DIGITS", phoenix.NoScale),
		NotNull: r.number("NULLABLE", 1) == noNulls, Descending: r.number("SORT_ORDER", 0) == descending,
		RowTimestamp: r.isTrue("IS_ROW_TIMESTAMP"), Expression: r.text("COLUMN_DEF"),
	}
	if len(c.Qualifier) == 0 {
		c.Qualifier = []byte(c.Name)
	}
	return c
}

func (e *entry) checkLoadable(t *phoenix.Table) error {
	if target := e.transformTarget(); target != "" {
		return e.refuse("is being transformed into %s, which would miss the rows; load it when that has ended", target)
	}
	for _, column := range t.Key {
		if c := t.Columns[column]; c.Expression != "" && c.Default == nil {
			return e.refuse("has the key column %s, whose default, %s, is not a literal; load it with UPSERT",
				c.Name, strings.TrimSpace(c.Expression))
		}
	}
	return nil
}

// transformTarget returns the table into which Phoenix is copying this one, or "".
func (e *entry) transformTarget() string {
	for _, link := range e.links(linkToNewTransform) {
		if splitName("", link.family).table != e.header.text("PHYSICAL_TABLE_NAME") { // Otherwise it has ended.
			return link.family
		}
	}
	return ""
}

// checkViews refuses a table that has a view, at any depth and of any tenant, with an index.
func (c *catalog) checkViews(ctx context.Context, table, parent *entry, seen map[name]bool) error {
	links := parent.links(linkToChildView) // where they were before Phoenix 4.15
	children, err := c.read(ctx, "CHILD_LINK", parent.name)
	if err == nil {
		links = append(links, children.links(linkToChildView)...)
	} else if !errors.Is(err, cluster.ErrNoTable) {
		return err
	}
	for _, link := range links {
		viewName := splitName(link.column, link.family)
		if seen[viewName] {
			continue
		}
		seen[viewName] = true
		view, err := c.read(ctx, "CATALOG", viewName)
		if err != nil {
			return err
		}
		if indexes := view.links(linkToIndex); len(indexes) > 0 {
			return table.refuse("has the view index %s, on the view %s, which a load would leave out of date; "+
				"drop the index and create it again after the load", indexes[0].family, view.name)
		}
		if err := c.checkViews(ctx, table, view, seen); err != nil {
			return err
		}
	}
	return nil
}
