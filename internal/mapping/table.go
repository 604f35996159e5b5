package mapping

import (
	"slices"

	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/source/record"
)

// copiesFields reports whether all that a plan does with a typed shape is to make
// the key of some fields and to copy others to numbered columns, whatever the row.
func (p *Plan) copiesFields(b *binding) bool {
	isMissing := func(s slot) bool { return s.index < 0 }
	needsMore := func(c column) bool { return !b.isUnchanged(c.slot) || c.number == packedrow.NoColumn }
	return b.shape.Types != nil && len(b.key) > 0 && !slices.ContainsFunc(b.key, isMissing) &&
		p.FamilyField+p.TimestampField+p.TTLField == "" && len(p.deleteIf)+len(p.nulls) == 0 && len(p.Extras) == 0 && !p.base64 &&
		!slices.ContainsFunc(b.columns, needsMore)
}

func (b *binding) isUnchanged(s slot) bool { return s.index >= 0 && s.to == b.shape.Types[s.index] }

// MapsTables implements TableMapper, for rows whose cells need only be copied.
func (m *FieldMapper) MapsTables() bool { return m.onlyCopies }

// MapFollowing implements TableMapper.
func (m *FieldMapper) MapFollowing(table *record.Table, batch *packedrow.Batch, maxBytes int) {
	copiesKey := len(m.key) == 1 && m.isUnchanged(m.key[0]) && m.plan.KeyFormat != KeyOrdered && m.plan.Salt == 0
	skipEmpty := m.plan.Empty == emptySkip
	for ; table.Next < table.Rows && batch.Size() <= maxBytes; table.Next++ {
		var key []byte
		if copiesKey {
			key = table.Columns[m.key[0].index].At(table.Next)
		} else {
			key = m.nextKey(table)
		}
		if !batch.AddFromColumns(key, m.fields, table.Columns, table.Next, skipEmpty) {
			return
		}
	}
}

// nextKey returns the key of the table's next row, or nil where that is bad. It overwrites the key's fields in the last row.
func (m *FieldMapper) nextKey(table *record.Table) []byte {
	m.row.Line++
	for i := range m.key {
		index := m.key[i].index
		m.row.Values[index] = table.Columns[index].Value(table.Next, m.shape.Types[index])
	}
	key, _ := m.Key(m.row) // Map then reports the error.
	return key
}
