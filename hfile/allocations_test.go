//go:build !race

package hfile_test

import (
	"io"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Under the race detector a sync.Pool drops what it is given, at random.
func TestAppendingDoesNotAllocate(t *testing.T) {
	for _, encoding := range []hfile.Encoding{hfile.NoEncoding, hfile.Prefix, hfile.Diff, hfile.FastDiff, hfile.RowIndexV1} {
		w, err := hfile.NewWriter(io.Discard, hfile.Options{Encoding: encoding, Compression: hfile.Snappy, Threads: 1})
		must(t, err)
		c, row := put("12345678", "q", 5), 0
		c.Tags = []keyvalue.Tag{keyvalue.TTLTag(time.Hour)}
		perRun := testing.AllocsPerRun(3, func() {
			for range 20_000 {
				row++
				c.Row[0], c.Row[1], c.Row[2] = byte(row>>16), byte(row>>8), byte(row)
				must(t, w.Append(c))
			}
		})
		if perRun > 10 {
			t.Errorf("%s: %v allocations for 20,000 cells", encoding, perRun)
		}
		must(t, w.Close())
	}
}
