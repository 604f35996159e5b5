//go:build slow

package loadtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/s3server"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func ownCluster(t *testing.T, options testcluster.Options) *fixture {
	c, err := testcluster.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return on(t, c.For(t))
}

func TestSlowOlderReleasesOfHBase(t *testing.T) {
	for _, version := range []string{"2.4.18", "2.5.13"} {
		t.Run(version, func(t *testing.T) {
			f := ownCluster(t, testcluster.Options{Version: version})
			table := testcluster.UniqueName() + ":t"
			job := f.job(table, f.csv("a m z"))
			job.RowKey, job.Timestamp, job.Splits, job.MaxVersions = []string{"id"}, new(int64(1)), []string{"m"}, 10
			job.Compression, job.Encoding, job.Verify = "gz", "fast_diff", true
			f.importing(job)

			// A file that is cut, and a reply that is lost.
			f.proxy.On(rule{Method: bulkLoad, Fault: testcluster.DropReply})
			job = f.job(table, f.fill(f.remoteDir(), puts("cf", 2, "b n")))
			job.Move = true
			f.load(job)
			f.expectTable(table, 4, puts("cf", 1, "a m z"), puts("cf", 2, "b n"))
			f.expectClean(table)
		})
	}
}

func TestSlowHBaseOnLocalDisk(t *testing.T) {
	f := ownCluster(t, testcluster.Options{Local: true})
	t.Setenv("HOME", f.localDir())
	table, want := f.table("m"), puts("cf", 1, "a z")
	job := f.job(table, f.fill(f.localDir(), want))
	job.Staging, job.ParallelRegions = "", 1
	f.proxy.On(rule{Method: bulkLoad, Fault: testcluster.DropReply})
	f.expectWarning(f.load(job), "sent again")
	f.expectTable(table, 3, want)
	if left, err := os.ReadDir(filepath.Join(os.Getenv("HOME"), ".hfilekit-staging")); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}

func TestSlowHBaseLoadsFromS3(t *testing.T) {
	list := filepath.Join(t.TempDir(), "jars")
	if output, err := exec.Command("mvn", "-B", "-q", "-f", "s3a-pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+list).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	jars, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	server := s3server.Start(t)
	f := ownCluster(t, testcluster.Options{Properties: server.HadoopSettings(), Jars: filepath.SplitList(strings.TrimSpace(string(jars)))})
	bucket, table := "s3a://"+s3server.Bucket, f.table("m")
	f.putObject(server, "in.csv", csvText("a z"))

	job := f.job(table, bucket+"/in.csv")
	job.RowKey, job.Timestamp, job.Staging, job.StateDir = []string{"id"}, new(int64(1)), bucket+"/staging", bucket+"/state"
	f.expectWarning(f.importing(job), "not on HBase's file system")

	f.importing(hfilekit.Job{Inputs: job.Inputs, RowKey: job.RowKey, Timestamp: new(int64(2)), Splits: []string{"m"}, Out: bucket + "/out"})
	job = f.job(table, bucket+"/out")
	job.Staging, job.Move = bucket+"/staging", true
	f.load(job)
	f.expectTable(table, 4, puts("cf", 1, "a z"), puts("cf", 2, "a z"))
	if left := f.objects(server); !slices.Equal(left, []string{"in.csv"}) {
		t.Errorf("the bucket holds %q", left)
	}
}

// The server tries for a minute before it gives up.
func TestSlowARequestThatFailsHalfwayLoadsEachFileOnce(t *testing.T) {
	f := setUp(t)
	table, files := f.table(), []cells{puts("cf", 1, "a"), puts("g", 1, "a")}
	// The server takes both files, and finds a file where the folder of g should be.
	folder := "/hbase/data/default/" + table + "/" + f.Regions(table)[0].EncodedName + "/g"
	f.proxy.On(rule{Method: bulkLoad,
		Before: func() { f.Remove(folder); f.WriteFile(folder, nil) },
		After:  func() { f.Remove(folder); f.Mkdir(folder, "hbase") },
	})
	job := f.job(table, f.fill(f.remoteDir(), files...))
	job.Move = true
	f.load(job)
	f.expectTable(table, 2, files...)
	f.expectClean(table)
	if f.proxy.Calls(bulkLoad) != 2 {
		t.Errorf("%d requests", f.proxy.Calls(bulkLoad))
	}
}
