package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/format/celltest"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/readtest"
	"github.com/hfilekit/hfilekit/internal/read/snapshot/snapshottest"
)

func TestGridsHaveWhatTheMergeShows(t *testing.T) {
	seeds := uint64(60)
	if testing.Short() {
		seeds = 3
	}
	encodings := []hfile.Encoding{hfile.FastDiff, hfile.NoEncoding, hfile.FastDiff, hfile.RowIndexV1, hfile.Prefix}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			families := map[string]attributes{"f": {"VERSIONS": "2"}, "g": {"TTL": "3600", "MIN_VERSIONS": fmt.Sprint(seed % 2)}}
			s := snapshottest.New(t.TempDir(), families)
			region := s.AddRegion("", "", 1)
			for i, family := range []string{"f", "g", "f", "f", "f", "g"}[:1+(seed+2)%6] {
				options := hfile.Options{BlockSize: 8 << 10, Threads: 1, Encoding: encodings[r.IntN(len(encodings))]}
				must(0, region.Write(family, fmt.Sprintf("a_SeqId_%d_", i), options, func(w *hfile.Writer) error {
					_, err := w.AppendBatch(celltest.Tabular(r, family, 30))
					return err
				}))
			}
			opened, query := open(t, s), read.All()
			readtest.RequireGridsLikeCells(t, opened, query)
			query.Since, query.Until = 1000, 5000
			query.Ranges = []read.Range{{Stop: []byte("3")}, {Start: []byte("4"), Stop: []byte("8")}}
			query.Columns = map[string][][]byte{"f": {[]byte("ab"), []byte("c1")}, "g": nil}
			readtest.RequireGridsLikeCells(t, opened, query)
		})
	}
}
