package sorter_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
)

type pairList []pair

func (l pairList) Len() int                       { return len(l) }
func (l pairList) Pair(i int) (key, value []byte) { return l[i].key, l[i].value }

func (l pairList) PairBytes() (size int) {
	for _, p := range l {
		size += len(p.key) + len(p.value)
	}
	return size
}

// reserveAll adds pairs in groups, which it copies at once, on another goroutine, or never.
func reserveAll(t *testing.T, r *rand.Rand, s *sorter.Sorter, pairs []pair) {
	t.Helper()
	var copying sync.WaitGroup
	defer copying.Wait()
	for len(pairs) > 0 {
		group := slices.Clone(pairs[:min(r.IntN(100), len(pairs))])
		pairs = pairs[len(group):]
		copyPairs, err := s.Reserve(pairList(group))
		if err != nil {
			t.Fatal(err)
		}
		copyAndReuse := func() {
			copyPairs()
			clear(group)
		}
		switch r.IntN(3) {
		case 0:
			copyAndReuse()
		case 1:
			copying.Go(copyAndReuse)
		}
	}
	if err := s.Finish(); err != nil {
		t.Fatal(err)
	}
}

func TestReservedPairsSortAsAddedOnesDo(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 2))
		// A few keys leave the common prefix, so that groups disagree on its length.
		pairs := make([]pair, 3000)
		for i := range pairs {
			key := fmt.Appendf(nil, "a long common prefix %d", r.IntN(2000))
			if r.IntN(700) == 0 {
				key = append(key[:r.IntN(20)], []byte{0, 0xFF}[:r.IntN(3)]...)
			}
			pairs[i] = pair{key, fmt.Append(nil, i)}
		}
		if seed%10 == 0 { // more than a small buffer holds
			pairs[r.IntN(len(pairs))].value = make([]byte, 100_000)
		}
		s := sorter.New(t.Context(), sorter.Options{Memory: []int64{1, 1 << 20, 8 << 20}[seed%3], TempDir: t.TempDir(), Threads: 2})
		reserveAll(t, r, s, pairs)
		var got []pair
		err := s.NewReader().Read(t.Context(), nil, nil, func(key, value []byte) error {
			got = append(got, pair{bytes.Clone(key), bytes.Clone(value)})
			return nil
		})
		s.Close()
		slices.SortStableFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
		same := func(a, b pair) bool { return bytes.Equal(a.key, b.key) && bytes.Equal(a.value, b.value) }
		if err != nil || !slices.EqualFunc(got, pairs, same) {
			t.Errorf("seed %d: %d pairs come back as %d, or in another order: %v", seed, len(pairs), len(got), err)
		}
	}
}

func TestACopyAfterCloseTouchesNoMemory(t *testing.T) {
	s := sorter.New(t.Context(), sorter.Options{Threads: 1})
	pairs := pairList{{[]byte("key"), []byte("value")}}
	for range 2 {
		copyPairs, err := s.Reserve(pairs)
		if err != nil {
			t.Fatal(err)
		}
		defer copyPairs() // It would crash the test.
	}
	s.Close()
}
