package phoenix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/derive"
	"github.com/hfilekit/hfilekit/internal/source/record"
)

// Mapping is the mapping.Mapping of records with named fields to a table's rows. Each record is one UPSERT.
type Mapping struct {
	// Plan has the flags that every mapping of records shares: how values are read, --set and --skip-if.
	Plan *mapping.Plan

	table    *Table
	placed   map[string][]int // the columns that --column gives a field
	selected []string
	deleteIf []derive.Condition
}

// NewMapping checks the flags against the table. Its errors are usage errors.
func NewMapping(table *Table, o mapping.Options) (*Mapping, error) {
	m := &Mapping{table: table, placed: map[string][]int{}, selected: o.Select}
	var err error
	if m.deleteIf, err = derive.ParseConditions("--delete-if", o.DeleteIf); err != nil {
		return nil, errs.Usage(err)
	}
	if len(m.deleteIf) > 0 && table.RowTimestamp() >= 0 {
		return nil, errs.Usagef("--delete-if cannot be used with %s: it has a ROW_TIMESTAMP, "+
			"so a delete would also hide the row when it is written again", table.Name)
	}
	// The plan only has to know which fields are named, so that the stage before it gives them.
	o.Select = slices.Clone(o.Select)
	for _, field := range slices.Sorted(maps.Keys(o.Column)) {
		for _, name := range o.Column[field] {
			column, err := table.FindColumn(name)
			if err != nil {
				return nil, errs.Usagef("--column %s=%s: %w", field, name, err)
			}
			m.placed[field] = append(m.placed[field], column)
		}
		o.Select = append(o.Select, field)
	}
	for _, condition := range m.deleteIf {
		if !slices.Contains(o.Exclude, condition.Field) {
			o.Select = append(o.Select, condition.Field)
		}
	}
	o.Column, o.DeleteIf = nil, nil
	o.DeleteNeeds = m.deleteNeeds
	m.Plan, err = mapping.NewPlan(o)
	return m, err
}

// Describe implements mapping.Mapping.
func (m *Mapping) Describe() mapping.Description {
	d := mapping.Description{
		Families: m.table.Families(), GivenKey: mapping.Key{Format: mapping.KeyCustom}, Wanted: m.Plan.Describe().Wanted,
		// Where the key gives the timestamp no cell may move, so a marker hides all of that time, as it does in Phoenix.
		InOrder: m.table.RowTimestamp() < 0,
	}
	for _, name := range slices.Sorted(maps.Keys(m.Plan.Set)) {
		if len(m.table.columnsNamed(name)) == 0 && m.placed[name] == nil && !m.reads(name) {
			d.Warnings = append(d.Warnings, fmt.Sprintf("--set %s has no effect, since %s has no such column; "+
				"to store it, pass --column %[1]s=COLUMN", name, m.table.Name))
		}
	}
	return d
}

// Needs reports whether the mapping may use a field.
func (m *Mapping) Needs(name string) bool {
	matches := func(named string) bool { return strings.EqualFold(named, name) }
	isChosen := len(m.selected) == 0 || m.table.isKey(m.table.columnsNamed(name))
	return m.reads(name) || slices.ContainsFunc(m.Plan.Select, matches) || isChosen && !slices.Contains(m.Plan.Exclude, name)
}

// isKey reports whether a name's matches are one column of the key.
func (t *Table) isKey(matches []int) bool {
	return len(matches) == 1 && t.Columns[matches[0]].Family == ""
}

// deleteNeeds reports whether a field may decide if a record is a delete, or give a column of its key.
func (m *Mapping) deleteNeeds(name string) bool {
	columns := m.table.columnsNamed(name)
	for field, placed := range m.placed {
		if strings.EqualFold(field, name) {
			columns = append(columns, placed...)
		}
	}
	inKey := func(column int) bool { return slices.Contains(m.table.Key, column) }
	return m.decidesDelete(name) || slices.ContainsFunc(columns, inKey)
}

func (m *Mapping) decidesDelete(name string) bool {
	return slices.ContainsFunc(m.deleteIf, func(c derive.Condition) bool { return strings.EqualFold(c.Field, name) })
}

// reads reports whether a flag takes a value from a field, or from within it. Such a field needs no column.
func (m *Mapping) reads(name string) bool {
	isWithin := func(path string) bool {
		return len(path) > len(name) && path[len(name)] == '.' && strings.EqualFold(path[:len(name)], name)
	}
	return m.Plan.Stage().Reads(name) || slices.ContainsFunc(m.Plan.Select, isWithin) || m.decidesDelete(name)
}

// FindColumn returns the column that is called NAME or FAMILY.NAME, in any letter case where that leaves no doubt.
func (t *Table) FindColumn(name string) (int, error) {
	switch found := t.columnsNamed(name); len(found) {
	case 1:
		return found[0], nil
	case 0:
		var names []string
		for i := range t.Columns {
			names = append(names, t.Columns[i].FullName())
		}
		return 0, fmt.Errorf("%s has no column %.80q, only %s", t.Name, name, record.ListNames(names))
	default:
		a, b := &t.Columns[found[0]], &t.Columns[found[1]]
		return 0, fmt.Errorf("%.80q may mean the column %s or %s of %s", name, a.FullName(), b.FullName(), t.Name)
	}
}

// columnsNamed returns the best matches of a name. Among equals, one that needs no family wins, as in SQL.
func (t *Table) columnsNamed(name string) (found []int) {
	name = strings.TrimSpace(name)
	exact := func(a, b string) bool { return a == b }
	for _, equal := range []func(a, b string) bool{exact, strings.EqualFold} {
		var inOtherFamilies []int
		for i := range t.Columns {
			switch c := &t.Columns[i]; {
			case equal(name, c.FullName()):
				found = append(found, i)
			case equal(name, c.Name), c.Family != "" && (equal(name, c.Family+"."+c.Name) || equal(name, c.Family+":"+c.Name)):
				inOtherFamilies = append(inOtherFamilies, i)
			}
		}
		if len(found) == 0 {
			found = inOtherFamilies
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
