package codec_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/golang/snappy"

	"github.com/hfilekit/hfilekit/internal/format/codec"
)

var all = []codec.Codec{codec.None, codec.Gzip, codec.Snappy, codec.LZ4, codec.ZstdPlain, codec.ZstdBlock}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestEachCodecUndoesItselfAndRefusesAWrongSizeOrACutBlock(t *testing.T) {
	for _, c := range all {
		for _, plain := range [][]byte{{}, {7}, bytes.Repeat([]byte("ab"), 100<<10+1), noise(5000)} {
			packed, kept := bytes.CutPrefix(c.Compress([]byte("before"), plain), []byte("before"))
			if got, err := c.Decompress(nil, packed, len(plain)); !kept || err != nil || !bytes.Equal(got, plain) {
				t.Errorf("codec %d, %d bytes: %d come back (%v)", c, len(plain), len(got), err)
			}
			if _, err := c.Decompress(nil, packed, len(plain)+1); err == nil {
				t.Errorf("codec %d takes %d bytes for one more", c, len(plain))
			}
			if _, err := c.Decompress(nil, packed[:len(packed)/2], len(plain)); err == nil && len(plain) > 0 {
				t.Errorf("codec %d takes half a block of %d bytes", c, len(plain))
			}
		}
	}
}

func TestChunksFitTheJavaDecodersBuffers(t *testing.T) {
	plain := noise(600 << 10)
	for _, c := range []codec.Codec{codec.Snappy, codec.LZ4, codec.ZstdBlock} {
		packed := c.Compress(nil, plain)
		if size := binary.BigEndian.Uint32(packed); int(size) != len(plain) {
			t.Errorf("codec %d starts with the size %d", c, size)
		}
		for rest := packed[4:]; len(rest) > 0; {
			size := binary.BigEndian.Uint32(rest)
			if size > 256<<10 {
				t.Fatalf("codec %d has a chunk of %d bytes", c, size)
			}
			rest = rest[4+size:]
		}
	}
}

func TestZstdsFramingShowsInTheBlock(t *testing.T) {
	for _, c := range []codec.Codec{codec.ZstdPlain, codec.ZstdBlock} {
		if got := codec.ZstdOf(c.Compress(nil, []byte("text")), 4); got != c {
			t.Errorf("codec %d is taken for %d", c, got)
		}
	}
}

func TestTuningTakesAVariantOnlyWhereItCompressesAsWell(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var records []byte
	for len(records) < 32<<10 {
		records = fmt.Appendf(records, `{"id":%d,"price":%d.%02d,"paid":%t},`,
			len(records), r.IntN(90), r.IntN(100), r.IntN(2) == 0)
	}
	for _, c := range all {
		for _, sample := range [][]byte{records, noise(10 << 10), nil} {
			packed := c.TunedTo(sample).Compress(nil, sample)
			if usual := len(c.Compress(nil, sample)); len(packed) > usual*1045/1000 {
				t.Errorf("codec %d takes %d bytes, and tuned %d", c, usual, len(packed))
			}
			if got, err := c.Decompress(nil, packed, len(sample)); err != nil || !bytes.Equal(got, sample) {
				t.Errorf("codec %d, tuned: %d bytes do not come back (%v)", c, len(sample), err)
			}
		}
	}
	if codec.Gzip.TunedTo(records) != codec.Gzip || codec.Gzip.TunedTo(noise(5000)) == codec.Gzip {
		t.Error("gzip should keep its level for records, and lower it for noise")
	}
}

func TestTunedSnappyShrinksShortRepeats(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var numbers []byte
	for len(numbers) < 32<<10 {
		numbers = fmt.Appendf(numbers, "%d,", r.IntN(1<<r.IntN(24)))
	}
	got, want := len(codec.Snappy.TunedTo(numbers).Compress(nil, numbers)), len(snappy.Encode(nil, numbers))
	if got > want*105/100 {
		t.Errorf("they take %d bytes, and with the library %d", got, want)
	}
}

func TestZstdShrinksTextWithoutRepeats(t *testing.T) {
	plain := hex.AppendEncode(nil, noise(8<<10))
	if size := len(codec.ZstdPlain.Compress(nil, plain)); size > len(plain)*55/100 {
		t.Errorf("%d hex digits take %d bytes", len(plain), size)
	}
}
