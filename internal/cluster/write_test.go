package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func cells(cells ...keyvalue.Cell) []keyvalue.Cell { return cells }

func TestOneWriteMixesPutsMarkersAndTTLs(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{})
	anHourAgo := time.Now().Add(-time.Hour).UnixMilli()
	expired, live := put("r", "expired", anHourAgo, "v"), put("r", "live", anHourAgo, "v")
	expired.Tags, live.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Minute)}, []keyvalue.Tag{keyvalue.TTLTag(24 * time.Hour)}
	write := cells(put("r", "", 4, ""), put("r", "", 3, ""), put("r", "a", 6, ""), put("r", "a", 5, ""), put("r", "b", 7, "v"))
	for i, marker := range []keyvalue.Type{keyvalue.DeleteFamilyVersion, keyvalue.DeleteFamily, keyvalue.Delete, keyvalue.DeleteColumn} {
		write[i].Type = marker
	}
	succeeds(t, f.Put(t.Context(), name, append(write[:5:5], expired, live)))
	live.Tags = nil
	equal(t, "visible", f.hbase.Scan(name.String()), cells(write[4], live))
	equal(t, "stored", f.hbase.RawScan(name.String())[:5], write)

	live.Tags = []keyvalue.Tag{{Type: 2, Value: []byte("label")}}
	failsWith(t, f.Put(t.Context(), name, cells(live)), keyvalue.ErrInvalid, "tag")
}

func TestCheckAndPutHasHBasesMeaning(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{})
	f.hbase.Put(name.String(), put("empty", "q", 1, ""), put("full", "q", 1, "v"))
	for i, test := range []struct {
		row, expect string
		applied     bool
	}{{"none", "v", false}, {"none", "", true}, {"empty", "v", false}, {"empty", "", true}, {"full", "", false}, {"full", "w", false}, {"full", "v", true}} {
		condition := cluster.Condition{Family: []byte("cf"), Qualifier: []byte("q"), Value: []byte(test.expect)}
		write := put(test.row, fmt.Sprint("try", i), 2, "v")
		equal(t, fmt.Sprint(test), must(f.CheckAndPut(t.Context(), name, condition, cells(write)))(t), test.applied)
		equal(t, fmt.Sprint(test, " stored"), strings.Contains(fmt.Sprint(f.hbase.Scan(name.String())), write.String()), test.applied)
	}
}

func TestAChangeIsSentAgainOnlyIfItCertainlyFailed(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{})
	increment := func(amount int64) (int64, error) {
		return f.Increment(t.Context(), name, []byte("r"), []byte("cf"), []byte("n"), amount)
	}
	for _, class := range []string{"RegionTooBusyException", "CallQueueTooBigException", "NotServingRegionException"} {
		f.proxy.On(testcluster.Rule{Method: "Mutate", Fault: testcluster.Throw, Exception: "org.apache.hadoop.hbase." + class})
	}
	equal(t, "after three refusals", must(increment(1))(t), int64(1))

	for _, fault := range []testcluster.Fault{testcluster.DropReply, testcluster.DropRequest, testcluster.Throw} {
		before := f.proxy.Calls("Mutate")
		f.proxy.On(testcluster.Rule{Method: "Mutate", Fault: fault, Exception: "java.io.IOException"})
		_, err := increment(10)
		failsWith(t, err, cluster.ErrUnknown)
		equal(t, "transient", cluster.Transient(err), false)
		equal(t, "calls", f.proxy.Calls("Mutate")-before, 1)
	}
	equal(t, "after the lost reply", must(increment(0))(t), int64(11))

	f.proxy.On(testcluster.Rule{Method: "Multi", Fault: testcluster.DropReply})
	_, err := f.CheckAndPut(t.Context(), name, cluster.Condition{Family: []byte("cf")}, cells(put("r", "", 1, "v")))
	failsWith(t, err, cluster.ErrUnknown)
}

func TestASilentServerIsAnUnknownOutcomeAtTheDeadline(t *testing.T) {
	f := setUp(t, "hbase.rpc.timeout=1000")
	name := f.create(testcluster.Table{})
	f.proxy.On(testcluster.Rule{Method: "Multi", Times: -1, Fault: testcluster.HoldReply})
	failsWith(t, f.Put(t.Context(), name, cells(put("r", "q", 1, "v"))), cluster.ErrUnknown, "no answer in 1s")
}

func TestWritesFollowARegionWhoseServerIsKilled(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{})
	f.hbase.Move(name.String(), "r", 1)
	want := cells(put("r", "1", 1, "v"), put("r", "2", 1, "v"))
	succeeds(t, f.Put(t.Context(), name, want[:1]))
	f.hbase.KillServer()
	equal(t, "read", must(f.Get(t.Context(), name, []byte("r")))(t), want[:1])
	succeeds(t, f.Put(t.Context(), name, want[1:]))
	equal(t, "cells", f.hbase.Scan(name.String()), want)
}

