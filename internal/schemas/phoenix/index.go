package phoenix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
)

const (
	// cdcIndexPrefix starts the name of the index that CREATE CDC makes, from Phoenix 5.3 on.
	cdcIndexPrefix = "PHOENIX_CDC_INDEX"
	// localFamilyPrefix comes before the family of a local index's cells.
	localFamilyPrefix = "L#"
	// idColumn is the first of a local index's key, and holds Index.ID.
	idColumn = "_INDEX_ID"
)

func (e *entry) asIndex(table *phoenix.Table) (*phoenix.Index, error) {
	h := e.header
	refuse := func(what string) error {
		return errs.Usagef("%s has the index %s, which is %s, so only Phoenix can write its rows; "+
			"drop the index and create it again after the load", table.Name, e.name, what)
	}
	index := &phoenix.Index{Kind: cmp.Or(phoenix.IndexKind(h.code("INDEX_TYPE")), phoenix.Global)}
	switch {
	case strings.HasPrefix(e.table, cdcIndexPrefix):
		return nil, refuse("a CDC index")
	case h.text("INDEX_WHERE") != "":
		return nil, refuse("a partial index, WHERE " + strings.TrimSpace(h.text("INDEX_WHERE")))
	case e.transformTarget() != "":
		return nil, refuse("being transformed")
	case index.Kind > phoenix.Uncovered:
		return nil, refuse("of a kind that Phoenix 5.2 lacks")
	case index.Kind == phoenix.Local:
		family := cmp.Or(h.text("DEFAULT_COLUMN_FAMILY"), phoenix.DefaultFamily)
		index.EmptyFamily = localFamilyPrefix + strings.TrimPrefix(family, localFamilyPrefix)
		index.ID = h.localIndexID()
		e.rows = slices.DeleteFunc(e.rows, func(r row) bool { return r.column == idColumn })
	}
	if err := e.describe(&index.Table); err != nil {
		return nil, err
	}
	if index.Kind == phoenix.Local {
		index.Physical, index.SaltBuckets = table.Physical, 0
	}
	for _, c := range index.Columns {
		source := slices.IndexFunc(table.Columns, func(d phoenix.Column) bool { return c.Name == d.Family+":"+d.Name })
		if source < 0 {
			return nil, refuse("on the expression " + strings.TrimSpace(cmp.Or(c.Expression, c.Name)))
		}
		index.Sources = append(index.Sources, source)
	}
	return index, nil
}

// localIndexID returns the id as keys hold it. Its cell may be longer.
func (r row) localIndexID() []byte {
	id, width := r.cells["VIEW_INDEX_ID"], 2
	if phoenix.Type(r.number("VIEW_INDEX_ID_DATA_TYPE", 0)) == phoenix.Bigint {
		width = 8
	}
	return id[:min(width, len(id))]
}
