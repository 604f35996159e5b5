package testcluster_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func cell(row, family string, timestamp int64, typ keyvalue.Type, value string) keyvalue.Cell {
	return keyvalue.Cell{
		Row: []byte(row), Family: []byte(family), Qualifier: []byte("q"), Timestamp: timestamp, Type: typ, Value: []byte(value),
	}
}

func TestEveryCodecWritesAndReads(t *testing.T) {
	c := testcluster.Get(t)
	families := map[string]testcluster.Attributes{}
	var cells []keyvalue.Cell
	for _, codec := range []string{"GZ", "LZ4", "SNAPPY", "ZSTD"} {
		families[codec] = testcluster.Attributes{"COMPRESSION": codec}
		cells = append(cells, cell("r\x00\\\xff", codec, 5, keyvalue.Put, "\"v\x80"))
	}
	table := c.CreateTable(testcluster.Table{Families: families})
	c.Put(table, cells...)
	c.Flush(table)
	equal(t, "store files", c.StoreFiles(table), 4)
	equal(t, "cells", c.Scan(table), cells)
	equal(t, "codec", c.Describe(table).Families["LZ4"]["COMPRESSION"], "LZ4")
}

func TestOnlyARawScanShowsDeletedCells(t *testing.T) {
	c := testcluster.Get(t)
	table := c.CreateTable(testcluster.Table{})
	cells := []keyvalue.Cell{cell("r", "cf", 6, keyvalue.DeleteColumn, ""), cell("r", "cf", 5, keyvalue.Put, "v")}
	c.Put(table, cells...)
	equal(t, "raw", c.RawScan(table), cells)
	equal(t, "visible", len(c.Scan(table)), 0)
}

func TestRegionsSplitMergeAndMove(t *testing.T) {
	c := testcluster.Get(t)
	table := c.CreateTable(testcluster.Table{Splits: []string{`g\x00`}})
	c.Split(table, "p")
	c.Merge(table, `g\x00`)
	c.Move(table, "a", 1)
	c.Move(table, "z", 0)
	var got []string
	for _, region := range c.Regions(table) {
		got = append(got, fmt.Sprint(region.Start, "-", region.End, " ", region.Port))
	}
	equal(t, "regions", got, []string{fmt.Sprint("-p ", c.Ports[1]), fmt.Sprint("p- ", c.Ports[0])})
}

func TestHBasesOwnToolsLoadAsTheUser(t *testing.T) {
	c := testcluster.Get(t)
	table, dir := c.CreateTable(testcluster.Table{}), c.TempDir()
	c.WriteFile(dir+"/in.tsv", []byte("r\tv\n"))
	equal(t, "importtsv", c.ImportTsv("-Dimporttsv.columns=HBASE_ROW_KEY,cf:q", "-Dimporttsv.timestamp=5",
		"-Dimporttsv.bulk.output="+dir+"/out", table, dir+"/in.tsv"), 0)
	for _, file := range c.List(dir) {
		equal(t, "owner of "+file.Path, file.Owner, c.User)
	}
	equal(t, "completebulkload", c.CompleteBulkLoad(dir+"/out", table), 0)
	equal(t, "cells", c.Scan(table), []keyvalue.Cell{cell("r", "cf", 5, keyvalue.Put, "v")})
}

func TestUnflushedCellsSurviveAKilledServer(t *testing.T) {
	c := testcluster.Get(t)
	table := c.CreateTable(testcluster.Table{})
	c.Move(table, "r", 1)
	want := []keyvalue.Cell{cell("r", "cf", 5, keyvalue.Put, "v")}
	c.Put(table, want...)
	c.KillServer()
	equal(t, "cells", c.Scan(table), want)
	equal(t, "server", c.Regions(table)[0].Port, c.Ports[0])
}