func TestMultiHasAResultForEachWrite(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{Splits: []string{"m", "t"}, Properties: testcluster.Attributes{"hbase.server.keyvalue.maxsize": "1000"}})
	for _, row := range []string{"a", "m", "t"} {
		f.hbase.Move(name.String(), row, 0)
	}
	regions := must(f.Regions(t.Context(), name))(t)
	f.hbase.Move(name.String(), "t", 1)
	stranger, marker := put("n", "q", 1, "v"), put("o", "old", 1, "")
	stranger.Family, marker.Type = []byte("nofamily"), keyvalue.DeleteColumn
	writes := [][]keyvalue.Cell{
		{put("c", "q", 1, "v")}, {put("u", "q", 1, "v")}, {stranger}, {put("b", "q", 1, strings.Repeat("v", 1000))},
		{marker, put("o", "q", 1, "v")}, {put("a", "q", 1, "first")}, {put("a", "q", 1, "last")},
	}
	var batch cluster.Batch
	for _, write := range writes {
		succeeds(t, batch.Add(&regions[regions.Find(write[0].Row)], write))
	}
	errs := f.Multi(t.Context(), &batch)
	failsWith(t, errs[1], cluster.ErrMoved)
	failsWith(t, errs[2], nil, "nofamily")
	failsWith(t, errs[3], nil, "exceeds limit")
	for _, refusal := range errs[2:4] {
		equal(t, "worth sending again", cluster.Transient(refusal) || errors.Is(refusal, cluster.ErrUnknown), false)
	}
	succeeds(t, errors.Join(errs[0], errs[4], errs[5], errs[6]))
	equal(t, "cells", f.hbase.Scan(name.String()), cells(writes[6][0], writes[0][0], writes[4][1]))
}

func TestCallsInFlightShareAConnection(t *testing.T) {
	f := setUp(t)
	name := f.create(testcluster.Table{})
	region := &must(f.Regions(t.Context(), name))(t)[0]
	var senders sync.WaitGroup
	for sender := range 8 {
		senders.Go(func() {
			var batch cluster.Batch
			for round := range 5 {
				batch.Reset()
				for i := range 50 {
					equal(t, "adding", batch.Add(region, cells(put(fmt.Sprint(sender, round, i), "q", 1, "v"))), nil)
				}
				equal(t, "errors", f.Multi(t.Context(), &batch), []error(nil))
			}
		})
	}
	senders.Wait()
	equal(t, "cells", len(f.hbase.Scan(name.String())), 8*5*50)
}

func TestAWarmBatchAllocatesNothingForAWrite(t *testing.T) {
	region, write := &cluster.Region{Name: []byte("region")}, cells(put("r", "a", 1, "v"), put("r", "b", 1, "v"))
	write[1].Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Hour)}
	var batch cluster.Batch
	allocations := testing.AllocsPerRun(10, func() {
		batch.Reset()
		for range 1000 {
			succeeds(t, batch.Add(region, write))
		}
	})
	if allocations > 1 {
		t.Errorf("1000 writes took %v allocations", allocations)
	}
}

func TestBulkLoadOfAFileThatHBaseWrote(t *testing.T) {
	f := setUp(t)
	name, dir := f.create(testcluster.Table{}), f.hbase.TempDir()
	f.hbase.WriteFile(dir+"/in", []byte("r\tv\n"))
	f.hbase.ImportTsv("-Dimporttsv.columns=HBASE_ROW_KEY,cf:q", "-Dimporttsv.timestamp=5", "-Dimporttsv.bulk.output="+dir+"/out", name.String(), dir+"/in")
	region := &must(f.Regions(t.Context(), name))(t)[0]
	load := cluster.BulkLoad{
		Token: must(f.PrepareBulkLoad(t.Context(), name))(t),
		Files: []cluster.BulkFile{{Family: "cf", URL: f.hbase.FS + f.hbase.List(dir + "/out/cf")[0].Path}},
	}
	equal(t, "loaded", must(f.BulkLoadHFiles(t.Context(), region, load))(t), true)
	equal(t, "loaded once the file has gone", must(f.BulkLoadHFiles(t.Context(), region, load))(t), false)
	equal(t, "cells", f.hbase.Scan(name.String()), cells(put("r", "q", 5, "v")))

	f.hbase.Split(name.String(), "m")
	_, err := f.BulkLoadHFiles(t.Context(), region, load)
	failsWith(t, err, cluster.ErrMoved)
	equal(t, "folders in staging", len(f.hbase.List(load.Token)), 1)
	succeeds(t, f.CleanupBulkLoad(t.Context(), name, load.Token))
	equal(t, "folders in staging after clean-up", len(f.hbase.List(load.Token)), 0)
}
