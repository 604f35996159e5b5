package snapshot

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/hfilekit/hfilekit/hfile"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// samplesPerPart keeps parts within a few percent of their size.
const samplesPerPart = 32

// sample is a row, and the bytes of the cells that it stands for, which start there.
type sample struct {
	row  []byte
	size int64
}

// sampleIndexes samples each file of a region. count says how often, given the bytes of the file's cells.
func (s *Snapshot) sampleIndexes(
	ctx context.Context, region *Region, count func(f *File, size int64) int64,
) (samples []sample, err error) {
	for _, f := range region.Files {
		err := s.ReadHFile(ctx, f, func(_ string, file *hfile.Reader) error {
			size := cellBytes(file.Info())
			index := (*filereader.Scanner)(file.Scan()).File()
			rows, err := index.SplitRows(int(min(count(f, size), file.Info().Size)))
			rows = append(rows, bytes.Clone(file.Info().First.Row))
			for _, row := range rows {
				if bytes.Compare(row, region.Start) >= 0 && before(row, region.Stop) {
					samples = append(samples, sample{row, size / int64(len(rows))})
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// cellBytes returns about how many bytes a file's cells have, neither encoded nor compressed.
func cellBytes(info hfile.Info) int64 {
	key, _ := layout.FileInfo(info.FileInfo).Number(layout.InfoAverageKey)
	value, _ := layout.FileInfo(info.FileInfo).Number(layout.InfoAverageValue)
	return max(info.Cells*(key+value), info.Size)
}

// sampleRows reads the table, and takes a sample after each step bytes.
func (s *Snapshot) sampleRows(ctx context.Context, step int64) (samples []sample, err error) {
	var row []byte
	err = s.ReadStored(ctx, read.Range{}, s.Table.FamilyNames(), func(cells []keyvalue.Cell) error {
		for i := range cells {
			c := &cells[i]
			if !bytes.Equal(c.Row, row) {
				row = append(row[:0], c.Row...)
				if len(samples) == 0 || samples[len(samples)-1].size >= step {
					samples = append(samples, sample{row: bytes.Clone(row)})
				}
			}
			samples[len(samples)-1].size += int64(len(c.Row) + len(c.Qualifier) + len(c.Value))
		}
		return nil
	})
	return samples, err
}

func sizeOf(samples []sample) (total int64) {
	for _, taken := range samples {
		total += taken.size
	}
	return total
}

// cut returns the rows at which to cut the samples into pieces of about so many bytes.
func cut(samples []sample, pieceSize int64) (cuts [][]byte) {
	slices.SortFunc(samples, func(a, b sample) int { return bytes.Compare(a.row, b.row) })
	var passed, piece int64
	for i, next := range samples {
		if i > 0 && passed/pieceSize > piece && !bytes.Equal(next.row, samples[i-1].row) {
			cuts = append(cuts, next.row)
			piece = passed / pieceSize
		}
		passed += next.size
	}
	return cuts
}

// Splits returns the first rows of all regions but the first.
func (s *Snapshot) Splits() (splits [][]byte) {
	for _, region := range s.Regions[1:] {
		splits = append(splits, region.Start)
	}
	return splits
}

// EvenSplits returns the rows that divide the table into up to so many regions of about equal size.
func (s *Snapshot) EvenSplits(ctx context.Context, regions int) ([][]byte, error) {
	step := s.Size()/int64(regions*samplesPerPart) + 1
	var mu sync.Mutex
	var samples []sample
	err := safego.Each(ctx, parallelLookups, s.Regions, func(ctx context.Context, region Region) error {
		more, err := s.sampleIndexes(ctx, &region, func(f *File, _ int64) int64 { return f.Size / step })
		mu.Lock()
		defer mu.Unlock()
		samples = append(samples, more...)
		return err
	})
	if err == nil && len(samples) < regions*samplesPerPart/2 { // The table has few blocks, so reading it costs little.
		samples, err = s.sampleRows(ctx, step/samplesPerPart)
	}
	splits := cut(samples, max(sizeOf(samples)/int64(regions), 1))
	return splits[:min(len(splits), regions-1)], err
}
