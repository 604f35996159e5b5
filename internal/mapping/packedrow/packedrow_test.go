package packedrow_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hfilekit/hfilekit/internal/base/unsafebytes"
	"github.com/hfilekit/hfilekit/internal/base/wire"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestCellsComeBackInStepsOfAnySize(t *testing.T) {
	var columns packedrow.Columns
	var batch packedrow.Batch
	var want []keyvalue.Cell
	batch.Begin([]byte("row"))
	for i := range 9 {
		c := keyvalue.Cell{
			Row: []byte("row"), Family: []byte{'f' + byte(i%2)}, Qualifier: []byte{byte(i)},
			Timestamp: int64(i / 3), Type: keyvalue.Put, Value: make([]byte, i*30),
		}
		if i/3 == 1 {
			c.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Second)}
		}
		if i%3 == 0 {
			batch.SetAttributes(c.Type, c.Timestamp, c.Tags)
		}
		if i%2 == 0 {
			batch.Add(columns.Number(c.Family, c.Qualifier), c.Value)
		} else {
			batch.AddNamed(c.Family, c.Qualifier, c.Value)
		}
		want = append(want, c)
	}
	batch.End()
	if got := fmt.Sprint(columns.Families(), batch.NamedFamilies()); got != "[f] [g]" {
		t.Errorf("the families are %s", got)
	}
	for step := 1; step <= len(want); step++ {
		u := packedrow.Unpacker{Columns: &columns}
		rest := packedrow.NewRest(batch.At(0).Cells())
		for some := range slices.Chunk(want, step) {
			u.Reset()
			u.UnpackSome(batch.At(0).Row(), &rest, step)
			celltest.RequireEqual(t, u.Cells, some)
		}
		if !rest.Empty() {
			t.Errorf("steps of %d leave cells", step)
		}
	}
}

// The fast paths pack what Add does, and lay out what keyvalue.AppendCell does.
func TestTheFastPathsGiveThePlainBytes(t *testing.T) {
	var columns packedrow.Columns
	var plain, byFields, byColumns packedrow.Batch
	for _, batch := range []*packedrow.Batch{&plain, &byFields, &byColumns} {
		batch.SetAttributes(keyvalue.Put, 1<<40, nil)
	}
	key := []byte("a row key of over 16 bytes")
	var fields []packedrow.Field
	var values []value.Value
	var table []record.Column
	plain.Begin(key)
	for i := range 80 { // From column 64 on, a head takes two bytes.
		v := bytes.Repeat([]byte{byte(i)}, []int{1, 15, 16, 17, 127, 128, 300}[i%7])
		v = slices.Clip(v)
		if i%2 == 0 {
			v = unsafebytes.Clone(v)
		}
		column := columns.Number([]byte("f"), bytes.Repeat([]byte("q"), i))
		plain.Add(column, v)
		fields = append(fields, packedrow.NewField(i, value.Null, column))
		values = append(values, value.Value{Bytes: v, Type: value.String})
		table = append(table, record.Column{Values: [][]byte{v}})
	}
	plain.End()

	byFields.Begin(key)
	for added := 0; added < len(fields); {
		added += byFields.AddFields(fields[added:], values, new(value.Converter))
	}
	byFields.End()
	if !byColumns.AddFromColumns(key, fields, table, 0, false) || !bytes.Equal(byColumns.At(0), plain.At(0)) {
		t.Error("AddFromColumns differs from Add")
	}
	if !bytes.Equal(byFields.At(0), plain.At(0)) {
		t.Error("AddFields differs from Add")
	}

	u := packedrow.Unpacker{Columns: &columns}
	u.Unpack(plain.At(0))
	var want []byte
	var sum uint64
	for i := range u.Cells {
		want = wire.Append(want, keyvalue.AppendCell(nil, &u.Cells[i]))
		sum += xxhash.Sum64(keyvalue.AppendCell(nil, &u.Cells[i]))
	}
	rows, ok := u.UnpackRows(key, plain.At(0).Cells())
	if !ok || len(rows) != 1 {
		t.Fatalf("%d rows", len(rows))
	}
	var hashes datablock.HashSum
	hashes.Add(rows[0])
	if hashes.Sum() != sum || !bytes.Equal(rows[0].AppendSized(nil), want) {
		t.Error("a Row's KeyValues differ from AppendCell's")
	}
}

func TestAddFieldsConvertsAsTheConverterDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	texts := []string{"7", "-32769", "0.25", "123456789012345678", "1e3", "2024-02-29", "true", "x"}
	types := []value.Type{value.Null, value.Short, value.Long, value.Float, value.Decimal, value.Timestamp, value.Boolean}
	var columns packedrow.Columns
	var converter value.Converter
	var got, want packedrow.Batch
	got.SetAttributes(keyvalue.Put, 1, nil)
	want.SetAttributes(keyvalue.Put, 1, nil)
	got.Begin([]byte("row"))
	want.Begin([]byte("row"))
	var fields []packedrow.Field
	var values []value.Value
	var addPlainly []func(*packedrow.Batch)
	for len(fields) < 300 {
		v := value.Value{Bytes: unsafebytes.Clone([]byte(texts[r.IntN(len(texts))])), Type: value.String}
		to := types[r.IntN(len(types))]
		stored, err := converter.Append(nil, v, cmp.Or(to, value.String))
		if err != nil {
			continue
		}
		column := columns.Number([]byte("f"), fmt.Append(nil, len(fields)))
		fields, values = append(fields, packedrow.NewField(len(fields), to, column)), append(values, v)
		addPlainly = append(addPlainly, func(b *packedrow.Batch) { b.Add(column, stored) })
		want.Add(column, stored)
	}
	declined := 0
	for at := 0; at < len(fields); {
		added := got.AddFields(fields[at:], values, &converter)
		if added == 0 {
			addPlainly[at](&got)
			declined++
		}
		at += max(added, 1)
	}
	got.End()
	want.End()
	if !bytes.Equal(got.At(0), want.At(0)) || declined > len(fields)/3 {
		t.Errorf("AddFields differs from Add, or it declined %d of %d fields", declined, len(fields))
	}
}
