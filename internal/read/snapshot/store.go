package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/hfilekit/hfilekit/internal/format/filereader"
	"github.com/hfilekit/hfilekit/internal/format/layout"
	"github.com/hfilekit/hfilekit/internal/format/merge"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/internal/read/snapshot/snapshotpb"
)

// The keys of the file info that a store goes by (HBase: HStoreFile).
const (
	infoSequenceID      = "MAX_SEQ_ID_KEY"
	infoLoadTime        = "BULKLOAD_TIMESTAMP"
	infoKeepSequenceIDs = "SKIP_RESET_SEQ_ID"
	infoCompaction      = "COMPACTION_EVENT_KEY"
)

// loadedName matches the name that a bulk load gives a file.
var loadedName = regexp.MustCompile(`_SeqId_([0-9]+)_$`)

// store is the open files of one family in one region.
type store struct {
	merge.Heap
	files  []*storeFile // oldest first
	serial bool         // other parts keep the other cores busy
}

// storeFile is an open file, with what decides its place among the others.
type storeFile struct {
	*openFile
	input    merge.File
	loadTime int64
}

// open opens the files of a family. The caller closes the store, also after an error.
func (st *store) open(ctx context.Context, s *Snapshot, region *Region, family string) error {
	for _, f := range region.Files {
		if f.Family != family {
			continue
		}
		opened, err := s.open(ctx, f)
		if err != nil {
			return err
		}
		file := newStoreFile(opened)
		if st.serial {
			(*filereader.Scanner)(file.input.Cells).StayOnOneCore()
		}
		st.files = append(st.files, file)
	}
	if err := st.dropCompacted(); err != nil {
		return err
	}
	// HBase: StoreFileComparators.SEQ_ID.
	slices.SortFunc(st.files, func(a, b *storeFile) int {
		return cmp.Or(cmp.Compare(a.input.SequenceID, b.input.SequenceID),
			cmp.Compare(b.reader.Info().Size, a.reader.Info().Size),
			cmp.Compare(a.loadTime, b.loadTime), cmp.Compare(a.Name, b.Name))
	})
	for rank, f := range st.files {
		f.input.Rank = rank
	}
	return nil
}

// newStoreFile works out a file's sequence id (HBase: HStoreFile.open).
func newStoreFile(opened *openFile) *storeFile {
	f := &storeFile{openFile: opened, input: merge.File{Cells: opened.reader.Scan()}}
	info := layout.FileInfo(opened.reader.Info().FileInfo)
	id, hasID := info.Number(infoSequenceID)
	var loaded bool
	f.loadTime, loaded = info.Number(infoLoadTime)
	if !loaded {
		f.loadTime = math.MaxInt64
	}
	if inName := loadedName.FindStringSubmatch(f.target.file); inName != nil {
		id, _ = strconv.ParseInt(inName[1], 10, 64)
		hasID, loaded = true, true
	}
	switch {
	case !hasID:
		id = -1
	case f.Kind == Top:
		id++
	}
	// The MOB compactions of HBase before 2.5 load cells that keep their own ids.
	if keep := info[infoKeepSequenceIDs]; loaded && len(keep) == 1 && keep[0] != 0 {
		id++
		loaded = false
	}
	f.input.SequenceID, f.input.Loaded = id, loaded
	return f
}

// dropCompacted leaves out the files that a compaction has replaced, and that are yet to be archived. They may hold
// cells whose delete markers it has removed (HBase: StoreEngine.openStoreFiles).
func (st *store) dropCompacted() error {
	compacted := map[string]bool{}
	for _, f := range st.files {
		value := f.reader.Info().FileInfo[infoCompaction]
		var event snapshotpb.CompactionEvent
		if err := proto.Unmarshal(bytes.TrimPrefix(value, []byte(protoMagic)), &event); err != nil {
			return fmt.Errorf("%s: the list of compacted files is damaged: %w", f.path, err)
		}
		for _, name := range event.CompactedFiles {
			compacted[string(name)] = true
		}
	}
	st.files = slices.DeleteFunc(st.files, func(f *storeFile) bool {
		if compacted[f.Name] {
			_ = f.Close()
		}
		return compacted[f.Name]
	})
	return nil
}

// seek goes to the start of a range, which must come after the last one. It leaves out the files that have no cell
// from the time since on. The caller stops at the range's end.
func (st *store) seek(rows read.Range, since int64) error {
	st.Reset()
	for _, f := range st.files {
		info := f.reader.Info()
		wanted, ok := rows.Intersect(f.Rows)
		if !ok || info.Cells == 0 || bytes.Compare(info.Last.Row, wanted.Start) < 0 || !before(info.First.Row, wanted.Stop) {
			continue
		}
		if _, newest, known := layout.FileInfo(info.FileInfo).TimeRange(); known && 0 <= newest && newest < since {
			continue
		}
		if len(wanted.Start) > 0 {
			f.input.Cells.SeekRow(wanted.Start)
		}
		f.input.Stop = nil
		if !bytes.Equal(wanted.Stop, rows.Stop) {
			f.input.Stop = wanted.Stop
		}
		st.Add(&f.input)
	}
	return st.Err()
}

func (st *store) close() {
	for _, f := range st.files {
		_ = f.Close() // It was only read.
	}
}

// before reports whether a row comes before a range's Stop.
func before(row, stop []byte) bool { return len(stop) == 0 || bytes.Compare(row, stop) < 0 }

// compareRanges orders ranges, and takes those that overlap for equal.
func compareRanges(a, b read.Range) int {
	switch {
	case !before(b.Start, a.Stop):
		return -1
	case !before(a.Start, b.Stop):
		return 1
	}
	return 0
}
