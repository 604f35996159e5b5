package bulkload_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hfilekit/hfilekit/bulkload"
	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func TestBuilderGivesEachFamilyItsOwnSettings(t *testing.T) {
	dir := t.TempDir()
	options := bulkload.BuildOptions{
		Splits:   [][]byte{{100}},
		File:     hfile.Options{Compression: hfile.Snappy},
		Families: map[string]hfile.Options{"b": {Bloom: hfile.BloomRowCol, BlockSize: 100}},
	}
	b, err := bulkload.NewBuilder(t.Context(), dir, options)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Abort()
	if err := b.Add(keyvalue.Cell{}); !errors.Is(err, keyvalue.ErrInvalid) {
		t.Errorf("an empty cell: %v", err)
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(400) {
		err = errors.Join(err, b.Add(keyvalue.Cell{Row: []byte{byte(i / 2)}, Family: []byte{"ab"[i%2]}, Type: keyvalue.Put}))
	}
	if err := errors.Join(err, b.Close()); err != nil {
		t.Fatal(err)
	}

	var listed struct {
		Files []struct{ Path, Family string }
	}
	content, err := os.ReadFile(filepath.Join(dir, "_manifest.json"))
	if err := errors.Join(err, json.Unmarshal(content, &listed)); err != nil || len(listed.Files) != 4 {
		t.Fatalf("%v in the manifest %s", err, content)
	}
	for _, file := range listed.Files {
		r, err := hfile.Open(filepath.Join(dir, file.Path))
		if err != nil {
			t.Fatal(err)
		}
		info, isB := r.Info(), file.Family == "b"
		if info.Cells != 100 || (info.Bloom == hfile.BloomRowCol) != isB || (info.RootIndexEntries > 1) != isB ||
			(info.Compression == hfile.Snappy) == isB {
			t.Errorf("%s: %+v", file.Path, info)
		}
		r.Close()
	}
	if _, err := bulkload.NewBuilder(t.Context(), dir, options); err == nil {
		t.Error("a folder with files was accepted")
	}
}
