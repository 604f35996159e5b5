package keyvalue_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestCompareGoesFieldByFieldOnUnsignedBytes(t *testing.T) {
	cell := func(row, family, qualifier string, timestamp int64, typ keyvalue.Type) keyvalue.Cell {
		return keyvalue.Cell{Row: []byte(row), Family: []byte(family), Qualifier: []byte(qualifier), Timestamp: timestamp, Type: typ}
	}
	ascending := []keyvalue.Cell{
		cell("a", "f", "", 9, keyvalue.Put),
		cell("a", "f", "", 5, keyvalue.DeleteFamily),
		cell("a", "f", "", 5, keyvalue.DeleteColumn),
		cell("a", "f", "", 5, keyvalue.DeleteFamilyVersion),
		cell("a", "f", "", 5, keyvalue.Delete),
		cell("a", "f", "", 5, keyvalue.Put),
		cell("a", "f", "AMT", 1, keyvalue.Put),
		cell("a", "f", "AMTUSD", 9, keyvalue.Put),
		cell("a", "f", "\xFF", 1, keyvalue.Put),
		cell("a", "fA", "", 1, keyvalue.Put),
		cell("a\x00", "f", "", 1, keyvalue.Put),
		cell("ab", "f", "", 1, keyvalue.Put),
		cell("\x7F", "f", "", 1, keyvalue.Put),
		cell("\x80", "f", "", 1, keyvalue.Put),
	}
	for i := range ascending {
		for j := range ascending {
			if got := keyvalue.Compare(&ascending[i], &ascending[j]); got != max(min(i-j, 1), -1) {
				t.Errorf("Compare(%s, %s) = %d", ascending[i], ascending[j], got)
			}
		}
	}
}

func TestBytes(t *testing.T) {
	const key = "\x00\x01r\x02cfq\x00\x00\x00\x00\x00\x00\x01\x02\x04"
	const tags = "\x00\x09\x08\x00\x00\x00\x00\x00\x00\x03\xE8"
	var c keyvalue.Cell
	if err := keyvalue.ParseKey(&c, []byte(key)); err != nil || c.String() != "r/cf:q/258/Put" {
		t.Fatalf("%s, %v", c, err)
	}
	c.Value = []byte("v")
	want := "\x00\x00\x00\x10\x00\x00\x00\x01" + key + "v"
	if got := string(keyvalue.AppendCell(nil, &c)); got != want {
		t.Errorf("without tags: %q", got)
	}
	c.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Second)}
	if got := string(keyvalue.AppendCell(nil, &c)); got != want+"\x00\x0B"+tags {
		t.Errorf("with tags: %q", got)
	}
	if got, err := keyvalue.ParseTags(nil, []byte(tags)); err != nil || !reflect.DeepEqual(got, c.Tags) {
		t.Errorf("ParseTags: %v, %v", got, err)
	}
	for length := 1; length < len(tags); length++ {
		if _, err := keyvalue.ParseTags(nil, []byte(tags[:length])); err == nil {
			t.Errorf("%d bytes of a tag parsed", length)
		}
	}
}
