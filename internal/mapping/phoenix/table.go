// Package phoenix writes and reads rows as Apache Phoenix 5.2 stores them.
//
// A row's values are a [][]byte in the order of Table.Columns. Each is in Phoenix's ascending encoding,
// also where the key holds it inverted. An empty value is NULL, and a nil one is a column that was left out.
package phoenix

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/internal/cluster/schema"
)

// Null is the value of a column that is set to NULL.
var Null = []byte{}

// NoScale is the Scale of a column that declares none.
const NoScale = -1

// Column is a column of a table or of an index.
type Column struct {
	Name      string
	Family    string // empty in the key
	Qualifier []byte
	Type      Type
	Size      int // the length or the precision, of each element in an array; 0 for none
	Scale     int

	NotNull, Descending, RowTimestamp bool
	// Expression is the DEFAULT as SQL, or in an index's key what is indexed.
	Expression string
	// Default is the value of a DEFAULT that is a literal, and otherwise nil.
	Default []byte
}

// FullName returns the column's name, after its family's unless that is Phoenix's default.
func (c *Column) FullName() string {
	if c.Family == "" || c.Family == DefaultFamily {
		return c.Name
	}
	return c.Family + "." + c.Name
}

// TypeName returns the column's type as CREATE TABLE writes it.
func (c *Column) TypeName() string {
	name := c.Type.Element().String()
	switch {
	case c.Size > 0 && c.Type.Element() == Decimal && c.Scale != NoScale:
		name += fmt.Sprintf("(%d,%d)", c.Size, c.Scale)
	case c.Size > 0 && c.Type.info().width == 0:
		name += fmt.Sprintf("(%d)", c.Size)
	}
	if c.Type.IsArray() {
		name += " ARRAY"
	}
	return name
}

// Width returns the size of every value of the column, or 0 where sizes vary.
func (c *Column) Width() int {
	if c.Type.IsArray() {
		return 0
	}
	return c.elementWidth()
}

func (c *Column) elementWidth() int {
	if element := c.Type.Element(); element == Char || element == Binary {
		return c.Size
	}
	return c.Type.info().width
}

// DefaultFamily holds the columns of a table that names no family.
const DefaultFamily = "0"

// Table describes a table, or the rows of an index. Call Prepare once it is filled in. It then never changes.
type Table struct {
	Name     string           // SCHEMA.NAME, or NAME
	Physical schema.TableName // where the rows are in HBase
	Columns  []Column         // in order of position
	Key      []int            // the key's columns, in its order

	SaltBuckets int
	// QualifierBytes is the size of the qualifiers, which are numbers; 0 where they are the columns' names.
	QualifierBytes int
	// EmptyFamily is the family of the empty cell where all columns are in the key. Prepare corrects it otherwise.
	EmptyFamily string

	SingleCell bool // each family's columns share one cell
	Immutable  bool
	StoreNulls bool
	// OldDescending says that a separator is 00 even after a descending part, as before Phoenix 4.5.
	OldDescending bool

	Indexes []*Index
	// Fingerprint changes with every change of the table's schema, of its indexes', and of their states.
	Fingerprint string

	// Places are the cells that a row can have, in HBase's order. Prepare makes them.
	Places []Place
}

// IndexKind says where an index's rows are. The values are those of the catalog.
type IndexKind byte

// The kinds of index.
const (
	Global    IndexKind = 1
	Local     IndexKind = 2
	Uncovered IndexKind = 3
)

// Index is a secondary index on plain columns.
type Index struct {
	Table
	Kind IndexKind
	// ID is what follows the region's start key in a local index's keys.
	ID []byte
	// Sources has, for each of the index's columns, the table's column that gives its values.
	Sources []int
}

// Place is a cell that a row can have.
type Place struct {
	Family, Qualifier []byte
	// Column is the one whose value the cell holds, or else EmptyCell or WholeFamily.
	Column int
	// Slots has the column in each slot of a WholeFamily cell, or unusedSlot.
	Slots []int
}

// What a Place holds if not one column.
const (
	EmptyCell   = -1 // the cell by which Phoenix knows that the row exists
	WholeFamily = -2 // single-cell storage
)

const (
	unusedSlot = -1
	// firstQualifier is the number of a family's first column. Slot 0 of a single cell is for none.
	firstQualifier = 11
	// maxSlots is far more than the columns of any table, and bounds what a damaged catalog can ask for.
	maxSlots = 1 << 20
)

var (
	emptyValue          = []byte("x")
	singleCellQualifier = []byte("1")
)

// Prepare works out the table's Places.
func (t *Table) Prepare() error {
	t.Places = nil
	if first := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Family != "" }); first >= 0 {
		t.EmptyFamily = t.Columns[first].Family
	}
	t.EmptyFamily = cmp.Or(t.EmptyFamily, DefaultFamily)
	for i, c := range t.Columns {
		switch {
		case c.Family == "":
		case t.SingleCell:
			if err := t.addSlot(i); err != nil {
				return err
			}
		default:
			t.Places = append(t.Places, Place{Family: []byte(c.Family), Qualifier: c.Qualifier, Column: i})
		}
	}
	empty := Place{Family: []byte(t.EmptyFamily), Qualifier: []byte("_0"), Column: EmptyCell}
	if t.QualifierBytes > 0 {
		empty.Qualifier = make([]byte, 4)
	}
	t.Places = append(t.Places, empty)
	slices.SortFunc(t.Places, func(a, b Place) int { return a.compare(b.Family, b.Qualifier) })
	return nil
}

func (p *Place) compare(family, qualifier []byte) int {
	return cmp.Or(bytes.Compare(p.Family, family), bytes.Compare(p.Qualifier, qualifier))
}

func (t *Table) addSlot(column int) error {
	c := &t.Columns[column]
	slot := qualifierNumber(c.Qualifier) - firstQualifier + 1
	if len(c.Qualifier) != t.QualifierBytes || slot < 1 || slot > maxSlots {
		return fmt.Errorf("the column %s has the qualifier %X, which single-cell storage cannot have", c.Name, c.Qualifier)
	}
	at := slices.IndexFunc(t.Places, func(p Place) bool { return string(p.Family) == c.Family })
	if at < 0 {
		at = len(t.Places)
		t.Places = append(t.Places, Place{Family: []byte(c.Family), Qualifier: singleCellQualifier, Column: WholeFamily})
	}
	place := &t.Places[at]
	for len(place.Slots) <= slot {
		place.Slots = append(place.Slots, unusedSlot)
	}
	place.Slots[slot] = column
	return nil
}

// qualifierNumber reads an encoded qualifier. Those of one and two bytes have their top bit flipped.
func qualifierNumber(qualifier []byte) int {
	number := int(readUint(qualifier))
	if size := len(qualifier); size == 1 || size == 2 {
		number ^= 1 << (8*size - 1)
	}
	return number
}

// EmptyPlace returns which of the Places is the empty cell's.
func (t *Table) EmptyPlace() int {
	return slices.IndexFunc(t.Places, func(p Place) bool { return p.Column == EmptyCell })
}

// Families returns the families of the table's rows, sorted.
func (t *Table) Families() (families []string) {
	for _, place := range t.Places {
		families = append(families, string(place.Family))
	}
	return slices.Compact(families)
}

// RowTimestamp returns the key's column whose value is the timestamp of the row's cells, or -1.
func (t *Table) RowTimestamp() int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.RowTimestamp })
}

// HasLocalIndex reports whether the table holds index rows beside its own.
func (t *Table) HasLocalIndex() bool {
	return slices.ContainsFunc(t.Indexes, func(x *Index) bool { return x.Kind == Local })
}
