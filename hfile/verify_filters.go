package hfile

import (
	"bytes"

	"github.com/hfilekit/hfilekit/bloom"
	"github.com/hfilekit/hfilekit/internal/format/datablock"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// filterChecker checks that the bloom filters admit every key of ascending cells.
type filterChecker struct {
	*Reader
	keys   [layout.FilterCount]layout.FilterKeys
	loaded [layout.FilterCount]int // how many chunks have been passed or loaded
	bits   [layout.FilterCount][]byte
}

func newFilterChecker(r *Reader) *filterChecker {
	f := &filterChecker{Reader: r, keys: layout.NewFilterKeys(layout.BloomKind(r.info.Bloom), r.info.BloomPrefixLength)}
	for filter, meta := range r.filters {
		// Under hbase.hash.type jenkins or murmur3 only the chunks' checksums are checked.
		if meta == nil || meta.HashType != bloom.Murmur {
			f.keys[filter].Kind = layout.BloomNone
		}
	}
	return f
}

func (f *filterChecker) check(c *keyvalue.Cell, step datablock.Step) (err error) {
	layout.EachNewKey(&f.keys, c, step, func(filter int, key []byte) {
		if err == nil {
			err = f.checkKey(filter, key, c)
		}
	})
	return err
}

func (f *filterChecker) checkKey(filter int, key []byte, c *keyvalue.Cell) error {
	meta, loaded := f.filters[filter], &f.loaded[filter]
	for ; *loaded < len(meta.Index) && f.compare(filter, meta.Index[*loaded].Key, key) <= 0; *loaded++ {
		var err error
		if f.bits[filter], err = f.file.Follow(meta.Index[*loaded], layout.KindBloomChunk); err != nil {
			return err
		}
	}
	if bloom.MayContain(f.bits[filter], meta.HashCount, key) {
		return nil
	}
	offset := f.file.Trailer.FileInfoOffset
	if *loaded > 0 {
		offset = meta.Index[*loaded-1].Offset
	}
	return f.file.Corrupt(offset, "a bloom filter denies %s, so HBase would not find that cell", c)
}

// checkLastKey checks the key after which HBase does not ask the filter.
func (f *filterChecker) checkLastKey() error {
	general := f.keys[layout.GeneralFilter]
	last, ok := f.info.FileInfo[layout.InfoLastBloomKey]
	if ok && general.Kind != layout.BloomNone && f.compare(layout.GeneralFilter, last, general.Last) < 0 {
		return f.file.Corrupt(f.file.Trailer.FileInfoOffset, "the file info's last bloom key is before the last cell")
	}
	return nil
}

// compare orders a filter's keys. A malformed one sorts first.
func (f *filterChecker) compare(filter int, a, b []byte) int {
	if f.keys[filter].Kind != layout.BloomRowCol {
		return bytes.Compare(a, b)
	}
	var x, y keyvalue.Cell
	_, _ = keyvalue.ParseKey(&x, a), keyvalue.ParseKey(&y, b)
	return keyvalue.Compare(&x, &y)
}
