package indexed

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/bulk/builder"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/mapping/phoenix"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// slot is what a row has in one of the table's Places.
type slot struct {
	typ   keyvalue.Type // Put, DeleteColumn, or 0 for nothing
	value []byte
}

// row has a slot for each of the table's Places.
type row []slot

func (r row) clear() {
	for i := range r {
		r[i].typ = 0
	}
}

func (r row) set(place int, cell *keyvalue.Cell) {
	r[place].typ = cell.Type
	r[place].value = append(r[place].value[:0], cell.Value...)
}

// findPlace returns the first place from start on that is not before the cell, and whether it is the cell's.
func findPlace(places []phoenix.Place, start int, cell *keyvalue.Cell) (int, bool) {
	for i := start; i < len(places); i++ {
		order := cmp.Or(bytes.Compare(places[i].Family, cell.Family), bytes.Compare(places[i].Qualifier, cell.Qualifier))
		if order >= 0 {
			return i, order == 0
		}
	}
	return len(places), false
}

// change is what the records of one key add up to.
type change struct {
	key       []byte
	timestamp int64
	row       row
	deletes   bool // what the table has of the row goes first
	upserts   bool // the last record is no delete
	// puts, unless nil, stand in for row. They are a key's only record, as most are, in the form that is quickest to write.
	puts []*datablock.Row
}

func (c *change) start(key []byte) {
	c.key = append(c.key[:0], key...)
	c.deletes, c.upserts = false, false
	c.row.clear()
	c.puts = nil
}

// add takes the cells of the key's next record, and returns how many Puts they replace.
func (c *change) add(places []phoenix.Place, cells []keyvalue.Cell, files *builder.Options) (duplicates int64, err error) {
	c.timestamp = cells[0].Timestamp
	deletes := cells[0].Type == keyvalue.DeleteFamily
	if files.Order == builder.Shuffled && (deletes && c.upserts || !deletes && c.deletes) {
		return 0, fmt.Errorf(`the row "%s" is both written and deleted, and a shuffle loses which came first; pass order_by`,
			escape.Short(c.key))
	}
	if c.upserts && !deletes && files.Duplicates == builder.Refuse {
		return 0, fmt.Errorf(`two records have the key "%s"; make the key unique, or keep the later with --duplicates last`,
			escape.Short(c.key))
	}
	c.upserts = !deletes
	if deletes {
		c.deletes = true
		c.row.clear()
		return 0, nil
	}
	place := 0
	for i := range cells {
		place, _ = findPlace(places, place, &cells[i])
		if c.row[place].typ == keyvalue.Put && cells[i].Type == keyvalue.Put {
			duplicates++
		}
		c.row.set(place, &cells[i])
		place++
	}
	return duplicates, nil
}

// appendCells appends what the table gets, in HBase's order. They hold until the next start.
func (c *change) appendCells(cells []keyvalue.Cell, places []phoenix.Place, existed bool) []keyvalue.Cell {
	marker := keyvalue.Cell{Row: c.key, Type: keyvalue.DeleteFamily, Timestamp: c.timestamp}
	if c.upserts { // The marker must not hide the new cells.
		marker.Timestamp--
	}
	marks := c.deletes && (existed || !c.upserts)
	for i := range places {
		place := &places[i]
		if marks && !bytes.Equal(place.Family, marker.Family) {
			marker.Family = place.Family
			cells = append(cells, marker)
		}
		if s := &c.row[i]; s.typ != 0 {
			cells = append(cells, keyvalue.Cell{
				Row: c.key, Family: place.Family, Qualifier: place.Qualifier, Timestamp: c.timestamp, Type: s.typ, Value: s.value,
			})
		}
	}
	return cells
}

// sourcePlaces returns the table's Places that hold a column of an index.
func sourcePlaces(table *phoenix.Table) (places []int) {
	isSource := func(column int) bool {
		return slices.ContainsFunc(table.Indexes, func(x *phoenix.Index) bool { return slices.Contains(x.Sources, column) })
	}
	for i, place := range table.Places {
		if isSource(place.Column) || slices.ContainsFunc(place.Slots, isSource) {
			places = append(places, i)
		}
	}
	return places
}

// readValues sets the values in some places, from a row and, where that has nothing, the one under it.
func readValues(values [][]byte, table *phoenix.Table, places []int, top, under row) error {
	for _, i := range places {
		s := &top[i]
		if s.typ == 0 && under != nil {
			s = &under[i]
		}
		if s.typ != keyvalue.Put {
			continue
		}
		if err := table.Places[i].Read(values, s.value); err != nil {
			return err
		}
	}
	return nil
}

// readPuts sets the values in those of the places where the families have a cell.
func readPuts(values [][]byte, table *phoenix.Table, places []int, families []*datablock.Row) error {
	for _, i := range places {
		place := &table.Places[i]
		family := slices.IndexFunc(families, func(r *datablock.Row) bool { return bytes.Equal(r.Key().Family, place.Family) })
		if family < 0 {
			continue
		}
		puts := families[family]
		at, found := slices.BinarySearchFunc(puts.Cells, place.Qualifier, func(c datablock.RowCell, qualifier []byte) int {
			return bytes.Compare(c.Column.Qualifier, qualifier)
		})
		if !found {
			continue
		}
		if err := place.Read(values, puts.Cell(at).Value); err != nil {
			return err
		}
	}
	return nil
}
