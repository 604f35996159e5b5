package builder

import (
	"bytes"
	"slices"

	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
)

const (
	maxSampleRows  = 1 << 15
	maxSampleBytes = 4 << 20

	// A large region is written as several files, so that it does not leave cores
	// idle. The split points depend on the data alone: a part has at least minPartBytes
	// of records, and at least one part in partsOfAll of them.
	minPartBytes = 1 << 30
	partsOfAll   = 8

	firstStep = 4
)

// sample holds rows at even steps through the records' bytes.
type sample struct {
	total    int64
	step     int64
	next     int64
	rows     [][]byte
	rowBytes int
}

func (s *sample) add(r packedrow.Record) {
	s.total += int64(len(r) - 2)
	if s.total > s.next {
		s.take(r)
	}
}

func (s *sample) take(r packedrow.Record) {
	row := bytes.Clone(r.Row())
	for s.total > s.next {
		s.step = max(s.step, firstStep)
		s.rows = append(s.rows, row)
		s.rowBytes += len(row)
		if len(s.rows) > maxSampleRows || s.rowBytes > maxSampleBytes {
			s.thin()
		}
		// The place within each step varies, or input with a period would be sampled at one phase.
		n := uint64(len(s.rows))
		s.next = int64(n)*s.step + int64(n*0x9E3779B97F4A7C15>>20)%s.step
	}
}

// thin keeps one row of each two, and doubles the step.
func (s *sample) thin() {
	kept := s.rows[:0]
	s.rowBytes = 0
	for i := 0; i+1 < len(s.rows); i += 2 {
		row := s.rows[i+int(uint64(i)*0xBF58476D1CE4E5B9>>63)]
		kept = append(kept, row)
		s.rowBytes += len(row)
	}
	s.rows, s.step = kept, 2*s.step
}

func (s *sample) thinned() bool { return s.step > firstStep }

func (s *sample) sort() { slices.SortFunc(s.rows, bytes.Compare) }

// span is a range of rows within a region, which one thread writes.
type span struct {
	start, stop  []byte
	region, part int
	fraction     float64 // of all the records
}

// threads returns how many of the job's threads the span's files should use. Threads
// that each have a span need no help, and handing blocks between cores is not free.
func (s span) threads(all int) int {
	if s.fraction*float64(all) < 0.6 {
		return 1
	}
	return all
}

// spans returns the ranges to write, of a sorted sample.
func (s *sample) spans(splits [][]byte) (spans []span) {
	rest := s.rows
	var start []byte
	for region, stop := range append(slices.Clip(splits), nil) {
		count := len(rest)
		if stop != nil {
			count, _ = slices.BinarySearchFunc(rest, stop, bytes.Compare)
		}
		fraction := float64(count) / float64(max(len(s.rows), 1))
		inner := Quantiles(rest[:count], int(fraction*min(partsOfAll, float64(s.total)/minPartBytes)))
		for part, end := range append(inner, stop) {
			spans = append(spans, span{start, end, region, part, fraction / float64(len(inner)+1)})
			start = end
		}
		rest = rest[count:]
	}
	return spans
}
