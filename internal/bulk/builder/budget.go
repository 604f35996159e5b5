package builder

import (
	"fmt"
	"math"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hfilekit/hfilekit/internal/base/units"
	"github.com/hfilekit/hfilekit/internal/bulk/hugecell"
	"github.com/hfilekit/hfilekit/internal/bulk/sorter"
	"github.com/hfilekit/hfilekit/internal/storage"
)

const (
	// minThreadMemory is about what an hfile.Writer holds for each of its threads, unless its blocks are large.
	minThreadMemory = 1 << 20
	// s3FileMemory is what an upload holds: one part that fills, and two that are sent.
	s3FileMemory = 24 << 20
	// baseFileMemory is for open files under any budget.
	baseFileMemory = 16 << 20
	// recordCopies is how often a file's largest record may be in memory: as read, in its block, and compressed.
	recordCopies = 3
)

// budget divides a job's memory and file descriptors.
//
//	sorter      7/8 of the memory, or 1/2 beside streamed files
//	open files  1/4, or 1/2 while streaming; half of the descriptors
//	rows        1/32, shared by the writers
type budget struct {
	memory        int64
	threads       int
	writers       int // the most ranges of rows that are written at once
	descriptors   int
	storageMemory int64 // what the storage holds for an open file
	largestRecord int   // so far
	largestBlock  int   // so far
}

func newBudget(options Options) budget {
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	b := budget{memory: options.Memory, threads: options.Threads, descriptors: int(min(limit.Cur, math.MaxInt32))}
	b.writers = Writers(options.Threads)
	if options.Dir.Scheme() == storage.SchemeS3 {
		b.storageMemory = s3FileMemory
	}
	return b
}

// Writers returns how many ranges of rows are written at once. A job that has all the cores writes two on each.
// The last ones then end together, and one's wait for the storage is the other's turn.
func Writers(threads int) int {
	if threads > 1 && threads >= runtime.GOMAXPROCS(0) {
		return 2 * threads
	}
	return threads
}

// admitBlockSize fails where not even one file with such blocks fits beside the sorter.
func (b *budget) admitBlockSize(family string, size int) error {
	b.largestBlock = max(b.largestBlock, size)
	if needed := 2 * (b.threadMemory() - 2*baseFileMemory); b.memory < needed {
		return fmt.Errorf("family %s has blocks of %s, which need --memory %dMiB; raise that, or lower --block-size",
			family, units.Size(int64(size)), needed>>20+1)
	}
	return nil
}

func (b *budget) threadMemory() int64 {
	return max(minThreadMemory, recordCopies*int64(b.largestBlock))
}

// mainSorter returns the options of the records' sorter. Its runs get about a quarter of the descriptors.
func (b *budget) mainSorter(besideStreams bool) sorter.Options {
	options := sorter.Options{Memory: b.memory / 8 * 7, Threads: b.threads, Readers: b.writers, FanIn: max(b.descriptors/16, 2)}
	if besideStreams {
		options.Memory = b.memory / 2
	}
	return options
}

// rowSorter returns the options of a giant row's sorters, of which each writer has two.
func (b *budget) rowSorter() sorter.Options {
	return sorter.Options{Memory: b.row(), Threads: 1, FanIn: max(b.descriptors/64/b.writers, 2)}
}

// row is what each writer may hold of one row.
func (b *budget) row() int64 { return max(b.memory/32/int64(b.writers), 32<<10) }

// streamedFiles is how many files may be open while records come in.
func (b *budget) streamedFiles() int { return b.filesWithin(max(b.memory/2, baseFileMemory)) }

// sortedFiles is how many files may be open while sorted records are written.
func (b *budget) sortedFiles() int { return b.filesWithin(b.sortedFileMemory()) }

func (b *budget) sortedFileMemory() int64 { return max(b.memory/4, baseFileMemory) }

func (b *budget) filesWithin(memory int64) int {
	// A file holds its last cell until the next one comes. One file's copies are outside the budget.
	copies := recordCopies * int64(max(b.largestRecord-minThreadMemory/4, 0))
	files := (memory + copies) / (b.threadMemory() + b.storageMemory + copies)
	return max(min(int(files), b.descriptors/2), 1)
}

// fileThreads is how many threads each of so many open files can afford.
func (b *budget) fileThreads(files int) int {
	return max(int(b.sortedFileMemory()/b.threadMemory())/files-1, 1)
}

// collectAfter frees the copies of a record that is huge, also beside the budget.
func (b *budget) collectAfter(recordSize int) {
	if int64(recordSize) > max(hugecell.Size, b.memory/16) {
		hugecell.Collect()
	}
}
