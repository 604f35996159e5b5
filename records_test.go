package hfilekit_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func rowKeysOf(t *testing.T, job hfilekit.Job) (keys []string) {
	t.Helper()
	if err := hfilekit.RowKeys(t.Context(), job, func(key []byte) error { keys = append(keys, string(key)); return nil }); err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestRowKeysAreTheStoredOnes(t *testing.T) {
	job := hfilekit.Job{Inputs: []string{"-"}, Stdin: strings.NewReader("id,v\n2,\n1,b\n"), RowKey: []string{"id"}, Type: map[string]string{"id": "short"}}
	if keys := rowKeysOf(t, job); !slices.Equal(keys, []string{"\x00\x02", "\x00\x01"}) {
		t.Errorf("got %q", keys)
	}
}

func TestAPartitionedFolderOnHDFS(t *testing.T) {
	c := testcluster.Get(t)
	parquet, err := os.ReadFile("internal/ingest/testdata/pyarrow.parquet")
	if err != nil {
		t.Fatal(err)
	}
	dir := c.TempDir()
	c.WriteFile(dir+"/_SUCCESS", nil)
	c.WriteFile(dir+"/day=1/part-00000", parquet)
	c.WriteFile(dir+"/day=2/empty.csv", nil)
	c.WriteFile(dir+"/day=2/part-00000.csv", []byte("id,v\nd,1\n"))
	job := hfilekit.Job{Inputs: []string{dir}, HBaseSite: c.HBaseSite, RowKey: []string{"day", "id"}, KeySeparator: new("/")}
	if keys := rowKeysOf(t, job); !slices.Equal(keys, []string{"1/a", "1/b", "1/c", "2/d"}) {
		t.Errorf("got %q", keys)
	}
}
