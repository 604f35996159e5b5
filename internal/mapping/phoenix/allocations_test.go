// The race detector drops what is put into a sync.Pool at random, and encoding/json has one.

//go:build !race

package phoenix

import (
	"fmt"
	"testing"

	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/source/record"
)

func TestMappingARecordAllocatesNothing(t *testing.T) {
	table := keyed(descending(of(Varchar)), of(Bigint), of(Timestamp))
	table.SaltBuckets = 4
	row := &record.Row{Shape: new(record.Shape)}
	for _, s := range []string{"a", "12", "2020-01-02 03:04:05.123456", "1.25", "2.5", "true", "AAE=", "[1,2]", `["a",null,"b\n"]`, ""} {
		row.Values = append(row.Values, text(s))
	}
	for _, typ := range []Type{Decimal, Double, Boolean, Varbinary, ArrayOf(Integer), ArrayOf(Varchar), Date} {
		table.Columns = append(table.Columns, Column{Family: "0", Qualifier: []byte(typ.String()), Type: typ, Scale: NoScale})
	}
	for i := range table.Columns {
		table.Columns[i].Name = fmt.Sprint("C", i)
		row.Shape.Names = append(row.Shape.Names, table.Columns[i].Name)
	}
	if err := table.Prepare(); err != nil {
		t.Fatal(err)
	}
	m, err := NewMapping(table, mapping.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mapper := m.NewMapper(&mapping.State{Columns: new(packedrow.Columns)})
	var batch packedrow.Batch
	allocations := testing.AllocsPerRun(50, func() {
		batch.Reset()
		if err := mapper.Map(row, 1, &batch); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a record", allocations)
	}
}

func TestAnIndexKeyOfTextAllocatesNothing(t *testing.T) {
	table := keyed(of(Varchar))
	writer := table.NewIndexWriter(&Index{Table: *table, Sources: []int{0}}, new(packedrow.Columns))
	key, values := make([]byte, 0, 8), [][]byte{[]byte("a")}
	if allocations := testing.AllocsPerRun(50, func() { key, _ = writer.AppendKey(key[:0], values) }); allocations > 0 {
		t.Errorf("%v allocations for the key %q", allocations, key)
	}
}
